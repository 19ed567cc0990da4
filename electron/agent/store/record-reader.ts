import type { HistoryFilter, SearchPage } from '../../protocol/history.ts';
import { parseQuery, type Query } from '../../protocol/query.ts';
import type { Alert, RecordKind, Stored } from '../../protocol/events/record.ts';
import { prepareCached, type Database } from './database.ts';
import { filterMatches, UncompactedRows, type Order, type SequenceRange } from './uncompacted-rows.ts';
import type { Segment } from './segments/compaction.ts';
import { SegmentSearch } from './segments/segment-search.ts';
import { SegmentStore } from './segments/segment-store.ts';
import { isTimeSliceOver, waitForTimeSlice, type Interruptible } from './time-slices.ts';

/** The maximum number of segment records that one batch decompresses. */
const MAX_BATCH_ROWS = 64;

/** `scope` restricts the results to the records that the caller may read. */
export type RecordFilter = HistoryFilter & { scope?: Query };

export function buildQuery({ query = '', kind, category, scope = [] }: RecordFilter): Query {
  const fixedTerms = [kind && `kind:${kind}`, category && `category:${category}`].filter(Boolean).join(' ');
  return [...parseQuery(query), ...parseQuery(fixedTerms), ...scope];
}

/** Reads records in sequence-number order, which clock changes do not affect. */
export class RecordReader {
  private readonly segments: SegmentStore;

  constructor(private readonly database: Database) {
    this.segments = new SegmentStore(database);
  }

  getLastSequence(kind?: Extract<RecordKind, 'alert'>): number {
    const sql = kind
      ? "SELECT coalesce(max(id), 0) FROM records INDEXED BY alerts WHERE kind = 'alert'"
      : `SELECT max(coalesce((SELECT max(id) FROM records), 0),
          coalesce((SELECT last FROM segments ORDER BY first DESC LIMIT 1), 0),
          coalesce((SELECT last FROM bridges ORDER BY first DESC LIMIT 1), 0))`;
    return prepareCached<number>(this.database, sql).pluck().get()!;
  }

  /** Oldest first. */
  getLatestAlerts(limit: number): Stored<Alert>[] {
    const sql = "SELECT body FROM records INDEXED BY alerts WHERE kind = 'alert' ORDER BY id DESC LIMIT ?";
    const bodies = prepareCached<string>(this.database, sql).pluck().all(limit);
    return bodies.reverse().map((body) => JSON.parse(body) as Stored<Alert>);
  }

  /** Yields a batch, possibly empty, after each bounded step, so that the caller can suspend a long search. */
  *iterateBatches(filter: RecordFilter, order: Order): Generator<Stored[]> {
    for (const step of this.iterateSteps(filter, order)) if (step) yield step.records;
  }

  /** Oldest first. */
  *readAll(filter: RecordFilter): Interruptible<Stored[]> {
    const matchingRecords: Stored[] = [];
    for (const step of this.iterateSteps(filter, 'oldest')) {
      if (step) matchingRecords.push(...step.records);
      yield;
    }
    return matchingRecords;
  }

  /** Returns after `limit` records or `timeBudgetMs`, with the cursor for the next page in `rest`. */
  async readPage(filter: RecordFilter, order: Order, limit: number, timeBudgetMs = Infinity): Promise<SearchPage> {
    const matchingRecords: Stored[] = [];
    const startTime = performance.now();
    const maxSequence = this.getLastSequence();
    const before = Math.min(filter.before ?? Infinity, maxSequence + 1);
    for (const step of this.iterateSteps({ ...filter, before }, order)) {
      if (isTimeSliceOver()) await waitForTimeSlice();
      if (!step) continue;
      const { records, remainingRange } = step;
      if (matchingRecords.push(...records) > limit) {
        const { sequence } = matchingRecords[limit - 1]!.event;
        return {
          records: matchingRecords.slice(0, limit),
          through: maxSequence,
          rest: order === 'newest' ? { before: sequence } : { after: sequence },
        };
      }
      const now = performance.now();
      if (
        remainingRange.low <= remainingRange.high &&
        (matchingRecords.length === limit || now - startTime > timeBudgetMs)
      )
        return {
          records: matchingRecords,
          through: maxSequence,
          rest: order === 'newest' ? { before: remainingRange.high + 1 } : { after: remainingRange.low - 1 },
        };
    }
    return { records: matchingRecords, through: maxSequence };
  }

