import type { Stats } from 'node:fs';
import type { PersistenceKind } from '../../protocol/events/persistence.ts';
import type { ContentFormat, FileFields } from '../../protocol/events/record.ts';

/** The monitoring policy of a path. */
export interface MonitoringPolicy {
  integrity: boolean;
  persistence?: PersistenceKind;
}

/** The baseline entry of one path. The optional keys are stored by name, so renaming one changes the stored format. */
export interface FileEntry {
  type: NonNullable<FileFields['type']>;
  size: number;
  /** Permission bits, with setuid, setgid and sticky. */
  mode: number;
  uid: number;
  gid: number;
  inode: number;
  mtime: number;
  ctime: number;
  /** Birth time, which distinguishes a renamed file from a new one that reuses its inode. */
  birth: number;
  sha256?: string;
  format?: ContentFormat;
  scrambled?: true;
  target?: string;
  /** Why the content was not read. */
  unread?: string;
  origin?: string;
  capabilities?: string;
  /** The inspection level when it was read: a persistence kind or 'integrity'. Absent for the default policy. */
  scrutiny?: string;
  /** The package that lists this path. `packaged` is set if the content matches the package's. */
  owner?: string;
  packaged?: true;
  signer?: string;
  /** Ids of its persistence entries. */
  entries?: string[];
  /** `PERSISTENCE_PARSER_VERSION` when `entries` were parsed. Absent if release 263b46a wrote them. */
  parserVersion?: number;
}

export function createFileEntry(stats: Stats): FileEntry {
  const { size, mode, uid, gid, ino, mtimeMs, ctimeMs, birthtimeMs } = stats;
  const type = stats.isFile() ? 'file' : stats.isDirectory() ? 'dir' : stats.isSymbolicLink() ? 'symlink' : 'special';
  return { type, size, mode: mode & 0o7777, uid, gid, inode: ino, mtime: mtimeMs, ctime: ctimeMs, birth: birthtimeMs };
}

/** Serializes to JSON with the common fields by position, which halves the size of the baseline. */
export function serializeEntry(entry: FileEntry): string {
  const {
    type,
    size,
    mode,
    uid,
    gid,
    inode,
    mtime,
    ctime,
    birth,
    sha256,
    scrutiny: inspectionLevel,
    ...optionalFields
  } = entry;
  return JSON.stringify([
    type,
    size,
    mode,
    uid,
    gid,
    inode,
    mtime,
    ctime,
    birth,
    sha256,
    inspectionLevel,
    optionalFields,
  ]);
}

export function deserializeEntry(json: string): FileEntry {
  const [type, size, mode, uid, gid, inode, mtime, ctime, birth, sha256, inspectionLevel, optionalFields] = JSON.parse(
    json,
  ) as unknown[];
  const commonFields = {
    type,
    size,
    mode,
    uid,
    gid,
    inode,
    mtime,
    ctime,
    birth,
    sha256: sha256 ?? undefined,
    scrutiny: inspectionLevel ?? undefined,
  };
  return Object.assign(commonFields as FileEntry, optionalFields);
}

export function getInspectionLevel({ integrity, persistence }: MonitoringPolicy): string | undefined {
  return persistence ?? (integrity ? 'integrity' : undefined);
}

/** An equal fingerprint means an unmodified file: unlike mtime, ctime cannot be reset. */
export function getStatFingerprint({ inode, size, mtime, ctime }: FileEntry): string {
  return `${inode} ${size} ${mtime} ${ctime}`;
}

export function hasContentChanged(before: FileEntry, after: FileEntry): boolean {
  if (before.type !== 'file' || after.type !== 'file') return false;
  if (before.sha256 && after.sha256) return before.sha256 !== after.sha256;
  // The owner can reset mtime, which must not hide a change to an integrity-monitored or persistence file.
  if (after.scrutiny && before.ctime !== after.ctime) return true;
  return before.size !== after.size || before.mtime !== after.mtime || before.inode !== after.inode;
}
