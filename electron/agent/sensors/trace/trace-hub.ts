import { EventEmitter } from 'node:events';
import type { Tracer } from '../../../../native/platform.ts';
import type { Trace, TraceEvent } from '../../../../native/trace-events.ts';
import { describeError } from '../../../common/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { createGapEvent, createRestartGapEvent, createSensorRestartedAlert } from '../../core/health-records.ts';
import { createLogger } from '../../core/logger.ts';

const INITIAL_RETRY_DELAY_MS = 2 * SECOND_MS;
const MAX_RETRY_DELAY_MS = 30 * MINUTE_MS;
const STABLE_SESSION_MS = 10 * MINUTE_MS;
const MAX_BUFFERED_EVENTS = 200_000;

const logger = createLogger('trace');

export type TraceEventType = TraceEvent['type'];
type Listener<Type extends TraceEventType = TraceEventType> = (
  event: Extract<TraceEvent, { type: Type }>,
) => PicketRecord | undefined | void;

export interface TraceCapabilities {
  backend: string;
  seesTcp: boolean;
  seesUdp: boolean;
  writerDelayMs?: number;
}

/**
 * Owns the eBPF, ETW or eslogger session, and outlives restarts of its subscribers. Events are dispatched one at a time
 * in order, so the process table is current for each. The records that listeners return are stored as one batch.
 * `sessionChanged` is emitted when a session has started or failed, either of which can hide process starts and exits.
 */
export class TraceHub extends EventEmitter<{ sessionChanged: [] }> {
  /** Undefined while no session is active. */
  capabilities: TraceCapabilities | undefined;
  /** Set if this system has a tracer that is not in use. */
  unavailable: { backend: string; reason: string; remediation: string } | undefined;
  lostEventCount = 0;
  private readonly subscribers = new Map<TraceEventType, Listener[]>();
  private trace: Trace | undefined;
  /** The subscribed types when the session was started. */
  private enabledTypes: ReadonlySet<TraceEventType> = new Set();
  private pendingStart: Promise<void> | undefined;
  private nextAttemptTime = 0;
  private retryDelayMs = INITIAL_RETRY_DELAY_MS;
  /** Of the latest session. NaN until one has started. */
  private sessionStartTime = NaN;
  /** Defined while delivery is paused. */
  private buffer: { events: TraceEvent[]; overflowCount: number } | undefined;
  private isClosed = false;

  /** `createTracer` returns undefined where there is no tracer. */
  constructor(
    private readonly createTracer: (types: ReadonlySet<TraceEventType>) => Tracer | undefined,
    private readonly eventSink: EventSink,
  ) {
    super();
  }

  /** A type that the session lacks is enabled by the next `applySubscriptions`. */
  subscribe<Type extends TraceEventType>(types: Type[], listener: Listener<Type>): Disposable {
    const updateListeners = (update: (listeners: Listener[]) => Listener[]): void => {
      for (const type of types) this.subscribers.set(type, update(this.subscribers.get(type) ?? []));
    };
    const subscriber = listener as unknown as Listener;
    updateListeners((listeners) => [...listeners, subscriber]);
    return {
      [Symbol.dispose]: () => updateListeners((listeners) => listeners.filter((other) => other !== subscriber)),
    };
  }

  /** Starts a session if there is none and an attempt is due. Resolves when no start is in progress. */
  async ensureSession(): Promise<void> {
    if (!this.trace && !this.isClosed && performance.now() >= this.nextAttemptTime)
      this.pendingStart ??= this.startSession().finally(() => (this.pendingStart = undefined));
    await this.pendingStart;
  }

  /** Replaces or ends the session if the subscribed types have changed since it was started. */
  async applySubscriptions(): Promise<void> {
    await this.pendingStart;
    const types = this.getSubscribedTypes();
    if (!this.trace || types.symmetricDifference(this.enabledTypes).size === 0) return;
    this.flush();
    this.stopSession();
    if (types.size === 0) {
      this.buffer = undefined;
      return;
    }
    this.eventSink.recordEvents([createRestartGapEvent('processes', 'for new settings')]);
    await this.ensureSession();
  }

