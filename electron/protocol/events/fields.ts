// One entry for each field of a record. Search, display, CSV, Sigma, import validation and the OpenSearch template read it.
import { PERSISTENCE_KINDS } from './persistence.ts';
import { CATEGORIES, type PicketRecord } from './record.ts';
import { SEVERITIES } from './severity.ts';

/** Maps the dotted path of each leaf of `T` to its type. Arrays and dictionaries are leaves. */
type Leaves<T, Prefix extends string = ''> = {
  [Key in keyof T & string]-?: NonNullable<T[Key]> extends infer Value
    ? [Value] extends [string | number | boolean | unknown[]]
      ? { path: `${Prefix}${Key}`; value: Value }
      : string extends keyof Value
        ? { path: `${Prefix}${Key}`; value: Value }
        : Leaves<Value, `${Prefix}${Key}.`>
    : never;
}[keyof T & string];

export type FieldPath = Leaves<PicketRecord>['path'];
type FieldValue<Path extends FieldPath> = Extract<Leaves<PicketRecord>, { path: Path }>['value'];

/** `part` matches a substring, and the others match the whole value. */
export type QueryMatch = 'part' | 'whole' | 'number' | 'severity';
export type OpenSearchType =
  'keyword' | 'long-keyword' | 'digest' | 'text' | 'ip' | 'date' | 'long' | 'float' | 'boolean';
/** An array lists the allowed values. `absent` marks a field that only the agent may set. */
export type SchemaType =
  'string' | 'number' | 'timestamp' | 'strings' | 'dictionary' | 'entries' | 'absent' | readonly string[];
type SchemaTypeFor<Value> = [Value] extends [string]
  ? 'string' | 'timestamp' | readonly Value[]
  : [Value] extends [number]
    ? 'number'
    : [Value] extends [string[]]
      ? 'strings'
      : 'dictionary' | 'entries' | 'absent';

export interface FieldDefinition<Schema extends SchemaType = SchemaType> {
  /** The type that an imported record must have here. Any field that code computes with needs one. */
  schema?: Schema;
  /** An imported record that has the field's parent object must have the field. */
  required?: true;
  /** How a search term matches, followed by the aliases of the field's path. */
  query?: readonly [match: QueryMatch, ...aliases: string[]];
  /** The names that Sigma rules use for the value. field-mapping.ts has the computed ones. */
  sigma?: readonly string[];
  /** The field's row in a record's details, which are sorted by `order`. */
  display?: readonly [order: number, label: string];
  /** The zero-based column. A new column goes last, because users' scripts depend on the order. */
  csvColumn?: number;
  /** Without one, the field is forwarded but not indexed. Run `npm run build:template` after a change. */
  openSearch?: OpenSearchType;
  /**
   * How secrets are removed before storage. The pipeline applies `text` to any string field and has specific code for
   * `command-line`, `sentences` and `omit`. `at-source` values are redacted by the code that creates them.
   */
  redaction?: 'text' | 'command-line' | 'sentences' | 'omit' | 'at-source';
}

