import { setTimeout as sleep } from 'node:timers/promises';
import { getEntryPoint } from '../../../instance/paths.ts';
import { describeError } from '../../../common/errors.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { OnDemandWorker } from '../../core/on-demand-worker.ts';
import type { BaselineStore } from '../../store/baseline-store.ts';
import type { BaselineBudget } from './baseline-budget.ts';
import { createOutcomes, type ChangeOutcome } from './change-set.ts';
import type { FileLimit } from './exceeded-limits.ts';
import { deserializeEntry, type FileEntry } from '../../core/file-entry.ts';
import type { FileChange } from './file-events.ts';
import { NotificationQueues } from './notification-queues.ts';
import type { Inspection, InspectionRequest } from './inspection.ts';
import type { InspectionJob } from './inspector-worker.ts';
import type { Scope } from './scope.ts';
import { VisitQueue, type Visit } from './visit-queue.ts';

const BATCH_SIZE = 512;
/** Changes are buffered up to this total weight, so that both halves of a rename are committed together. */
const MAX_BUFFERED_WEIGHT = 8192;
const MAX_BUFFERING_MS = 500;
const WORKER_IDLE_TIMEOUT_MS = 20 * SECOND_MS;
const STOP_TIMEOUT_MS = 2 * SECOND_MS;

/** Longer paths weigh more, so that a batch takes about the same time whatever its path lengths. */
function getWeight(path: string): number {
  return 1 + Math.floor(path.length / 256);
}

type Inspector = OnDemandWorker<string, string>;

export interface ReconcilerDependencies {
  scope: Scope;
  baseline: BaselineStore;
  budget: BaselineBudget;
  /** The number of inspector threads. More than one is safe only if `enqueuePaths` is never called. */
  threadCount: number;
  /** Whether a path with no baseline entry existed before monitoring began. */
  isPreexisting(path: string, entry: FileEntry): boolean;
  /** Called for each directory. Returns true if the watch is new, so that the directory must be listed again. */
  watchDirectory?(path: string): boolean;
  /** Whether a traversal should skip `path`, because its change notification is being debounced. */
  hasPendingNotification?(path: string): boolean;
  /** May modify `change`. Returns false to defer it and leave the baseline unchanged. */
  prepareChange?(change: FileChange): boolean;
  /** Called for each path that is left out because of `limit`. */
  onLimitExceeded(limit: FileLimit, path: string, uid: number): void;
  commitOutcomes(outcomes: ChangeOutcome[]): void;
  onProgress?(): void;
}

/** Compares the disk with the baseline and commits the differences. Notified paths have priority over a traversal. */
export class Reconciler {
  /** Counts of the last traversal. */
  readonly traversalCounts = { fileCount: 0, unreadableCount: 0 };
  errorMessage: string | undefined;
  /** The start time of the latest batch, or undefined if none is in flight. */
  batchStartTime: number | undefined;
  private readonly inspectors: Inspector[];
  private readonly idleInspectors: Inspector[];
  private readonly notificationQueues: NotificationQueues;
  private readonly traversalQueue: VisitQueue;
  private readonly bufferedChanges = new Map<string, FileChange>();
  private bufferedWeight = 0;
  private bufferStartTime = 0;
  /** Follows the mean weight of the last batch. */
  private batchSize = BATCH_SIZE;
  private activeTraversal: { hashAll: boolean; resolveTraversal(): void } | undefined;
  private resolveDrained: (() => void) | undefined;
  private inFlightCount = 0;
  /** Without notifications each path is visited once, so batches are independent and `Visit.storedJson` stays current. */
  private hasReceivedNotifications = false;
  private isStopped = false;

  constructor(private readonly dependencies: ReconcilerDependencies) {
    this.inspectors = Array.from(
      { length: dependencies.threadCount },
      () => new OnDemandWorker(getEntryPoint('inspector'), WORKER_IDLE_TIMEOUT_MS),
    );
    this.idleInspectors = [...this.inspectors];
    this.notificationQueues = new NotificationQueues(dependencies.scope, dependencies.baseline);
    this.traversalQueue = new VisitQueue(dependencies.scope, dependencies.baseline, true);
  }

  /** Starts the worker threads in advance, to hide their start-up latency. */
  startWorkers(): void {
    for (const inspector of this.inspectors) inspector.ensureWorker();
  }

  /** `sources[i]` is the notification source of `paths[i]`. Returns the number of rejected paths. */
  enqueuePaths(paths: string[], sources: (string | undefined)[] = []): number {
    this.hasReceivedNotifications = true;
    const rejectedCount = this.notificationQueues.add(paths, sources);
    this.dispatchBatches();
    return rejectedCount;
  }

