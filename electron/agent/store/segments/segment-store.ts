import { tryOrWarn } from '../../../common/errors.ts';
import { parseQuery } from '../../../protocol/query.ts';
import type { Stored } from '../../../protocol/events/record.ts';
import { isSignedBy, type Signer } from '../chain/signer.ts';
import type { RecordRange } from '../rows.ts';
import { prepareCached, type Database } from '../database.ts';
import { runToCompletion } from '../time-slices.ts';
import { createLogger } from '../../core/logger.ts';
import type { Column } from './columns.ts';
import { WORDS_PER_BLOCK, FILTER_BLOCK_COUNT } from './gram-filter.ts';
import { decodeChunk, computeSegmentDigest, type EncodedSegment, type Segment } from './compaction.ts';
import { SegmentSearch } from './segment-search.ts';

const logger = createLogger('store');

const SELECT_SEGMENTS_SQL = 'SELECT first, last, earliest, latest FROM segments';
const FILTER_BLOCK_BYTES = 4 * WORDS_PER_BLOCK;

type Chunk = EncodedSegment['chunks'][number];

/** The compacted records. An alert also keeps its row, so that it can be retained after its segment is removed. */
export class SegmentStore {
  private cachedChunk: RecordRange | undefined;

  constructor(private readonly database: Database) {}

  listSegments(): Segment[] {
    return prepareCached<Segment>(this.database, `${SELECT_SEGMENTS_SQL} ORDER BY first`).all();
  }

  findPreceding(sequence: number): Segment | undefined {
    return prepareCached<Segment>(
      this.database,
      `${SELECT_SEGMENTS_SQL} WHERE first <= ? ORDER BY first DESC LIMIT 1`,
    ).get(sequence);
  }

  findFollowing(sequence: number): Segment | undefined {
    return prepareCached<Segment>(this.database, `${SELECT_SEGMENTS_SQL} WHERE first > ? ORDER BY first LIMIT 1`).get(
      sequence,
    );
  }

  /** Rows up to this sequence number are never compacted, since a segment or a tombstone follows them. */
  getLastCompactedSequence(): number {
    const sql = 'SELECT last FROM bridges ORDER BY first DESC LIMIT 1';
    return Math.max(
      this.findPreceding(Infinity)?.last ?? 0,
      prepareCached<number>(this.database, sql).pluck().get() ?? 0,
    );
  }

  readTimes({ first }: Segment): Float64Array {
    const bytes = prepareCached<Buffer>(this.database, 'SELECT times FROM segments WHERE first = ?').pluck().get(first);
    return new Float64Array(new Uint8Array(bytes ?? []).buffer);
  }

  /** The chunk that holds a record of a segment, if it can be read. */
  readChunk(sequence: number): RecordRange | undefined {
    const { cachedChunk } = this;
    if (cachedChunk?.bodies[sequence - cachedChunk.first]) return cachedChunk;
    const sql = 'SELECT * FROM chunks WHERE first <= ? ORDER BY first DESC LIMIT 1';
    const chunk = prepareCached<Chunk>(this.database, sql).get(sequence);
    return (this.cachedChunk =
      chunk && tryOrWarn(logger, 'Cannot decode a chunk of records', () => decodeChunk(chunk.first, chunk.data)));
  }

  readRecord(sequence: number): Stored {
    const range = this.readChunk(sequence);
    const body = range?.bodies[sequence - range.first];
    if (!body) throw Object.assign(new Error(`record ${sequence} is in a corrupt chunk`), { code: 'SQLITE_CORRUPT' });
    return JSON.parse(body) as Stored;
  }

  /** Skips chunks that cannot be decoded. */
  readRanges(segment: Pick<Segment, 'first' | 'last'>): RecordRange[] {
    return this.selectChunks(segment).flatMap(
      ({ first, data }) => tryOrWarn(logger, 'Cannot decode a chunk of records', () => decodeChunk(first, data)) ?? [],
    );
  }

  findAlertSequences(segment: Segment): number[] {
    const search = new SegmentSearch(this.database, parseQuery('kind:alert'));
    return (
      tryOrWarn(logger, 'Cannot search a segment for alerts', () =>
        runToCompletion(search.findRows(segment)).toArray(),
      )?.map((row) => segment.first + row) ?? []
    );
  }

  isIntact(segment: Segment, signer: Signer): boolean {
    const { database } = this;
    const { first } = segment;
    const sql = 'SELECT times, signature FROM segments WHERE first = ?';
    const { times, signature } = prepareCached<{ times: Buffer; signature: string }>(database, sql).get(first)!;
    const columns = prepareCached<Column>(
      database,
      'SELECT field, letters, least, most, data FROM columns WHERE segment = ? ORDER BY rowid',
    ).all(first);
    const filterBlocks = prepareCached<Buffer>(
      database,
      'SELECT bits FROM filters WHERE id >= ? AND id < ? ORDER BY id',
    )
      .pluck()
      .all(first * FILTER_BLOCK_COUNT, (first + 1) * FILTER_BLOCK_COUNT);
    const digest = computeSegmentDigest({
      ...segment,
      times,
      chunks: this.selectChunks(segment),
      columns,
      filter: Buffer.concat(filterBlocks),
    });
    return isSignedBy(signer.publicKey, ['segment', digest], signature);
  }

  /** Stores `segment` and deletes the rows of its events. Call within a transaction. */
  add(segment: EncodedSegment & { digest: string }, signer: Signer): void {
    const runSql = (sql: string, ...values: unknown[]): unknown => prepareCached(this.database, sql).run(...values);
    const { first, last, earliest, latest, times, filter } = segment;
    runSql("DELETE FROM records WHERE id BETWEEN ? AND ? AND kind = 'event'", first, last);
    const signature = signer.sign(['segment', segment.digest]);
    runSql('INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)', first, last, earliest, latest, signature, times);
    for (const chunk of segment.chunks) runSql('INSERT INTO chunks VALUES (?, ?)', chunk.first, chunk.data);
    for (const { field, letters, least, most, data } of segment.columns)
      runSql('INSERT INTO columns VALUES (?, ?, ?, ?, ?, ?)', first, field, letters, least, most, data);
    for (let blockIndex = 0; blockIndex < FILTER_BLOCK_COUNT; blockIndex++) {
      const bits = filter.subarray(blockIndex * FILTER_BLOCK_BYTES, (blockIndex + 1) * FILTER_BLOCK_BYTES);
      runSql('INSERT INTO filters VALUES (?, ?)', first * FILTER_BLOCK_COUNT + blockIndex, bits);
    }
  }

  remove({ first, last }: Pick<Segment, 'first' | 'last'>): void {
    const runSql = (sql: string, ...values: number[]): unknown => prepareCached(this.database, sql).run(...values);
    runSql('DELETE FROM segments WHERE first BETWEEN ? AND ?', first, last);
    runSql('DELETE FROM segment_usage WHERE first BETWEEN ? AND ?', first, last);
    runSql('DELETE FROM chunks WHERE first BETWEEN ? AND ?', first, last);
    runSql('DELETE FROM columns WHERE segment BETWEEN ? AND ?', first, last);
    runSql('DELETE FROM filters WHERE id >= ? AND id < ?', first * FILTER_BLOCK_COUNT, (last + 1) * FILTER_BLOCK_COUNT);
    this.cachedChunk = undefined;
  }

  private selectChunks({ first, last }: Pick<Segment, 'first' | 'last'>): Chunk[] {
    const sql = 'SELECT first, data FROM chunks WHERE first BETWEEN ? AND ? ORDER BY first';
    return prepareCached<Chunk>(this.database, sql).all(first, last);
  }
}
