// Every sensor: the settings that it depends on, and how it is created.
import type { Platform } from '../../../native/platform.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import type { Instance } from '../../instance/paths.ts';
import { isProcessStart } from '../../protocol/events/event-types.ts';
import type { SensorStatus } from '../../protocol/status.ts';
import type { Config } from '../config/config.ts';
import type { DetectorServices } from '../detectors/detector.ts';
import type { CachedScanner } from '../scanner/cached-scanner.ts';
import { BaselineStore } from '../store/baseline-store.ts';
import type { Database } from '../store/database.ts';
import { RecordReader } from '../store/record-reader.ts';
import type { StateStore } from '../store/state-store.ts';
import { FileSensor } from './file/file-sensor.ts';
import { createScope } from './file/scope.ts';
import { LoginSensor } from './authentication/login-sensor.ts';
import { createCaptureBackend } from './network/capture-backend.ts';
import { ConnectionSensor } from './network/connection-sensor.ts';
import { PacketSensor } from './network/packet-sensor.ts';
import { PersistenceSensor } from './persistence/persistence-sensor.ts';
import type { ProcessContext } from './process/process-context.ts';
import { ProcessSensor } from './process/process-sensor.ts';
import type { ExecutableEnricher } from './process/executable-enricher.ts';
import type { EventSink } from '../core/event-sink.ts';
import { getInspectionLevel } from '../core/file-entry.ts';
import type { Sensor } from './sensor.ts';

export interface SensorServices {
  platform: Platform;
  instance: Instance;
  database: Database;
  state: StateStore;
  context: ProcessContext;
  scanner: CachedScanner;
  executableEnricher: ExecutableEnricher;
  eventSink: EventSink;
  /** Undefined in a dry run, which starts each back end only to check its permissions. */
  detectorServices: DetectorServices | undefined;
  getFileSensorStatus(): SensorStatus;
}

export interface SensorDefinition<Options = unknown> {
  name: string;
  /** Plain data, or undefined if the sensor is disabled. The sensor restarts or is updated only when this changes. */
  selectOptions(config: Config): Options | undefined;
  createSensor(options: Options, services: SensorServices): Sensor;
  /** The part of `options` whose change needs a restart, by default all. `updateSensor` applies any other change. */
  selectRestartOptions?(options: Options): unknown;
  updateSensor?(sensor: Sensor, options: Options): void;
  /** Set if the sensor recovers on start the events from its downtime. Restarting any other sensor leaves a gap. */
  isResumable?: true;
  /** Replaces the status of a sensor that is unavailable, or that runs only for the others. */
  getIdleStatus?(config: Config): Partial<SensorStatus> | undefined;
}

function defineSensor<Options>(definition: SensorDefinition<Options>): SensorDefinition {
  return definition;
}

/** The latest start time among the processes that were recorded last. */
function getLastRecordedStart(recordReader: RecordReader): number {
  for (const batch of recordReader.iterateBatches({ kind: 'event', category: 'process' }, 'newest')) {
    const localRecords = batch.filter((record) => !record.picket?.imported && isProcessStart(record));
    if (localRecords.length > 0) return Math.max(...localRecords.map(({ process }) => Date.parse(process!.start)));
  }
  return -Infinity;
}

function hasLoginLog({ logins }: Config): boolean {
  return HOST_PLATFORM.hasLoginLog || logins.file !== undefined;
}

/** In the order of `picket status`. */
export const SENSOR_DEFINITIONS: readonly SensorDefinition[] = [
  defineSensor({
    // Not resumable: its first traversal finds lasting changes, but not a file that came and went meanwhile.
    name: 'files',
    selectOptions: ({ files, forward, portable, processes }) => ({
      files,
      // Only the files that forwarding writes concern it.
      forward: { ...forward, to: forward.to.filter(({ type }) => type === 'file') },
      portable,
      namesWriters: processes.enabled,
    }),
    // Any user can move their default roots by editing user-dirs.dirs, which must not interrupt the others' monitoring.
    selectRestartOptions: ({ files, ...options }) => ({
      ...options,
      files: { ...files, watch: files.watch.filter((root) => !root.optional || getInspectionLevel(root)) },
    }),
    updateSensor: (sensor, { files }) => (sensor as FileSensor).setWatchRoots(files.watch),
    createSensor: (options, { instance, database, state, context, scanner, eventSink, detectorServices }) =>
      new FileSensor({
        scope: createScope(options, instance),
        baseline: new BaselineStore(database),
        scanner,
        state,
        eventSink,
        context: options.namesWriters ? context : undefined,
        isPortable: options.portable,
        isDryRun: !detectorServices,
        rescanSeconds: options.files.rescanSeconds,
      }),
  }),
  defineSensor({
    name: 'processes',
    // Connections are named from the process table, so it runs for them too.
    selectOptions: ({ processes, network, portable }) =>
      processes.enabled || network.enabled ? { isRecording: processes.enabled, portable } : undefined,
    getIdleStatus: ({ processes }) => (processes.enabled ? undefined : {}),
    createSensor({ isRecording, portable }, services) {
      const { platform, database, context, executableEnricher, eventSink, detectorServices } = services;
      return new ProcessSensor({
        lister: platform.createProcessLister(portable),
        context,
        eventSink,
        isRecording: isRecording && detectorServices !== undefined,
        lastRecordedStartTime: getLastRecordedStart(new RecordReader(database)),
        enrichEvent: (event) => executableEnricher.enrichEvent(event),
      });
    },
  }),
  defineSensor({
    name: 'persistence',
    isResumable: true,
    selectOptions: ({ persistence }) => (persistence.enabled ? {} : undefined),
    createSensor: (_, services) =>
      new PersistenceSensor(() => services.getFileSensorStatus(), services.state, services.eventSink),
  }),
  defineSensor({
    name: 'connections',
    selectOptions: ({ network, portable }) =>
      network.enabled ? { interfaces: network.interfaces, portable } : undefined,
    createSensor: ({ interfaces, portable }, { platform, context, eventSink }) =>
      new ConnectionSensor(platform.createSocketLister(portable), interfaces, context, eventSink),
  }),
  defineSensor({
    name: 'traffic',
    selectOptions: ({ network, learning, portable }) =>
      network.enabled && network.capture
        ? { interfaces: network.interfaces, learning: learning.enabled, portable }
        : undefined,
    createSensor: (
      { interfaces, learning: isLearningEnabled, portable },
      { platform, context, state, eventSink, detectorServices },
    ) =>
      new PacketSensor({
        backend: createCaptureBackend(platform.createPacketSource(portable)),
        interfaces,
        isLearningEnabled,
        context,
        state,
        eventSink,
        detectorServices,
      }),
  }),
  defineSensor({
    name: 'logins',
    isResumable: true,
    selectOptions: (config) => (config.logins.enabled && hasLoginLog(config) ? config.logins : undefined),
    getIdleStatus: (config) =>
      config.logins.enabled && !hasLoginLog(config)
        ? {
            state: 'unavailable',
            summary: 'Not available on this system',
            limits: [{ text: 'It sees logins only on Linux.' }],
          }
        : undefined,
    createSensor: ({ file }, { context, state, eventSink }) => new LoginSensor(file, context, state, eventSink),
  }),
];