  /** Compares every path in scope. Calls must not overlap. With `hashAll` it ignores stat fingerprints. */
  traverseAll(hashAll: boolean): Promise<void> {
    const { scope } = this.dependencies;
    if (this.isStopped) return Promise.resolve();
    for (const path of new Set(scope.watchRoots.map((watchRoot) => watchRoot.path)))
      if (!scope.isExcluded(path)) this.traversalQueue.add(path);
    Object.assign(this.traversalCounts, { fileCount: 0, unreadableCount: 0 });
    this.errorMessage = undefined;
    return new Promise((resolveTraversal) => {
      this.activeTraversal = { hashAll, resolveTraversal };
      this.dispatchBatches();
    });
  }

  /** Waits up to `STOP_TIMEOUT_MS` for the notified paths. The next start's traversal finds the remaining changes. */
  async stop(): Promise<void> {
    this.isStopped = true;
    const drainPromise = new Promise<void>((resolve) => (this.resolveDrained = resolve));
    this.dispatchBatches();
    await Promise.race([drainPromise, sleep(STOP_TIMEOUT_MS, undefined, { ref: false })]);
    this.idleInspectors.length = 0;
    this.flushChanges();
    for (const inspector of this.inspectors.splice(0)) inspector.stop();
    this.activeTraversal?.resolveTraversal();
  }

  private dispatchBatches(): void {
    while (
      this.idleInspectors.length > 0 &&
      !(this.notificationQueues.isEmpty && (this.isStopped || this.traversalQueue.isEmpty))
    ) {
      // The traversal has a share of every batch, so that continuous notifications cannot starve it.
      const notifiedVisits = this.notificationQueues.dequeueBatch(this.batchSize);
      const traversalVisits = this.isStopped
        ? []
        : this.traversalQueue.dequeueBatch(
            this.activeTraversal?.hashAll || notifiedVisits.length === 0
              ? this.batchSize
              : Math.ceil(this.batchSize / 8),
          );
      const visits = [...notifiedVisits, ...traversalVisits].filter(
        ({ path, isNotified, storedJson, removal }) =>
          isNotified ||
          removal ||
          !storedJson ||
          !this.dependencies.hasPendingNotification?.(path) ||
          deserializeEntry(storedJson).type === 'dir',
      );
      if (visits.length > 0) void this.reconcileBatch(this.idleInspectors.pop()!, visits, notifiedVisits.length > 0);
    }
    if (this.inFlightCount > 0) return;
    this.batchStartTime = undefined;
    this.flushChanges();
    this.resolveDrained?.();
    if (this.isStopped) return;
    this.activeTraversal?.resolveTraversal();
    this.activeTraversal = undefined;
  }

  private async reconcileBatch(inspector: Inspector, visits: Visit[], hasNotifiedVisits: boolean): Promise<void> {
    const { scope, baseline } = this.dependencies;
    const hashAll = this.activeTraversal?.hashAll ?? false;
    const requests = visits.map(({ path, rootPath, policy, isNotified, storedJson }): InspectionRequest => ({
      ...policy,
      path,
      storedJson,
      rootPath,
      forceRead: isNotified || hashAll,
    }));
    const weight = visits.reduce((sum, { path }) => sum + getWeight(path), 0);
    this.batchSize = Math.ceil((BATCH_SIZE * visits.length) / weight);
    this.batchStartTime = performance.now();
    this.inFlightCount++;
    const job: InspectionJob = {
      requests,
      hashAll,
      provenanceRoots: scope.provenanceRoots,
      hasTextCapacity: baseline.hasTextCapacity,
    };
    const inspections = await inspector
      .run(JSON.stringify(job))
      .then((reply) => JSON.parse(reply) as Inspection[])
      .catch((error: unknown) => void (this.errorMessage = describeError(error)));
    if (this.inspectors.length === 0) return;

    const unprocessedVisits = visits.slice(inspections?.length ?? Infinity);
    for (const [queue, queueVisits] of Map.groupBy(unprocessedVisits, (visit) => visit.queue))
      queue.requeueVisits(queueVisits);
    const isConcurrent = this.dependencies.threadCount > 1;
    if (isConcurrent) this.releaseInspector(inspector);
    inspections?.forEach((inspection, index) => this.compareWithBaseline(visits[index]!, inspection));
    // A source with an empty queue has no rename left to pair, so its new executable need not wait for other sources.
    const hasFinishedSource = visits.some(
      ({ path, queue }) =>
        queue.isEmpty && queue !== this.traversalQueue && this.bufferedChanges.get(path)?.after?.format,
    );
    const shouldFlush =
      hasNotifiedVisits &&
      (this.notificationQueues.isEmpty ||
        hasFinishedSource ||
        performance.now() - this.bufferStartTime > MAX_BUFFERING_MS);
    if (shouldFlush) this.flushChanges();
    this.dependencies.onProgress?.();
    // Under continuous notifications `dispatchBatches` never finds the reconciler idle, so the traversal ends here.
    if (this.activeTraversal && this.traversalQueue.isEmpty && !isConcurrent && !this.isStopped) {
      this.flushChanges();
      this.activeTraversal.resolveTraversal();
      this.activeTraversal = undefined;
    }
    this.inFlightCount--;
    if (isConcurrent) this.dispatchBatches();
    else this.releaseInspector(inspector);
  }

