import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { getPlatform } from '../../../native/platform.ts';
import type { Instance } from '../../instance/paths.ts';
import type { LearningStatus, SensorStatus } from '../../protocol/status.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';
import type { TrafficView } from '../../protocol/traffic.ts';
import type { Config } from '../config/config.ts';
import type { ContentStore } from '../content/content-store.ts';
import { AnomalyDetector } from '../detectors/anomaly/anomaly-detector.ts';
import type { DetectorServices } from '../detectors/detector.ts';
import { createRestartGapEvent } from '../core/health-records.ts';
import { CachedScanner } from '../scanner/cached-scanner.ts';
import { deployDecoys } from '../sensors/file/decoys.ts';
import type { FileSensor } from '../sensors/file/file-sensor.ts';
import type { PacketSensor } from '../sensors/network/packet-sensor.ts';
import { ProcessContext } from '../sensors/process/process-context.ts';
import { ProcessTable } from '../sensors/process/process-table.ts';
import { ExecutableEnricher } from '../sensors/process/executable-enricher.ts';
import { ExecutableScanner } from '../sensors/process/executable-scanner.ts';
import { SENSOR_DEFINITIONS, type SensorDefinition } from '../sensors/registry.ts';
import type { EventSink } from '../core/event-sink.ts';
import { createIdleSensor, type Sensor } from '../sensors/sensor.ts';
import { TraceHub } from '../sensors/trace/trace-hub.ts';
import { Watchdog } from '../sensors/watchdog.ts';
import type { Database } from '../store/database.ts';
import { RecordReader } from '../store/record-reader.ts';
import { StateStore } from '../store/state-store.ts';
import { VerdictCache } from '../scanner/verdict-cache.ts';

const LEARNING_DISABLED_STATUS: LearningStatus = {
  state: 'disabled',
  progress: 0,
  summary: 'Turned off in the configuration',
};

export function createPausedStatus(): ReturnType<SensorManager['getStatus']> {
  const summary = 'Paused';
  return {
    sensors: SENSOR_DEFINITIONS.map(({ name }) => createIdleSensor(name, { summary }).getStatus()),
    learning: { ...LEARNING_DISABLED_STATUS, summary },
  };
}

function selectLearningOptions({ processes, learning }: Config): Config['learning'] | undefined {
  return processes.enabled && learning.enabled ? learning : undefined;
}

function selectRestartOptions(definition: SensorDefinition, config: Config): unknown {
  const options = definition.selectOptions(config);
  return options !== undefined && definition.selectRestartOptions ? definition.selectRestartOptions(options) : options;
}

/** The pipeline functions that sensors and asynchronous detectors use, besides the event sink. */
export interface DetectionHooks {
  detectorServices: DetectorServices;
  reevaluateEnrichedEvent(originalEvent: PicketRecord, enrichedEvent: PicketRecord): void;
}

/** Runs the sensors, the scanner and the anomaly detector. A new configuration restarts only what it affects. */
export class SensorManager {
  anomalyDetector: AnomalyDetector | undefined;
  private readonly state: StateStore;
  private readonly scanner: CachedScanner;
  private readonly executableEnricher: ExecutableEnricher;
  /** The running sensors, by name. */
  private readonly sensors = new Map<string, Watchdog>();
  private processContext: ProcessContext;
  private decoyProblems: string[] = [];

  /** Without `detectionHooks` this is a dry run: it starts each back end to test its permissions, and reads no files. */
  constructor(
    private config: Config,
    private readonly instance: Instance,
    private readonly database: Database,
    contentStore: ContentStore,
    private readonly getEventSink: (sensor: string) => EventSink,
    private readonly detectionHooks?: DetectionHooks,
    private readonly platform = getPlatform(),
  ) {
    this.state = new StateStore(database);
    this.processContext = this.createContext();
    this.scanner = new CachedScanner(contentStore, config.scan.allow, new VerdictCache(database));
    this.executableEnricher = new ExecutableEnricher(
      new ExecutableScanner(this.scanner, getEventSink('processes')),
      (originalEvent, enrichedEvent) => detectionHooks?.reevaluateEnrichedEvent(originalEvent, enrichedEvent),
    );
    this.startLearning();
    this.deployDecoyFiles();
    this.startSensors(SENSOR_DEFINITIONS);
  }

  get problems(): (string | undefined)[] {
    return [...this.decoyProblems, this.anomalyDetector?.trainingError];
  }

