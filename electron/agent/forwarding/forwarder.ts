import { setImmediate as yieldToEvents, setTimeout as sleep } from 'node:timers/promises';
import type { ForwardingStatus } from '../../protocol/outbound-status.ts';
import type { Stored } from '../../protocol/events/record.ts';
import type { Destination } from '../../protocol/settings.ts';
import { formatCount } from '../../common/text.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../common/time.ts';
import type { Config } from '../config/config.ts';
import type { OutboundDependencies } from '../http/outbound-dependencies.ts';
import { createGapEvent } from '../core/health-records.ts';
import { describeFailure, isTransientError, TransientError } from '../http/failures.ts';
import { createLogger } from '../core/logger.ts';
import { Backlog, type Batch } from './backlog.ts';
import type { Cursor } from '../store/outbound-state.ts';
import { deliverDocuments, RECEIVER_CHECK_REJECTIONS } from './delivery.ts';
import { createHeartbeat, getStream } from './documents.ts';
import { RequestRejectedError, type Rejection, type Sink } from './sink.ts';

const logger = createLogger('forwarder');

const ALERT_DELAY_MS = 200;
const RETRY_DELAY = { initialMs: SECOND_MS, maxMs: MINUTE_MS, maxRetryAfterMs: 15 * MINUTE_MS };
/** A transient failure that lasts less than this is not reported as a problem. */
const TOLERATED_OUTAGE_MS = 24 * HOUR_MS;
/** Unacknowledged records are confirmed after `idleMs` without a send, or at `maxAgeMs` or `maxRecordCount`. */
const CONFIRMATION_LIMITS = { idleMs: 10 * SECOND_MS, maxAgeMs: MINUTE_MS, maxRecordCount: 25_000 };
/** A lag below this counts as caught up, since a busy host always has a few records pending. */
const CAUGHT_UP_LAG = 1000;
const HEARTBEAT_RETRY_MS = 30 * SECOND_MS;
const STOP_TIMEOUT_MS = 3 * SECOND_MS;
/** Once this many rejected records await a retry, the cursor passes only a batch that the receiver mostly accepts. */
const MAX_REJECTED_RECORDS = 1000;
/** The delay grows with the count, because each record can cost two requests. */
const REJECTED_RETRY = { baseDelayMs: MINUTE_MS, delayPerRecordMs: 3.5 * SECOND_MS, batchSize: 50 };
const REJECTION_PROBLEM_MS = DAY_MS;

/** Forwards the history to one destination in the background. The cursor passes only delivered or deferred records. */
export class Forwarder {
  readonly name: string;
  private readonly backlog: Backlog;
  private readonly stopController = new AbortController();
  private readonly abortController = new AbortController();
  private readonly runPromise: Promise<void>;
  private savedCursor: Cursor;
  /** Ahead of `savedCursor` by the records that are sent but not confirmed. */
  private sentCursor: Cursor;
  /** Kept across failed attempts, so that a sink can track which of its documents were delivered. */
  private batch: Batch | undefined;
  /** Ids of the documents in `batch` that the receiver has accepted. */
  private readonly acceptedIds = new Set<string>();
  /** The last sequence number that the current pass over `rejected` has retried. */
  private retriedSequence = 0;
  /** The next due time of each task, on the monotonic clock. */
  private readonly dueTimes = { records: 0, heartbeat: 0, rejected: 0, confirmation: Infinity };
  private confirmationDeadline = Infinity;
  private interruptWait = (): void => {};
  private failure:
    { cause: string; isTransient: boolean; isRejection: boolean; startTime: number; attemptCount: number } | undefined;
  /** Kept apart from `failure`, so that a receiver which rejects heartbeats still gets records. */
  private heartbeatError: string | undefined;
  /** Set while the receiver has rejected every record of the latest batch. */
  private batchError: string | undefined;
  private lastSentTime: string | undefined;

  constructor(
    destination: Destination,
    private readonly sink: Sink,
    private readonly config: Pick<Config, 'forward' | 'policyDigest'>,
    private readonly dependencies: OutboundDependencies,
  ) {
    this.name = destination.name ?? destination.type;
    this.backlog = new Backlog(
      dependencies.recordReader,
      destination.events ?? true,
      dependencies.recordWriter.createCheckpoint().history,
    );
    const storedCursor = dependencies.state.get('forwarded')?.find(({ name }) => name === this.name);
    this.sentCursor = this.savedCursor = storedCursor ?? {
      name: this.name,
      sequence: 0,
      began: dependencies.recordWriter.sequence,
      lost: 0,
      announced: 0,
    };
    if (!storedCursor) this.saveCursor();
    this.runPromise = this.run();
  }

