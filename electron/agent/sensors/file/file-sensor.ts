import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { getPlatform } from '../../../../native/platform.ts';
import type { CoverageLimitation, SensorStatus } from '../../../protocol/status.ts';
import { formatCount } from '../../../common/text.ts';
import { MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import type { WatchRoot } from '../../config/host-info.ts';
import { createGapEvent } from '../../core/health-records.ts';
import type { CachedScanner } from '../../scanner/cached-scanner.ts';
import type { BaselineStore } from '../../store/baseline-store.ts';
import type { StateStore } from '../../store/state-store.ts';
import { Poller } from '../poller.ts';
import type { ProcessContext } from '../process/process-context.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getSensorState, type Sensor } from '../sensor.ts';
import { BaselineBudget } from './baseline-budget.ts';
import { applyToBaseline, type ChangeOutcome } from './change-set.ts';
import { ChokidarWatcher } from './chokidar-watcher.ts';
import { ExceededLimits } from './exceeded-limits.ts';
import { BaselineCoverage } from './baseline-coverage.ts';
import { KernelWatcher } from './kernel-watcher.ts';
import { ChangeTracker } from './change-tracker.ts';
import { WatchRootTracker } from './watch-roots.ts';
import { Reconciler } from './reconciler.ts';
import { ScanQueue } from './scan-queue.ts';
import type { Scope } from './scope.ts';
import { tryOpenBackend, type ChangeNotification, type WatcherListener, type Watcher } from './watcher.ts';

const TICK_INTERVAL_MS = 2 * SECOND_MS;
/** Polling finds a watch root whose parent directory was created or moved, which no watch reports. */
const ROOT_POLL_INTERVAL_MS = 15 * SECOND_MS;
const DEGRADED_RESCAN_INTERVAL_MS = 10 * SECOND_MS;
/** The maximum fraction of time spent on rescans, whatever the size of the tree. */
const MAX_RESCAN_DUTY_CYCLE = 0.1;
/** If the watcher does not report queue overflows, this many notifications in one tick trigger a rescan. */
const OVERFLOW_BURST_THRESHOLD = 4000;
/** A batch that takes longer than this counts as stalled, as on a disconnected network drive. */
const STALL_TIMEOUT_MS = 30 * MINUTE_MS;

export interface FileSensorDependencies {
  scope: Scope;
  baseline: BaselineStore;
  state: StateStore;
  scanner: CachedScanner;
  /** Absent if processes are not watched. */
  context?: ProcessContext;
  eventSink: EventSink;
  isPortable: boolean;
  rescanSeconds: number;
  /** Only checks which roots can be watched, and reads no files. */
  isDryRun: boolean;
}

/** Watches the roots in scope, rescans them when notifications may have been lost, and queues executables for scanning. */
export class FileSensor implements Sensor {
  /** When the current watch roots were set. */
  private scopeStartTime = Date.now();
  private readonly poller = new Poller(
    () => this.runTick(),
    () => this.dependencies.eventSink.notifyStatusChange(),
  );
  private readonly rootTracker: WatchRootTracker;
  private baselineCoverage: BaselineCoverage;
  private readonly budget: BaselineBudget;
  private readonly exceededLimits: ExceededLimits;
  private readonly changeTracker: ChangeTracker;
  private readonly reconciler: Reconciler;
  private readonly scanQueue: ScanQueue;
  private readonly watcher: Watcher;
  private activeTraversal: Promise<void> | undefined;
  private lastTraversal: { endTime: number; durationMs: number; unreadableCount: number } = {
    endTime: -Infinity,
    durationMs: 0,
    unreadableCount: 0,
  };
  private isRescanRequested = false;
  private pendingWatchRoots: { watchRoots: readonly WatchRoot[]; time: number } | undefined;
  /** Whether a traversal of the current watch roots has finished. */
  private isBaselineComplete = false;
  private nextRootPollTime = 0;
  private recentNotificationCount = 0;
  private pendingLossCount = 0;
  private lostEventCount = 0;
  private isReady = false;
  private isStopped = false;

  constructor(private readonly dependencies: FileSensorDependencies) {
    const { scope, baseline, state, context, eventSink } = dependencies;
    this.rootTracker = new WatchRootTracker(scope);
    this.baselineCoverage = new BaselineCoverage(scope, state, baseline);
    this.budget = new BaselineBudget(scope.baselineMegabytes, baseline, state);
    this.exceededLimits = new ExceededLimits(state, eventSink);
    this.changeTracker = new ChangeTracker(scope, context, (paths, sources) =>
      this.recordLoss(this.reconciler.enqueuePaths(paths, sources)),
    );
    const isBeingWritten = (path: string): boolean => this.changeTracker.debouncer.has(path);
    this.reconciler = new Reconciler({
      scope,
      baseline,
      budget: this.budget,
      onLimitExceeded: (limit, path, uid) => this.exceededLimits.add(limit, path, uid),
      threadCount: 1,
      isPreexisting: (path, entry) =>
        !this.isBaselineComplete &&
        entry.ctime < this.scopeStartTime &&
        this.baselineCoverage.wasUnmonitored(path, entry),
      watchDirectory: (path) => this.watcher.watchDirectory(path),
      hasPendingNotification: isBeingWritten,
      prepareChange: (change) => this.changeTracker.prepareChange(change),
      commitOutcomes: (outcomes) => this.commitOutcomes(outcomes),
    });
    this.scanQueue = new ScanQueue({ ...dependencies, isBeingWritten, getRootPath: (path) => scope.getRootPath(path) });
    const listener: WatcherListener = {
      onNotifications: (notifications) => this.handleNotifications(notifications),
      onOverflow: () => this.recordLoss(1),
      onStatusChange: () => eventSink.notifyStatusChange(),
    };
    const { directoryNotifier } = getPlatform();
    const kernelWatcher =
      directoryNotifier && !dependencies.isPortable
        ? tryOpenBackend('The kernel watcher', () => new KernelWatcher(scope, listener, directoryNotifier))
        : undefined;
    this.watcher = kernelWatcher ?? new ChokidarWatcher(scope, listener);
  }

  get heartbeatCount(): number {
    return this.poller.heartbeatCount;
  }

  getStatus(): SensorStatus {
    const { watcher, rootTracker } = this;
    const failure = this.poller.failure ?? this.reconciler.errorMessage;
    const problems = [
      ...rootTracker.problems,
      ...this.exceededLimits.problems,
      ...(watcher.watchLimitError ? [`Some changes are found late, by rescans: ${watcher.watchLimitError}.`] : []),
      ...(failure ? [`Some files could not be checked: ${failure}. The next rescan tries again.`] : []),
    ];
    const summary = `Watching ${formatCount(rootTracker.accessibleCount, 'place')}`;
    return {
      name: 'files',
      backend: watcher.backend,
      state: getSensorState(this.isReady, problems),
      lost: this.lostEventCount,
      summary,
      problems,
      limits: this.listLimitations(),
    };
  }

  recoverLostEvents(): void {
    this.isRescanRequested = true;
  }

  /** Replaces the watch roots after any traversal in progress. The watches of unchanged roots are not interrupted. */
  setWatchRoots(watchRoots: readonly WatchRoot[]): void {
    this.pendingWatchRoots = { watchRoots, time: Date.now() };
    this.poller.scheduleRun();
  }

  /** Rehashes every file, after any traversal in progress. */
  async rehash(): Promise<void> {
    while (this.activeTraversal) await this.activeTraversal;
    await this.startTraversal(true);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    // Before the first await: a sensor whose stop times out is replaced, and must have released shared resources by then.
    const closePromise = this.watcher.close();
    this.changeTracker.stop();
    await Promise.all([closePromise, this.poller.stop(), this.scanQueue.stop(), this.reconciler.stop()]);
    this.changeTracker.clearTimers();
    await this.activeTraversal;
  }

  private listLimitations(): CoverageLimitation[] {
    const { scope, context, rescanSeconds } = this.dependencies;
    const { unreadableCount } = this.lastTraversal;
    const attributionLimitation =
      context?.activeTrace?.writerDelayMs === undefined ? this.watcher.attributionLimitation : undefined;
    return [
      ...(attributionLimitation ? [attributionLimitation] : []),
      {
        text: `It misses a change that is undone within a tenth of a second, and finds a write through an outside hard link only by the rescan every ${formatCount(rescanSeconds, 'second')}.`,
      },
      ...(scope.patterns.length > 0 ? [{ text: `It leaves out ${scope.patterns.join(', ')}.` }] : []),
      ...(unreadableCount > 0 ? [{ text: `It cannot read ${formatCount(unreadableCount, 'path')}.` }] : []),
    ];
  }

  private handleNotifications(notifications: ChangeNotification[]): void {
    this.recentNotificationCount += notifications.length;
    if (notifications.some(({ path }) => this.dependencies.scope.isWatchRoot(path))) this.nextRootPollTime = 0;
    this.recordLoss(this.changeTracker.addNotifications(notifications));
    if (this.changeTracker.debouncer.size > 0) this.reconciler.startWorkers();
  }

  private recordLoss(count: number): void {
    if (this.pendingLossCount === 0 && count > 0) this.poller.scheduleRun();
    this.pendingLossCount += count;
  }

  private commitOutcomes(outcomes: ChangeOutcome[]): void {
    for (const { change } of outcomes) {
      if (!change.after) this.exceededLimits.recordDeletion(change.before!.uid);
      if (change.before?.type === 'dir' && (change.previousPath || change.after?.type !== 'dir'))
        this.watcher.unwatchDirectory(change.previousPath ?? change.path);
    }
    // The scans are queued outside the transaction, so that they run while the disk is full.
    const plannedOutcomes = outcomes.map((outcome) => this.scanQueue.planScan(outcome));
    this.dependencies.eventSink.recordEvents(
      outcomes.flatMap(({ event }) => event ?? []),
      () => applyToBaseline(plannedOutcomes, this.dependencies.baseline, this.budget),
    );
    for (const { change, scan } of plannedOutcomes) if (scan) this.scanQueue.add(change.path, scan);
  }

  private async applyPendingWatchRoots(): Promise<void> {
    if (!this.pendingWatchRoots || !this.isBaselineComplete || this.activeTraversal) return;
    const { scope, state, baseline } = this.dependencies;
    const previousRoots = scope.watchRoots;
    scope.setWatchRoots(this.pendingWatchRoots.watchRoots);
    this.scopeStartTime = this.pendingWatchRoots.time;
    this.pendingWatchRoots = undefined;
    this.baselineCoverage = new BaselineCoverage(scope, state, baseline);
    this.isBaselineComplete = false;
    this.isRescanRequested = true;
    this.nextRootPollTime = 0;
    this.rootTracker.dropRemovedRoots();
    const removedRoots = previousRoots.filter(({ path }) => !scope.isWatchRoot(path));
    await Promise.all(removedRoots.map(({ path }) => this.watcher.removeWatchRoot(path)));
  }

  private prunePaths(paths: string[]): void {
    for (const path of paths) this.watcher.unwatchDirectory(path);
    this.budget.deletePaths(paths);
  }

  private async runTick(): Promise<number> {
    const { eventSink, rescanSeconds, isDryRun } = this.dependencies;
    await this.applyPendingWatchRoots();
    const shouldPollAllRoots = !this.watcher.detectsRootCreation || performance.now() >= this.nextRootPollTime;
    if (shouldPollAllRoots) this.nextRootPollTime = performance.now() + ROOT_POLL_INTERVAL_MS;
    const changedRoots = await this.rootTracker.pollRoots(shouldPollAllRoots);
    await Promise.all(
      changedRoots.map(({ watchRoot, realPath, isDirectory }) =>
        this.watcher.updateWatchRoot(watchRoot, realPath, isDirectory),
      ),
    );
    if (changedRoots.length > 0) eventSink.notifyStatusChange();
    if (this.poller.isReady) this.handleNotifications(changedRoots.map(({ watchRoot }) => ({ path: watchRoot.path })));
    this.isReady ||= isDryRun;
    if (this.isStopped || isDryRun) return TICK_INTERVAL_MS;
    if (performance.now() - (this.reconciler.batchStartTime ?? Infinity) > STALL_TIMEOUT_MS)
      throw new Error(`File inspection has stalled for over ${STALL_TIMEOUT_MS / MINUTE_MS} minutes`);

    if (this.pendingLossCount > 0)
      eventSink.recordEvents([createGapEvent('file notifications or more, and is rescanning', this.pendingLossCount)]);
    const isBursting = this.watcher.hasSilentOverflow && this.recentNotificationCount >= OVERFLOW_BURST_THRESHOLD;
    this.isRescanRequested ||= isBursting || this.pendingLossCount > 0;
    this.lostEventCount += this.pendingLossCount;
    this.pendingLossCount = this.recentNotificationCount = 0;
    this.changeTracker.evictStaleEntries();

    const { endTime, durationMs } = this.lastTraversal;
    const rescanIntervalMs = Math.min(
      rescanSeconds * SECOND_MS,
      this.exceededLimits.rescanDelayMs,
      this.watcher.watchLimitError || this.reconciler.errorMessage ? DEGRADED_RESCAN_INTERVAL_MS : Infinity,
    );
    const isRescanDue =
      (this.isRescanRequested && !isBursting) ||
      performance.now() - endTime >= Math.max(rescanIntervalMs, durationMs / MAX_RESCAN_DUTY_CYCLE);
    if (isRescanDue && !this.activeTraversal) void this.startTraversal(false);
    return TICK_INTERVAL_MS;
  }

  private startTraversal(hashAll: boolean): Promise<void> {
    this.isRescanRequested = false;
    return (this.activeTraversal = this.runTraversal(hashAll).finally(() => (this.activeTraversal = undefined)));
  }

  private async runTraversal(hashAll: boolean): Promise<void> {
    const { eventSink } = this.dependencies;
    for (const writeBaseline of this.isBaselineComplete
      ? []
      : this.baselineCoverage.pruneUnmonitoredEntries((paths) => this.prunePaths(paths))) {
      eventSink.recordEvents([], writeBaseline);
      await yieldToEvents();
      if (this.isStopped) return;
    }
    const startTime = performance.now();
    this.exceededLimits.beginTraversal();
    await this.reconciler.traverseAll(hashAll);
    if (this.isStopped) return;
    if (!this.reconciler.errorMessage) this.exceededLimits.endTraversal();
    const endTime = performance.now();
    // A traversal that hashes every file does not predict the duration of a rescan.
    this.lastTraversal = {
      endTime,
      durationMs: this.isBaselineComplete && !hashAll ? endTime - startTime : 0,
      unreadableCount: this.reconciler.traversalCounts.unreadableCount,
    };
    const { baselineCoverage } = this;
    if (!this.isBaselineComplete) eventSink.recordEvents([], () => baselineCoverage.markComplete());
    this.isReady = this.isBaselineComplete = true;
    eventSink.notifyStatusChange();
  }
}
