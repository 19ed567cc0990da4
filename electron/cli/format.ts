import { getRecordSubject } from '../protocol/events/event-types.ts';
import { isAlert, type Alert, type PicketRecord } from '../protocol/events/record.ts';
import type { Severity } from '../protocol/events/severity.ts';
import { escapeControlCharacters, truncateText } from '../common/text.ts';
import { formatLocalTime } from '../common/time.ts';
import { applyColor, type Style } from './output.ts';

const SEVERITY_STYLES: Record<Severity, Style> = {
  info: 'dim',
  low: 'dim',
  medium: 'yellow',
  high: 'red',
  critical: 'red',
};
const LABEL_WIDTH = 8;
const INDENT = ' '.repeat('2027-01-31 14:00:00  '.length + LABEL_WIDTH + 2);
const MAX_SUBJECT_LENGTH = 300;

export function formatDiff(diff: string | undefined, indent: string): string {
  const getLineStyle = (line: string): Style => (line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim');
  return (
    diff
      ?.split('\n')
      .map(
        (line) => `${indent}${applyColor(getLineStyle(line), escapeControlCharacters(line.replaceAll('\t', '  ')))}\n`,
      )
      .join('') ?? ''
  );
}

export function formatSeverity(severity: Severity): string {
  return applyColor(SEVERITY_STYLES[severity], severity.padEnd(LABEL_WIDTH));
}

function formatAlert(alert: Alert): string {
  const { severity, reasons, advice } = alert.picket;
  const { incident, record, notified, exception } = alert.picket;
  const notes = [
    `Incident ${incident}`,
    record && `record ${record}`,
    notified && 'notified',
    exception && `expected, by exception ${exception}`,
  ];
  const details = [
    truncateText(getRecordSubject(alert) ?? '', MAX_SUBJECT_LENGTH),
    ...reasons,
    `What to do: ${advice}`,
    incident ? notes.filter(Boolean).join(', ') : '',
  ].filter(Boolean);
  const label = formatSeverity(severity);
  return `${label}  ${applyColor('bold', escapeControlCharacters(alert.message))}\n${details.map((line) => `${INDENT}${escapeControlCharacters(line)}\n`).join('')}${formatDiff(alert.picket.diff, INDENT)}`;
}

function formatEvent(event: PicketRecord): string {
  const details = [
    truncateText(getRecordSubject(event) ?? '', MAX_SUBJECT_LENGTH),
    event.picket?.note,
    event.error?.message,
  ]
    .filter(Boolean)
    .join('  ');
  const line = `${event.event.category.replace('authentication', 'login').padEnd(LABEL_WIDTH)}  ${escapeControlCharacters(event.message).padEnd(36)}  ${applyColor('dim', escapeControlCharacters(details))}`;
  return `${line.trimEnd()}\n`;
}

export function formatRecords(records: PicketRecord[]): string {
  return records
    .map(
      (record) =>
        `${applyColor('dim', formatLocalTime(record['@timestamp']))}  ${isAlert(record) ? formatAlert(record) : formatEvent(record)}`,
    )
    .join('');
}
