import type { DetectorId } from '../../protocol/detectors.ts';
import { anomalyDetector } from './anomaly/definition.ts';
import { bruteForceDetector } from './brute-force.ts';
import type { DetectorDefinition, KeyHooks } from './detector.ts';
import { indicatorDetector } from './indicator.ts';
import { integrityDetector, updateDetector } from './integrity.ts';
import { malwareDetector } from './malware.ts';
import { persistenceDetector } from './persistence.ts';
import { ransomwareDetector } from './ransomware.ts';
import { sigmaDetector } from './sigma.ts';
import { trafficDetector } from './traffic/definition.ts';

/** The detectors of one event run, and their alerts are stored, in this order. */
export const DETECTOR_DEFINITIONS: readonly DetectorDefinition[] = [
  sigmaDetector,
  persistenceDetector,
  integrityDetector,
  updateDetector,
  malwareDetector,
  indicatorDetector,
  bruteForceDetector,
  trafficDetector,
  ransomwareDetector,
  anomalyDetector,
];

export function getKeyHooks(id: DetectorId): KeyHooks {
  return (
    DETECTOR_DEFINITIONS.find(
      (definition) => definition.id === id && (definition.getExceptionKey ?? definition.getCorrelationKeys),
    ) ?? {}
  );
}
