// Display text for a record, for the window and incident reports. It is untrusted, and the caller must escape it.
import { DETECTORS } from './detectors.ts';
import type { IncidentDetails } from './incidents.ts';
import type { Alert, PicketRecord, Stored } from './events/record.ts';
import { getSeverityRank } from './events/severity.ts';
import { createFieldReader, listFieldsWith, type FieldPathWith } from './events/fields.ts';
import { formatTechnique } from './techniques.ts';
import { formatEndpoint, formatCount } from '../common/text.ts';

function formatProcess(process: NonNullable<PicketRecord['process']>['parent']): string | undefined {
  return process && `${process.executable ?? process.name} (process ${process.pid})`;
}

/** For the rows that show more than their field's plain value. */
const FORMATTERS: Partial<Record<FieldPathWith<'display'>, (record: PicketRecord) => unknown>> = {
  'source.ip': ({ source }) => source && formatEndpoint(source),
  'destination.ip': ({ destination, network }) =>
    destination && `${formatEndpoint(destination)} (${network?.transport})`,
  'file.size': ({ file }) => (file?.size === undefined ? undefined : formatCount(file.size, 'byte')),
  'file.code_signature.subject_name': ({ file, process }) =>
    (file?.code_signature?.trusted ? file : process)?.code_signature?.subject_name,
  'file.code_signature.status': ({ file }) => file?.code_signature && (file.code_signature.status ?? 'none'),
  'file.pe.description': ({ file }) => file?.pe?.description ?? file?.pe?.product,
  'process.command_line': ({ picket, process }) => picket?.command ?? process?.command_line,
  'process.executable': ({ process }) => formatProcess(process),
  'process.parent.executable': ({ process }) => formatProcess(process?.parent),
  'picket.detector': ({ picket }) => picket?.detector && DETECTORS[picket.detector].displayName,
  'rule.id': ({ rule }) => rule && `${rule.id}, by ${rule.author}`,
  'threat.technique.id': ({ threat }) => threat && formatTechnique(threat.technique.id),
};

const DISPLAY_ROWS = listFieldsWith('display')
  .sort(([, [a]], [, [b]]) => a - b)
  .map(([path, [, label]]) => ({
    path,
    label,
    readValue: FORMATTERS[path as FieldPathWith<'display'>] ?? createFieldReader(path),
  }));

export function getDisplayFields(record: PicketRecord): [label: string, value: string][] {
  return DISPLAY_ROWS.flatMap(({ path, label, readValue }) => {
    const value = readValue(record);
    if (typeof value !== 'string' && typeof value !== 'number') return [];
    return [[path === 'file.path' && record.file?.type === 'dir' ? 'Folder' : label, String(value)]];
  });
}

export function getDetailLines({ picket, error }: PicketRecord): string[] {
  return (
    picket?.reasons ?? [
      ...(picket?.note ? [picket.note] : []),
      ...(picket?.changes ?? []),
      ...(picket?.persistence?.entries.map(({ text }) => text) ?? []),
      ...(error ? [error.message] : []),
    ]
  );
}

/** Returns the first alert that has the highest severity. */
export function getMostSevereAlert<T extends Alert>(alerts: T[]): T {
  return alerts.reduce((mostSevereAlert, alert) =>
    getSeverityRank(alert.picket.severity) > getSeverityRank(mostSevereAlert.picket.severity) ? alert : mostSevereAlert,
  );
}

export function listTechniques(alerts: Alert[]): string[] {
  return [...new Set(alerts.flatMap(({ threat }) => threat?.technique.id ?? []))].sort().map(formatTechnique);
}

export function buildTimeline({ alerts, events, log }: IncidentDetails): Stored[] {
  return [...events, ...alerts, ...log].sort((a, b) => a.event.sequence - b.event.sequence);
}
