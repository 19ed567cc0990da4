import { setTimeout as sleep } from 'node:timers/promises';
import type { SensorStatus } from '../../protocol/status.ts';
import { SECOND_MS } from '../../common/time.ts';
import { createRestartGapEvent, createSensorRestartedAlert } from '../core/health-records.ts';
import type { EventSink } from '../core/event-sink.ts';
import { createLogger } from '../core/logger.ts';
import type { Sensor } from './sensor.ts';

const CHECK_INTERVAL_MS = 15 * SECOND_MS;
/** Checks are counted, not timed, so that waking from sleep does not look like a stall. */
const MAX_SILENT_CHECKS = 4;
const STOP_TIMEOUT_MS = 5 * SECOND_MS;

const logger = createLogger('watchdog');

/** Replaces a sensor whose heartbeat stops, and raises one alert until a heartbeat returns. */
export class Watchdog implements Sensor {
  currentSensor: Sensor;
  private readonly timer: NodeJS.Timeout;
  /** Incremented when a sensor has stopped or been abandoned, which disconnects its event sink. */
  private generation = 0;
  private restartPromise: Promise<void> | undefined;
  private stopPromise: Promise<void> | undefined;
  private lastHeartbeatCount = 0;
  private silentCheckCount = 0;
  private hasAlerted = false;
  private previousLostCount = 0;

  constructor(
    private readonly sensorFactory: (eventSink: EventSink) => Sensor,
    private readonly eventSink: EventSink,
    private readonly isResumable = false,
    checkIntervalMs = CHECK_INTERVAL_MS,
    private readonly stopTimeoutMs = STOP_TIMEOUT_MS,
  ) {
    this.currentSensor = this.createSensor();
    this.timer = setInterval(() => this.checkHeartbeat(), checkIntervalMs);
  }

  getStatus(): SensorStatus {
    const status = this.currentSensor.getStatus();
    return { ...status, lost: status.lost + this.previousLostCount };
  }

  recoverLostEvents(): void {
    this.currentSensor.recoverLostEvents?.();
  }

  stop(): Promise<void> {
    clearInterval(this.timer);
    return (this.stopPromise ??= this.restartPromise?.then(() => this.stopCurrentSensor()) ?? this.stopCurrentSensor());
  }

  private createSensor(): Sensor {
    const { generation, eventSink } = this;
    return this.sensorFactory({
      // An abandoned sensor that resumes must not write beside its replacement, or to a closed database.
      recordEvents: (events, onTransaction) => {
        if (generation === this.generation) eventSink.recordEvents(events, onTransaction);
      },
      notifyStatusChange: () => {
        if (generation === this.generation) eventSink.notifyStatusChange();
      },
    });
  }

  /** A sensor that is stuck may never finish stopping. */
  private async stopCurrentSensor(): Promise<void> {
    const timeout = sleep(this.stopTimeoutMs, 'timeout', { ref: false });
    if ((await Promise.race([this.currentSensor.stop(), timeout])) === 'timeout')
      logger.warn('A sensor did not stop in time, and was abandoned', this.currentSensor.getStatus().name);
    this.generation++;
  }

  private checkHeartbeat(): void {
    const { heartbeatCount } = this.currentSensor;
    if (heartbeatCount === undefined || this.restartPromise) return;
    if (heartbeatCount !== this.lastHeartbeatCount) {
      this.lastHeartbeatCount = heartbeatCount;
      this.silentCheckCount = 0;
      this.hasAlerted = false;
    } else if (++this.silentCheckCount >= MAX_SILENT_CHECKS) {
      this.restartPromise = this.restartSensor().finally(() => (this.restartPromise = undefined));
    }
  }

  private async restartSensor(): Promise<void> {
    const { name, problems, lost } = this.currentSensor.getStatus();
    if (!this.hasAlerted) {
      const gapEvents = this.isResumable ? [] : [createRestartGapEvent(name, 'because it had stalled')];
      this.eventSink.recordEvents([
        createSensorRestartedAlert(name, problems[0] ?? 'It stopped responding.'),
        ...gapEvents,
      ]);
    }
    this.hasAlerted = true;
    await this.stopCurrentSensor();
    this.previousLostCount += lost;
    this.lastHeartbeatCount = this.silentCheckCount = 0;
    this.currentSensor = this.createSensor();
    this.eventSink.notifyStatusChange();
  }
}