  /** Dispatches the events that the back end has buffered, if it can do that synchronously. */
  flush(): void {
    this.trace?.flush();
  }

  /** Buffers events until `resumeDelivery`, so that they are applied after a process snapshot. */
  pauseDelivery(): void {
    this.buffer ??= { events: [], overflowCount: 0 };
  }

  resumeDelivery(): void {
    const { events = [], overflowCount = 0 } = this.buffer ?? {};
    this.buffer = undefined;
    this.dispatchEvents(overflowCount > 0 ? [...events, { type: 'lost', count: overflowCount }] : events);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.pendingStart;
    this.flush();
    this.stopSession();
    const undeliveredCount = this.buffer ? this.buffer.events.length + this.buffer.overflowCount : 0;
    this.buffer = undefined;
    if (undeliveredCount > 0) this.dispatchEvents([{ type: 'lost', count: undeliveredCount }]);
  }

  private getSubscribedTypes(): Set<TraceEventType> {
    return new Set(this.subscribers.keys().filter((type) => this.subscribers.get(type)!.length > 0));
  }

  private async startSession(): Promise<void> {
    this.enabledTypes = this.getSubscribedTypes();
    const tracer = this.createTracer(this.enabledTypes);
    if (!tracer) {
      this.nextAttemptTime = Infinity;
      return;
    }
    const { backend, writerDelayMs } = tracer;
    this.pauseDelivery();
    try {
      const trace = await tracer.start({
        onEvents: (events) => this.dispatchEvents(events),
        onFailure: (reason) => this.handleFailure(tracer, reason),
      });
      this.trace = trace;
      this.capabilities = { backend, writerDelayMs, seesTcp: trace.seesTcp ?? false, seesUdp: trace.seesUdp ?? false };
      this.unavailable = undefined;
      this.sessionStartTime = performance.now();
    } catch (error) {
      logger.info(`The tracer ${backend} did not start`, error);
      this.scheduleRetry(tracer, describeError(error));
    }
    this.notifySessionChange();
  }

  private scheduleRetry({ backend, remediation }: Tracer, reason: string): void {
    this.unavailable = { backend, reason, remediation };
    // Privileges do not change while the agent runs, so only a tracer that has worked is retried.
    this.nextAttemptTime = Number.isNaN(this.sessionStartTime) ? Infinity : performance.now() + this.retryDelayMs;
    this.retryDelayMs = Math.min(MAX_RETRY_DELAY_MS, 2 * this.retryDelayMs);
  }

  private handleFailure(tracer: Tracer, reason: string): void {
    logger.warn(`The tracer ${tracer.backend} failed`, reason);
    if (performance.now() - this.sessionStartTime >= STABLE_SESSION_MS) this.retryDelayMs = INITIAL_RETRY_DELAY_MS;
    const records = [createRestartGapEvent('processes', `because its back end ${tracer.backend} failed`)];
    // One alert for each series of failures.
    if (this.retryDelayMs === INITIAL_RETRY_DELAY_MS)
      records.push(createSensorRestartedAlert('processes', `Its back end ${tracer.backend} failed: ${reason}.`));
    this.eventSink.recordEvents(records);
    this.stopSession();
    this.scheduleRetry(tracer, reason);
    this.notifySessionChange();
  }

  private notifySessionChange(): void {
    this.emit('sessionChanged');
    this.eventSink.notifyStatusChange();
  }

  private stopSession(): void {
    this.trace?.stop();
    this.trace = this.capabilities = undefined;
  }

  private dispatchEvents(events: TraceEvent[]): void {
    const { buffer } = this;
    if (buffer) {
      for (const event of events) {
        if (buffer.events.length < MAX_BUFFERED_EVENTS) buffer.events.push(event);
        else buffer.overflowCount += event.type === 'lost' ? event.count : 1;
      }
      return;
    }
    const records: PicketRecord[] = [];
    for (const event of events) {
      if (event.type === 'lost') {
        this.lostEventCount += event.count;
        records.push(createGapEvent('process and connection events', event.count));
      }
      for (const listener of this.subscribers.get(event.type) ?? []) {
        const record = listener(event);
        if (record) records.push(record);
      }
    }
    if (records.length > 0) this.eventSink.recordEvents(records);
  }
}
