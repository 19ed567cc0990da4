import { MAX_PAGE_SIZE } from '../../protocol/history.ts';
import type { IncidentDetails } from '../../protocol/incidents.ts';
import { UserError } from '../../common/errors.ts';
import { MAX_QUERY_LENGTH, formatQueryTerm, type Query } from '../../protocol/query.ts';
import type { Alert, Stored } from '../../protocol/events/record.ts';
import { HOUR_MS } from '../../common/time.ts';
import type { RecordReader } from '../store/record-reader.ts';

const MAX_EVENTS = 300;
const MAX_SUBJECTS = 12;
/** Related events are searched from this long before the first alert until this long after the last. */
const SEARCH_MARGIN_MS = HOUR_MS;

/** Up to `MAX_PAGE_SIZE` alerts of `incident` and of the incidents merged into it, oldest first. */
export async function readIncidentAlerts(
  recordReader: RecordReader,
  incident: string,
  scope?: Query,
): Promise<Stored<Alert>[]> {
  if (!/^[\da-f]{12}$/.test(incident))
    throw new UserError(`"${incident}" is not an incident's id. See: picket incidents`);
  const alerts: Stored<Alert>[] = [];
  const ids = new Set([incident]);
  for (const id of ids) {
    const { records } = await recordReader.readPage(
      { kind: 'alert', query: `incident:${id}`, scope },
      'oldest',
      MAX_PAGE_SIZE,
    );
    for (const { picket } of records) for (const mergedId of picket?.merged ?? []) ids.add(mergedId);
    if (alerts.push(...(records as Stored<Alert>[])) >= MAX_PAGE_SIZE) break;
  }
  if (alerts.length === 0) throw new UserError(`There is no incident ${incident}. See: picket incidents --all`);
  return alerts.sort((a, b) => a.event.sequence - b.event.sequence).slice(0, MAX_PAGE_SIZE);
}

/** Builds a query for the events of the processes and files in `alerts`. */
function buildSubjectQuery(incident: string, alerts: Alert[]): string {
  const terms = alerts.flatMap(({ process, file }) => [
    ...(process ? [formatQueryTerm('entity', process.entity_id)] : []),
    ...(file ? [formatQueryTerm('path', file.path)] : []),
  ]);
  return [...new Set(terms)]
    .slice(0, MAX_SUBJECTS)
    .reduce(
      (query, term) => (query.length + term.length + 4 > MAX_QUERY_LENGTH ? query : `${query} OR ${term}`),
      `incident:${incident}`,
    );
}

export async function getIncidentDetails(
  recordReader: RecordReader,
  incident: string,
  scope?: Query,
): Promise<Omit<IncidentDetails, 'state'>> {
  const alerts = await readIncidentAlerts(recordReader, incident, scope);
  const times = alerts.map((alert) => Date.parse(alert['@timestamp']));
  const query = buildSubjectQuery(incident, alerts);
  const timeRange = { since: Math.min(...times) - SEARCH_MARGIN_MS, until: Math.max(...times) + SEARCH_MARGIN_MS };
  const after = alerts[0]!.event.sequence;
  const [eventPage, logPage] = await Promise.all([
    recordReader.readPage({ kind: 'event', query, scope, ...timeRange }, 'oldest', MAX_EVENTS),
    recordReader.readPage(
      { category: 'host', query: `picket.incidents:${incident}`, scope, after },
      'oldest',
      MAX_EVENTS,
    ),
  ]);
  return {
    incident,
    alerts,
    events: eventPage.records.filter(
      ({ picket }) => !picket?.incidents?.includes(incident) && picket?.verdict !== 'clean',
    ),
    log: logPage.records,
    query,
    complete: !eventPage.rest && !logPage.rest && alerts.length < MAX_PAGE_SIZE,
  };
}
