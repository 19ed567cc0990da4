// The detectors that users see. Each id is a stored value of `picket.detector`.

interface DetectorDescription {
  displayName: string;
  /** What the self-test does to raise the detector's alert. */
  selfTestTrigger: string;
  /** The sensors whose events it reads. Its self-test fails if a required one is turned off. */
  requiredSensors: readonly string[];
  optionalSensors?: readonly string[];
}

const DESCRIPTIONS = {
  scan: { displayName: 'The scanner', selfTestTrigger: 'Saved the EICAR test file', requiredSensors: ['files'] },
  indicator: {
    displayName: 'A threat list',
    selfTestTrigger: 'Saved a script that a test list names',
    requiredSensors: ['files'],
    optionalSensors: ['processes', 'connections'],
  },
  integrity: { displayName: 'File integrity', selfTestTrigger: 'Changed a protected file', requiredSensors: ['files'] },
  persistence: {
    displayName: 'Start-up watch',
    selfTestTrigger: 'Added an entry to a test start-up folder',
    requiredSensors: ['persistence'],
  },
  ransomware: {
    displayName: 'Ransomware watch',
    selfTestTrigger: 'Scrambled eight test documents',
    requiredSensors: ['files'],
  },
  rule: {
    displayName: 'A detection rule',
    selfTestTrigger: 'Started a program that a test rule names',
    requiredSensors: ['processes', 'logins'],
  },
  anomaly: {
    displayName: 'Learned behaviour',
    selfTestTrigger: 'Played five made-up days, then an odd start',
    requiredSensors: ['processes'],
  },
  traffic: {
    displayName: 'Traffic watch',
    selfTestTrigger: 'Played a made-up port scan',
    requiredSensors: ['connections'],
    optionalSensors: ['traffic'],
  },
  health: { displayName: 'Picket itself', selfTestTrigger: 'Removed a test content pack', requiredSensors: [] },
} satisfies Record<string, DetectorDescription>;

export type DetectorId = keyof typeof DESCRIPTIONS;
export const DETECTORS: Readonly<Record<DetectorId, DetectorDescription>> = DESCRIPTIONS;
/** In the order of the self-test's report. */
export const DETECTOR_IDS = Object.keys(DETECTORS) as DetectorId[];