  private releaseInspector(inspector: Inspector): void {
    this.idleInspectors.push(inspector);
    this.dispatchBatches();
  }

  private readCurrentJson(path: string): string | undefined {
    if (this.bufferedChanges.has(path)) this.flushChanges();
    return this.dependencies.baseline.getEntryJson(path);
  }

  private compareWithBaseline(visit: Visit, inspection: Inspection): void {
    const { path, policy, queue } = visit;
    const json = inspection.state === 'present' ? inspection.entry : undefined;
    const after = json === undefined ? undefined : deserializeEntry(json);
    if (queue === this.traversalQueue) {
      if (inspection.state === 'untouched' || (after && after.type !== 'dir')) this.traversalCounts.fileCount++;
      if (inspection.state === 'hidden' || after?.unread) this.traversalCounts.unreadableCount++;
    }
    if (inspection.state === 'too-long')
      return this.dependencies.onLimitExceeded('path-too-long', path, inspection.uid);
    if (inspection.state === 'hidden' || inspection.state === 'untouched') return;
    // A deleted path is visited twice: for its own notification, and for the removal of its directory.
    if (!after && this.bufferedChanges.has(path) && !this.bufferedChanges.get(path)!.after) return;

    const storedJson =
      this.hasReceivedNotifications || !after || visit.removal ? this.readCurrentJson(path) : visit.storedJson;
    const names = inspection.state === 'present' ? inspection.names : undefined;
    if (storedJson === json) {
      if (names && this.dependencies.watchDirectory?.(path)) queue.add(path);
      else if (names && visit.shouldDescend) queue.addChildren(visit, names);
      return;
    }
    const before = storedJson === undefined ? undefined : deserializeEntry(storedJson);
    // A stored path that a refused link now hides did not change either, so it has no event.
    const preexisting = before
      ? Boolean(after ? inspection.hasSameTarget : visit.removal?.isRefused)
      : this.dependencies.isPreexisting(path, after!);
    const writer = visit.removal?.writer;
    const change: FileChange = { path, policy, before, after, json, findings: inspection, preexisting, writer };
    // Before the directory is watched, so that one that exceeds the budget uses no watch and has no stored children.
    if (!this.reserveCapacity(change, visit, storedJson)) return;
    if (names && this.dependencies.watchDirectory?.(path)) return queue.add(path);
    if (names) queue.addChildren(visit, names);
    if (this.dependencies.prepareChange?.(change) === false) return;
    // Descendants are removed first, so that a crash in between cannot leave entries with no parent directory.
    if (
      before?.type === 'dir' &&
      after?.type !== 'dir' &&
      !visit.removal &&
      this.dependencies.baseline.hasChildren(path)
    )
      queue.addRemoval(path, change.writer, after?.type === 'symlink' && path === visit.rootPath);
    else this.bufferChange(change);
  }

  private reserveCapacity(change: FileChange, { path, rootPath }: Visit, storedJson: string | undefined): boolean {
    const hasCapacity = this.dependencies.budget.reserveCapacity(change, storedJson, path === rootPath);
    if (!hasCapacity) this.dependencies.onLimitExceeded('baseline-full', path, change.after!.uid);
    return hasCapacity;
  }

  private bufferChange(change: FileChange): void {
    if (this.bufferedChanges.size === 0) this.bufferStartTime = performance.now();
    this.bufferedChanges.set(change.path, change);
    this.bufferedWeight += getWeight(change.path);
    // An initial baseline has no renames to pair.
    if (this.bufferedWeight >= (change.preexisting ? 2 * BATCH_SIZE : MAX_BUFFERED_WEIGHT)) this.flushChanges();
  }

  private flushChanges(): void {
    if (this.bufferedChanges.size === 0) return;
    const changes = [...this.bufferedChanges.values()];
    this.bufferedChanges.clear();
    this.bufferedWeight = 0;
    this.dependencies.commitOutcomes(createOutcomes(changes, this.dependencies.baseline));
  }
}
