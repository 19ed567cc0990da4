import { EventEmitter } from 'node:events';
import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { Instance } from '../instance/paths.ts';
import type { PicketRecord, Stored } from '../protocol/events/record.ts';
import type { AgentStatus } from '../protocol/status.ts';
import { ConfigFiles } from './config/config-files.ts';
import type { Config } from './config/config.ts';
import { getOwnerIdentity } from './core/authorization.ts';
import type { EventSink } from './core/event-sink.ts';
import { createHostEvent } from './core/health-records.ts';
import { IncidentService } from './history/incident-service.ts';
import { QueryService } from './history/query-service.ts';
import { loadPolicyOrNone } from './config/policy.ts';
import { Pipeline } from './pipeline/pipeline.ts';
import { AutomaticResponse } from './response/automatic-response.ts';
import { createAgentHandlers } from './rpc/agent-handlers.ts';
import { RpcServer } from './rpc/server.ts';
import type { AgentComponents } from './runtime/agent-components.ts';
import { ClockMonitor } from './runtime/clock-monitor.ts';
import { ConfigReloader } from './runtime/config-reloader.ts';
import { ContentManager } from './runtime/content-manager.ts';
import * as lifecycle from './runtime/lifecycle-records.ts';
import { OutboundServices } from './runtime/outbound-services.ts';
import { PauseController } from './runtime/pause-controller.ts';
import { ResourceMeter } from './runtime/resource-meter.ts';
import { SensorManager } from './runtime/sensor-manager.ts';
import { getAgentStatus } from './runtime/status-reporter.ts';
import { upgradeSnapshots } from './sensors/file/snapshot-upgrade.ts';
import { publishAllowList } from './service/publish-file.ts';
import { markIfCorrupt, type Database } from './store/database.ts';
import { lockInstance } from './store/instance-lock.ts';
import { Maintenance } from './store/maintenance.ts';
import { openForWriting } from './store/open-for-writing.ts';
import { RecordReader } from './store/record-reader.ts';
import { RecordWriter } from './store/record-writer.ts';
import { StateStore } from './store/state-store.ts';

/** The composition root for one data directory: creates the components, connects them, and starts and stops them. */
export class Agent extends EventEmitter<{ stored: [Stored[]]; status: [] }> implements EventSink, AgentComponents {
  readonly startTimestamp = new Date().toISOString();
  readonly pipeline = new Pipeline(hostname());
  readonly resourceMeter = new ResourceMeter();
  readonly recordWriter: RecordWriter;
  readonly recordReader: RecordReader;
  readonly maintenance: Maintenance;
  readonly queryService: QueryService;
  readonly incidentService: IncidentService;
  readonly configReloader: ConfigReloader;
  readonly contentManager: ContentManager;
  readonly pauseController: PauseController;
  readonly outboundServices: OutboundServices;
  sensorManager: SensorManager | undefined;
  private readonly clockMonitor = new ClockMonitor();
  private readonly state: StateStore;
  private readonly automaticResponse: AutomaticResponse;
  private readonly server: RpcServer;
  /** Undefined until the agent has started. */
  private appliedConfig: Config | undefined;

  static async start(instance: Instance, onCreated: (agent: Agent) => void): Promise<Agent> {
    const configFiles = new ConfigFiles(instance);
    const releaseLock = lockInstance(instance);
    // Corruption found later terminates the agent. The marker makes the next start recover the database.
    process.on('uncaughtExceptionMonitor', (error) => markIfCorrupt(instance.database, error));
    const agent: Agent = openForWriting(
      instance.database,
      (database) => new Agent(instance, configFiles, database, releaseLock),
    );
    onCreated(agent);
    await agent.server.listen();
    lifecycle.recordAgentStart(agent.state, agent);
    agent.configReloader.start();
    await agent.configureComponents(agent.configReloader.config);
    return agent;
  }

