import { setImmediate as yieldToEvents, setTimeout as sleep } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { getEntryPoint } from '../../../instance/paths.ts';
import type { OutlierModel } from '../../../ml/outlier-ensemble.ts';
import type { LearningStatus } from '../../../protocol/status.ts';
import { describeError } from '../../../common/errors.ts';
import { getEventType } from '../../../protocol/events/event-types.ts';
import type { Alert, PicketRecord, Stored } from '../../../protocol/events/record.ts';
import { formatInteger, formatCount } from '../../../common/text.ts';
import { DAY_MS, SECOND_MS } from '../../../common/time.ts';
import { createLogger } from '../../core/logger.ts';
import { OnDemandWorker } from '../../core/on-demand-worker.ts';
import type { EventSink } from '../../core/event-sink.ts';
import type { RecordReader } from '../../store/record-reader.ts';
import { TIME_SLICE_MS } from '../../store/time-slices.ts';
import type { StateStore } from '../../store/state-store.ts';
import type { DetectorServices } from '../detector.ts';
import { createModelState, type ModelState } from './model-state.ts';
import { getActivityType, Learner, type LearningSettings } from './learner.ts';
import type { TrainingJob } from './trainer-worker.ts';

/** Increment when the features change. State of another version is rebuilt from the history. */
const MODEL_STATE_VERSION = 2;
const BATCH_DELAY_MS = 100;
/** Maximum wait for the signer of an executable that has not run before. */
const ENRICHMENT_TIMEOUT_MS = 2 * SECOND_MS;
/** Up to this many new events are buffered in memory, to avoid reading them back from the store. */
const MAX_BUFFERED_EVENTS = 32_768;
const BATCH_SIZE = 64;
/** Trainings come in bursts, and starting a worker thread costs more than one training. */
const TRAINER_IDLE_TIMEOUT_MS = 10 * SECOND_MS;
/** With more buffered events than this, processing does not wait for enrichment. */
const BURST_EVENT_COUNT = 1024;

const logger = createLogger('anomaly');

interface Snapshot {
  version: number;
  /** Sequence number of the last processed record. */
  cursor: number;
  knowledge: ModelState;
}

export interface AnomalyDetectorDependencies {
  settings: LearningSettings;
  history: RecordReader;
  state: StateStore;
  detectorServices: DetectorServices;
  /** Adds what is known of an executable's file. `activeLookups` settles when the reads in progress have ended. */
  enricher: { activeLookups: Promise<unknown>; addCachedMetadata(event: PicketRecord): PicketRecord };
  eventSink: EventSink;
}

export function loadSnapshot(state: StateStore): Snapshot {
  const bytes = state.getBytes('behaviour');
  try {
    const snapshot = bytes && (deserialize(bytes) as Snapshot);
    if (snapshot?.version === MODEL_STATE_VERSION) return snapshot;
  } catch (error) {
    // For example, a newer Node version serialized it.
    logger.warn('Could not deserialize the anomaly models; rebuilding them from the history', error);
  }
  return { version: MODEL_STATE_VERSION, cursor: 0, knowledge: createModelState() };
}

/** Processes stored records asynchronously from a cursor, so a crash or a buffer overflow loses no event. */
export class AnomalyDetector {
  trainingError: string | undefined;
  private readonly trainer = new OnDemandWorker<TrainingJob, OutlierModel[]>(
    getEntryPoint('trainer'),
    TRAINER_IDLE_TIMEOUT_MS,
  );
  private readonly snapshot: Snapshot;
  private readonly learner: Learner;
  /** Records up to this sequence number predate the agent's start, and raise no alert. */
  private readonly startupSequence: number;
  private processingPromise: Promise<void> | undefined;
  /** Every learnable event with a sequence number above `afterSequence`. */
  private buffer: { afterSequence: number; events: Stored[] };
  private isStopped = false;

  constructor(private readonly dependencies: AnomalyDetectorDependencies) {
    this.snapshot = loadSnapshot(dependencies.state);
    this.learner = new Learner(this.snapshot.knowledge, dependencies.settings, dependencies.detectorServices.incidents);
    this.startupSequence = dependencies.history.getLastSequence();
    this.buffer = { afterSequence: this.startupSequence, events: [] };
    this.scheduleProcessing();
  }

