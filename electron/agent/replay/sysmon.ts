// Converts Sysmon events, from Windows or Linux, to Picket records.
import { memoizeFunction } from '../../common/bounded-map.ts';
import { createEvent, type SysmonId } from '../../protocol/events/event-types.ts';
import { listFieldsWith } from '../../protocol/events/fields.ts';
import { getOperatingSystem } from '../../protocol/events/operating-system.ts';
import type { PicketRecord, ProcessFields } from '../../protocol/events/record.ts';
import { formatEndpoint, getBaseName, truncateText } from '../../common/text.ts';
import { getRecordedText } from '../detectors/sigma/field-mapping.ts';
import { redactField } from '../redaction/redact.ts';

const PROCESS_FIELD_NAMES = { image: 'Image', pid: 'ProcessId', guid: 'ProcessGuid', command: 'CommandLine' };
const PARENT_FIELD_NAMES = {
  image: 'ParentImage',
  pid: 'ParentProcessId',
  guid: 'ParentProcessGuid',
  command: 'ParentCommandLine',
};
/** Sigma names in the field table that no decoder reads, so that a recording's value for one is kept. */
const RULE_ONLY_FIELDS = new Set(['ComputerName', 'SourceFilename', 'Imphash', 'md5', 'sha1', 'sha256']);
const MAPPED_FIELDS = new Set([
  'EventID',
  'UtcTime',
  'Image',
  'ParentImage',
  'Hashes',
  'Initiated',
  ...listFieldsWith('sigma').flatMap(([, names]) => names.filter((name) => !RULE_ONLY_FIELDS.has(name))),
]);
const FIELD_NAME_PATTERN = /^[a-z]\w{0,63}$/i;
const MAX_UNMAPPED_FIELDS = 64;
const MAX_UNMAPPED_VALUE_LENGTH = 1024;

type FieldReader = (name: string) => string | undefined;
/** The fields that every Sysmon event has. */
type CommonFields = Pick<PicketRecord, '@timestamp' | 'user' | 'process' | 'recorded'>;
type Decoder = (readField: FieldReader, common: CommonFields) => PicketRecord;

const toIsoMinutePrefix = memoizeFunction((minute) => new Date(minute.replace(' ', 'T')).toJSON()?.slice(0, -7));

/** Sysmon timestamps are UTC, with no zone suffix. */
function parseTimestamp(text: string | undefined): string {
  const [, minute, seconds = '00', fraction = '', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d)(?::([0-5]\d)(?:\.(\d+))?)? ?(Z|[+-]\d\d:?\d\d)?$/.exec(text?.trim() ?? '') ?? [];
  const minutePrefix = minute && toIsoMinutePrefix(minute + zone);
  if (minutePrefix) return `${minutePrefix}${seconds}.${fraction.slice(0, 3).padEnd(3, '0')}Z`;
  throw new Error(
    text === undefined
      ? 'missing field UtcTime'
      : `"${text.slice(0, 40)}" is not a time such as 2027-01-31 14:00:05.123`,
  );
}

function parseNumberOrZero(text: string | undefined): number {
  const number = Number(text);
  return Number.isFinite(number) ? number : 0;
}

/** Sysmon writes "-" for an unknown value. */
function getFieldText(recordedFields: Record<string, unknown>, name: string): string | undefined {
  const text = getRecordedText(recordedFields, name);
  return text === '-' ? undefined : text || undefined;
}

const toEntityId = memoizeFunction((guid) => guid.replace(/^\{?[0-]+\}?$|[{}]/g, '').toLowerCase());

/** Without a GUID, the entity id is built from the host, the pid and the executable path. */
function parseProcessFields(readField: FieldReader, names: typeof PROCESS_FIELD_NAMES): ProcessFields['parent'] {
  const executable = readField(names.image);
  const pid = parseNumberOrZero(readField(names.pid));
  const guid = toEntityId(readField(names.guid) ?? '');
  if (!executable && !guid) return undefined;
  return {
    pid,
    entity_id: guid || `${readField('Computer') ?? ''}:${pid}:${executable?.toLowerCase()}`,
    name: getBaseName(executable ?? 'unknown'),
    executable,
    command_line: readField(names.command),
  };
}

