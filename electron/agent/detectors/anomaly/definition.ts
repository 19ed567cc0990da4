import type { DetectorDefinition } from '../detector.ts';

/** `AnomalyDetector` reads stored events asynchronously, so the pipeline creates nothing. */
export const anomalyDetector: DetectorDefinition = {
  id: 'anomaly',
  eventTypes: [],
  // Two anomalies of one program name need not be the same behaviour.
  getCorrelationKeys: () => ({ repetition: [] }),
};
