// Suspends, resumes or terminates a process and its descendants.
import type { Platform, ProcessControl, ProcessLister } from '../../../native/platform-types.ts';
import type { ProcessObservation } from '../../../native/trace-events.ts';
import { getErrorCode } from '../../common/errors.ts';
import { SECOND_MS } from '../../common/time.ts';
import { createLogger } from '../core/logger.ts';
import { isCriticalProcess } from './critical-processes.ts';

/** Bounds the passes over a process tree that forks faster than it can be listed. */
const MAX_PASSES = 20;

const logger = createLogger('response');

export type ProcessesByPid = Map<number, ProcessObservation>;
export type ProcessPlatform = Pick<Platform, 'createProcessLister' | 'processControl'>;

export class ProcessTreeController {
  private readonly lister: ProcessLister;
  private readonly control: ProcessControl;

  constructor(platform: ProcessPlatform) {
    this.lister = platform.createProcessLister(false);
    this.control = platform.processControl;
  }

  async listProcesses(): Promise<ProcessesByPid> {
    const observations = (await this.lister.open()()).filter((traceEvent) => traceEvent.type === 'process');
    return new Map(observations.map((observation) => [observation.pid, observation]));
  }

  isSameStartTime(firstTime: number, secondTime: number): boolean {
    const differenceMs = Math.abs(firstTime - secondTime);
    return (
      differenceMs <= this.lister.toleranceMs ||
      (differenceMs <= this.control.maxBootTimeDriftMs && differenceMs % SECOND_MS === 0)
    );
  }

  /** Returns `pid` and the PIDs of its ancestors. */
  getLineage(pid: number, processes: ProcessesByPid): number[] {
    const lineage: number[] = [];
    for (
      let ancestor = processes.get(pid);
      ancestor && !lineage.includes(ancestor.pid);
      ancestor = this.findParent(ancestor, processes)
    )
      lineage.push(ancestor.pid);
    return lineage;
  }

  isProtectedProcess({ pid, getDetails }: ProcessObservation): boolean {
    return pid <= this.control.maxSystemPid || (getDetails !== undefined && isCriticalProcess(getDetails()));
  }

  /** Each pass lists the processes immediately before it signals them, so that a reused PID is not signalled. */
  async signalTree(root: ProcessObservation, verb: 'suspend' | 'resume'): Promise<number[]> {
    const [attemptedPids, signalledPids] = [new Set<number>(), [] as number[]];
    for (
      let passIndex = 0, previousCount = -1;
      passIndex < MAX_PASSES && attemptedPids.size > previousCount;
      passIndex++
    ) {
      previousCount = attemptedPids.size;
      const processes = await this.listProcesses();
      if (!this.isSameStartTime(processes.get(root.pid)?.start ?? 0, root.start)) break;
      for (const candidate of processes.values()) {
        if (attemptedPids.has(candidate.pid) || !this.getLineage(candidate.pid, processes).includes(root.pid)) continue;
        attemptedPids.add(candidate.pid);
        try {
          if (this.isProtectedProcess(candidate)) continue;
          this.control.sendSignal(candidate.pid, verb);
          signalledPids.push(candidate.pid);
        } catch (error) {
          if (candidate.pid === root.pid) throw error;
          if (getErrorCode(error) !== 'ESRCH') logger.warn('Cannot signal a descendant process', error);
        }
      }
    }
    if (signalledPids.length === 0) throw new Error(`PID ${root.pid} has exited`);
    return signalledPids;
  }

  /** Suspends the whole tree first, so that no process can fork or be orphaned. */
  async endTree(root: ProcessObservation): Promise<number[]> {
    const suspendedPids = await this.signalTree(root, 'suspend');
    for (const pid of suspendedPids.toReversed()) {
      try {
        this.control.sendSignal(pid, 'end');
      } catch (error) {
        if (getErrorCode(error) !== 'ESRCH') throw error;
      }
    }
    return suspendedPids;
  }

  /** Windows keeps `parentPid` after the parent exits, so the parent must not have started later than the child. */
  private findParent(
    { parentPid, start }: ProcessObservation,
    processes: ProcessesByPid,
  ): ProcessObservation | undefined {
    const parent = processes.get(parentPid);
    return parent && parent.start <= start + this.lister.toleranceMs ? parent : undefined;
  }
}
