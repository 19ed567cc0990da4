import { formatInteger, formatCount } from '../common/text.ts';

/** A signed sequence number and chain hash of the history. */
export interface Checkpoint {
  /** The history's random id. */
  history: string;
  sequence: number;
  /** The chain hash of the record at `sequence`. */
  head: string;
  time: string;
  /** An Ed25519 public key and its signature, in base64url. */
  key: string;
  signature: string;
}

export interface IntegrityViolation {
  sequence: number;
  kind: 'edited' | 'removed' | 'reordered' | 'cut-off' | 'unsigned';
  message: string;
}

export interface VerificationResult {
  intact: boolean;
  records: number;
  /** The number of records that retention removed. */
  removed: number;
  /** The number of records lost to database corruption. */
  lost: number;
  /** The earliest first. */
  flaws: IntegrityViolation[];
  checkpoint?: Checkpoint;
}

/** Returns a headline followed by detail lines. */
export function formatVerification({
  intact: isIntact,
  records: recordCount,
  removed: removedCount,
  lost: lostCount,
  flaws: violations,
  checkpoint,
}: VerificationResult): string[] {
  if (!isIntact) return ['The history has been altered.', ...violations.map(({ message }) => message)];
  return [
    `The history is unaltered: ${formatCount(recordCount, 'record')}.`,
    ...(checkpoint
      ? [`It is signed up to record ${formatInteger(checkpoint.sequence)}, with the key ${checkpoint.key}.`]
      : []),
    ...(removedCount > 0 ? [`Retention has removed ${formatCount(removedCount, 'older record')}.`] : []),
    ...(lostCount > 0
      ? [`${formatCount(lostCount, 'record')} could not be rescued when the database was damaged.`]
      : []),
  ];
}