  get problem(): string | undefined {
    const { failure, heartbeatError } = this;
    const { target } = this.sink;
    const { rejected = [], lastRejection } = this.sentCursor;
    if (failure && (!failure.isTransient || performance.now() - failure.startTime >= TOLERATED_OUTAGE_MS))
      return `Records cannot be forwarded to ${target}: ${failure.cause}. They wait in the history.`;
    if (rejected.length > 0 && lastRejection && Date.now() - lastRejection.time < REJECTION_PROBLEM_MS)
      return `The receiver at ${target} refused ${formatCount(rejected.length, 'record')}: ${lastRejection.cause}. Picket keeps trying.`;
    return heartbeatError && `Heartbeats cannot be sent to ${target}: ${heartbeatError}.`;
  }

  getStatus(): ForwardingStatus {
    const error = this.failure?.cause ?? this.batchError ?? this.heartbeatError;
    return {
      name: this.name,
      target: this.sink.target,
      state: error ? 'retrying' : 'running',
      ...this.getBacklogCounts(),
      lastSent: this.lastSentTime,
      error,
    };
  }

  onRecordsStored(records: Stored[]): void {
    const isUrgent = records.some((record) => getStream(record) === 'alerts');
    this.scheduleTask('records', isUrgent ? ALERT_DELAY_MS : this.config.forward.flushSeconds * SECOND_MS);
  }

  /** Sends the remaining records, and aborts after `STOP_TIMEOUT_MS`. */
  async stop(): Promise<void> {
    const abortTimer = setTimeout(() => {
      this.abortController.abort();
      this.sink.close();
    }, STOP_TIMEOUT_MS);
    this.stopController.abort();
    this.interruptWait();
    await this.runPromise;
    clearTimeout(abortTimer);
    this.sink.close();
  }

  private getBacklogCounts(): { lag: number; lost: number; refused: number } {
    const { sequence, lost: lostCount, rejected = [] } = this.sentCursor;
    return { lag: this.dependencies.recordWriter.sequence - sequence, lost: lostCount, refused: rejected.length };
  }

  private scheduleTask(task: keyof Forwarder['dueTimes'], delayMs: number): void {
    const time = performance.now() + delayMs;
    if (time >= this.dueTimes[task]) return;
    this.dueTimes[task] = time;
    this.interruptWait();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopController;
    while (!signal.aborted) {
      await this.waitUntilDue();
      try {
        if (!signal.aborted) await this.runDueTasks();
      } catch (error) {
        // `sleep` rejects only when `signal` aborts, which ends the loop.
        await sleep(this.handleFailure(error), undefined, { signal }).catch(() => {});
      }
    }
    if (this.failure) return;
    try {
      if (this.getBacklogCounts().lag > 0) await this.sendRecords();
      await this.confirmDelivery();
    } catch (error) {
      logger.info('Failed to forward the backlog before stopping; the next start sends it', describeFailure(error));
    }
  }

