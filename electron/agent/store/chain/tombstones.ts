import type { Statement as Prepared } from 'better-sqlite3';
import type { Database } from '../database.ts';
import { isSignedBy, type Signer, type SignedPayload } from './signer.ts';
import { computeLastChainHash, iterateRecordRanges } from './record-ranges.ts';

/**
 * Signed tombstone for sequence numbers `first` to `last`. `before` and `after` are the chain hashes at its boundaries.
 */
export interface Tombstone {
  first: number;
  last: number;
  cause: 'retention' | 'damage';
  before: string;
  after: string;
}

type SignedTombstone = Tombstone & { signature: string };

function toSignedPayload({ first, last, cause, before, after }: Tombstone): SignedPayload {
  return ['bridge', first, last, cause, before, after];
}

export class TombstoneStore {
  private readonly selectNearest: Prepared<[number], SignedTombstone>;
  private readonly deleteStatement: Prepared<[number]>;
  private readonly insertStatement: Prepared<SignedTombstone>;

  constructor(
    private readonly database: Database,
    private readonly signer: Signer,
  ) {
    this.selectNearest = database.prepare('SELECT * FROM bridges WHERE first <= ? ORDER BY first DESC LIMIT 1');
    this.deleteStatement = database.prepare('DELETE FROM bridges WHERE first = ?');
    this.insertStatement = database.prepare(
      'INSERT OR REPLACE INTO bridges VALUES (:first, :last, :cause, :before, :after, :signature)',
    );
  }

  /** The tombstone that covers `sequence`, if its signature is valid. */
  findCovering(sequence: number): Tombstone | undefined {
    const tombstone = this.selectNearest.get(sequence);
    return tombstone &&
      tombstone.last >= sequence &&
      isSignedBy(this.signer.publicKey, toSignedPayload(tombstone), tombstone.signature)
      ? tombstone
      : undefined;
  }

  /** Merges with an adjacent tombstone only if their boundary hashes match, so that retention never hides tampering. */
  add(tombstone: Tombstone): void {
    const [previousTombstone, nextTombstone] = [
      this.findCovering(tombstone.first - 1),
      this.findCovering(tombstone.last + 1),
    ];
    const mergedTombstone = { ...tombstone };
    if (previousTombstone?.after === tombstone.before && previousTombstone.cause === tombstone.cause)
      Object.assign(mergedTombstone, { first: previousTombstone.first, before: previousTombstone.before });
    if (nextTombstone?.before === tombstone.after && nextTombstone.cause === tombstone.cause) {
      Object.assign(mergedTombstone, { last: nextTombstone.last, after: nextTombstone.after });
      this.deleteStatement.run(nextTombstone.first);
    }
    this.insertStatement.run({ ...mergedTombstone, signature: this.signer.sign(toSignedPayload(mergedTombstone)) });
  }

  /** Writes a tombstone for every gap up to `end`. Call only when corruption is known to account for all gaps. */
  coverGaps(initialHash: string, end?: { sequence: number; head: string }): void {
    let [nextSequence, chainHash] = [1, initialHash];
    const coverGap = (last: number, after: string): void => {
      for (let existingTombstone; nextSequence <= last && (existingTombstone = this.findCovering(nextSequence));)
        [nextSequence, chainHash] = [existingTombstone.last + 1, existingTombstone.after];
      if (nextSequence > last) return;
      // Tombstones inside the gap are no longer adjacent to a record, so the new one replaces them.
      this.database.prepare('DELETE FROM bridges WHERE first BETWEEN ? AND ?').run(nextSequence, last);
      this.add({ first: nextSequence, last, cause: 'damage', before: chainHash, after });
    };
    for (const range of iterateRecordRanges(this.database)) {
      coverGap(range.first - 1, range.previous);
      [nextSequence, chainHash] = [range.first + range.bodies.length, computeLastChainHash(range)];
    }
    if (end) coverGap(end.sequence, end.head);
  }
}
