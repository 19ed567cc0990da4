import type { SensorStatus } from '../../protocol/status.ts';

/** A sensor starts on construction. */
export interface Sensor {
  getStatus(): SensorStatus;
  /** Increases at least every 15 seconds while the sensor is healthy. Absent if it has no periodic work. */
  readonly heartbeatCount?: number;
  /** Rescans its sources after events were lost. */
  recoverLostEvents?(): void;
  /** Flushes pending events, then releases its resources. */
  stop(): Promise<void>;
}

export function getSensorState(isReady: boolean, problems: string[]): SensorStatus['state'] {
  if (!isReady) return 'starting';
  return problems.length > 0 ? 'degraded' : 'running';
}

export function createIdleSensor(name: string, details: Partial<SensorStatus> = {}): Sensor {
  const summary = 'Turned off in the configuration';
  return {
    getStatus: () => ({
      name,
      backend: 'none',
      state: 'disabled',
      lost: 0,
      summary,
      problems: [],
      limits: [],
      ...details,
    }),
    stop: async () => {},
  };
}
