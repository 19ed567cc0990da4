// RFC 5424 messages, framed by their length as RFC 5425 and RFC 6587 describe.
import type { Severity } from '../../protocol/events/severity.ts';
import { toEscapedJson } from '../../common/text.ts';
import type { Document } from './documents.ts';

const LOG_AUDIT = 13;
const SYSLOG_SEVERITIES: Record<Severity, number> = { critical: 2, high: 3, medium: 4, low: 5, info: 6 };
/** The keys that are kept when a record exceeds the size limit even with truncated values. */
const ESSENTIAL_KEYS = [
  '@timestamp',
  'message',
  'event',
  'id',
  'kind',
  'category',
  'action',
  'sequence',
  'severity',
  'host',
  'name',
  'agent',
  'picket',
  'incident',
  'truncated',
];

/** Receivers truncate a long message into invalid JSON, so this truncates long strings and arrays to fit `maxBytes`. */
function truncateJson(json: string, maxBytes: number): string {
  if (Buffer.byteLength(json) <= maxBytes) return json;
  const record = JSON.parse(json) as { picket?: object };
  const flaggedJson = JSON.stringify({ ...record, picket: { ...record.picket, truncated: true } });
  for (let maxLength = maxBytes; ; maxLength = Math.floor(maxLength * 0.7)) {
    const truncatedRecord: unknown = JSON.parse(flaggedJson, (_key, value: unknown) => {
      if (Array.isArray(value)) return value.slice(0, maxLength >> 4) as unknown[];
      return typeof value === 'string' && value.length > maxLength
        ? `${value.slice(0, maxLength).replace(/\p{Cs}$/u, '')}…`
        : value;
    });
    const text = toEscapedJson(truncatedRecord);
    if (Buffer.byteLength(text) <= maxBytes) return text;
    if (maxLength < 100) return JSON.stringify(truncatedRecord, ESSENTIAL_KEYS);
  }
}

export function formatSyslogFrame({ record, time, host, json }: Document, maxBytes: number): string {
  const priority = 8 * LOG_AUDIT + SYSLOG_SEVERITIES[record?.picket?.severity ?? 'info'];
  const name = host.replace(/[^!-~]/g, '_').slice(0, 255) || '-';
  const header = `<${priority}>1 ${new Date(time).toISOString()} ${name} picket - ${record?.event.kind ?? 'heartbeat'} - `;
  const message = header + truncateJson(json, maxBytes - header.length);
  return `${Buffer.byteLength(message)} ${message}`;
}
