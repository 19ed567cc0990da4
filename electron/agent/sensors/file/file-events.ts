import { createEvent } from '../../../protocol/events/event-types.ts';
import { createPersistenceEntry, type LocatedFact } from '../../../protocol/events/persistence.ts';
import type { Actor, FileChangeCode, FileFields, PicketRecord } from '../../../protocol/events/record.ts';
import { getBaseName, formatCount } from '../../../common/text.ts';
import { getSuspicionReason } from '../../detectors/persistence.ts';
import { hasContentChanged, type FileEntry, type MonitoringPolicy } from '../../core/file-entry.ts';
import { computeLegacyEntryId } from '../../core/legacy-sentences.ts';
import type { InspectionDetails } from './inspection.ts';
import { createDiff } from './text-snapshot.ts';
import { canWriterRead } from './writer-access.ts';

const SETUID = 0o4000;
const SETGID = 0o2000;
const WORLD_WRITABLE = 0o002;
const MAX_REPORTED_ENTRIES = 100;
const TYPE_NAMES = { file: 'a file', dir: 'a folder', symlink: 'a link', special: 'a special file' };
/** By bit, from capabilities(7). */
const CAPABILITIES = (
  'chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap linux_immutable net_bind_service ' +
  'net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio sys_chroot sys_ptrace sys_pacct sys_admin ' +
  'sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease audit_write audit_control setfcap mac_override ' +
  'mac_admin syslog wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore'
).split(' ');

/** The difference between one path's baseline entry and its state on disk. */
export interface FileChange {
  path: string;
  policy: MonitoringPolicy;
  before?: FileEntry;
  after?: FileEntry;
  /** `after` as it is stored. */
  json?: string;
  findings: InspectionDetails;
  /** The path existed before monitoring began, or only its coverage changed, so it is not reported as a change. */
  preexisting: boolean;
  writer?: Actor;
  /** The previous path, if the file was renamed. */
  previousPath?: string;
}

function formatMode(mode: number): string {
  return mode.toString(8).padStart(4, '0');
}

/** The permitted set of a `vfs_cap_data`: two 32-bit halves, each followed by the inheritable one. */
function formatCapabilities(hex: string): string {
  const data = Buffer.concat([Buffer.from(hex, 'hex')], 20);
  const names = CAPABILITIES.filter((_, bit) => (data.readUInt32LE(bit < 32 ? 4 : 12) >>> (bit % 32)) & 1);
  return names.map((name) => `cap_${name}`).join(', ') || 'that are inherited';
}

function createFileFields(path: string, { type, size, mode, uid, gid, target, sha256, origin }: FileEntry): FileFields {
  return {
    path,
    name: getBaseName(path),
    type,
    size: type === 'file' ? size : undefined,
    mode: formatMode(mode),
    uid: String(uid),
    gid: String(gid),
    target_path: target,
    hash: sha256 === undefined ? undefined : { sha256 },
    origin_url: origin,
  };
}

type Difference = [code: FileChangeCode, sentence: string];

function listDifferences(sentences: Partial<Record<FileChangeCode, string | false>>): Difference[] {
  return Object.entries(sentences).filter((difference): difference is Difference => typeof difference[1] === 'string');
}

function describePrivilegeGains(before: FileEntry | undefined, after: FileEntry): Difference[] {
  if (after.type !== 'file') return [];
  const hasGainedBit = (bit: number, idField: 'uid' | 'gid'): boolean =>
    (after.mode & bit) !== 0 && (!before || !(before.mode & bit) || before[idField] !== after[idField]);
  return listDifferences({
    setuid:
      hasGainedBit(SETUID, 'uid') &&
      `It is now setuid: it runs with the rights of ${after.uid === 0 ? 'root' : `user ${after.uid}`}, whoever starts it.`,
    setgid:
      hasGainedBit(SETGID, 'gid') &&
      `It is now setgid: it runs with the rights of group ${after.gid}, whoever starts it.`,
    'capabilities-added':
      after.capabilities && after.capabilities !== before?.capabilities && !before?.unread
        ? `It now has the capabilities ${formatCapabilities(after.capabilities)}.`
        : false,
  });
}

/** A timestamp change alone is not reported. */
function describeDifferences(before: FileEntry, after: FileEntry): { content: Difference[]; metadata: Difference[] } {
  if (before.type !== after.type)
    return {
      content: [['type', `It was ${TYPE_NAMES[before.type]} and is now ${TYPE_NAMES[after.type]}.`]],
      metadata: [],
    };
  const sizeChangeText =
    before.size === after.size
      ? ''
      : `, from ${formatCount(before.size, 'byte')} to ${formatCount(after.size, 'byte')}`;
  return {
    content: listDifferences({
      content: hasContentChanged(before, after) && `Its content changed${sizeChangeText}.`,
      target: before.target !== after.target && `It pointed to ${before.target} and now points to ${after.target}.`,
    }),
    metadata: listDifferences({
      mode:
        before.mode !== after.mode &&
        `Its permissions changed from ${formatMode(before.mode)} to ${formatMode(after.mode)}.`,
      'world-writable': (after.mode & ~before.mode & WORLD_WRITABLE) !== 0 && 'Anyone can now write to it.',
      owner: before.uid !== after.uid && `Its owner changed from user ${before.uid} to user ${after.uid}.`,
      group: before.gid !== after.gid && `Its group changed from ${before.gid} to ${after.gid}.`,
      'capabilities-removed':
        before.capabilities !== undefined && !after.capabilities && !after.unread && 'It no longer has capabilities.',
    }),
  };
}

