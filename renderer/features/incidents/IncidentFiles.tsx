import { Archive } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { MAX_PAGE_SIZE, type SearchPage } from '../../../electron/protocol/history.ts';
import type { IncidentDetails } from '../../../electron/protocol/incidents.ts';
import { isFinding, type Alert } from '../../../electron/protocol/events/record.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action } from '../../components/controls.tsx';
import { mayBeOnDisk, useLocatedFiles } from '../../api/file-states.ts';
import { FileActions, quarantineFiles } from '../../components/responses.tsx';
import { callAgent, useFetched } from '../../api/requests.ts';
import { useIncidentRevision } from '../../api/session.ts';

const INITIAL_FILE_COUNT = 5;
const SHOW_MORE_COUNT = 200;

/** Alerts for flagged files, then for created files. Files that were only modified are not offered for quarantine. */
function selectFileAlerts(alerts: Alert[]): Alert[] {
  const candidateAlerts = alerts.filter(({ file, picket }) => file?.hash && !picket.imported);
  const flaggedFileAlerts = candidateAlerts.filter(({ picket }) => isFinding(picket.verdict));
  const flaggedPaths = new Set(flaggedFileAlerts.map(({ file }) => file!.path));
  const createdFileAlerts = candidateAlerts.filter(
    ({ event, picket, file }) =>
      event.action === 'created' && picket.detector !== 'ransomware' && !flaggedPaths.has(file!.path),
  );
  return [...new Map([...flaggedFileAlerts, ...createdFileAlerts].map((alert) => [alert.file!.path, alert])).values()];
}

/** `IncidentDetails.alerts` holds at most MAX_PAGE_SIZE alerts. */
async function fetchRemainingAlerts({ incident, alerts }: IncidentDetails): Promise<Alert[]> {
  const remainingAlerts: Alert[] = [];
  let cursor: SearchPage['rest'] = alerts.length < MAX_PAGE_SIZE ? undefined : { after: alerts.at(-1)!.event.sequence };
  while (cursor) {
    const query = `incident:${incident} path:*`;
    const page: SearchPage = await callAgent('search', {
      kind: 'alert',
      query,
      order: 'oldest',
      limit: MAX_PAGE_SIZE,
      ...cursor,
    });
    remainingAlerts.push(...(page.records as Alert[]));
    cursor = page.rest && { ...cursor, ...page.rest };
  }
  return remainingAlerts;
}

function Files({ alerts, incidentDetails }: { alerts: Alert[]; incidentDetails: IncidentDetails }): ReactElement {
  const [visibleCount, setVisibleCount] = useState(INITIAL_FILE_COUNT);
  const { incident, log } = incidentDetails;
  const files = useLocatedFiles(
    alerts.map(({ file, message }) => ({ path: file!.path, sha256: file!.hash!.sha256, reason: message, incident })),
    log.length,
  );
  const targetsOnDisk = files.filter(mayBeOnDisk).map(({ target }) => target);
  const nextBatchCount = Math.min(files.length - visibleCount, SHOW_MORE_COUNT);
  return (
    <>
      {alerts.slice(0, visibleCount).map(({ file, picket }, index) => (
        <div key={file!.path} className="actions" role="group" aria-label={escapeControlCharacters(file!.name)}>
          <strong title={escapeControlCharacters(file!.path)}>{escapeControlCharacters(file!.name)}</strong>
          <FileActions file={files[index]!} isProgram={isFinding(picket.verdict)} />
        </div>
      ))}
      <div className="actions">
        {targetsOnDisk.length > 1 && (
          <Action
            Icon={Archive}
            dialog={{
              title: `Quarantine ${formatCount(targetsOnDisk.length, 'file')}?`,
              body: 'Programs that need them may stop working until you restore them. A file that has changed since its alert is left alone.',
              confirmLabel: 'Quarantine',
            }}
            run={() => quarantineFiles(targetsOnDisk)}
          >
            Quarantine all {formatInteger(targetsOnDisk.length)}
          </Action>
        )}
        {nextBatchCount > 0 && (
          <button className="button" onClick={() => setVisibleCount(visibleCount + SHOW_MORE_COUNT)}>
            Show {formatCount(nextBatchCount, 'more file')}
          </button>
        )}
      </div>
    </>
  );
}

export function IncidentFiles({ incidentDetails }: { incidentDetails: IncidentDetails }): ReactElement | null {
  const queryKey = `${incidentDetails.incident} ${incidentDetails.alerts.length}`;
  const { value = [], isStale } = useFetched(queryKey, useIncidentRevision(), () =>
    fetchRemainingAlerts(incidentDetails),
  );
  const alerts = selectFileAlerts([...incidentDetails.alerts, ...(isStale ? [] : value)]);
  return alerts.length > 0 ? <Files alerts={alerts} incidentDetails={incidentDetails} /> : null;
}