  private async waitUntilDue(): Promise<void> {
    const delayMs = Math.min(...Object.values(this.dueTimes)) - performance.now();
    if (delayMs <= 0) return yieldToEvents();
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, delayMs);
      this.interruptWait = () => resolve(clearTimeout(timer));
    });
  }

  private async runDueTasks(): Promise<void> {
    const now = performance.now();
    if (this.dueTimes.confirmation <= now) await this.confirmDelivery();
    if (this.dueTimes.heartbeat <= now) await this.sendHeartbeat();
    if (this.dueTimes.records <= now) await this.sendRecords();
    if (this.dueTimes.rejected <= now) await this.retryRejected();
  }

  private async postHeartbeat(): Promise<void> {
    const [status, checkpoint] = [this.dependencies.getStatus(), this.dependencies.recordWriter.createCheckpoint()];
    const heartbeat = createHeartbeat(status, checkpoint, this.config.policyDigest, this.getBacklogCounts());
    const [rejection] = await this.sink.send([heartbeat], this.abortController.signal);
    if (rejection) throw new RequestRejectedError(rejection.cause);
    this.lastSentTime = new Date().toISOString();
  }

  private async sendHeartbeat(): Promise<void> {
    const intervalMs = this.config.forward.heartbeatSeconds * SECOND_MS;
    const isStarting = this.dependencies.getStatus().sensors.some(({ state }) => state === 'starting');
    // A heartbeat that fails, or is sent while a sensor is starting, is repeated after `HEARTBEAT_RETRY_MS`.
    this.dueTimes.heartbeat = performance.now() + Math.min(intervalMs, HEARTBEAT_RETRY_MS);
    try {
      await this.postHeartbeat();
    } catch (error) {
      // A sink that needs confirmation has also lost its unconfirmed records.
      if (isTransientError(error) || this.sink.confirm) throw error;
      this.sink.close();
      return this.setHeartbeatError(describeFailure(error));
    }
    if (!isStarting) this.dueTimes.heartbeat = performance.now() + intervalMs;
    this.setHeartbeatError(undefined);
    const hasRejectedBatch = this.failure?.isRejection && this.getBacklogCounts().lag > 0;
    if (!this.batch && !hasRejectedBatch) this.clearFailure();
  }

  private setHeartbeatError(cause: string | undefined): void {
    if (cause === this.heartbeatError) return;
    this.heartbeatError = cause;
    if (!this.stopController.signal.aborted) this.dependencies.eventSink.notifyStatusChange();
  }

  /** Throws if the receiver is at fault: it also rejects a heartbeat, or has rejected too many records. */
  private async checkReceiver(rejections: Rejection[]): Promise<void> {
    if (this.getBacklogCounts().refused >= MAX_REJECTED_RECORDS && rejections.length >= RECEIVER_CHECK_REJECTIONS)
      throw new RequestRejectedError(rejections[0]!.cause);
    await this.postHeartbeat();
  }

  /** Adds `rejections` to the records that await a retry. On overflow the oldest are lost, unless the receiver is at fault. */
  private deferRejections(rejections: Rejection[]): void {
    if (rejections.length === 0) return;
    const { rejected: previousSequences = [], lost: lostCount } = this.sentCursor;
    const { cause } = rejections.at(-1)!;
    const isFull = previousSequences.length >= MAX_REJECTED_RECORDS;
    if (isFull && rejections.length > this.acceptedIds.size) throw new RequestRejectedError(cause);
    const evictedCount = isFull ? rejections.length : 0;
    const rejected = [
      ...previousSequences.slice(evictedCount),
      ...rejections.map(({ document }) => document.record!.event.sequence),
    ];
    this.sentCursor = {
      ...this.sentCursor,
      rejected,
      lost: lostCount + evictedCount,
      lastRejection: { time: Date.now(), cause },
    };
    this.scheduleRejectedRetry();
    this.dependencies.eventSink.notifyStatusChange();
  }

  private scheduleRejectedRetry(): void {
    const { refused: rejectedCount } = this.getBacklogCounts();
    if (rejectedCount > 0)
      this.scheduleTask('rejected', REJECTED_RETRY.baseDelayMs + rejectedCount * REJECTED_RETRY.delayPerRecordMs);
  }

  /** Retries one batch of the rejected records. Those that retention has removed are lost. */
  private async retryRejected(): Promise<void> {
    const { rejected = [], lost: lostCount } = this.sentCursor;
    const sequences = rejected.filter((sequence) => sequence > this.retriedSequence).slice(0, REJECTED_RETRY.batchSize);
    this.retriedSequence = sequences.at(-1) ?? 0;
    this.dueTimes.rejected = Infinity;
    this.scheduleRejectedRetry();
    if (sequences.length === 0) return;

    const documents = this.backlog.readDocuments(sequences);
    const rejections = await deliverDocuments(this.sink, documents, {
      signal: this.abortController.signal,
      acceptedIds: new Set(),
    });
    await this.sink.confirm?.(false);
    const settledSequences = new Set(sequences);
    for (const { document } of rejections) settledSequences.delete(document.record!.event.sequence);
    this.dueTimes.rejected = 0;
    if (settledSequences.size === 0) return;
    this.batchError = undefined;
    this.sentCursor = {
      ...this.sentCursor,
      rejected: rejected.filter((sequence) => !settledSequences.has(sequence)),
      lost: lostCount + sequences.length - documents.length,
    };
    this.saveCursor();
    this.dependencies.eventSink.notifyStatusChange();
  }

  private async sendRecords(): Promise<void> {
    const { recordWriter } = this.dependencies;
    const { sequence, began: initialSequence } = this.sentCursor;
    // More may have been stored while a batch was failing.
    this.dueTimes.records = this.batch ? 0 : Infinity;
    const { documents, maxSequence, removedCount, isLast } = (this.batch ??= this.backlog.read(
      sequence,
      recordWriter.sequence,
      initialSequence,
    ));
    const rejections = await deliverDocuments(this.sink, documents, {
      signal: this.abortController.signal,
      acceptedIds: this.acceptedIds,
      checkReceiver: (rejected) => this.checkReceiver(rejected),
    });
    this.deferRejections(rejections);
    this.batch = undefined;
    this.acceptedIds.clear();
    this.sentCursor = { ...this.sentCursor, sequence: maxSequence, lost: this.sentCursor.lost + removedCount };
    if (!isLast) this.dueTimes.records = 0;
    if (documents.length === 0) return this.confirmationDeadline === Infinity ? this.saveCursor() : undefined;
    this.batchError = rejections.length === documents.length ? rejections[0]!.cause : undefined;
    if (!this.batchError) this.lastSentTime = new Date().toISOString();
    if (!this.sink.confirm || this.failure) return this.confirmDelivery();

    const now = performance.now();
    this.confirmationDeadline = Math.min(this.confirmationDeadline, now + CONFIRMATION_LIMITS.maxAgeMs);
    const isCountReached = maxSequence - this.savedCursor.sequence >= CONFIRMATION_LIMITS.maxRecordCount;
    this.dueTimes.confirmation = isCountReached
      ? 0
      : Math.min(this.confirmationDeadline, now + CONFIRMATION_LIMITS.idleMs);
  }

  private async confirmDelivery(): Promise<void> {
    await this.sink.confirm?.(this.stopController.signal.aborted);
    this.confirmationDeadline = this.dueTimes.confirmation = Infinity;
    this.saveCursor();
    this.clearFailure();
  }

  /** Saves the cursor. Lost records are reported in one `gap` event, once the lag is below `CAUGHT_UP_LAG`. */
  private saveCursor(): void {
    const { state, eventSink } = this.dependencies;
    const { lag, lost: lostCount } = this.getBacklogCounts();
    const unreportedCount = lag < CAUGHT_UP_LAG ? lostCount - this.sentCursor.announced : 0;
    const cursor =
      (this.savedCursor =
      this.sentCursor =
        { ...this.sentCursor, announced: this.sentCursor.announced + unreportedCount });
    const description = `records on the way to ${this.name}, because retention removed them first or the receiver refused them`;
    eventSink.recordEvents(unreportedCount > 0 ? [createGapEvent(description, unreportedCount)] : [], () =>
      state.set('forwarded', [...(state.get('forwarded') ?? []).filter(({ name }) => name !== this.name), cursor]),
    );
  }

  private clearFailure(): void {
    if (!this.failure) return;
    if (this.failure.isRejection) this.dueTimes.rejected = 0;
    if (this.heartbeatError) this.dueTimes.heartbeat = 0;
    this.failure = undefined;
    this.dependencies.eventSink.notifyStatusChange();
  }

  /** Rewinds to `savedCursor`, and returns the retry delay in milliseconds. */
  private handleFailure(error: unknown): number {
    this.sink.close();
    const isRejection = error instanceof RequestRejectedError;
    // A rejected batch is read again, with the newer records that the receiver may accept.
    if (isRejection || this.sentCursor.sequence !== this.savedCursor.sequence) this.batch = undefined;
    this.sentCursor = this.savedCursor;
    this.dueTimes.records = 0;
    // With nothing else to send, a heartbeat shows whether the receiver is back.
    if (this.getBacklogCounts().lag === 0) this.dueTimes.heartbeat = 0;
    this.confirmationDeadline = this.dueTimes.confirmation = Infinity;

    const { startTime = performance.now(), attemptCount = 0 } = this.failure ?? {};
    this.failure = {
      cause: describeFailure(error),
      isTransient: isTransientError(error),
      isRejection,
      startTime,
      attemptCount: attemptCount + 1,
    };
    if (!this.stopController.signal.aborted) this.dependencies.eventSink.notifyStatusChange();
    // Jitter, so that the hosts of a fleet do not retry simultaneously.
    const backoffMs = Math.min(RETRY_DELAY.initialMs * 2 ** attemptCount, RETRY_DELAY.maxMs) * (1 - Math.random() / 2);
    return Math.max(
      backoffMs,
      error instanceof TransientError ? Math.min(error.retryAfterMs, RETRY_DELAY.maxRetryAfterMs) : 0,
    );
  }
}
