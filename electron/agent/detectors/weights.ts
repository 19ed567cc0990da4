/** The weight that an alert adds to its incident's evidence. Each detector's total is capped at `maximum`. */
export const WEIGHTS = {
  /** An alert that requires triage by itself. */
  maximum: 3,
  /** An anomaly that began with an application starting an interpreter. */
  interpreterSpawn: 2.5,
  suspiciousFile: 2,
  weakSignal: 1,
  /** Frequent in benign use: anomalies under a shell, and matches of third-party rules. */
  lowConfidence: 0.5,
};