function decodeProcessStart(readField: FieldReader, common: CommonFields): PicketRecord {
  const { process } = common;
  if (!process) throw new Error('missing field Image for EventID 1 (process creation)');
  const digests = new Map(
    readField('Hashes')
      ?.toLowerCase()
      .split(',')
      .map((digest) => digest.split('=') as [string, string]),
  );
  const parent = parseProcessFields(readField, PARENT_FIELD_NAMES);
  const signer =
    readField('SignatureStatus') === 'Valid' ? (readField('Signature') ?? readField('Company')) : undefined;
  const pe = {
    original_file_name: readField('OriginalFileName'),
    company: readField('Company'),
    product: readField('Product'),
    description: readField('Description'),
    file_version: readField('FileVersion'),
    imphash: digests.get('imphash'),
  };
  return createEvent('process.start', {
    ...common,
    message: parent ? `${parent.name} started ${process.name}` : `${process.name} started`,
    process: {
      ...process,
      parent,
      working_directory: readField('CurrentDirectory'),
      pe: Object.values(pe).some(Boolean) ? pe : undefined,
      hash:
        digests.size > 0
          ? { md5: digests.get('md5'), sha1: digests.get('sha1'), sha256: digests.get('sha256') }
          : undefined,
      code_signature: signer ? { subject_name: signer } : undefined,
    },
  });
}

function decodeConnection(readField: FieldReader, common: CommonFields): PicketRecord {
  const isEgress = readField('Initiated')?.toLowerCase() !== 'false';
  const source = { ip: readField('SourceIp') ?? '', port: parseNumberOrZero(readField('SourcePort')) };
  const destination = {
    ip: readField('DestinationIp') ?? '',
    port: parseNumberOrZero(readField('DestinationPort')),
    domain: readField('DestinationHostname'),
  };
  const actionText = isEgress
    ? `connected to ${formatEndpoint(destination)}`
    : `accepted a connection from ${formatEndpoint(source)}`;
  return createEvent(isEgress ? 'network.connect' : 'network.accept', {
    ...common,
    message: `${common.process?.name ?? 'An unidentified program'} ${actionText}`,
    network: {
      transport: readField('Protocol')?.toLowerCase() === 'udp' ? 'udp' : 'tcp',
      direction: isEgress ? 'egress' : 'ingress',
    },
    source,
    destination,
  });
}

function decodeFileCreation(readField: FieldReader, common: CommonFields): PicketRecord {
  const path = readField('TargetFilename');
  if (!path) throw new Error('missing field TargetFilename for EventID 11 (file creation)');
  const name = getBaseName(path);
  return createEvent('file.created', { ...common, message: `${name} was created`, file: { path, name, type: 'file' } });
}

const DECODERS: Record<SysmonId, Decoder> = { 1: decodeProcessStart, 3: decodeConnection, 11: decodeFileCreation };

/** Returns undefined for an unsupported EventID. Rules see every field as it was recorded. */
export function parseSysmonEvent(recordedFields: Record<string, unknown>): PicketRecord | undefined {
  const decodeEvent = DECODERS[Number(recordedFields.EventID) as SysmonId] as Decoder | undefined;
  if (!decodeEvent) return undefined;
  const readField: FieldReader = (name) => getFieldText(recordedFields, name);
  const timestamp = parseTimestamp(readField('UtcTime') ?? readField('@timestamp') ?? readField('TimeCreated'));
  const processFields = parseProcessFields(readField, PROCESS_FIELD_NAMES);
  const process = processFields && Object.assign(processFields, { start: timestamp });
  const user = readField('User');
  const common: CommonFields = {
    '@timestamp': timestamp,
    user: user ? { name: user } : undefined,
    process,
    recorded: recordedFields,
  };
  // Assigning to `common` keeps its keys first in the printed JSON.
  const event = Object.assign(common, decodeEvent(readField, common));
  event.host = {
    name: readField('Computer') ?? readField('Hostname') ?? 'recording',
    os: { type: getOperatingSystem(event) },
  };
  return event;
}

/** Returns the fields that `parseSysmonEvent` does not map, redacted for storage in the history. */
export function getUnmappedFields(recordedFields: Record<string, unknown>): Record<string, string> | undefined {
  let unmappedFields: Record<string, string> | undefined;
  let remainingCount = MAX_UNMAPPED_FIELDS;
  for (const name in recordedFields) {
    const text =
      MAPPED_FIELDS.has(name) || !FIELD_NAME_PATTERN.test(name) ? undefined : getFieldText(recordedFields, name);
    if (text && remainingCount-- > 0)
      (unmappedFields ??= {})[name] = truncateText(redactField(name, text), MAX_UNMAPPED_VALUE_LENGTH);
  }
  return unmappedFields;
}
