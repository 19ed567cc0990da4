import type { Checkpoint, IntegrityViolation, VerificationResult } from '../../../protocol/integrity.ts';
import { formatInteger } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';
import type { Database } from '../database.ts';
import { SegmentStore } from '../segments/segment-store.ts';
import { StateStore } from '../state-store.ts';
import { TombstoneStore } from './tombstones.ts';
import { readCheckpoint } from './checkpoints.ts';
import { getOriginPath, readOrigin } from './origin.ts';
import { Signer } from './signer.ts';
import type { RecordRange, Row } from '../rows.ts';
import { computeChainHash, parseBody, iterateRecordRanges } from './record-ranges.ts';

const MAX_VIOLATIONS = 20;

function formatSubject(first: number, last: number): string {
  return first === last
    ? `Record ${formatInteger(first)} is`
    : `Records ${formatInteger(first)} to ${formatInteger(last)} are`;
}

/** Verifies the chain from its start, and continues after a violation so that one does not hide the next. */
class ChainVerifier {
  readonly violations: IntegrityViolation[] = [];
  readonly counts = { records: 0, removed: 0, lost: 0 };
  nextSequence = 1;

  /** `chainHash` is undefined after a violation. */
  constructor(
    private chainHash: string | undefined,
    private readonly tombstones: TombstoneStore,
    private readonly checkpoints: Checkpoint[],
  ) {}

  addViolation(sequence: number, kind: IntegrityViolation['kind'], message: string): void {
    this.violations.push({ sequence, kind, message });
  }

  verifyRange({ first, previous, bodies, hashPrefixes }: RecordRange): void {
    this.verifyGap(first, 'removed', 'missing.');
    // A moved row still has the chain hashes of its original position.
    const isMoved = previous !== this.chainHash && (parseBody(bodies[0] ?? '')?.event?.sequence ?? first) !== first;
    if (!isMoved) this.verifyBoundary(previous);
    for (const [index, body] of bodies.entries()) {
      this.chainHash = computeChainHash(this.chainHash ?? '', body);
      if (isMoved || !hashPrefixes[index] || !this.chainHash.startsWith(hashPrefixes[index])) {
        const recordSequence = parseBody(body)?.event?.sequence ?? this.nextSequence;
        if (recordSequence === this.nextSequence)
          this.addViolation(
            recordSequence,
            'edited',
            `${formatSubject(recordSequence, recordSequence)} not as it was written.`,
          );
        else
          this.addViolation(
            this.nextSequence,
            'reordered',
            `${formatSubject(recordSequence, recordSequence)} in the place of record ${formatInteger(this.nextSequence)}.`,
          );
        this.chainHash = undefined;
        break;
      }
      this.compareWithCheckpoints();
      this.nextSequence++;
    }
    this.nextSequence = first + bodies.length;
    this.counts.records += bodies.length;
  }

  /** Advances to `endSequence` through tombstones, and reports the rest of the gap if no tombstone covers it. */
  verifyGap(endSequence: number, kind: IntegrityViolation['kind'], messageSuffix: string): void {
    while (this.nextSequence < endSequence) {
      const tombstone = this.tombstones.findCovering(this.nextSequence);
      if (tombstone?.first !== this.nextSequence) {
        this.addViolation(
          this.nextSequence,
          kind,
          `${formatSubject(this.nextSequence, endSequence - 1)} ${messageSuffix}`,
        );
        [this.nextSequence, this.chainHash] = [endSequence, undefined];
        return;
      }
      this.verifyBoundary(tombstone.before);
      this.counts[tombstone.cause === 'damage' ? 'lost' : 'removed'] += tombstone.last - tombstone.first + 1;
      [this.nextSequence, this.chainHash] = [tombstone.last + 1, tombstone.after];
    }
  }

  private verifyBoundary(chainHash: string): void {
    const previousSequence = Math.max(1, this.nextSequence - 1);
    if ((this.chainHash ?? chainHash) !== chainHash)
      this.addViolation(
        previousSequence,
        'edited',
        `${formatSubject(previousSequence, previousSequence)} not what the next one followed.`,
      );
    this.chainHash = chainHash;
  }

  private compareWithCheckpoints(): void {
    for (const { sequence, head, time } of this.checkpoints) {
      if (sequence === this.nextSequence && head !== this.chainHash)
        this.addViolation(
          sequence,
          'edited',
          `The records up to ${formatInteger(sequence)} are not those that were signed at ${time}.`,
        );
    }
  }
}

