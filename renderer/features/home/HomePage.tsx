import { ChevronRight, Play, Shield, ShieldAlert, ShieldCheck, TriangleAlert } from 'lucide-react';
import type { ReactElement } from 'react';
import { summarizeAgentState, type AgentState } from '../../../electron/protocol/rpc/ipc.ts';
import { formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action } from '../../components/controls.tsx';
import { AlertSummary, DATE_TIME_FORMAT, Problems } from '../../components/display.tsx';
import { ActivityChart } from './ActivityChart.tsx';
import { Checklist } from './Checklist.tsx';
import { callAgent, useAgentQuery } from '../../api/requests.ts';
import { navigateToRoute, useIncidentRevision, useSession } from '../../api/session.ts';
import './home.css';

const MAX_LISTED_INCIDENTS = 3;
const ICONS = { calm: ShieldCheck, alert: ShieldAlert, warning: TriangleAlert, off: Shield };

function getSubtitle(state: AgentState): string {
  if (state.phase === 'starting') return 'This takes a moment.';
  if (state.phase === 'stopped') return 'It starts by itself as soon as the problem below is fixed.';
  const { attention: openIncidentSummary, paused: pauseState } = state.status;
  if (pauseState)
    return `${escapeControlCharacters(pauseState.by)} paused it until ${DATE_TIME_FORMAT.format(new Date(pauseState.until))}.`;
  if (openIncidentSummary.incidents > 0) return 'Open one to see what happened, why it matters and what to do.';
  if (summarizeAgentState(state).tone === 'warning') return 'Picket is running, but something is in its way.';
  return 'Picket is watching this computer, and keeps watching when you close this window.';
}

function OpenIncidents(): ReactElement {
  const { value: incidents = [] } = useAgentQuery(
    'incidents',
    { state: 'open', limit: MAX_LISTED_INCIDENTS },
    useIncidentRevision(),
  );
  return (
    <ul className="card incidents" aria-label="Open incidents">
      {incidents.map(({ alert, alerts: alertCount }) => (
        <li key={alert.event.sequence}>
          <button onClick={() => navigateToRoute({ page: 'incidents', alert: alert.event.sequence })}>
            <AlertSummary
              alert={alert}
              note={alertCount > 1 && <span>and {formatCount(alertCount - 1, 'related alert')}</span>}
            />
            <ChevronRight size={18} />
          </button>
        </li>
      ))}
    </ul>
  );
}

export function HomePage(): ReactElement {
  const state = useSession((session) => session.state);
  const { tone, headline } = summarizeAgentState(state);
  const Icon = ICONS[tone];
  const status = state.phase === 'connected' ? state.status : undefined;
  return (
    <div className="cards">
      <header className={`hero tone-${tone}`}>
        <span className="emblem">
          <Icon size={30} strokeWidth={1.8} />
        </span>
        <div role="status">
          <h1>{headline}</h1>
          <p>{getSubtitle(state)}</p>
        </div>
        {status?.paused && status.administrator && (
          <Action Icon={Play} variant="primary" run={() => callAgent('resume', {})}>
            Resume
          </Action>
        )}
      </header>
      <Problems />
      {status && (
        <>
          {status.attention.incidents > 0 && <OpenIncidents />}
          <Checklist status={status} />
          <ActivityChart />
        </>
      )}
    </div>
  );
}
