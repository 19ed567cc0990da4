import type { ReactElement } from 'react';
import type { RetentionStatus } from '../../electron/protocol/retention.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../electron/common/text.ts';
import { DATE_TIME_FORMAT } from './display.tsx';
import { useStatus } from '../api/session.ts';

function describePendingLimit(pendingLimit: NonNullable<RetentionStatus['pending']>): string {
  const { days, megabytes, eventCount, alertCount, exact, effectiveAt } = pendingLimit;
  const recordCount = eventCount + alertCount;
  const lossText =
    recordCount > 0
      ? `That deletes ${exact ? '' : 'about '}${formatCount(recordCount, 'record')}.`
      : 'No record is past that limit yet.';
  return `From ${DATE_TIME_FORMAT.format(new Date(effectiveAt))} at the earliest, Picket keeps only ${formatCount(days, 'day')} and ${formatInteger(megabytes)} MB of history. ${lossText} To cancel, raise the limit again in Settings.`;
}

/** A lower limit in its grace period, and records that the size limit removed early. */
export function RetentionNotices(): ReactElement[] {
  const { pending: pendingLimit, notices = [] } = useStatus(({ retention }) => retention) ?? {};
  // The first notice describes `pendingLimit` by its configuration keys.
  return (pendingLimit ? [describePendingLimit(pendingLimit), ...notices.slice(1)] : notices).map((notice) => (
    <p key={notice} className="problem" role="status">
      {escapeControlCharacters(notice)}
    </p>
  ));
}