  getStatus(): LearningStatus {
    const { progress, state: modelState } = this.learner;
    const { events: eventCount, members } = modelState.process;
    const { starts: requiredStartCount, days: requiredDayCount } = this.dependencies.settings;
    if (progress === 1 && members.length > 0)
      return { state: 'active', progress, summary: `Learned from ${formatCount(eventCount, 'program start')}` };
    const countText = `${formatInteger(Math.min(eventCount, requiredStartCount))} of ${formatCount(requiredStartCount, 'program start')}`;
    const dayText = `Day ${Math.floor(modelState.span / DAY_MS) + 1} of ${requiredDayCount} of learning what is usual`;
    return {
      state: 'learning',
      progress,
      summary: modelState.span < requiredDayCount * DAY_MS ? dayText : `Seen ${countText}`,
    };
  }

  /** Call with all records, as they are stored. */
  enqueueRecords(records: Stored[]): void {
    const { events } = this.buffer;
    for (const record of records) if (getActivityType(record) && !record.picket?.imported) events.push(record);
    if (events.length > MAX_BUFFERED_EVENTS)
      this.buffer = { afterSequence: records.at(-1)!.event.sequence, events: [] };
    if (events.length > 0) this.scheduleProcessing();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.processingPromise;
    this.trainer.stop();
    this.saveSnapshot();
  }

  private saveSnapshot(): void {
    const bytes = serialize(this.snapshot);
    this.dependencies.eventSink.recordEvents([], () => this.dependencies.state.setBytes('behaviour', bytes));
  }

  private scheduleProcessing(): void {
    if (this.isStopped) return;
    const { eventSink, detectorServices } = this.dependencies;
    this.processingPromise ??= this.processPendingEvents()
      .catch((error: unknown) => eventSink.recordEvents(detectorServices.failures.recordFailure('anomaly', error)))
      .finally(() => (this.processingPromise = undefined));
  }

  /** Returns the unprocessed events up to `lastSequence`, the newest stored record, and clears the buffer. */
  private takePendingBatches(lastSequence: number): Iterable<Stored[]> {
    const { history } = this.dependencies;
    const { afterSequence, events } = this.buffer;
    const backlogFilter = { kind: 'event', after: this.snapshot.cursor, before: afterSequence + 1 } as const;
    this.buffer = { afterSequence: lastSequence, events: [] };
    return (function* () {
      if (backlogFilter.after < afterSequence) yield* history.iterateBatches(backlogFilter, 'oldest');
      for (let start = 0; start < events.length; start += BATCH_SIZE) yield events.slice(start, start + BATCH_SIZE);
    })();
  }

  private async processPendingEvents(): Promise<void> {
    const { history, enricher, eventSink } = this.dependencies;
    do {
      await sleep(BATCH_DELAY_MS);
      const lastSequence = history.getLastSequence();
      const isBurst = this.buffer.events.length > BURST_EVENT_COUNT;
      const batches = this.takePendingBatches(lastSequence);
      if (!isBurst)
        await Promise.race([enricher.activeLookups, sleep(ENRICHMENT_TIMEOUT_MS, undefined, { ref: false })]);
      let timeSliceStart = performance.now();
      for (const batch of batches) {
        const alerts = batch.flatMap((event) => this.observeEvent(event));
        if (alerts.length > 0) eventSink.recordEvents(alerts);
        await this.trainModels();
        if (performance.now() - timeSliceStart < TIME_SLICE_MS) continue;
        await yieldToEvents();
        timeSliceStart = performance.now();
        if (this.isStopped) return;
      }
      this.snapshot.cursor = lastSequence;
    } while (!this.isStopped && (this.buffer.events.length > 0 || this.buffer.afterSequence > this.snapshot.cursor));
  }

  private observeEvent(event: Stored): Alert[] {
    const { enricher, detectorServices } = this.dependencies;
    this.snapshot.cursor = event.event.sequence;
    if (event.picket?.imported) return [];
    const isLive = event.event.sequence > this.startupSequence;
    try {
      // `running` events are learned but raise no alert: their time and order are not those of the process start.
      const { alert } = this.learner.observeEvent(
        isLive ? enricher.addCachedMetadata(event) : event,
        isLive && getEventType(event) !== 'process.running',
      );
      return alert ? [alert] : [];
    } catch (error) {
      return detectorServices.failures.recordFailure('anomaly', error);
    }
  }

  private async trainModels(): Promise<void> {
    const dueModels = this.learner.takeDueModels();
    if (dueModels.length === 0) return;
    try {
      for (const models of dueModels)
        models.addModels(await this.trainer.run({ rows: models.state.rows, seed: models.state.events }));
      this.trainingError = undefined;
      this.saveSnapshot();
    } catch (error) {
      this.trainingError = `Learning what is normal failed: ${describeError(error)}. Picket will try again.`;
    }
    this.dependencies.eventSink.notifyStatusChange();
  }
}
