import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { SCAN_TIERS } from './limits.ts';

export interface ScanJob {
  /** Adding a job replaces a queued one with the same key. */
  key: string;
  user: string;
  /** In bytes. */
  size: number;
  /** A background job runs after the user's other jobs in its tier. */
  isBackground?: boolean;
  /** Resolves to `over-budget` to be run again in the next of `SCAN_TIERS`. */
  run(tier: number): Promise<'over-budget' | void>;
}

/** Above the size class of any file, so that background jobs sort last. */
const BACKGROUND_RANK = 32;
const SMALLEST_CLASS_BYTES = 64 * 1024;

/** FIFO queues of one user and tier, indexed by rank. The lowest rank runs first. */
type RankedQueues = (Map<string, ScanJob> | undefined)[];

function getRank({ size, isBackground }: ScanJob): number {
  return Math.ceil(Math.log2(Math.max(1, size / SMALLEST_CLASS_BYTES)) / 2) + (isBackground ? BACKGROUND_RANK : 0);
}

/**
 * Runs one job at a time for each user and tier, smallest first.
 * Each tier's scanner answers in FIFO order, so the users of a tier are served round-robin.
 */
export class ScanScheduler {
  private readonly workers = new Map<string, RankedQueues>();
  private readonly queueByKey = new Map<string, Map<string, ScanJob>>();
  /** Queues that have refused a job since they were last empty. */
  private readonly overflowedQueues = new WeakSet<Map<string, ScanJob>>();

  /** `onCapacity` is called when a queue that was at `maxQueueLength` and refused a job has drained. */
  constructor(
    private readonly maxQueueLength = Infinity,
    private readonly onCapacity: () => void = () => {},
  ) {}

  has(key: string): boolean {
    return this.queueByKey.has(key);
  }

  add(job: ScanJob, tier = SCAN_TIERS.findIndex(({ maxBytes }) => job.size <= maxBytes)): void {
    this.delete(job.key);
    const workerKey = `${tier} ${job.user}`;
    const queues = this.workers.get(workerKey) ?? [];
    const queue = (queues[getRank(job)] ??= new Map());
    if (queue.size >= this.maxQueueLength) return void this.overflowedQueues.add(queue);
    this.queueByKey.set(job.key, queue.set(job.key, job));
    if (this.workers.has(workerKey)) return;
    this.workers.set(workerKey, queues);
    // The caller may be inside a transaction.
    setImmediate(() => void this.runWorker(workerKey, queues, tier));
  }

  delete(key: string): void {
    const queue = this.queueByKey.get(key);
    if (!queue) return;
    this.queueByKey.delete(key);
    queue.delete(key);
    if (queue.size === 0 && this.overflowedQueues.delete(queue)) this.onCapacity();
  }

  private async runWorker(workerKey: string, queues: RankedQueues, tier: number): Promise<void> {
    for (;;) {
      const [job] = queues.find((queue) => queue?.size)?.values() ?? [];
      if (!job) return void this.workers.delete(workerKey);
      this.delete(job.key);
      if ((await job.run(tier)) === 'over-budget' && !this.has(job.key)) this.add(job, tier + 1);
      // A cached result needs no I/O, and a run of them would block the event loop.
      await yieldToEvents();
    }
  }
}