  /** Newest first. */
  async searchRecords(filter: RecordFilter, limit: number): Promise<Stored[]> {
    return (await this.readPage(filter, 'newest', limit)).records;
  }

  /** Yields `undefined` within a step, where it can be suspended. */
  private *iterateSteps(
    filter: RecordFilter,
    order: Order,
  ): Generator<{ records: Stored[]; remainingRange: SequenceRange } | undefined, void, void> {
    const { since = -Infinity, until = Infinity, before = Infinity, after = 0 } = filter;
    const query = buildQuery(filter);
    // Every alert has a row, so the `alerts` index is faster than the segments when there are no query terms.
    const isAlertsOnly = filter.kind === 'alert' && !filter.query && !filter.scope;
    const uncompactedRows = new UncompactedRows(this.database, query, filter.kind === 'alert');
    const search = new SegmentSearch(this.database, query);
    /** The matches in a segment that have yet to be read. */
    let pendingMatches: { first: number; ids: number[] } | undefined;

    const { segments } = this;
    function* findIds(segment: Segment, { low, high }: SequenceRange): Interruptible<number[]> {
      const rows = (yield* search.findRows(segment)).toArray();
      const times =
        rows.length > 0 && (segment.earliest < since || segment.latest > until) && segments.readTimes(segment);
      return rows
        .filter((row) => !times || (times[row]! >= since && times[row]! <= until))
        .map((row) => segment.first + row)
        .filter((id) => id >= low && id <= high);
    }
    /** Returns `segment` itself if its matches have yet to be found. */
    const readSegment = (segment: Segment, { low, high }: SequenceRange): [Stored[], SequenceRange] | Segment => {
      if (pendingMatches?.first !== segment.first) {
        const mayMatch = segment.latest >= since && segment.earliest <= until && search.mayMatch(segment);
        return mayMatch ? segment : [[], { low, high }];
      }
      const pendingIds = pendingMatches.ids;
      const ids = order === 'newest' ? pendingIds.splice(-MAX_BATCH_ROWS) : pendingIds.splice(0, MAX_BATCH_ROWS);
      const scannedRange = pendingIds.length === 0 ? { low, high } : { low: ids[0]!, high: ids.at(-1)! };
      return [ids.map((id) => this.segments.readRecord(id)), scannedRange];
    };
    // In a transaction, because another process may be compacting the same rows.
    const runStep = this.database.transaction((remainingRange: SequenceRange): [Stored[], SequenceRange] | Segment => {
      const { segment, span } = isAlertsOnly
        ? { segment: undefined, span: remainingRange }
        : this.findPartition(remainingRange, order);
      if (segment) return readSegment(segment, span);
      const scannedRange = uncompactedRows.getNextRange(span, order);
      return [uncompactedRows.read(scannedRange, since, until), scannedRange];
    });

    let remainingRange = { low: after + 1, high: Math.min(this.getLastSequence(), before - 1) };
    while (remainingRange.low <= remainingRange.high) {
      const result = runStep(remainingRange);
      if (!Array.isArray(result)) {
        // Outside the transaction. The next step checks that the segment still exists.
        pendingMatches = { first: result.first, ids: yield* findIds(result, remainingRange) };
        continue;
      }
      const [candidates, scannedRange] = result;
      remainingRange =
        order === 'newest'
          ? { ...remainingRange, high: scannedRange.low - 1 }
          : { ...remainingRange, low: scannedRange.high + 1 };
      const records = yield* filterMatches(query, candidates);
      yield { records: order === 'newest' ? records.reverse() : records, remainingRange };
    }
  }

  /** The segment, or the range between two segments, at the end of the given range that `order` reads first. */
  private findPartition({ low, high }: SequenceRange, order: Order): { segment?: Segment; span: SequenceRange } {
    const boundarySequence = order === 'newest' ? high : low;
    const segment = this.segments.findPreceding(boundarySequence);
    if (segment && segment.last >= boundarySequence)
      return { segment, span: { low: Math.max(low, segment.first), high: Math.min(high, segment.last) } };
    if (order === 'newest') return { span: { low: Math.max(low, (segment?.last ?? 0) + 1), high } };
    return {
      span: { low, high: Math.min(high, (this.segments.findFollowing(boundarySequence)?.first ?? Infinity) - 1) },
    };
  }
}
