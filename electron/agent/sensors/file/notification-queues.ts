import type { BaselineStore } from '../../store/baseline-store.ts';
import type { Scope } from './scope.ts';
import { VisitQueue, type Visit } from './visit-queue.ts';

const MAX_PENDING_PATHS = 100_000;
/** Between MAX_PENDING_PATHS and twice that total, each source may still queue this many paths. */
const RESERVED_PATHS_PER_SOURCE = 1000;

/** Notified paths in one queue for each source, served round-robin, so that one source's backlog delays no other. */
export class NotificationQueues {
  private readonly queues = new Map<string, VisitQueue>();

  constructor(
    private readonly scope: Scope,
    private readonly baseline: BaselineStore,
  ) {}

  get isEmpty(): boolean {
    return this.queues.values().every((queue) => queue.isEmpty);
  }

  /** A path with no `sources` item has its watch root as the source. Returns the number of rejected paths. */
  add(paths: string[], sources: (string | undefined)[]): number {
    let pendingCount = this.queues.values().reduce((count, queue) => count + queue.pendingCount, 0);
    let rejectedCount = 0;
    for (const [index, path] of paths.entries()) {
      const source = sources[index] ?? this.scope.getRootPath(path);
      const queue = this.queues.getOrInsertComputed(source, () => new VisitQueue(this.scope, this.baseline, false));
      if (pendingCount >= MAX_PENDING_PATHS * (queue.pendingCount < RESERVED_PATHS_PER_SOURCE ? 2 : 1)) {
        rejectedCount++;
        continue;
      }
      queue.add(path);
      pendingCount++;
    }
    return rejectedCount;
  }

  /** Call it only when no visit is in flight: an empty queue is dropped, and a visit may add to its queue. */
  dequeueBatch(limit: number): Visit[] {
    for (const [source, queue] of this.queues) if (queue.isEmpty) this.queues.delete(source);
    const selectedQueues = [...this.queues.entries().take(limit)];
    const batches = selectedQueues.map(([source, queue]) => {
      this.queues.delete(source);
      this.queues.set(source, queue);
      return queue.dequeueBatch(Math.floor(limit / selectedQueues.length));
    });
    // Interleaved, because the inspector may return results for only a prefix of the batch.
    return batches
      .flatMap((batch) => batch.map((visit, index) => ({ visit, index })))
      .sort((left, right) => left.index - right.index)
      .map(({ visit }) => visit);
  }
}
