// Non-recursive directory change events, from inotify(7) or fanotify(7). Each identifies a directory by its own key.
import { closeSync, constants } from 'node:fs';
import { decodePath } from '../../electron/instance/raw-path.ts';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { toCPath, readAvailableBytes, bindSystemCall, watchReadable } from './libc.ts';

/** A file is `finished` once its writer has closed it or it was moved here, and `touched` if only its attributes changed. */
export type FileChangePhase = 'finished' | 'touched' | 'moved away' | 'under way';

export interface DirectoryEvent {
  key: string;
  /** Empty if the directory itself changed. */
  name: string;
  /** The process that made the change. Only fanotify reports it, and only inside the agent's pid namespace. */
  pid?: number;
  phase: FileChangePhase;
}

export interface DirectoryListener {
  onEvents(events: DirectoryEvent[]): void;
  onOverflow(): void;
}

export interface DirectoryChannel {
  /**
   * Follows symbolic links, and returns the directory's key. It is idempotent. With fanotify, each `queueName` has its
   * own kernel queue, so that an overflow loses no events of the other queues.
   */
  add(path: string, queueName: string): string;
  /** Only fanotify needs the path. */
  remove(key: string, getPath: () => string): void;
  /** Delivers the queued events, then closes the descriptors. */
  close(): void;
}

// The two interfaces share these bits.
const MODIFY = 0x2;
const ATTRIB = 0x4;
const CLOSE_WRITE = 0x8;
const MOVED_FROM = 0x40;
const MOVED_TO = 0x80;
const ENTRY_EVENTS = MOVED_FROM | MOVED_TO | 0x100 | 0x200;
const SELF_EVENTS = 0x400 | 0x800;
const QUEUE_OVERFLOW = 0x4000;
/** A write through a mapping shows only as a close. */
const CHANGE_EVENTS = MODIFY | ATTRIB | CLOSE_WRITE | ENTRY_EVENTS | SELF_EVENTS;

const AT_FDCWD = -100;
const O_CLOEXEC = 0x80000;

/** fanotify merges a file's events into one mask. */
function getChangePhase(mask: number): FileChangePhase {
  if ((mask & (MOVED_FROM | MOVED_TO)) === MOVED_FROM) return 'moved away';
  if (mask & (CLOSE_WRITE | MOVED_TO)) return 'finished';
  return (mask & CHANGE_EVENTS) === ATTRIB ? 'touched' : 'under way';
}

function readName(bytes: Buffer, start: number): string {
  return decodePath(bytes.subarray(start, bytes.indexOf(0, start)));
}

/** Reads all its descriptors together, so that both halves of a rename arrive in one batch. */
class EventReader {
  readonly descriptors: number[] = [];
  private readonly stopCallbacks: (() => void)[] = [];

  constructor(
    private readonly parseEvents: (bytes: Buffer) => (DirectoryEvent | 'overflow')[],
    private readonly listener: DirectoryListener,
  ) {}

  add(descriptor: number): number {
    this.descriptors.push(descriptor);
    this.stopCallbacks.push(watchReadable(descriptor, () => this.read()));
    return descriptor;
  }

  close(): void {
    for (const stop of this.stopCallbacks) stop();
    this.read();
    for (const descriptor of this.descriptors) closeSync(descriptor);
  }

  private read(): void {
    const events = this.descriptors.flatMap((descriptor) => this.parseEvents(readAvailableBytes(descriptor)));
    this.listener.onEvents(events.filter((event) => event !== 'overflow'));
    if (events.includes('overflow')) this.listener.onOverflow();
  }
}

const IN_ONLYDIR = 0x1000000;
const IN_EXCL_UNLINK = 0x4000000;
const INOTIFY_HEADER_BYTES = 16;
const inotifyInit = bindSystemCall('int inotify_init1(int)');
const inotifyAdd = bindSystemCall('int inotify_add_watch(int, const void *, uint32_t)');
const inotifyRemove = bindSystemCall('int inotify_rm_watch(int, int)');

function parseInotify(bytes: Buffer): (DirectoryEvent | 'overflow')[] {
  const events: (DirectoryEvent | 'overflow')[] = [];
  for (let offset = 0, length; offset < bytes.length; offset += INOTIFY_HEADER_BYTES + length) {
    length = bytes.readUInt32LE(offset + 12);
    const [key, mask] = [String(bytes.readInt32LE(offset)), bytes.readUInt32LE(offset + 4)];
    const name = length > 0 ? readName(bytes, offset + INOTIFY_HEADER_BYTES) : '';
    events.push(mask & QUEUE_OVERFLOW ? 'overflow' : { key, name, phase: getChangePhase(mask) });
  }
  return events;
}

export function openInotify(listener: DirectoryListener): DirectoryChannel {
  const reader = new EventReader(parseInotify, listener);
  const descriptor = reader.add(inotifyInit(constants.O_NONBLOCK | O_CLOEXEC));
  return {
    add: (path) => String(inotifyAdd(descriptor, toCPath(path), CHANGE_EVENTS | IN_ONLYDIR | IN_EXCL_UNLINK)),
    remove: (key) => void inotifyRemove(descriptor, Number(key)),
    close: () => reader.close(),
  };
}

