import type { DetectorId } from './detectors.ts';

export interface SelfTestResult {
  /** `agent` is the test of the running agent, from a file to a stored alert. */
  detector: DetectorId | 'agent';
  trigger: string;
  /** Whether the alert was raised, and the running agent would raise it too. */
  arrived: boolean;
  /** The alert's message. */
  alert?: string;
  /** Why the running agent would not raise it. */
  problems?: string[];
  /** Coverage limitations that do not fail the test. */
  limits?: string[];
}
