import { SECOND_MS } from '../../../common/time.ts';
import { getStatFingerprint } from '../../core/file-entry.ts';
import type { ProcessContext } from '../process/process-context.ts';
import type { Actor } from '../../../protocol/events/record.ts';
import type { FileChange } from './file-events.ts';
import type { Scope } from './scope.ts';
import { Debouncer } from './debouncer.ts';
import type { ChangeNotification } from './watcher.ts';

const MAX_WRITERS = 100_000;
/** A writer with no matching change after this time is assumed to have changed nothing. */
const WRITER_TTL_MS = 60 * SECOND_MS;
const MAX_RECHECK_DELAY_MS = 5 * SECOND_MS;

/** Adds debouncing, writer attribution and a grace period for package installers to the reconciler. */
export class ChangeTracker {
  readonly debouncer: Debouncer;
  private readonly writers = new Map<string, { actor: Actor; time: number }>();
  private readonly deferredChanges = new Map<string, { startTime: number; timer: NodeJS.Timeout }>();
  private readonly subscription: Disposable | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly context: ProcessContext | undefined,
    private readonly inspectPaths: (paths: string[], sources?: (string | undefined)[]) => void,
  ) {
    this.debouncer = new Debouncer(inspectPaths, () => context?.activeTrace?.writerDelayMs ?? 0);
    this.subscription = context?.traceHub.subscribe(['write'], ({ pid, path }) => {
      const actor = context.processTable.getActor(pid);
      if (actor) this.recordWriter(scope.toConfiguredPath(path), actor);
    });
  }

  /** Returns the number of rejected notifications. */
  addNotifications(notifications: ChangeNotification[]): number {
    const monitoredNotifications = notifications.filter(({ path }) => this.scope.isMonitored(path));
    // The writer may have started and exited since the process table was last updated.
    if (monitoredNotifications.some(({ pid }) => pid)) this.context?.refreshProcesses();
    for (const { path, pid } of monitoredNotifications)
      if (pid !== undefined) this.recordWriter(path, this.context?.processTable.getActor(pid));
    return this.debouncer.add(monitoredNotifications);
  }

  prepareChange(change: FileChange): boolean {
    const { path, policy, before, after, findings, preexisting } = change;
    const deferredChange = this.deferredChanges.get(path);
    clearTimeout(deferredChange?.timer);
    this.deferredChanges.delete(path);
    const startTime = deferredChange?.startTime ?? performance.now();
    const elapsedMs = performance.now() - startTime;
    // An untouched file that was only parsed again has no change for a package to confirm.
    const isUntouched = before && after && getStatFingerprint(before) === getStatFingerprint(after);
    if (!preexisting && !isUntouched && elapsedMs < (findings.gracePeriodMs ?? 0)) {
      const timer = setTimeout(() => this.inspectPaths([path]), Math.min(MAX_RECHECK_DELAY_MS, 250 + elapsedMs / 4));
      this.deferredChanges.set(path, { startTime, timer });
      return false;
    }

    change.writer = this.writers.get(path)?.actor ?? change.writer;
    this.writers.delete(path);
    const hasGrown = before && after?.type === 'file' && before.inode === after.inode && after.size > before.size;
    if (hasGrown && !policy.integrity && !policy.persistence) this.debouncer.increaseBackoff(path);
    return true;
  }

  /** Call periodically, so that a later change is not attributed to a stale writer. */
  evictStaleEntries(): void {
    const now = performance.now();
    for (const [path, { time }] of this.writers) if (now - time > WRITER_TTL_MS) this.writers.delete(path);
    for (const [path, { startTime }] of this.deferredChanges)
      if (now - startTime > 120 * WRITER_TTL_MS) this.deferredChanges.delete(path);
  }

  /** Flushes the paths that are still being debounced. */
  stop(): void {
    this.subscription?.[Symbol.dispose]();
    this.inspectPaths(this.debouncer.drainPaths());
  }

  clearTimers(): void {
    for (const { timer } of this.deferredChanges.values()) clearTimeout(timer);
  }

  private recordWriter(path: string, actor: Actor | undefined): void {
    if (!actor) this.writers.delete(path);
    else if (this.writers.size < MAX_WRITERS && this.scope.isMonitored(path))
      this.writers.set(path, { actor, time: performance.now() });
  }
}