/** Searches use a row's columns and a segment's index, so altering those could hide a record. */
function checkIndexes(database: Database, signer: Signer, verifier: ChainVerifier): void {
  const segments = new SegmentStore(database);
  for (const segment of segments.listSegments()) {
    const { first, last } = segment;
    if (
      !segments.isIntact(segment, signer) &&
      !verifier.violations.some(({ sequence }) => sequence >= first && sequence <= last)
    )
      verifier.addViolation(first, 'edited', `${formatSubject(first, last)} not stored and indexed as they were.`);
    for (const id of segments.findAlertSequences(segment)) {
      if (!database.prepare('SELECT 1 FROM records WHERE id = ?').get(id))
        verifier.addViolation(id, 'removed', `${formatSubject(id, id)} missing from the alerts.`);
    }
  }
  for (const { id, time, kind, category, body } of database.prepare<[], Row>('SELECT * FROM records').iterate()) {
    const record = parseBody(body);
    const chunk = (segments.findPreceding(id)?.last ?? 0) >= id && segments.readChunk(id);
    const isConsistent =
      Date.parse(record?.['@timestamp'] ?? '') === time &&
      record?.event?.kind === kind &&
      record.event.category === category &&
      (!chunk || chunk.bodies[id - chunk.first] === body);
    if (!isConsistent && !verifier.violations.some(({ sequence }) => sequence === id))
      verifier.addViolation(id, 'edited', `${formatSubject(id, id)} not as it was written.`);
    if (verifier.violations.length > MAX_VIOLATIONS) return;
  }
}

/** `externalCheckpoints` are stored off the host, so they detect tampering even by someone who has the key. */
export function verifyHistory(
  database: Database,
  externalCheckpoints: Checkpoint[] = [],
  onProgress?: (sequence: number) => void,
): VerificationResult {
  // Read before the transaction's snapshot, which must contain every record that the checkpoint signs.
  const localCheckpoint = readCheckpoint(database);
  const signer = Signer.load(database);
  const origin = readOrigin(database.name);
  return database.transaction((): VerificationResult => {
    const historyId = new StateStore(database).get('historyId');
    const checkpoints = [...(localCheckpoint ? [localCheckpoint] : []), ...externalCheckpoints];
    const signatureError =
      !localCheckpoint || !signer
        ? "The history's signed checkpoint, or its key, is missing or damaged."
        : [...checkpoints, origin ?? localCheckpoint].some((checkpoint) => checkpoint.history !== historyId)
          ? 'This is not the history that was signed. That one was deleted or replaced.'
          : checkpoints.some(({ key }) => key !== signer.publicKey) && "The history's key was replaced.";
    if (signatureError || !signer || !localCheckpoint) {
      const violations: IntegrityViolation[] = [{ sequence: 1, kind: 'unsigned', message: String(signatureError) }];
      return { intact: false, records: 0, removed: 0, lost: 0, flaws: violations };
    }

    const verifier = new ChainVerifier(historyId, new TombstoneStore(database, signer), checkpoints);
    for (const range of iterateRecordRanges(database)) {
      verifier.verifyRange(range);
      onProgress?.(verifier.nextSequence);
      if (verifier.violations.length > MAX_VIOLATIONS) break;
    }
    if (verifier.violations.length <= MAX_VIOLATIONS) {
      verifier.verifyGap(Math.max(...checkpoints.map(({ sequence }) => sequence)) + 1, 'cut-off', 'cut off the end.');
      checkIndexes(database, signer, verifier);
    }
    // The chain that the agent continued after tampering can be internally consistent.
    if (origin?.finding && verifier.violations.length === 0) {
      const { time, message } = origin.finding;
      const remediation = `If you did that yourself, delete ${getOriginPath(database.name)} to clear this finding.`;
      verifier.addViolation(1, 'removed', `Picket found this at ${formatLocalTime(time)}: ${message} ${remediation}`);
    }
    const violations = verifier.violations.sort((a, b) => a.sequence - b.sequence).slice(0, MAX_VIOLATIONS);
    return { intact: violations.length === 0, ...verifier.counts, flaws: violations, checkpoint: localCheckpoint };
  })();
}
