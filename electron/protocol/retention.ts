/** A lower limit takes effect after the agent has run with it for this long. */
export const RETENTION_GRACE_HOURS = 24;

export interface RetentionPolicy {
  days: number;
  megabytes: number;
}

/** The records that a policy would remove if it took effect now. */
export interface RetentionPreview {
  eventCount: number;
  alertCount: number;
  /** False if `megabytes` removes records, whose number is then an estimate. */
  exact: boolean;
}

/** `days` and `megabytes` are the limits in effect. */
export interface RetentionStatus extends RetentionPolicy {
  /** Lower limits in their grace period. `effectiveAt` holds if the agent keeps running. */
  pending?: RetentionPolicy & RetentionPreview & { effectiveAt: string };
  /** Describes `pending`, and events that `megabytes` removed before `days` had passed. */
  notices: string[];
}

/** What the store persists about retention. */
export interface RetentionState {
  effective: RetentionPolicy;
  pending?: { policy: RetentionPolicy; preview: RetentionPreview; remainingMs: number };
  /** By kind, the timestamp of the newest record that `megabytes` removed. */
  evictedThrough: { event?: number; alert?: number };
}
