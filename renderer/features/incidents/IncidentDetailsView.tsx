import { Check, CheckCheck, Download, ShieldCheck, Undo2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { MAX_PAGE_SIZE } from '../../../electron/protocol/history.ts';
import type { IncidentState, IncidentDetails } from '../../../electron/protocol/incidents.ts';
import { listTechniques, getMostSevereAlert } from '../../../electron/protocol/record-display.ts';
import { getRecordSubject } from '../../../electron/protocol/events/event-types.ts';
import { canCreateException } from '../../../electron/protocol/events/exception.ts';
import type { Alert, Stored } from '../../../electron/protocol/events/record.ts';
import { formatCount, escapeControlCharacters, truncateText } from '../../../electron/common/text.ts';
import { SECOND_MS } from '../../../electron/common/time.ts';
import { Action } from '../../components/controls.tsx';
import { DATE_TIME_FORMAT, SeverityBadge } from '../../components/display.tsx';
import { Placeholder } from '../../components/Placeholder.tsx';
import { callAgent, runTask, useAgentQuery, useTicks } from '../../api/requests.ts';
import { useIncidentRevision } from '../../api/session.ts';
import { AlertList } from './AlertList.tsx';
import { ProcessTree } from './ProcessTree.tsx';
import { IncidentFiles } from './IncidentFiles.tsx';
import { Timeline } from './Timeline.tsx';

const REFRESH_INTERVAL_MS = 3 * SECOND_MS;
const STATE_LABELS: Record<IncidentState, string> = {
  open: 'Open',
  acknowledged: 'Acknowledged',
  resolved: 'Resolved',
};

function ReviewActions({
  incidentDetails: { incident, alerts, state },
}: {
  incidentDetails: IncidentDetails;
}): ReactElement {
  const { value: exceptions = [] } = useAgentQuery('exceptions', {});
  const areExceptionsAllowed = useAgentQuery('settings', {}).value?.allow.exceptions ?? true;
  const incidentExceptions = exceptions.filter(
    ({ id, incident: sourceIncident }) =>
      sourceIncident === incident || alerts.some(({ picket }) => picket.exception === id),
  );
  // A review applies only up to the last alert that is displayed.
  const maxSequence = alerts.at(-1)!.event.sequence;
  const createReviewHandler = (newState: IncidentState) => async (): Promise<void> => {
    if (
      (await callAgent('review', {
        incident,
        state: newState,
        through: alerts.length < MAX_PAGE_SIZE ? maxSequence : Number.MAX_SAFE_INTEGER,
      })) === 0
    )
      throw new Error('This incident has just changed. Look at it again first.');
  };
  const removeExceptions = async (): Promise<string> => {
    for (const { id } of incidentExceptions) await callAgent('removeException', { id });
    if (state) await callAgent('review', { incident, state: 'open', through: maxSequence });
    return 'Alerts like this will interrupt again.';
  };
  const body = 'Alerts exactly like these will still be listed, but will no longer interrupt. You can undo this.';
  return (
    <div className="actions" role="group" aria-label="Review">
      {state === 'open' && (
        <Action
          Icon={Check}
          tooltip="You have seen it, and will look into it."
          run={createReviewHandler('acknowledged')}
        >
          Acknowledge
        </Action>
      )}
      {state && state !== 'resolved' && (
        <Action Icon={CheckCheck} tooltip="It has been dealt with." run={createReviewHandler('resolved')}>
          Resolve
        </Action>
      )}
      {state === 'resolved' && incidentExceptions.length === 0 && (
        <Action Icon={Undo2} run={createReviewHandler('open')}>
          Reopen
        </Action>
      )}
      {areExceptionsAllowed &&
        alerts.some(canCreateException) &&
        (incidentExceptions.length === 0 || state === 'open') && (
          <Action
            Icon={ShieldCheck}
            dialog={{ title: 'Is this expected?', body, confirmLabel: 'It is expected' }}
            run={() =>
              callAgent('expect', { incident, through: maxSequence }).then(
                (newExceptions) => `Made ${formatCount(newExceptions.length, 'exception')}.`,
              )
            }
          >
            This is expected
          </Action>
        )}
      {incidentExceptions.length > 0 && (
        <Action Icon={Undo2} run={removeExceptions}>
          No longer expected
        </Action>
      )}
    </div>
  );
}

export function IncidentDetailsView({ alert }: { alert: Stored<Alert> }): ReactElement {
  const incident = alert.picket.incident ?? '';
  const revision = `${useIncidentRevision()} ${useTicks(REFRESH_INTERVAL_MS)}`;
  const { value: incidentDetails, error } = useAgentQuery('incident', { incident }, revision);
  if (!incidentDetails) return <Placeholder complete={false} error={error} />;

  const mostSevereAlert = getMostSevereAlert(incidentDetails.alerts);
  const subject = getRecordSubject(mostSevereAlert);
  const techniques = listTechniques(incidentDetails.alerts);
  return (
    <article className="detail story" aria-label="Incident" tabIndex={0}>
      <div className="meta">
        <SeverityBadge severity={mostSevereAlert.picket.severity} />
        {incidentDetails.state && <span className="badge tone-off">{STATE_LABELS[incidentDetails.state]}</span>}
        {DATE_TIME_FORMAT.format(new Date(incidentDetails.alerts[0]!['@timestamp']))}
        <Action
          Icon={Download}
          variant="small"
          run={() =>
            runTask('exportIncident', { incident }).then(
              (exportResult) => exportResult && `Saved ${exportResult.path}.`,
            )
          }
        >
          Export
        </Action>
      </div>
      <h2>{escapeControlCharacters(mostSevereAlert.message)}</h2>
      {subject && <p className="subject">{escapeControlCharacters(truncateText(subject, 300))}</p>}
      <section className="advice">
        <h3>What to do</h3>
        <p>{escapeControlCharacters(mostSevereAlert.picket.advice)}</p>
        <IncidentFiles incidentDetails={incidentDetails} />
      </section>
      <ReviewActions incidentDetails={incidentDetails} />
      <AlertList alerts={incidentDetails.alerts} selectedSequence={alert.event.sequence} />
      <ProcessTree incidentDetails={incidentDetails} />
      <Timeline incidentDetails={incidentDetails} />
      {techniques.length > 0 && (
        <section>
          <h3>ATT&amp;CK techniques</h3>
          <p>{escapeControlCharacters(techniques.join(', '))}</p>
        </section>
      )}
      <p className="meta">Incident {escapeControlCharacters(incident)}</p>
    </article>
  );
}
