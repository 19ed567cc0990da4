// What the agent reports about itself.
import type { PackSummary } from './content.ts';
import type { Severity } from './events/severity.ts';
import type { OutboundStatus } from './outbound-status.ts';
import type { RetentionStatus } from './retention.ts';

export const MAX_PAUSE_MINUTES = 24 * 60;

export interface CoverageLimitation {
  text: string;
  /** The remediation. Present if more privileges or an installation would remove the limitation. */
  fix?: string;
}

export interface SensorStatus {
  name: string;
  backend: string;
  state: 'starting' | 'running' | 'degraded' | 'failed' | 'unavailable' | 'disabled';
  /** Events known to be lost since the agent started. */
  lost: number;
  /** Describes the current coverage. */
  summary: string;
  /** Current faults, each with its remediation. */
  problems: string[];
  /** Coverage limitations that apply even when there is no fault. */
  limits: CoverageLimitation[];
}

export interface LearningStatus {
  state: 'learning' | 'active' | 'disabled';
  progress: number;
  summary: string;
}

export interface PauseState {
  until: string;
  by: string;
}

export interface AgentStatus extends Partial<OutboundStatus> {
  running: true;
  ready: boolean;
  pid: number;
  version: string;
  started: string;
  data: string;
  config: string;
  /** Whether the agent is a system service, and whether the caller has full read and write access. */
  service: boolean;
  administrator: boolean;
  /** Changes when the settings or the policy do. */
  settingsVersion: string;
  paused?: PauseState;
  retention?: RetentionStatus;
  content: Pick<PackSummary, 'name' | 'added' | 'counts'>[];
  sensors: SensorStatus[];
  learning: LearningStatus;
  /** The number of open incidents visible to the caller, and their highest severity. */
  attention: { incidents: number; severity?: Severity };
  /** Sequence number of the newest alert. */
  lastAlert: number;
  /** Faults outside the sensors, such as a bad configuration or a full disk. */
  problems: string[];
}

/** Totals since the agent started. */
export interface ResourceUsage {
  seconds: number;
  processorSeconds: number;
  memoryBytes: number;
  historyBytes: number;
  /** By sensor name, the event count and the time spent on detection and storage. */
  sensors: Record<string, { events: number; seconds: number }>;
}

export function getAllProblems(status: AgentStatus): string[] {
  return [...status.problems, ...status.sensors.flatMap((sensor) => sensor.problems)];
}