const FAN_CLOEXEC_NONBLOCK = 0x1 | 0x2;
/** Requires CAP_SYS_ADMIN, without which the kernel would not report the writer's pid either. */
const FAN_UNLIMITED_MARKS = 0x20;
const FAN_REPORT_DFID_NAME = 0x400 | 0x800;
const FAN_MARK_ADD = 0x1;
const FAN_MARK_REMOVE = 0x2;
const FAN_MARK_ONLYDIR = 0x8;
const FAN_MASK = CHANGE_EVENTS | 0x08000000 /* FAN_EVENT_ON_CHILD */ | 0x40000000; /* FAN_ONDIR */
const AT_SYMLINK_FOLLOW = 0x400;
const MAX_HANDLE_BYTES = 128;
/** The kernel allows a user 128 groups. Further queue names share these. */
const MAX_FANOTIFY_GROUPS = 16;
const fanotifyInit = bindSystemCall('int fanotify_init(unsigned int, unsigned int)');
const fanotifyMark = bindSystemCall('int fanotify_mark(int, unsigned int, uint64_t, int, const void *)');
const nameToHandle = bindSystemCall('int name_to_handle_at(int, const void *, void *, void *, int)');
const statfs = bindSystemCall('int statfs(const void *, void *)');
/** Offset of the 8-byte file system id in a 64-bit `struct statfs`. */
const FSID_OFFSET = 56;

function parseFanotify(bytes: Buffer): (DirectoryEvent | 'overflow')[] {
  const events: (DirectoryEvent | 'overflow')[] = [];
  for (let offset = 0; offset < bytes.length; offset += bytes.readUInt32LE(offset)) {
    const mask = bytes.readUInt32LE(offset + 8);
    if (mask & QUEUE_OVERFLOW) {
      events.push('overflow');
      continue;
    }
    // After the metadata: a 4-byte header, the file system id, a `struct file_handle`, and the name.
    const keyStart = offset + bytes.readUInt16LE(offset + 6) + 4;
    const keyEnd = keyStart + 16 + bytes.readUInt32LE(keyStart + 8);
    const name = readName(bytes, keyEnd);
    // A close alone is not a change, so it is not attributed to a process.
    const pid = mask & CHANGE_EVENTS & ~CLOSE_WRITE ? bytes.readInt32LE(offset + 20) : undefined;
    events.push({
      key: bytes.toString('latin1', keyStart, keyEnd),
      name: name === '.' ? '' : name,
      pid,
      phase: getChangePhase(mask),
    });
  }
  return events;
}

/** Marks individual directories, never a whole file system, and requests no permission events. */
export function openFanotify(listener: DirectoryListener): DirectoryChannel {
  const reader = new EventReader(parseFanotify, listener);
  const { descriptors } = reader;
  const openGroup = (): number =>
    reader.add(fanotifyInit(FAN_CLOEXEC_NONBLOCK | FAN_UNLIMITED_MARKS | FAN_REPORT_DFID_NAME, 0));
  openGroup();
  const groupsByName = new Map<string, number>();
  const groupsByKey = new Map<string, number>();
  const assignGroup = (): number =>
    (groupsByName.size > 0 && descriptors.length < MAX_FANOTIFY_GROUPS ? tryOrUndefined(openGroup) : undefined) ??
    descriptors[groupsByName.size % descriptors.length]!;
  const handle = Buffer.alloc(8 + MAX_HANDLE_BYTES);
  const resultBuffer = Buffer.alloc(256);
  const getDirectoryKey = (path: Buffer): string => {
    handle.writeUInt32LE(MAX_HANDLE_BYTES);
    nameToHandle(AT_FDCWD, path, handle, resultBuffer, AT_SYMLINK_FOLLOW);
    statfs(path, resultBuffer);
    return (
      resultBuffer.toString('latin1', FSID_OFFSET, FSID_OFFSET + 8) +
      handle.toString('latin1', 0, 8 + handle.readUInt32LE())
    );
  };
  return {
    add(path, queueName) {
      const key = getDirectoryKey(toCPath(path));
      const group = groupsByKey.get(key) ?? groupsByName.getOrInsertComputed(queueName, assignGroup);
      fanotifyMark(group, FAN_MARK_ADD | FAN_MARK_ONLYDIR, FAN_MASK, AT_FDCWD, toCPath(path));
      groupsByKey.set(key, group);
      return key;
    },
    // Marks are removed by path, so the mark of a moved directory remains until the directory is deleted.
    remove(key, getPath) {
      const group = groupsByKey.get(key)!;
      groupsByKey.delete(key);
      const path = toCPath(getPath());
      if (getDirectoryKey(path) === key) fanotifyMark(group, FAN_MARK_REMOVE, FAN_MASK, AT_FDCWD, path);
    },
    close: () => reader.close(),
  };
}
