import type { ProcessLister } from '../../../../native/platform.ts';
import type { TraceEvent } from '../../../../native/trace-events.ts';
import type { CoverageLimitation, SensorStatus } from '../../../protocol/status.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { Poller } from '../poller.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getSensorState, type Sensor } from '../sensor.ts';
import type { ProcessContext } from './process-context.ts';

const TRACING_HEARTBEAT_INTERVAL_MS = 10 * SECOND_MS;

export interface ProcessSensorDependencies {
  lister: ProcessLister;
  context: ProcessContext;
  eventSink: EventSink;
  /** False if the process table is maintained only for other sensors' attribution. */
  isRecording: boolean;
  /** A running process is reported only if it started after this time. Earlier ones are already recorded. */
  lastRecordedStartTime: number;
  /** Adds the metadata of the executable. */
  enrichEvent(event: PicketRecord): PicketRecord;
}

/** Maintains the process table from the trace, and by polling while there is none. */
export class ProcessSensor implements Sensor {
  private readonly poller = new Poller(
    () => this.pollProcesses(),
    () => this.dependencies.eventSink.notifyStatusChange(),
  );
  private readonly subscriptions = new DisposableStack();
  /** The watchdog adds the losses of this sensor's predecessors. */
  private readonly initialLostEventCount: number;
  /** Undefined until the next snapshot, when the table may be out of date. */
  private listChanges: ReturnType<ProcessLister['open']> | undefined;

  constructor(private readonly dependencies: ProcessSensorDependencies) {
    const { context } = dependencies;
    const { traceHub } = context;
    this.initialLostEventCount = traceHub.lostEventCount;
    this.subscriptions.use(traceHub.subscribe(['process', 'exit'], (traceEvent) => this.applyEvent(traceEvent)));
    this.subscriptions.use(traceHub.subscribe(['lost'], this.requestSnapshot));
    traceHub.on('sessionChanged', this.requestSnapshot);
    context.on('pollRequested', this.pollSynchronously);
    this.subscriptions.defer(() => {
      traceHub.off('sessionChanged', this.requestSnapshot);
      context.off('pollRequested', this.pollSynchronously);
    });
  }

  get heartbeatCount(): number {
    return this.poller.heartbeatCount;
  }

  getStatus(): SensorStatus {
    const { lister, context } = this.dependencies;
    const { rootPid, isRootMissing } = context.processTable;
    const { failure, isReady } = this.poller;
    const problems = [
      ...(failure ? [`Processes cannot be listed: ${failure}. Picket keeps trying.`] : []),
      ...(isRootMissing
        ? [`Process ${rootPid}, named by processes.under, is not running. Only what it left behind is watched.`]
        : []),
    ];
    return {
      name: 'processes',
      backend: context.activeTrace?.backend ?? lister.backend,
      state: failure ? 'failed' : getSensorState(isReady, problems),
      lost: context.traceHub.lostEventCount - this.initialLostEventCount,
      summary: rootPid === undefined ? 'Watching all programs' : `Watching process ${rootPid} and what it starts`,
      problems,
      limits: context.activeTrace ? [] : [this.getPollingLimitation()],
    };
  }

  async stop(): Promise<void> {
    // Before the first await: the watchdog starts a replacement beside a poller that is stuck.
    const { traceHub } = this.dependencies.context;
    traceHub.flush();
    traceHub.pauseDelivery();
    this.subscriptions.dispose();
    await this.poller.stop();
  }

  private getPollingLimitation(): CoverageLimitation {
    const { lister, context } = this.dependencies;
    const { unavailable } = context.traceHub;
    const text = `It looks every ${lister.intervalMs / SECOND_MS} seconds, so it can miss a program that ends sooner.`;
    return unavailable
      ? {
          text: `${text} The exact back end, ${unavailable.backend}, is not in use: ${unavailable.reason}.`,
          fix: unavailable.remediation,
        }
      : { text };
  }

  private async pollProcesses(): Promise<number> {
    const { lister, context } = this.dependencies;
    await context.traceHub.ensureSession();
    if (this.subscriptions.disposed) return 0;
    if (!this.listChanges) await this.takeSnapshot();
    else if (context.activeTrace) context.traceHub.flush();
    else this.applyChanges(await this.listChanges());
    return context.activeTrace ? TRACING_HEARTBEAT_INTERVAL_MS : lister.intervalMs;
  }

  private async takeSnapshot(): Promise<void> {
    const { lister, context, lastRecordedStartTime } = this.dependencies;
    context.traceHub.pauseDelivery();
    const time = Date.now();
    const listChanges = lister.open();
    const snapshot = (await listChanges()).filter((traceEvent) => traceEvent.type === 'process');
    if (this.subscriptions.disposed) return;
    const runningEvents = context.processTable
      .mergeSnapshot(snapshot, lister.toleranceMs, time)
      .filter(({ process }) => context.isReady || Date.parse(process!.start) > lastRecordedStartTime);
    this.recordEvents(runningEvents.map((event) => this.prepareRecord(event)));
    context.isReady = true;
    this.listChanges = listChanges;
    context.traceHub.resumeDelivery();
  }

  private readonly requestSnapshot = (): void => {
    this.dependencies.context.traceHub.pauseDelivery();
    this.listChanges = undefined;
    this.poller.scheduleRun();
  };

  /** Only listers with `toleranceMs` 0 return synchronously. */
  private readonly pollSynchronously = (): void => {
    const changes = this.dependencies.lister.toleranceMs === 0 ? this.listChanges?.() : undefined;
    if (Array.isArray(changes)) this.applyChanges(changes);
  };

  private applyChanges(changes: TraceEvent[]): void {
    if (!this.subscriptions.disposed) this.recordEvents(changes.map((traceEvent) => this.applyEvent(traceEvent)));
  }

  private applyEvent(traceEvent: TraceEvent): PicketRecord | undefined {
    const { context, lister, eventSink } = this.dependencies;
    const { processTable } = context;
    if (traceEvent.type === 'process')
      return this.prepareRecord(processTable.observeProcess(traceEvent, lister.toleranceMs));
    if (traceEvent.type !== 'exit') return undefined;
    const event = processTable.recordExit(traceEvent.pid, traceEvent.time ?? Date.now(), traceEvent.exitCode);
    if (traceEvent.pid === processTable.rootPid) eventSink.notifyStatusChange();
    return this.prepareRecord(event);
  }

  private prepareRecord(event: PicketRecord | undefined): PicketRecord | undefined {
    return event && this.dependencies.isRecording ? this.dependencies.enrichEvent(event) : undefined;
  }

  private recordEvents(events: (PicketRecord | undefined)[]): void {
    const records = events.filter((event) => event !== undefined);
    if (records.length > 0) this.dependencies.eventSink.recordEvents(records);
  }
}
