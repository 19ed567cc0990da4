// The type of a stored record: Elastic Common Schema, with Picket's own fields under `picket`.
// Each field also needs an entry in fields.ts.
import type { DetectorId } from '../detectors.ts';
import type { FamilyMatch } from '../family.ts';
import type { OperatingSystem } from './operating-system.ts';
import type { PersistenceFields } from './persistence.ts';
import type { Severity } from './severity.ts';

export type Verdict = 'clean' | 'suspicious' | 'malicious' | 'skipped' | 'error';
export type RecordKind = 'event' | 'alert';
export const CATEGORIES = ['process', 'file', 'malware', 'network', 'authentication', 'registry', 'host'] as const;
export type Category = (typeof CATEGORIES)[number];
export type ContentFormat = 'pe' | 'elf' | 'macho' | 'script' | 'zip' | 'eicar';

export interface ProcessFields {
  pid: number;
  /** The pid together with the start time. A pid alone is reused. */
  entity_id: string;
  name: string;
  start: string;
  executable?: string;
  command_line?: string;
  /** The argument vector, if the operating system provides one. Used for redaction, and not stored. */
  args?: string[];
  working_directory?: string;
  exit_code?: number;
  /** Names and pids, nearest first. Stored on alerts only. */
  ancestors?: string[];
  /** For a fork that has not called exec, the entity id of the process that executed the inherited image. */
  forked_from?: string;
  /** Digests of the executable. Stored on alerts and imported events only. */
  hash?: Partial<Record<'md5' | 'sha1' | 'sha256', string>>;
  pe?: Partial<
    Record<'original_file_name' | 'company' | 'product' | 'description' | 'file_version' | 'imphash', string>
  >;
  /** Present only if the signature was verified. */
  code_signature?: { subject_name: string };
  parent?: Pick<ProcessFields, 'pid' | 'entity_id' | 'name' | 'executable' | 'command_line' | 'args' | 'forked_from'>;
}

export interface Hashes {
  sha256: string;
  sha1?: string;
  md5?: string;
}

/** Metadata that a PE file declares. None of it is verified. */
export interface PeFields {
  architecture: string;
  imphash?: string;
  original_file_name?: string;
  company?: string;
  product?: string;
  description?: string;
  file_version?: string;
  sections: { name: string; entropy: number; physical_size: number; virtual_size: number }[];
}

/** PE structure that ECS has no fields for. Sizes are in bytes, and the other numbers are counts. */
export interface PeStructure {
  kind: 'program' | 'library';
  imports: number;
  exports: number;
  resources: number;
  tls_callbacks: number;
  rich_entries: number;
  overlay_size: number;
  /** The target .NET runtime version. */
  dotnet?: string;
}

export interface CodeSignature {
  exists: boolean;
  /** The file's digest matches the signature. */
  valid?: boolean;
  /** The signature is valid, and chains to an authority that Picket or the system trusts. */
  trusted?: boolean;
  status?: 'trusted' | 'self-signed' | 'untrusted' | 'expired' | 'altered' | 'invalid' | 'unchecked';
  /** The name in the certificate. Anyone can claim a name, unless the signature is trusted. */
  subject_name?: string;
  digest_algorithm?: string;
  thumbprint_sha256?: string;
  /** When it was signed, if a trusted timestamp says so. */
  timestamp?: string;
}

export interface FileFields {
  path: string;
  name: string;
  type?: 'file' | 'dir' | 'symlink' | 'special';
  size?: number;
  mode?: string;
  uid?: string;
  gid?: string;
  target_path?: string;
  hash?: Hashes;
  pe?: PeFields;
  code_signature?: CodeSignature;
  origin_url?: string;
}

export type FileChangeCode =
  | 'path'
  | 'type'
  | 'content'
  | 'target'
  | 'mode'
  | 'world-writable'
  | 'owner'
  | 'group'
  | 'setuid'
  | 'setgid'
  | 'capabilities-added'
  | 'capabilities-removed';

