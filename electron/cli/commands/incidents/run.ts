import type { DetectorId } from '../../../protocol/detectors.ts';
import { renderIncidentReport } from '../../../instance/export/incident-report.ts';
import { iteratePages } from '../../../instance/paging.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { INCIDENT_STATES, MAX_NOTE_LENGTH, type IncidentState } from '../../../protocol/incidents.ts';
import { MAX_PAGE_SIZE } from '../../../protocol/history.ts';
import { UserError } from '../../../common/errors.ts';
import { formatQueryTerm } from '../../../protocol/query.ts';
import type { Alert, Stored } from '../../../protocol/events/record.ts';
import { getSeverityRank, type Severity } from '../../../protocol/events/severity.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';
import { formatRecords, formatSeverity } from '../../format.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  type CommonOptions,
} from '../../output.ts';
import { withReader, type Reader } from '../../store-client.ts';

/** The number of incident ids that fit in one query. */
const MAX_QUERY_INCIDENTS = 64;
const MAX_LISTED_INCIDENTS = 1_000_000;

interface IncidentSummary {
  id: string;
  /** Whether it waits for review. */
  open: boolean;
  /** Absent if the incident never required review. */
  state?: IncidentState;
  /** `severity` and `message` are those of the most severe alert. */
  severity: Severity;
  message: string;
  first: string;
  last: string;
  alerts: number;
  detectors: DetectorId[];
}

/** Matches the alerts of `incidents` and of those merged into them. Above `MAX_QUERY_INCIDENTS`, matches all alerts. */
async function buildIncidentQuery(reader: Reader, incidents: string[]): Promise<string> {
  if (incidents.length > MAX_QUERY_INCIDENTS) return '';
  const query = incidents.map((id) => formatQueryTerm('incident', id)).join(' OR ');
  const allIds = new Set(incidents);
  for await (const { records } of iteratePages(reader, { kind: 'alert', query, limit: Infinity }))
    for (const { picket } of records) for (const id of picket?.merged ?? []) allIds.add(id);
  return allIds.size > incidents.length ? buildIncidentQuery(reader, [...allIds]) : query;
}

/** Sorted by last alert time, descending. */
async function summarizeIncidents(reader: Reader, includesAll: boolean | undefined): Promise<IncidentSummary[]> {
  const states = new Map<string | undefined, IncidentState>();
  for (const state of INCIDENT_STATES)
    for (const { alert } of await reader.call('incidents', { state, limit: MAX_LISTED_INCIDENTS }))
      states.set(alert.picket.incident, state);
  const incidents = new Map<string, IncidentSummary>();
  const openIds = [...states].flatMap(([id, state]) => (state === 'open' ? id! : []));
  if (!includesAll && openIds.length === 0) return [];
  const query = includesAll ? '' : await buildIncidentQuery(reader, openIds);
  for await (const { records } of iteratePages(reader, { kind: 'alert', query, limit: Infinity })) {
    for (const { picket, message, '@timestamp': time } of records as Stored<Alert>[]) {
      const { incident: id = '', severity, detector, merged = [] } = picket;
      const incident = incidents.get(id) ?? {
        id,
        open: states.get(id) === 'open',
        state: states.get(id),
        severity,
        message,
        first: time,
        last: time,
        alerts: 0,
        detectors: [],
      };
      for (const name of [id, ...merged]) incidents.set(name, incident);
      if (getSeverityRank(severity) >= getSeverityRank(incident.severity))
        Object.assign(incident, { severity, message });
      if (!incident.detectors.includes(detector)) incident.detectors.push(detector);
      incident.first = time;
      incident.alerts++;
    }
  }
  return [...new Set(incidents.values())]
    .filter((incident) => includesAll || incident.open)
    .sort((a, b) => b.last.localeCompare(a.last));
}

export async function listIncidents(options: CommonOptions & { all?: boolean }): Promise<void> {
  exitWhenOutputFails();
  const incidents =
    (await withReader(locateInstance(options), (reader) => summarizeIncidents(reader, options.all))) ?? [];
  if (options.json) return writeOutput(formatJsonLines(incidents));
  const lines = incidents.map((incident) => {
    const { id, severity, message, first, alerts: alertCount, detectors } = incident;
    const details = `${formatCount(alertCount, 'alert')} since ${formatLocalTime(first)}, from ${detectors.join(', ')}${options.all && incident.state ? `; ${incident.state}` : ''}`;
    return `${id}  ${formatSeverity(severity)}  ${applyColor('bold', escapeControlCharacters(message))}\n${' '.repeat(24)}${applyColor('dim', details)}\n`;
  });
  await writeOutput(lines.join(''));
  if (lines.length > 0)
    console.error('\nNext: picket incidents show ID, then picket incidents review, resolve or expect ID');
  else
    console.error(
      options.all ? 'There are no incidents.' : 'No incident waits for review. To see the others, add --all.',
    );
}

export async function showIncident(incident: string, options: CommonOptions & { html?: boolean }): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  const incidentDetails = await withReader(instance, (reader) => reader.call('incident', { incident }));
  if (!incidentDetails) throw new UserError(`There is no history in ${instance.data} yet.`);
  if (options.json) await writeOutput(formatJsonLines(incidentDetails.alerts));
  else
    await writeOutput(
      options.html
        ? renderIncidentReport(incidentDetails)
        : formatRecords([...incidentDetails.alerts, ...incidentDetails.log]),
    );
  if (incidentDetails.alerts.length === MAX_PAGE_SIZE)
    console.error(`These are its first alerts. For all: picket alerts incident:${incident} --limit 0`);
}

export async function reviewIncidents(
  ids: string[],
  state: IncidentState,
  options: CommonOptions & { all?: boolean },
): Promise<void> {
  if (ids.length > 0 === Boolean(options.all)) throw new UserError('Name the incidents, or give --all.');
  const { withWriter } = await import('../../store-writer.ts');
  let reviewedCount = 0;
  await withWriter(locateInstance(options), async (writer) => {
    for (const incident of options.all ? [undefined] : ids) {
      const count = await writer.call('review', { incident, state, through: Number.MAX_SAFE_INTEGER });
      reviewedCount += count;
      if (count > 0 || !incident) continue;
      console.error(
        `picket: No incident ${escapeControlCharacters(incident)} waits for review, or it is ${state} already.`,
      );
      process.exitCode = EXIT_CODE.error;
    }
  });
  await writeOutput(
    options.json
      ? formatJsonLines([{ reviewed: reviewedCount }])
      : `Marked ${formatCount(reviewedCount, 'incident')} as ${state}.\n`,
  );
}

export async function addIncidentNote(incident: string, text: string, options: CommonOptions): Promise<void> {
  if (!text.trim() || text.length > MAX_NOTE_LENGTH)
    throw new UserError(`A note has from 1 to ${formatCount(MAX_NOTE_LENGTH, 'character')}.`);
  const { withWriter } = await import('../../store-writer.ts');
  await withWriter(locateInstance(options), (writer) => writer.call('note', { incident, text }));
  await writeOutput(options.json ? formatJsonLines([{ incident, note: text }]) : 'The note was added.\n');
}
