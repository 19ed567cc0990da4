// Maps a record to the Sysmon field names that Sigma rules use.
import {
  EVENT_TYPES,
  getEventType,
  listEventTypes,
  type EventType,
  type SigmaCategory,
} from '../../../protocol/events/event-types.ts';
import { createFieldReader, listFieldsWith } from '../../../protocol/events/fields.ts';
import { getOperatingSystem } from '../../../protocol/events/operating-system.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import type { ProcessAncestry } from '../process-ancestry.ts';
import type { SigmaEvent } from './rule-set.ts';

const CATEGORIES_BY_TYPE = new Map<EventType | undefined, SigmaCategory[]>();
const EVENT_IDS: Partial<Record<SigmaCategory, number>> = {};
for (const type of listEventTypes()) {
  const eventIds = EVENT_TYPES[type].sigma ?? {};
  CATEGORIES_BY_TYPE.set(type, Object.keys(eventIds) as SigmaCategory[]);
  Object.assign(EVENT_IDS, eventIds);
}

type FieldReader = (record: PicketRecord, view: RecordFields) => string | number | boolean | undefined;

function formatHashes({ process }: PicketRecord): string | undefined {
  if (!process?.hash) return undefined;
  const { sha1, md5, sha256 } = process.hash;
  const digests = Object.entries({ sha1, md5, sha256, imphash: process.pe?.imphash }).filter(([, digest]) => digest);
  return digests
    .map((digest) => digest.join('='))
    .join(',')
    .toUpperCase();
}

const formatUtcTime: FieldReader = (record) => record['@timestamp'].slice(0, -1).replace('T', ' ');

/** Fields from the executable's metadata, which is read asynchronously after its first start. */
const EXECUTABLE_FIELDS = new Set([
  'Hashes',
  ...listFieldsWith('sigma').flatMap(([path, names]) => (/^process\.(?:pe|hash)\./.test(path) ? names : [])),
]);

/** Rules match on the path suffix, so a process with only a name gets a leading separator. */
function getImagePath(
  process: { name: string; executable?: string } | undefined,
  { product }: RecordFields,
): string | undefined {
  return process && (process.executable ?? `${product === 'windows' ? '\\' : '/'}${process.name}`);
}

/** Fields that are not the value of one record field. The field table names the others. */
const COMPUTED_FIELD_READERS: Record<string, FieldReader> = {
  EventID: (_, { category }) => EVENT_IDS[category],
  UtcTime: formatUtcTime,
  Hashes: formatHashes,
  Image: ({ process }, view) => getImagePath(process, view),
  ParentImage: ({ process }, view) => getImagePath(process?.parent, view),
  ParentUser: ({ process }, { ancestry }) => ancestry.get(process?.parent?.entity_id)?.user,
  GrandParentImage: ({ process }, view) =>
    getImagePath(view.ancestry.get(view.ancestry.get(process?.parent?.entity_id)?.parent), view),
  CreationUtcTime: (record, view) =>
    getEventType(record) === 'file.created' ? formatUtcTime(record, view) : undefined,
  Initiated: ({ network }) => network && network.direction === 'egress',
  SourceIsIpv6: ({ source }) => source?.ip.includes(':'),
  DestinationIsIpv6: ({ destination }) => destination?.ip.includes(':'),
};

const FIELD_READERS = new Map(Object.entries(COMPUTED_FIELD_READERS));
for (const [path, names] of listFieldsWith('sigma'))
  for (const name of names) FIELD_READERS.set(name, createFieldReader(path) as FieldReader);

/** Sysmon fields that the sensors do not supply. They can match only in a replay. */
const REPLAY_ONLY_FIELDS = [
  'IntegrityLevel', 'LogonId', 'LogonGuid', 'TerminalSessionId', 'Provider_Name', 'Channel', 'RuleName', 'SourceHostname',
  'SourcePortName', 'DestinationPortName',
]; // prettier-ignore

export function isKnownField(field: string): boolean {
  return FIELD_READERS.has(field) || REPLAY_ONLY_FIELDS.includes(field);
}

export function isExecutableMetadataField(field: string): boolean {
  return EXECUTABLE_FIELDS.has(field);
}

/** Returns a recorded field as a string, or undefined for an array or object. */
export function getRecordedText(recordedFields: Record<string, unknown>, name: string): string | undefined {
  const value = recordedFields[name];
  if (typeof value === 'string') return value;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : undefined;
}

export class RecordFields implements SigmaEvent {
  readonly product: string;

  constructor(
    readonly record: PicketRecord,
    readonly category: SigmaCategory,
    readonly ancestry: ProcessAncestry,
  ) {
    this.product = getOperatingSystem(record);
  }

  get time(): number {
    return Date.parse(this.record['@timestamp']);
  }

  get(name: string): string | undefined {
    const { recorded: recordedFields = this.record.picket?.recorded } = this.record;
    return (
      (recordedFields && getRecordedText(recordedFields, name)) ??
      FIELD_READERS.get(name)?.(this.record, this)?.toString()
    );
  }
}

/** Sigma's file categories do not cover directories. */
export function getLogCategories(record: PicketRecord): readonly SigmaCategory[] {
  return (record.file?.type !== 'dir' && CATEGORIES_BY_TYPE.get(getEventType(record))) || [];
}