export interface PicketFields {
  detector?: DetectorId;
  severity?: Severity;
  /** On an event: the open incident that it is part of. */
  incident?: string;
  /** On a review, a note or a response: the incidents that it concerns. */
  incidents?: string[];
  note?: string;
  /** Set on a response that policy made. */
  automatic?: true;
  /** Incidents that this alert merged into its own. */
  merged?: string[];
  /** Set on an alert whose severity would notify, but whose confidence is too low to notify by itself. */
  quiet?: true;
  /** The weight that a non-notifying alert adds to its incident's evidence. */
  evidence?: number;
  /** The id of the exception that matches the alert. */
  exception?: number;
  /** On an alert whose exception key was redacted or truncated: an HMAC of the complete key. */
  digest?: string;
  /** Set on what `picket replay --import` stored. */
  imported?: true;
  /** On an imported event: the recording's fields that have no ECS mapping. */
  recorded?: Record<string, string>;
  /** In a replay's output: the event's 1-based index in its file. */
  record?: number;
  notified?: boolean;
  reasons?: string[];
  advice?: string;
  verdict?: Verdict;
  /** Set on a scan result if the file, or a part of it, could hold a program and was not examined. */
  incomplete?: true;
  score?: number;
  format?: ContentFormat;
  /** Each model's own estimate that a file is malware. */
  models?: { stack?: number; ember?: number };
  structure?: PeStructure;
  packer?: string;
  family?: FamilyMatch;
  /** The names of the YARA rules that match. */
  yara?: string[];
  /** The content pack that lists this hash or address. */
  indicator?: string;
  changes?: string[];
  /** The code of each sentence in `changes`. Absent in records of release 263b46a. */
  change_codes?: FileChangeCode[];
  /** On a ransomware alert: whether it reports a change to a decoy. */
  decoy?: boolean;
  /** Set on events for files under `integrity: true`. */
  integrity?: true;
  /** Set when a file has gained setuid, setgid or capabilities. */
  privileged?: true;
  previous_path?: string;
  /** Whether a file's content has high entropy and no known format, after and before the change. */
  scrambled?: true;
  was_scrambled?: true;
  diff?: string;
  /** The package or signer to which a change is attributed. */
  update?: string;
  persistence?: PersistenceFields;
  /** Set on a connection that was already open at the first poll. */
  already_open?: true;
  /** What was run through sudo. */
  command?: string;
  /** Set on an authentication failure that is not a password attempt: a denial by policy, or a summary of recorded attempts. */
  no_attempt?: true;
  lost?: number;
}

export interface PicketRecord {
  '@timestamp': string;
  event: { kind: RecordKind; category: Category; action: string; outcome?: 'success' | 'failure'; sequence?: number };
  message: string;
  host?: { name: string; os?: { type: OperatingSystem } };
  user?: { name: string; target?: { name: string } };
  process?: ProcessFields;
  file?: FileFields;
  registry?: { path: string };
  network?: { transport: 'tcp' | 'udp' | 'icmp' | 'arp' | 'ip'; direction?: 'egress' | 'ingress' };
  source?: { ip: string; port?: number };
  destination?: { ip: string; port: number; domain?: string };
  rule?: { id: string; name: string; author: string };
  threat?: { technique: { id: string } };
  error?: { message: string };
  picket?: PicketFields;
  /** A recording's own fields, for the rules. Not stored. */
  recorded?: Record<string, unknown>;
  /** Set on a process start whose executable has not been read yet. Not stored. */
  awaitsProgramFile?: true;
}

/** The process fields that sensors attach to their events. */
export type Actor = Required<Pick<PicketRecord, 'process'>> & Pick<PicketRecord, 'user'>;

export interface Alert extends PicketRecord {
  picket: PicketFields & Required<Pick<PicketFields, 'detector' | 'severity' | 'reasons' | 'advice'>>;
}

export interface ScanResult extends PicketRecord {
  file: FileFields;
  picket: PicketFields & Required<Pick<PicketFields, 'verdict' | 'reasons'>>;
}

/** A record that has been assigned its sequence number. */
export type Stored<T extends PicketRecord = PicketRecord> = T & { event: { sequence: number } };

export function isAlert<T extends PicketRecord>(record: T): record is T & Alert {
  return record.event.kind === 'alert';
}

export function isFinding(verdict: Verdict | undefined): boolean {
  return verdict === 'malicious' || verdict === 'suspicious';
}