  private constructor(
    readonly instance: Instance,
    configFiles: ConfigFiles,
    readonly database: Database,
    private readonly releaseLock: () => void,
  ) {
    super();
    const recordWriter = (this.recordWriter = new RecordWriter(database));
    const recordReader = (this.recordReader = new RecordReader(database));
    const state = (this.state = new StateStore(database));
    const configReloader = (this.configReloader = new ConfigReloader({
      instance,
      configFiles,
      state,
      eventSink: this,
      onReloaded: (config) => this.configureComponents(config).then(() => this.notifyStatusChange()),
    }));
    this.queryService = new QueryService(database);
    // Read before `configReloader.start` overwrites `configDigest`, which does not cover the managed policy.
    const { digest, retention, policyDigest } = configReloader.config;
    const isRetentionManaged = policyDigest !== undefined && loadPolicyOrNone(instance).content.retention !== undefined;
    const isRetentionUnchanged = state.get('configDigest') === digest && !isRetentionManaged;
    this.maintenance = new Maintenance(database, recordWriter, this, isRetentionUnchanged ? retention : undefined);
    this.contentManager = new ContentManager(instance, this.pipeline, this);
    this.pauseController = new PauseController(
      state,
      this,
      () => configReloader.config.allow.pause,
      () => configReloader.reloadConfig(),
    );
    this.outboundServices = new OutboundServices({
      instance,
      recordWriter,
      recordReader,
      state,
      eventSink: this,
      getStatus: () => this.getStatus(),
    });
    upgradeSnapshots(database);
    const areExceptionsAllowed = (): boolean => configReloader.config.allow.exceptions;
    this.incidentService = new IncidentService(database, recordWriter, this.pipeline, areExceptionsAllowed);
    this.incidentService.restoreOpenIncidents();
    this.automaticResponse = new AutomaticResponse(instance, (records) => this.recordEvents(records));
    this.server = new RpcServer(instance, createAgentHandlers(this), (caller) =>
      this.recordEvents([
        createHostEvent('client-dropped', 'Picket hung up on a program that did not read its answers', caller),
      ]),
    );
    this.subscribeToWriter();
  }

  recordEvents(records: PicketRecord[], onTransaction?: () => void): void {
    this.commitRecords(this.pipeline.run(records), onTransaction);
  }

  notifyStatusChange(): void {
    this.server.notifyChanged();
    if (this.appliedConfig) this.emit('status');
  }

  getStatus(): AgentStatus {
    return getAgentStatus(this, getOwnerIdentity());
  }

  async stop(): Promise<void> {
    await this.configReloader.stop();
    await Promise.all([this.sensorManager?.stop(), this.maintenance.stop()]);
    await this.automaticResponse.stop();
    lifecycle.recordAgentStop(this.state, this);
    await this.outboundServices.stop();
    this.recordWriter.close();
    this.server.close();
    this.database.close();
    this.releaseLock();
  }

  private subscribeToWriter(): void {
    this.recordWriter.on('stored', (records) => {
      this.sensorManager?.anomalyDetector?.enqueueRecords(records);
      this.server.notifyChanged();
      this.emit('stored', records);
    });
    this.recordWriter.on('problemChanged', () => this.notifyStatusChange());
    this.recordWriter.on('recovered', (cause, lostEventCount) => {
      lifecycle.recordWriteRecovery(cause, lostEventCount, this);
      void this.maintenance.runPendingTasks();
      this.sensorManager?.recoverLostEvents();
      this.notifyStatusChange();
    });
  }

  /** Automatic response starts when an alert is raised, whether or not `recordWriter` can store it. */
  private commitRecords(records: PicketRecord[], onTransaction?: () => void): void {
    this.recordWriter.commit(records, onTransaction);
    this.automaticResponse.handleRecords(records, this.configReloader.config.response);
  }

  /** Brings every component in line with `config` and with the pause. */
  private async configureComponents(config: Config): Promise<void> {
    lifecycle.recordClockChange(this.clockMonitor, this.state, this);
    this.pauseController.checkExpiry();
    const hasChanged = !isDeepStrictEqual(this.appliedConfig, config);
    if (hasChanged) {
      this.contentManager.applyConfig(config);
      this.incidentService.applyExceptions();
      this.maintenance.enforceRetention(config.retention);
      this.outboundServices.applyConfig(config);
      publishAllowList(this.instance, config.scan.allow);
    }
    if (this.pauseController.activePause) {
      await this.sensorManager?.stop();
      this.sensorManager = undefined;
    } else if (!this.sensorManager) this.sensorManager = this.createSensorManager(config);
    else if (hasChanged) await this.sensorManager.applyConfig(config);
    this.appliedConfig = config;
  }

  private createSensorManager(config: Config): SensorManager {
    return new SensorManager(
      config,
      this.instance,
      this.database,
      this.contentManager.store,
      (sensorName) => this.resourceMeter.createMeteredSink(sensorName, this),
      {
        detectorServices: this.pipeline.services,
        reevaluateEnrichedEvent: (originalEvent, enrichedEvent) => {
          const alerts = this.pipeline.reevaluateEnrichedEvent(originalEvent, enrichedEvent);
          if (alerts.length > 0) this.commitRecords(alerts);
        },
      },
    );
  }
}
