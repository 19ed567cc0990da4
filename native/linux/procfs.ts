// Lists processes from /proc. proc_pid_stat(5) defines the fields.
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import { decodePath } from '../../electron/instance/raw-path.ts';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import type { TraceEvent, ProcessDetails, ProcessObservation } from '../trace-events.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { sortParentsFirst } from '../common/process-list-differ.ts';
import { getUserName } from './users.ts';

/** USER_HZ is 100 on every architecture that Node runs on. */
export const MS_PER_TICK = 10;
/** The kernel gives it this fixed inode number. */
const FIRST_PID_NAMESPACE = 'pid:[4026531836]';
const PF_FORKNOEXEC = 0x40;
const PF_KTHREAD = 0x200000;
/**
 * An exec keeps the pid and usually follows its fork closely, so processes up to this age are checked on every poll.
 */
const RECENT_PROCESS_MS = 2000;
const FULL_SCAN_INTERVAL_MS = 2000;

export interface ProcStat {
  command: string;
  isZombie: boolean;
  parentPid: number;
  flags: number;
  startTicks: number;
  /** Changes with each exec. */
  imageFingerprint: string;
}

export function parseStat(text: string): ProcStat {
  // The command name can contain spaces and parentheses.
  const nameEnd = text.lastIndexOf(')');
  const fields = text.slice(nameEnd + 2).split(' ', 26);
  const command = text.slice(text.indexOf('(') + 1, nameEnd);
  // Addresses are hidden for other users' processes. The name is a less reliable fallback: a program can change it.
  const addresses = fields[25] === '0' ? command : `${fields[23]} ${fields[24]} ${fields[25]}`;
  const flags = Number(fields[6]);
  return {
    command,
    isZombie: fields[0] === 'Z',
    parentPid: Number(fields[1]),
    flags,
    startTicks: Number(fields[19]),
    imageFingerprint: `${flags & PF_FORKNOEXEC} ${addresses}`,
  };
}

const scratchBuffer = Buffer.alloc(1024);

/** Returns the first bytes of `path`, or undefined if the process has exited or is inaccessible. */
function readFilePrefix(path: string): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    return scratchBuffer.toString('utf8', 0, readSync(descriptor, scratchBuffer));
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Cached, because `btime` changes when the clock is set and process identities must stay stable. */
export const getBootTime = createLazyGetter(
  () => 1000 * Number(/^btime (\d+)/m.exec(readFileSync('/proc/stat', 'utf8'))![1]),
);

/** `packedArgs` is the NUL-terminated arguments. `command` is the fallback name if `executable` is inaccessible. */
export function createProcessDetails(rawDetails: {
  command: string;
  executable?: string;
  packedArgs?: string;
  workingDirectory?: string;
  uid?: number;
}): ProcessDetails {
  const { command, executable, workingDirectory, uid } = rawDetails;
  const rawArgs = rawDetails.packedArgs?.split('\0') ?? [];
  const args = rawArgs.slice(0, rawArgs.findLastIndex(Boolean) + 1);
  return {
    name: executable ? basename(executable).replace(/ \(deleted\)$/, '') : command,
    executable,
    args: args.length > 0 ? args : undefined,
    commandLine: args.join(' ') || undefined,
    workingDirectory,
    user: uid === undefined ? undefined : getUserName(uid),
  };
}

export function isInFirstPidNamespace(): boolean {
  return tryOrUndefined(() => readlinkSync('/proc/self/ns/pid')) === FIRST_PID_NAMESPACE;
}

export function readProcLink(pid: number, name: 'exe' | 'cwd'): string | undefined {
  return tryOrUndefined(() => decodePath(readlinkSync(`/proc/${pid}/${name}`, 'buffer')));
}

function readProcessDetails(pid: number, command: string): ProcessDetails {
  const uid = /^Uid:\s+\d+\s+(\d+)/m.exec(readFilePrefix(`/proc/${pid}/status`) ?? '')?.[1];
  return createProcessDetails({
    command,
    executable: readProcLink(pid, 'exe'),
    packedArgs: tryOrUndefined(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8')),
    workingDirectory: readProcLink(pid, 'cwd'),
    uid: uid === undefined ? undefined : Number(uid),
  });
}

interface ProcessChanges {
  observations: ProcessObservation[];
  exitEvents: TraceEvent[];
}

export class ProcfsPoller {
  private readonly processesByPid = new Map<
    number,
    { startTicks: number; imageFingerprint: string; changeTime: number }
  >();
  private readonly recentPids = new Set<number>();
  private lastPid: string | undefined;
  private lastFullScanTime = -Infinity;

  pollChanges(): TraceEvent[] {
    const now = performance.now();
    const changes: ProcessChanges = { observations: [], exitEvents: [] };
    const isFullScan = now - this.lastFullScanTime >= FULL_SCAN_INTERVAL_MS;
    const isFirstPoll = this.lastFullScanTime === -Infinity;
    if (isFullScan) this.lastFullScanTime = now;

    const candidatePids = new Set(this.recentPids);
    // The last field is the most recently allocated pid. If it is unchanged, no process has forked.
    const lastPid = readFilePrefix('/proc/loadavg')?.split(' ')[4];
    if (isFullScan || lastPid !== this.lastPid || !Number(lastPid)) {
      const pids = new Set(readdirSync('/proc').map(Number).filter(Boolean));
      for (const pid of pids) if (isFullScan || !this.processesByPid.has(pid)) candidatePids.add(pid);
      for (const pid of this.processesByPid.keys()) if (!pids.has(pid)) candidatePids.add(pid);
    }
    this.lastPid = lastPid;
    for (const pid of candidatePids) this.checkProcess(pid, isFirstPoll ? now - RECENT_PROCESS_MS / 2 : now, changes);
    for (const pid of this.recentPids)
      if (now - this.processesByPid.get(pid)!.changeTime > RECENT_PROCESS_MS) this.recentPids.delete(pid);
    return [...changes.exitEvents, ...sortParentsFirst(changes.observations)];
  }

  private checkProcess(pid: number, now: number, changes: ProcessChanges): void {
    const text = readFilePrefix(`/proc/${pid}/stat`);
    const stat = text ? parseStat(text) : undefined;
    let previousState = this.processesByPid.get(pid);
    if (previousState && previousState.startTicks !== stat?.startTicks) {
      changes.exitEvents.push({ type: 'exit', pid });
      this.processesByPid.delete(pid);
      this.recentPids.delete(pid);
      previousState = undefined;
    }
    if (!stat || previousState?.imageFingerprint === stat.imageFingerprint) return;
    const { command, flags, startTicks, imageFingerprint, parentPid } = stat;
    // A process has no addresses while it is exiting or in the middle of an exec.
    if (previousState && (stat.isZombie || !readFilePrefix(`/proc/${pid}/cmdline`))) return;
    this.processesByPid.set(pid, { startTicks, imageFingerprint, changeTime: now });
    if (flags & PF_KTHREAD) return;

    this.recentPids.add(pid);
    const observation: ProcessObservation = {
      type: 'process',
      pid,
      parentPid,
      start: getBootTime() + startTicks * MS_PER_TICK,
    };
    const isExecInProgress = !stat.isZombie && !previousState && !readFilePrefix(`/proc/${pid}/cmdline`);
    if (isExecInProgress) this.processesByPid.get(pid)!.imageFingerprint = '';
    else if (!(flags & PF_FORKNOEXEC) || parentPid <= 1)
      observation.getDetails = () => readProcessDetails(pid, command);
    changes.observations.push(observation);
  }
}
