import type { DetectorServices } from '../../detectors/detector.ts';
import { randomInt } from 'node:crypto';
import { networkInterfaces, type NetworkInterfaceInfo } from 'node:os';
import { deserialize, serialize } from 'node:v8';
import { MAX_CAPTURE_DELAY_MS, type Capture } from '../../../../native/capture.ts';
import type { CoverageLimitation, SensorStatus } from '../../../protocol/status.ts';
import { tryOrUndefined, describeError } from '../../../common/errors.ts';
import type { Alert } from '../../../protocol/events/record.ts';
import { formatInteger } from '../../../common/text.ts';
import { MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import type { TrafficView } from '../../../protocol/traffic.ts';
import { RESPONSE_TIMEOUT_MS } from '../../detectors/traffic/flows.ts';
import { createTrafficModelState, type TrafficModelState } from '../../detectors/traffic/model-state.ts';
import { TrafficDetector } from '../../detectors/traffic/traffic-detector.ts';
import { createGapEvent } from '../../core/health-records.ts';
import { parseAddress, type Address } from '../../core/ip-address.ts';
import type { StateStore } from '../../store/state-store.ts';
import { Poller } from '../poller.ts';
import type { ProcessContext } from '../process/process-context.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getSensorState, type Sensor } from '../sensor.ts';
import type { CaptureBackend } from './capture-backend.ts';
import { getCurrentNetwork } from './current-network.ts';

/** Increment when the features change. Model state of another version is discarded and retrained. */
const MODEL_STATE_VERSION = 1;
const POLL_INTERVAL_MS = 5 * SECOND_MS;
/** Periods, in polls. */
const POLL_PERIODS = { lossReport: MINUTE_MS / POLL_INTERVAL_MS, save: (10 * MINUTE_MS) / POLL_INTERVAL_MS };
/** Time after the last packet by which every pending connection attempt has been classified. */
const IDLE_FLUSH_DELAY_MS = RESPONSE_TIMEOUT_MS + MAX_CAPTURE_DELAY_MS;
const ALL_INTERFACES = '';

export interface PacketSensorDependencies {
  backend: CaptureBackend;
  interfaces: string[] | undefined;
  isLearningEnabled: boolean;
  context: ProcessContext;
  state: StateStore;
  eventSink: EventSink;
  /** Undefined in a dry run, which only checks for permission to capture. */
  detectorServices: DetectorServices | undefined;
}

function loadModelState(state: StateStore): TrafficModelState {
  const storedState = tryOrUndefined(
    () => deserialize(state.getBytes('traffic')!) as { version: number; knowledge: TrafficModelState },
  );
  return storedState?.version === MODEL_STATE_VERSION ? storedState.knowledge : createTrafficModelState();
}

/** Captures the headers of packets and runs them through the traffic detectors. Only alerts and models are stored. */
export class PacketSensor implements Sensor {
  private readonly poller = new Poller(
    () => this.pollCaptures(),
    () => this.dependencies.eventSink.notifyStatusChange(),
  );
  /** By interface. */
  private readonly captures = new Map<string, Capture>();
  private openErrors = new Map<string, string>();
  private readonly modelState: TrafficModelState;
  private detector: TrafficDetector | undefined;
  private network: string | undefined;
  private localAddresses = new Set<Address | undefined>();
  private lostPacketCount = 0;
  private reportedLosses = { packets: 0, alerts: 0 };
  private savedModelTime: number;
  /** The latest serialized model state. Writes that are queued while the disk is full all share this buffer. */
  private snapshot: Buffer | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private pollCount = 0;

  constructor(private readonly dependencies: PacketSensorDependencies) {
    this.modelState = loadModelState(dependencies.state);
    this.savedModelTime = this.modelState.now;
    this.network = [...this.modelState.networks.keys()].at(-1);
  }

  get heartbeatCount(): number {
    return this.poller.heartbeatCount;
  }

  /** Returns undefined while no capture is open. */
  getTrafficView(): TrafficView | undefined {
    return this.captures.size > 0 ? this.detector?.getView() : undefined;
  }

  getStatus(): SensorStatus {
    const { backend, interfaces } = this.dependencies;
    const { failure, isReady } = this.poller;
    const [openError] = this.openErrors.values();
    const lostCount = this.lostPacketCount + (this.detector?.dropCounts.alertCount ?? 0);
    if (openError && this.captures.size === 0) {
      const text = `It cannot capture packets: ${openError}. Scans, guessing, floods and beacons are looked for in connections instead, which shows less of them.`;
      const summary = 'Checking connections only, without packets';
      return {
        name: 'traffic',
        backend: 'none',
        state: 'unavailable',
        lost: lostCount,
        summary,
        problems: [],
        limits: [{ text, fix: backend.remediation }],
      };
    }
    const problems = failure ? [`Packets cannot be read: ${failure}. Picket keeps trying.`] : [];
    return {
      name: 'traffic',
      backend: backend.name,
      state: failure ? 'failed' : getSensorState(isReady, problems),
      lost: lostCount,
      summary:
        isReady && this.captures.size === 0
          ? 'Waiting for a network interface'
          : `Watching the headers of packets${interfaces ? ` on ${interfaces.join(', ')}` : ''}`,
      problems,
      limits: this.listLimitations(),
    };
  }

  async stop(): Promise<void> {
    await this.poller.stop();
    clearTimeout(this.idleTimer);
    for (const name of this.captures.keys()) this.closeCapture(name);
    this.reportLosses();
    this.saveModelState();
  }

  private listLimitations(): CoverageLimitation[] {
    const droppedEntryCount = this.detector?.dropCounts.entryCount ?? 0;
    return [
      { text: `It reads no content${this.dependencies.interfaces ? '' : ', and leaves loopback out'}.` },
      ...Array.from(this.openErrors, ([name, openError]) => ({ text: `It cannot capture on ${name}: ${openError}.` })),
      ...(droppedEntryCount > 0
        ? [
            {
              text: `Its tables have been full, and it has dropped ${formatInteger(droppedEntryCount)} of their entries.`,
            },
          ]
        : []),
    ];
  }

  private pollCaptures(): number {
    const pollIndex = this.pollCount++;
    this.reconcileCaptures();
    this.advanceClock();
    const previousLostCount = this.lostPacketCount;
    for (const capture of this.captures.values()) this.lostPacketCount += capture.takeDroppedCount();
    if (this.lostPacketCount > previousLostCount) this.dependencies.eventSink.notifyStatusChange();
    if (pollIndex % POLL_PERIODS.lossReport === 0) this.reportLosses();
    if (pollIndex % POLL_PERIODS.save === 0) this.saveModelState();
    return POLL_INTERVAL_MS;
  }

  private advanceClock(): void {
    this.detector?.advanceClock(Date.now() - MAX_CAPTURE_DELAY_MS);
  }

  /** Keeps one capture open for each interface that is selected and up. */
  private reconcileCaptures(): void {
    const { backend, interfaces, detectorServices, eventSink } = this.dependencies;
    const availableInterfaces = Object.entries(networkInterfaces()) as [string, NetworkInterfaceInfo[]][];
    this.localAddresses = new Set(
      availableInterfaces.flatMap(([, addresses]) => addresses.map(({ address }) => parseAddress(address))),
    );
    const selectedInterfaces = new Map(
      availableInterfaces.filter(([name, [firstAddress]]) =>
        interfaces ? interfaces.includes(name) : !firstAddress?.internal,
      ),
    );
    const network = getCurrentNetwork(selectedInterfaces, this.network);
    if (network !== this.network) this.detector?.selectNetwork(network);
    this.network = network;

    // A mirror port has no address, so a packet socket also tries the names that the system does not list.
    const names = backend.capturesAllInterfaces ? (interfaces ?? [ALL_INTERFACES]) : [...selectedInterfaces.keys()];
    const previousStatusKey = JSON.stringify([...this.captures.keys(), ...this.openErrors]);
    for (const [name, capture] of this.captures)
      if (capture.hasFailed || !names.includes(name)) this.closeCapture(name);
    this.openErrors = new Map();
    for (const name of names) if (!this.captures.has(name)) this.openCapture(name, selectedInterfaces.get(name) ?? []);
    if (detectorServices) detectorServices.connections.isCapturing = this.captures.size > 0;
    if (previousStatusKey !== JSON.stringify([...this.captures.keys(), ...this.openErrors]))
      eventSink.notifyStatusChange();
  }

  private openCapture(name: string, addresses: NetworkInterfaceInfo[]): void {
    const { backend, context, detectorServices, isLearningEnabled } = this.dependencies;
    try {
      const capture = backend.open(
        name === ALL_INTERFACES ? undefined : [name, addresses],
        (packet) => this.detector?.observePacket(packet),
        (read) => {
          // The trace may still be buffering the connection event for a packet.
          if (context.activeTrace) context.refreshProcesses();
          read();
          clearTimeout(this.idleTimer);
          if (this.detector?.hasPendingAttempts)
            this.idleTimer = setTimeout(() => this.advanceClock(), IDLE_FLUSH_DELAY_MS);
        },
      );
      this.captures.set(name, capture);
    } catch (error) {
      return void this.openErrors.set(name, describeError(error));
    }
    this.detector ??=
      detectorServices &&
      new TrafficDetector({
        modelState: this.modelState,
        network: this.network!,
        detectorServices,
        seed: randomInt(2 ** 31),
        isLearningEnabled,
        isLocal: (address) => this.localAddresses.has(address),
        onAlert: (alert) => this.recordAlert(alert),
      });
  }

  private closeCapture(name: string): void {
    const capture = this.captures.get(name)!;
    this.lostPacketCount += capture.takeDroppedCount();
    capture.close();
    this.captures.delete(name);
    const { detectorServices } = this.dependencies;
    if (detectorServices) detectorServices.connections.isCapturing = this.captures.size > 0;
  }

  private recordAlert(alert: Alert): void {
    const { context, eventSink } = this.dependencies;
    // Egress traffic from an unidentified process can be outside `processes.under`.
    if (context.processTable.rootPid === undefined || alert.process || alert.network?.direction !== 'egress')
      eventSink.recordEvents([alert]);
  }

  private reportLosses(): void {
    const totalLosses = { packets: this.lostPacketCount, alerts: this.detector?.dropCounts.alertCount ?? 0 };
    const [packetCount, alertCount] = [
      totalLosses.packets - this.reportedLosses.packets,
      totalLosses.alerts - this.reportedLosses.alerts,
    ];
    this.reportedLosses = totalLosses;
    if (packetCount > 0) this.dependencies.eventSink.recordEvents([createGapEvent('packets', packetCount)]);
    if (alertCount > 0)
      this.dependencies.eventSink.recordEvents([
        createGapEvent('traffic alerts, past its limit for a minute', alertCount),
      ]);
  }

  private saveModelState(): void {
    const { modelState, dependencies } = this;
    if (modelState.now === this.savedModelTime) return;
    this.savedModelTime = modelState.now;
    this.snapshot = serialize({ version: MODEL_STATE_VERSION, knowledge: modelState });
    dependencies.eventSink.recordEvents([], () => dependencies.state.setBytes('traffic', this.snapshot!));
  }
}