// prettier-ignore
export const FIELDS = {
  '@timestamp': { schema: 'timestamp', required: true, query: ['part'], csvColumn: 0, openSearch: 'date' },
  'event.kind': { schema: ['event', 'alert'], required: true, query: ['whole', 'kind'], csvColumn: 2, openSearch: 'keyword' },
  'event.category': { schema: CATEGORIES, required: true, query: ['whole', 'category'], csvColumn: 3, openSearch: 'keyword' },
  'event.action': { schema: 'string', required: true, query: ['whole', 'action'], csvColumn: 4, openSearch: 'keyword' },
  'event.sequence': { schema: 'number', query: ['number', 'id'], csvColumn: 1, openSearch: 'long' },
  'event.outcome': { query: ['whole', 'outcome'], csvColumn: 25, openSearch: 'keyword' },
  'message': { schema: 'string', query: ['part'], csvColumn: 5, openSearch: 'text' },
  'host.name': { schema: 'string', required: true, query: ['whole', 'host'], sigma: ['Computer', 'ComputerName'], csvColumn: 6, openSearch: 'keyword' },
  'host.os.type': { schema: ['linux', 'windows', 'macos'], required: true, openSearch: 'keyword' },
  'user.name': { schema: 'string', required: true, query: ['whole', 'user'], sigma: ['User'], display: [220, 'User'], csvColumn: 7, openSearch: 'keyword' },
  'user.target.name': { query: ['whole'], openSearch: 'keyword' },

  'process.pid': { schema: 'number', required: true, query: ['number', 'pid'], sigma: ['ProcessId'], csvColumn: 8, openSearch: 'long' },
  'process.entity_id': { schema: 'string', required: true, query: ['whole', 'entity'], sigma: ['ProcessGuid'], openSearch: 'keyword' },
  'process.name': { schema: 'string', required: true, query: ['whole', 'process', 'name'], openSearch: 'keyword' },
  'process.executable': { schema: 'string', query: ['part', 'exe'], display: [190, 'Program'], csvColumn: 9, openSearch: 'keyword' },
  'process.command_line': { schema: 'string', query: ['part', 'command', 'cmd'], sigma: ['CommandLine'], display: [170, 'Command'], csvColumn: 10, openSearch: 'long-keyword', redaction: 'command-line' },
  'process.args': { schema: 'strings', redaction: 'omit' },
  'process.forked_from': { schema: 'string' },
  'process.parent.pid': { schema: 'number', required: true, query: ['number', 'ppid'], sigma: ['ParentProcessId'], csvColumn: 11, openSearch: 'long' },
  'process.parent.entity_id': { schema: 'string', required: true, query: ['whole', 'parent_entity'], sigma: ['ParentProcessGuid'], openSearch: 'keyword' },
  'process.parent.name': { schema: 'string', required: true, query: ['whole', 'parent'], openSearch: 'keyword' },
  'process.parent.executable': { schema: 'string', query: ['part'], display: [200, 'Started by'], csvColumn: 12, openSearch: 'keyword' },
  'process.parent.command_line': { schema: 'string', query: ['part'], sigma: ['ParentCommandLine'], openSearch: 'long-keyword', redaction: 'command-line' },
  'process.parent.args': { schema: 'strings', redaction: 'omit' },
  'process.parent.forked_from': { schema: 'string' },
  'process.working_directory': { schema: 'string', query: ['part', 'cwd'], sigma: ['CurrentDirectory'], display: [210, 'Working folder'] },
  'process.ancestors': { schema: 'strings', query: ['part', 'ancestor'] },
  'process.start': {},
  'process.exit_code': { query: ['number'], display: [180, 'Exit status'] },
  'process.pe.original_file_name': { schema: 'string', query: ['part'], sigma: ['OriginalFileName'] },
  'process.pe.company': { schema: 'string', sigma: ['Company'] },
  'process.pe.product': { schema: 'string', sigma: ['Product'] },
  'process.pe.description': { schema: 'string', sigma: ['Description'] },
  'process.pe.file_version': { schema: 'string', sigma: ['FileVersion'] },
  'process.pe.imphash': { schema: 'string', sigma: ['Imphash'] },
  'process.hash.md5': { schema: 'string', sigma: ['md5'] },
  'process.hash.sha1': { schema: 'string', sigma: ['sha1'] },
  'process.hash.sha256': { schema: 'string', sigma: ['sha256'], openSearch: 'digest' },
  'process.code_signature.subject_name': { schema: 'string', query: ['part'] },

  'file.path': { schema: 'string', required: true, query: ['part', 'path'], sigma: ['TargetFilename'], display: [10, 'File'], csvColumn: 13, openSearch: 'keyword' },
  'file.name': { schema: 'string', required: true, query: ['part', 'file'], openSearch: 'keyword' },
  'file.size': { schema: 'number', query: ['number', 'size'], display: [90, 'Size'], openSearch: 'long' },
  'file.hash.sha256': { schema: 'string', query: ['part', 'hash', 'sha256'], display: [110, 'SHA-256'], csvColumn: 14, openSearch: 'digest' },
  'file.hash.sha1': { schema: 'string', query: ['whole', 'sha1'] },
  'file.hash.md5': { schema: 'string', query: ['whole', 'md5'] },
  'file.origin_url': { schema: 'string', query: ['part', 'origin'], display: [40, 'Came from'], redaction: 'text' },
  'file.target_path': { schema: 'string', query: ['part'], display: [80, 'Points to'] },
  'file.type': { query: ['whole'] },
  'file.mode': { query: ['whole'], display: [100, 'Permissions'] },
  'file.uid': { query: ['whole'] },
  'file.gid': { query: ['whole'] },
  'file.pe.architecture': {},
  'file.pe.imphash': { query: ['whole', 'imphash'] },
  'file.pe.original_file_name': { query: ['part'] },
  'file.pe.company': {},
  'file.pe.product': {},
  'file.pe.description': { display: [140, 'Calls itself'] },
  'file.pe.file_version': {},
  'file.pe.sections': {},
  'file.code_signature.exists': {},
  'file.code_signature.valid': {},
  'file.code_signature.trusted': {},
  'file.code_signature.status': { query: ['whole', 'signature'], display: [130, 'Signature'] },
  'file.code_signature.subject_name': { query: ['part', 'signer'], display: [120, 'Publisher'], openSearch: 'keyword' },
  'file.code_signature.digest_algorithm': {},
  'file.code_signature.thumbprint_sha256': {},
  'file.code_signature.timestamp': {},
  'registry.path': { schema: 'string', required: true, query: ['part'], display: [20, 'Registry key'], csvColumn: 26, openSearch: 'keyword' },

  'network.transport': { query: ['whole'], sigma: ['Protocol'], openSearch: 'keyword' },
  'network.direction': { query: ['whole'], openSearch: 'keyword' },
  'source.ip': { schema: 'string', required: true, query: ['whole', 'from'], sigma: ['SourceIp'], display: [60, 'From'], csvColumn: 21, openSearch: 'ip' },
  'source.port': { schema: 'number', query: ['number'], sigma: ['SourcePort'], csvColumn: 22, openSearch: 'long' },
  'destination.ip': { schema: 'string', required: true, query: ['whole', 'to'], sigma: ['DestinationIp'], display: [70, 'To'], csvColumn: 23, openSearch: 'ip' },
  'destination.port': { schema: 'number', required: true, query: ['number', 'port'], sigma: ['DestinationPort'], csvColumn: 24, openSearch: 'long' },
  'destination.domain': { sigma: ['DestinationHostname'], openSearch: 'keyword' },

  'rule.id': { schema: 'string', query: ['whole', 'rule'], display: [250, 'Rule'], csvColumn: 15, openSearch: 'keyword' },
  'rule.name': { schema: 'string', query: ['part'], openSearch: 'keyword' },
  'rule.author': { schema: 'string', query: ['whole'], csvColumn: 27, openSearch: 'keyword' },
  'threat.technique.id': { schema: 'string', required: true, query: ['part', 'technique'], display: [260, 'ATT&CK'], openSearch: 'keyword' },
  'error.message': { schema: 'string', required: true, query: ['part', 'error'] },

  'picket.severity': { schema: SEVERITIES, query: ['severity', 'severity'], csvColumn: 17, openSearch: 'keyword' },
  'picket.incident': { schema: 'string', query: ['whole', 'incident'], csvColumn: 18, openSearch: 'keyword' },
  'picket.incidents': { schema: 'strings', query: ['whole'], openSearch: 'keyword' },
  'picket.merged': { schema: 'strings' },
  'picket.note': { schema: 'string', query: ['part', 'note'] },
  'picket.evidence': { schema: 'number' },
  'picket.reasons': { schema: 'strings', query: ['part', 'reason'], csvColumn: 20, openSearch: 'text', redaction: 'sentences' },
  'picket.advice': { schema: 'string' },
  'picket.changes': { schema: 'strings', query: ['part'] },
  'picket.change_codes': { schema: 'strings', query: ['whole'] },
  'picket.decoy': {},
  'picket.previous_path': { schema: 'string', query: ['part'], sigma: ['SourceFilename'], display: [30, 'Old name'] },
  'picket.diff': { schema: 'string', query: ['part', 'diff'], redaction: 'at-source' },
  'picket.update': { schema: 'string', query: ['whole', 'update'], display: [50, 'Update of'] },
  'picket.command': { schema: 'string', query: ['part'], redaction: 'command-line' },
  'picket.recorded': { schema: 'dictionary', redaction: 'at-source' },
  'picket.family.name': { schema: 'string', required: true, query: ['part', 'family'], display: [160, 'Family'], openSearch: 'keyword' },
  'picket.family.likeness': { schema: 'number', required: true },
  'picket.family.image': { schema: 'string', required: true },
  'picket.family.sample_image': { schema: 'string', required: true },
  'picket.family.sample_sha256': {},
  'picket.persistence.kind': { schema: PERSISTENCE_KINDS, required: true, query: ['whole', 'persistence'], openSearch: 'keyword' },
  'picket.persistence.entries': { schema: 'entries', required: true, redaction: 'sentences' },
  'picket.persistence.omitted': { schema: 'number' },
  'picket.detector': { query: ['whole', 'detector'], display: [240, 'Found by'], csvColumn: 16, openSearch: 'keyword' },
  'picket.automatic': {},
  'picket.quiet': { query: ['whole', 'quiet'] },
  'picket.exception': { query: ['number', 'exception'] },
  'picket.digest': {},
  'picket.imported': { query: ['whole', 'imported'], openSearch: 'boolean' },
  'picket.record': {},
  'picket.notified': { query: ['whole', 'notified'], openSearch: 'boolean' },
  'picket.verdict': { query: ['whole', 'verdict'], display: [230, 'Verdict'], csvColumn: 19, openSearch: 'keyword' },
  'picket.incomplete': {},
  'picket.score': { query: ['number', 'score'], openSearch: 'float' },
  'picket.format': { query: ['whole', 'format'] },
  'picket.models.stack': {},
  'picket.models.ember': {},
  'picket.structure.kind': {},
  'picket.structure.imports': {},
  'picket.structure.exports': {},
  'picket.structure.resources': {},
  'picket.structure.tls_callbacks': {},
  'picket.structure.rich_entries': {},
  'picket.structure.overlay_size': {},
  'picket.structure.dotnet': {},
  'picket.packer': { query: ['whole', 'packer'], display: [150, 'Packed with'] },
  'picket.yara': { query: ['part', 'yara'], openSearch: 'keyword' },
  'picket.indicator': { query: ['whole', 'indicator'] },
  'picket.integrity': { query: ['whole'] },
  'picket.privileged': { query: ['whole'] },
  'picket.scrambled': { query: ['whole', 'scrambled'] },
  'picket.was_scrambled': {},
  'picket.already_open': {},
  'picket.no_attempt': {},
  'picket.lost': { openSearch: 'long' },

  'recorded': { schema: 'absent', redaction: 'omit' },
  'awaitsProgramFile': { schema: 'absent', redaction: 'omit' },
} as const satisfies { [Path in FieldPath]: FieldDefinition<SchemaTypeFor<FieldValue<Path>>> };

/** The paths of the fields whose entries have every one of `Keys`. */
export type FieldPathWith<Keys extends keyof FieldDefinition> = {
  [Path in keyof typeof FIELDS]: (typeof FIELDS)[Path] extends Record<Keys, unknown> ? Path : never;
}[keyof typeof FIELDS];

/** Returns the path and the value of `key` for each field whose entry has one, in table order. */
export function listFieldsWith<Key extends keyof FieldDefinition>(
  key: Key,
): [path: FieldPath, value: NonNullable<FieldDefinition[Key]>][] {
  return Object.entries<FieldDefinition>(FIELDS).flatMap(([path, { [key]: value }]) =>
    value === undefined ? [] : [[path as FieldPath, value]],
  );
}

/** Splits `path` once, because the returned function runs for each record. */
export function createFieldReader(path: FieldPath): (record: PicketRecord) => unknown {
  const keys = path.split('.');
  return (record) => {
    let value: unknown = record;
    for (const key of keys) value = (value as Record<string, unknown> | undefined)?.[key];
    return value;
  };
}