  /** Calls must not overlap each other, or `stop`. */
  async applyConfig(config: Config): Promise<void> {
    const previousConfig = this.config;
    const hasChanged = (selectOptions: (config: Config) => unknown): boolean =>
      !isDeepStrictEqual(selectOptions(previousConfig), selectOptions(config));
    // All sensors share one process table and one trace hub, whose scope and back end are fixed at creation.
    const replacesContext = hasChanged(({ processes, portable }) => [processes, portable]);
    const changedSensors = SENSOR_DEFINITIONS.filter(
      (definition) => replacesContext || hasChanged((candidate) => selectRestartOptions(definition, candidate)),
    );
    const updatedSensors = SENSOR_DEFINITIONS.filter(
      (definition) =>
        !changedSensors.includes(definition) && hasChanged((candidate) => definition.selectOptions(candidate)),
    );
    const interruptedSensors = changedSensors.filter(({ name, isResumable }) => this.sensors.has(name) && !isResumable);
    // The trace goes first, because its buffered events are for the sensors that are about to stop.
    if (replacesContext) await this.processContext.traceHub.close();
    else this.processContext.traceHub.flush();
    // A stopped sensor stays in `sensors`, and so in the status, until `startSensors` replaces it.
    await Promise.all(changedSensors.flatMap(({ name }) => this.sensors.get(name)?.stop() ?? []));

    this.config = config;
    if (replacesContext) this.processContext = this.createContext();
    this.scanner.setAllowList(config.scan.allow);
    if (hasChanged(({ ransomware }) => ransomware.decoys)) this.deployDecoyFiles();
    this.startSensors(changedSensors);
    for (const definition of updatedSensors)
      definition.updateSensor!(this.sensors.get(definition.name)!.currentSensor, definition.selectOptions(config));
    for (const { name } of interruptedSensors)
      if (this.sensors.has(name))
        this.getEventSink(name).recordEvents([createRestartGapEvent(name, 'for new settings')]);
    await this.processContext.traceHub.applySubscriptions();
    if (!hasChanged(selectLearningOptions)) return;
    await this.anomalyDetector?.stop();
    this.startLearning();
  }

  getStatus(): { sensors: SensorStatus[]; learning: LearningStatus } {
    const sensors = SENSOR_DEFINITIONS.map((definition) => {
      const idleStatus = definition.getIdleStatus?.(this.config);
      const sensor = idleStatus ? undefined : this.sensors.get(definition.name);
      return (sensor ?? createIdleSensor(definition.name, idleStatus)).getStatus();
    });
    return { sensors, learning: this.anomalyDetector?.getStatus() ?? LEARNING_DISABLED_STATUS };
  }

  getTrafficView(): TrafficView | undefined {
    return (this.sensors.get('traffic')?.currentSensor as PacketSensor | undefined)?.getTrafficView();
  }

  recoverLostEvents(): void {
    for (const sensor of this.sensors.values()) sensor.recoverLostEvents();
  }

  rehashFiles(): Promise<void> {
    return (this.sensors.get('files')!.currentSensor as FileSensor).rehash();
  }

  async stop(): Promise<void> {
    await this.processContext.traceHub.close();
    const stopPromises = [...this.sensors.values(), this.executableEnricher].map((component) => component.stop());
    this.scanner.close();
    await Promise.all(stopPromises);
    await this.anomalyDetector?.stop();
  }

  private createContext(): ProcessContext {
    const { processes, portable } = this.config;
    // ETW allows few sessions, so each instance reuses its name. A dry run must not take over the agent's.
    const sessionId = hash('sha256', `${this.instance.data} ${!this.detectionHooks}`).slice(0, 12);
    const traceHub = new TraceHub(
      (types) => (portable ? undefined : this.platform.createTracer(sessionId, types.has('socket'))),
      this.getEventSink('processes'),
    );
    return new ProcessContext(new ProcessTable(processes.under, process.pid), traceHub);
  }

  private deployDecoyFiles(): void {
    if (!this.detectionHooks) return;
    const { decoys } = this.config.ransomware;
    this.decoyProblems = deployDecoys(decoys, this.state.get('decoys') ?? []);
    this.getEventSink('files').recordEvents([], () => this.state.set('decoys', decoys));
  }

  private startLearning(): void {
    const { detectionHooks, state, executableEnricher } = this;
    const settings = selectLearningOptions(this.config);
    const [recordReader, eventSink] = [new RecordReader(this.database), this.getEventSink('processes')];
    this.anomalyDetector =
      detectionHooks &&
      settings &&
      new AnomalyDetector({
        settings,
        history: recordReader,
        state,
        detectorServices: detectionHooks.detectorServices,
        enricher: executableEnricher,
        eventSink,
      });
  }

  private startSensors(definitions: readonly SensorDefinition[]): void {
    const { instance, database, state, processContext, scanner, executableEnricher } = this;
    const services = {
      instance,
      database,
      state,
      context: processContext,
      scanner,
      executableEnricher,
      platform: this.platform,
      detectorServices: this.detectionHooks?.detectorServices,
      getFileSensorStatus: () => this.sensors.get('files')!.getStatus(),
    };
    for (const definition of definitions) {
      const { name } = definition;
      if (definition.selectOptions(this.config) === undefined) this.sensors.delete(name);
      else {
        // The options are selected on each call, since the watchdog may restart a sensor that was updated.
        const createSensor = (eventSink: EventSink): Sensor =>
          definition.createSensor(definition.selectOptions(this.config), { ...services, eventSink });
        this.sensors.set(name, new Watchdog(createSensor, this.getEventSink(name), definition.isResumable));
      }
    }
  }
}
