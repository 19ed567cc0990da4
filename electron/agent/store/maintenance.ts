import { getEntryPoint } from '../../instance/paths.ts';
import { tryOrWarn, describeError } from '../../common/errors.ts';
import type { RetentionPolicy, RetentionPreview, RetentionStatus } from '../../protocol/retention.ts';
import { MINUTE_MS, SECOND_MS } from '../../common/time.ts';
import { createHealthAlert } from '../core/health-records.ts';
import { OnDemandWorker } from '../core/on-demand-worker.ts';
import type { EventSink } from '../core/event-sink.ts';
import { createLogger } from '../core/logger.ts';
import { isUnlinked, markIfCorrupt, prepareCached, type Database } from './database.ts';
import type { RecordWriter } from './record-writer.ts';
import { RetentionSchedule } from './retention-schedule.ts';
import { applyRetention, previewRetention } from './retention.ts';
import type { CompactionJob } from './segments/compactor-worker.ts';
import { MAX_SEGMENT_ROWS, type compactRows } from './segments/compaction.ts';
import { SegmentStore } from './segments/segment-store.ts';

const logger = createLogger('store');

const RETENTION_INTERVAL_MS = MINUTE_MS;
const MIN_FINAL_SEGMENT_ROWS = MAX_SEGMENT_ROWS / 4;
const WORKER_IDLE_TIMEOUT_MS = 3 * SECOND_MS;
const UNLINK_ADVICE = 'Restart Picket, which saves the records that it still has open as history.db.deleted-TIME.';

/** Runs compaction and retention in the background. They are serialized, since both delete rows. */
export class Maintenance {
  private lastError: string | undefined;
  private readonly schedule: RetentionSchedule | undefined;
  private lastUpdateTime = performance.now();
  private isUnlinkReported = false;
  private readonly compactor = new OnDemandWorker<CompactionJob, ReturnType<typeof compactRows>>(
    getEntryPoint('compactor'),
    WORKER_IDLE_TIMEOUT_MS,
  );
  private readonly stopController = new AbortController();
  private activeRun: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private minSegmentRows = MAX_SEGMENT_ROWS;
  private nextCompactionSequence = 0;
  private pendingPolicy: RetentionPolicy | undefined;

  /** Without `eventSink`, which receives the notices of lowered limits, only compaction runs. */
  constructor(
    private readonly database: Database,
    private readonly recordWriter: RecordWriter,
    private readonly eventSink?: EventSink,
    previousPolicy?: RetentionPolicy,
  ) {
    this.schedule = eventSink && new RetentionSchedule(database, eventSink, previousPolicy);
    recordWriter.on('stored', () => {
      if (recordWriter.sequence >= this.nextCompactionSequence && !this.lastError) void this.runPendingTasks();
    });
  }

  get problem(): string | undefined {
    if (isUnlinked(this.database)) return `${this.describeUnlink()}. ${UNLINK_ADVICE}`;
    return this.lastError ?? this.schedule?.describeEviction('alert');
  }

  getRetentionStatus(): RetentionStatus | undefined {
    return this.schedule?.getStatus();
  }

  previewRetention(policy: RetentionPolicy): Promise<RetentionPreview> {
    return previewRetention(this.database, policy, Date.now(), this.stopController.signal);
  }

  /** Applies `policy` from now on, or after a grace period where it is lower than the limits in effect. */
  enforceRetention(policy: RetentionPolicy): void {
    const requestRetention = (): void => {
      this.reportUnlink();
      this.pendingPolicy = policy;
      void this.runPendingTasks();
    };
    clearInterval(this.timer);
    this.timer = setInterval(requestRetention, RETENTION_INTERVAL_MS).unref();
    requestRetention();
  }

  /** Resolves when no compaction or retention is pending. */
  runPendingTasks(): Promise<void> {
    return (this.activeRun ??= this.drainTasks().finally(() => (this.activeRun = undefined)));
  }

  /**
   * Call before exiting. Also compacts the newest rows, if there are `MIN_FINAL_SEGMENT_ROWS`, and releases free pages.
   */
  async compactAndStop(): Promise<void> {
    await this.runPendingTasks();
    this.minSegmentRows = MIN_FINAL_SEGMENT_ROWS;
    await this.runPendingTasks();
    await this.stop();
    tryOrWarn(logger, 'Cannot vacuum the history', () => this.database.exec('PRAGMA incremental_vacuum'));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.stopController.abort();
    await this.activeRun;
    this.compactor.stop();
  }

  private async drainTasks(): Promise<void> {
    const { database, recordWriter } = this;
    const { signal } = this.stopController;
    try {
      do {
        // Compaction runs first, so that retention does not evict rows for their uncompacted size.
        const maxSequence = recordWriter.sequence;
        while (!signal.aborted && (await this.compactNextSegment(maxSequence)));
        const { pendingPolicy } = this;
        this.pendingPolicy = undefined;
        if (pendingPolicy) await this.applyPolicy(pendingPolicy);
      } while (!signal.aborted && (this.pendingPolicy || recordWriter.sequence >= this.nextCompactionSequence));
      this.lastError = undefined;
    } catch (error) {
      markIfCorrupt(database.name, error);
      this.lastError = `Old history could not be packed or removed: ${describeError(error)}.`;
    }
  }

  private async applyPolicy(configuredPolicy: RetentionPolicy): Promise<void> {
    const { database, recordWriter, schedule } = this;
    const { signal } = this.stopController;
    if (!schedule) return;
    // On some systems the monotonic clock also counts sleep.
    const elapsedMs = Math.min(performance.now() - this.lastUpdateTime, 2 * RETENTION_INTERVAL_MS);
    this.lastUpdateTime = performance.now();
    const policy = await schedule.updatePolicy(configuredPolicy, elapsedMs, signal);
    await applyRetention(database, recordWriter.chain.signer, policy, Date.now(), {
      signal,
      onEvicted: (rows) => schedule.recordEviction(rows),
    }).finally(() => schedule.saveState());
  }

  private describeUnlink(): string {
    return `The history ${this.database.name} was deleted or replaced while Picket was running`;
  }

  private reportUnlink(): void {
    if (this.isUnlinkReported || !isUnlinked(this.database)) return;
    this.isUnlinkReported = true;
    const reason = 'Someone may be hiding their tracks.';
    this.eventSink?.recordEvents([
      createHealthAlert('history-altered', 'high', this.describeUnlink(), reason, UNLINK_ADVICE),
    ]);
  }

  private async compactNextSegment(maxSequence: number): Promise<boolean> {
    const { database, recordWriter } = this;
    const segments = new SegmentStore(database);
    const lastCompactedSequence = segments.getLastCompactedSequence();
    const first = prepareCached<number | null>(database, 'SELECT min(id) FROM records WHERE id > ?')
      .pluck()
      .get(lastCompactedSequence);
    this.nextCompactionSequence = (first ?? recordWriter.sequence + 1) + this.minSegmentRows - 1;
    if (maxSequence < this.nextCompactionSequence) return false;
    const segment = await this.compactor.run({ path: database.name, after: lastCompactedSequence });
    database.transaction(() => segments.add(segment, recordWriter.chain.signer))();
    return true;
  }
}