/** The package or signer that verifies the new content. Digests do not cover permission changes. */
function getUpdateSource(
  { before, after, findings, previousPath }: FileChange,
  isContentChanged: boolean,
): string | undefined {
  if (!after) return findings.owner ? undefined : before?.owner;
  if (previousPath || (before && !isContentChanged)) return undefined;
  if (after.packaged) return after.owner;
  return after.signer !== undefined && after.signer === before?.signer ? after.signer : undefined;
}

/** Another parser version gives other entry ids for the same content. */
function isReparsed(before: FileEntry, after: FileEntry): boolean {
  return (
    before.entries !== undefined &&
    before.parserVersion !== after.parserVersion &&
    before.scrutiny === after.scrutiny &&
    before.type === after.type &&
    before.target === after.target &&
    !hasContentChanged(before, after)
  );
}

/** The persistence entries that `before` lacks. With `isInitialParse`, only the suspicious ones. */
function listNewPersistenceEntries(
  { before, after, findings, previousPath }: FileChange,
  isInitialParse: boolean,
): LocatedFact[] {
  if (!previousPath && before && after && isReparsed(before, after)) return [];
  const previousIds = new Set(previousPath ? [] : before?.entries);
  // The legacy id of an `unparsed` entry does not cover the content, which has changed.
  const getComparableId = (fact: LocatedFact, index: number): string =>
    before?.parserVersion || fact.type === 'unparsed' ? after!.entries![index]! : computeLegacyEntryId(fact);
  const addedEntries =
    findings.persistenceEntries?.filter(
      (fact, index) => previousIds.size === 0 || !previousIds.has(getComparableId(fact, index)),
    ) ?? [];
  if (!isInitialParse) return addedEntries.slice(0, MAX_REPORTED_ENTRIES);
  return after?.packaged
    ? []
    : addedEntries
        .filter((entry) => entry.weight !== 'routine' && getSuspicionReason(entry))
        .slice(0, MAX_REPORTED_ENTRIES);
}

/** Returns undefined if `change` has nothing to report. `getPreviousText` returns the stored snapshot. */
export function createFileEvent(
  change: FileChange,
  getPreviousText: () => string | undefined,
): PicketRecord | undefined {
  const { path, policy, before, after, findings, preexisting, previousPath } = change;
  if (preexisting && !findings.persistenceEntries) return undefined;
  const { content, metadata } = before && after ? describeDifferences(before, after) : { content: [], metadata: [] };
  const privilegeGains = after && !preexisting ? describePrivilegeGains(before, after) : [];
  const changes = [
    ...listDifferences({ path: previousPath && `It was ${previousPath}.` }),
    ...content,
    ...metadata,
    ...privilegeGains,
  ];
  const isUnchanged = preexisting || (before !== undefined && after !== undefined && changes.length === 0);
  const entries = listNewPersistenceEntries(change, isUnchanged);
  if (isUnchanged && entries.length === 0) return undefined;

  const action = isUnchanged
    ? 'found'
    : previousPath
      ? 'renamed'
      : !before
        ? 'created'
        : after
          ? 'modified'
          : 'deleted';
  const entry = (after ?? before)!;
  const isReadable = canWriterRead(change.writer, entry);
  const file = createFileFields(path, isReadable ? entry : { ...entry, sha256: undefined, origin: undefined });
  const updateSource = metadata.length === 0 ? getUpdateSource(change, content.length > 0) : undefined;
  // Under a service a file's owner sees its diff, and through a link the previous text may be another user's.
  const mayShowDiff =
    content.length > 0 && findings.text !== undefined && (before!.uid === after!.uid || after!.uid === 0);
  const previousText = mayShowDiff ? getPreviousText() : undefined;
  // A package may install a setuid executable. A set-id bit on a user's own file grants that user no privilege.
  const isPrivileged =
    privilegeGains.length > 0 &&
    !(updateSource && !before) &&
    (after!.uid === 0 || policy.integrity || after!.capabilities !== undefined);
  const picket = {
    changes: changes.length > 0 ? changes.map(([, sentence]) => sentence) : undefined,
    change_codes: changes.length > 0 ? changes.map(([code]) => code) : undefined,
    previous_path: previousPath,
    scrambled: after?.scrambled,
    was_scrambled: before?.scrambled,
    diff: previousText === undefined ? undefined : createDiff(previousText, findings.text!),
    integrity: (policy.integrity && !isUnchanged) || undefined,
    privileged: isPrivileged || undefined,
    update: updateSource,
    persistence:
      entries.length > 0 ? { kind: policy.persistence!, entries: entries.map(createPersistenceEntry) } : undefined,
  };
  return createEvent(`file.${action}`, {
    '@timestamp': new Date().toISOString(),
    message: `${file.type === 'dir' ? 'Folder ' : ''}${previousPath ? `${getBaseName(previousPath)} was renamed to ${file.name}` : `${file.name} was ${action}`}`,
    ...change.writer,
    file,
    error: after?.unread ? { message: `It could not be read, so it was not scanned: ${after.unread}.` } : undefined,
    picket: Object.values(picket).some((value) => value !== undefined) ? picket : undefined,
  });
}
