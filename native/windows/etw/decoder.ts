// Decodes and joins ETW events. For a process start, the kernel logger provides the command line and user, and the
// Kernel-Process provider the full path and creation time. The Kernel-File provider identifies writers.
import { win32 } from 'node:path';
import { BoundedMap } from '../../../electron/common/bounded-map.ts';
import type { TraceEvent, ProcessDetails } from '../../trace-events.ts';
import { readFileTime, getSidLength, readWideString } from '../system.ts';

export const PROVIDERS = {
  kernelLogger: '3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c',
  process: '22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716',
  file: 'edd08927-9cc4-4e65-b970-c2560fb5c289',
};

const [START, END] = [1, 2];
const [FILE_CREATE, FILE_WRITE, FILE_DELETE_PATH, FILE_RENAME_PATH, FILE_CREATE_NEW] = [12, 16, 26, 27, 30];
/** Maximum wait for the other provider's event about the same process start. */
const JOIN_WINDOW_MS = 1000;
const MAX_OPEN_FILES = 20_000;

export interface EtwEvent {
  provider: keyof typeof PROVIDERS;
  /** The event id, or for the kernel logger the opcode. */
  id: number;
  version: number;
  pid: number;
  time: number;
  data: Buffer;
}

/** A `TraceEvent` in the serializable form that the helper process sends. */
export type EtwMessage =
  | Exclude<TraceEvent, { type: 'process' }>
  | { type: 'process'; pid: number; parentPid: number; start: number; details: ProcessDetails };

type PartialStart = { pid: number; parentPid: number; start?: number } & Partial<ProcessDetails>;

export interface EtwResolvers {
  resolveAccount(sid: Buffer): string;
  /** From \Device\HarddiskVolume3\x to C:\x. */
  resolvePath(devicePath: string): string;
}

export class EtwDecoder {
  private readonly pendingStarts = new Map<number, { partialStart: PartialStart; provider: string; time: number }>();
  private readonly openFiles = new BoundedMap<bigint, string>(MAX_OPEN_FILES);

  constructor(private readonly resolvers: EtwResolvers) {}

  decodeEvent(event: EtwEvent): EtwMessage[] {
    const { provider, id, data, time } = event;
    if (provider === 'file') return [...this.flushStarts(time), ...this.decodeFileEvent(event)];
    if (id === END && provider === 'kernelLogger') {
      const pid = data.readUInt32LE(8);
      return [...this.flushStarts(time, pid), { type: 'exit', pid, time, exitCode: data.readInt32LE(20) }];
    }
    if (id !== START) return [];
    const partialStart = provider === 'kernelLogger' ? this.decodeLoggerStart(event) : this.decodeProviderStart(event);
    const pendingStart = this.pendingStarts.get(partialStart.pid);
    if (pendingStart && pendingStart.provider !== provider) {
      pendingStart.partialStart = { ...pendingStart.partialStart, ...partialStart };
      return this.flushStarts(time, partialStart.pid);
    }
    const expiredStarts = this.flushStarts(time, partialStart.pid);
    this.pendingStarts.set(partialStart.pid, { partialStart, provider, time });
    return expiredStarts;
  }

  /** Emits the pending starts that have expired at `now`, and the pending start of `pid`. */
  flushStarts(now: number, pid?: number): EtwMessage[] {
    const messages: EtwMessage[] = [];
    for (const { partialStart, time } of this.pendingStarts.values()) {
      if (partialStart.pid !== pid && now - time < JOIN_WINDOW_MS) continue;
      this.pendingStarts.delete(partialStart.pid);
      const { executable, commandLine, user, name = '' } = partialStart;
      const details = { name: executable ? win32.basename(executable) : name, executable, commandLine, user };
      messages.push({
        type: 'process',
        pid: partialStart.pid,
        parentPid: partialStart.parentPid,
        start: partialStart.start ?? time,
        details,
      });
    }
    return messages;
  }

  /** Process_TypeGroup1. Version 4 adds flags before the user field, which is a TOKEN_USER followed by the SID. */
  private decodeLoggerStart({ data, version }: EtwEvent): PartialStart {
    const userOffset = version >= 4 ? 36 : 32;
    const hasUser = data.readUInt32LE(userOffset) !== 0;
    const sidOffset = userOffset + 16;
    const nameOffset = hasUser ? sidOffset + getSidLength(data, sidOffset) : userOffset + 4;
    const nameEnd = data.indexOf(0, nameOffset);
    return {
      pid: data.readUInt32LE(8),
      parentPid: data.readUInt32LE(12),
      user: hasUser ? this.resolvers.resolveAccount(data.subarray(sidOffset, nameOffset)) : undefined,
      name: data.toString('latin1', nameOffset, nameEnd),
      commandLine: readWideString(data, nameEnd + 1),
    };
  }

  /** ProcessStart. Version 1 adds flags, and version 3 sequence numbers, elevation and an integrity label. */
  private decodeProviderStart({ data, version }: EtwEvent): PartialStart {
    const [timeOffset, parentOffset, imageOffset] =
      version >= 3 ? [12, 20, 48 + getSidLength(data, 48)] : [4, 12, version === 0 ? 20 : 24];
    return {
      pid: data.readUInt32LE(0),
      start: readFileTime(data, timeOffset),
      parentPid: data.readUInt32LE(parentOffset),
      executable: this.resolvers.resolvePath(readWideString(data, imageOffset)),
    };
  }

  /** Version 1 of each event, as Windows 8 and later write it. */
  private decodeFileEvent({ id, version, data, pid }: EtwEvent): EtwMessage[] {
    if (version < 1) return [];
    let path: string | undefined;
    if (id === FILE_CREATE) {
      // A write event contains only the file object, so the path of each open is cached.
      this.openFiles.set(data.readBigUInt64LE(8), readWideString(data, 32));
    } else if (id === FILE_WRITE) {
      // Report only the first write of each open. Later ones can come from the cache manager, in the System process.
      path = this.openFiles.get(data.readBigUInt64LE(16));
      this.openFiles.delete(data.readBigUInt64LE(16));
    } else if (id === FILE_CREATE_NEW) path = readWideString(data, 32);
    else if (id === FILE_DELETE_PATH || id === FILE_RENAME_PATH) path = readWideString(data, 40);
    return path === undefined ? [] : [{ type: 'write', pid, path: this.resolvers.resolvePath(path) }];
  }
}
