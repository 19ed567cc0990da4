import type { LucideIcon } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { getAllProblems } from '../../electron/protocol/status.ts';
import { getRecordSubject } from '../../electron/protocol/events/event-types.ts';
import type { Alert } from '../../electron/protocol/events/record.ts';
import type { Severity } from '../../electron/protocol/events/severity.ts';
import { escapeControlCharacters } from '../../electron/common/text.ts';
import { useSession } from '../api/session.ts';

const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const SHORT_DATE_TIME_FORMAT = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
});
export const DATE_TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export function Time({ timestamp }: { timestamp: string }): ReactElement {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === useSession(({ now }) => new Date(now).toDateString());
  return (
    <time dateTime={timestamp} title={DATE_TIME_FORMAT.format(date)}>
      {(isToday ? TIME_FORMAT : SHORT_DATE_TIME_FORMAT).format(date)}
    </time>
  );
}

export function SeverityBadge({ severity }: { severity: Severity }): ReactElement {
  return <span className={`badge severity-${severity}`}>{severity}</span>;
}

export function AlertSummary({ alert, note }: { alert: Alert; note?: ReactNode }): ReactElement {
  return (
    <span className="alert-summary">
      <strong>{escapeControlCharacters(alert.message)}</strong>
      <span className="subject">
        {escapeControlCharacters(getRecordSubject(alert) ?? alert.picket.reasons[0] ?? '')}
      </span>
      <span className="meta">
        <SeverityBadge severity={alert.picket.severity} />
        <Time timestamp={alert['@timestamp']} />
        {note}
      </span>
    </span>
  );
}

/** Lists the faults of the agent and its sensors. */
export function Problems(): ReactElement[] {
  const state = useSession((session) => session.state);
  const problems =
    state.phase === 'connected' ? getAllProblems(state.status) : state.phase === 'stopped' ? [state.reason] : [];
  return problems.map((problem) => (
    <p key={problem} className="problem" role="alert">
      {escapeControlCharacters(problem)}
    </p>
  ));
}

export function Empty({
  Icon,
  title,
  children,
}: {
  Icon: LucideIcon;
  title: string;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="empty">
      <Icon size={30} strokeWidth={1.5} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}
