import { matchesValue, type Query, type QueryTerm } from '../../../protocol/query.ts';
import { prepareCached, type Database } from '../database.ts';
import type { Interruptible } from '../time-slices.ts';
import { addMatches, computeCharacterMask, type Column } from './columns.ts';
import { WORDS_PER_BLOCK, FILTER_BLOCK_COUNT, buildProbes, type Probe } from './gram-filter.ts';
import type { Segment } from './compaction.ts';
import { RowSet } from './row-set.ts';

/** Lone surrogates and U+FFFD have the same UTF-8 encoding. */
const AMBIGUOUS_CHARACTER = /[\p{Cs}\ufffd]/u;

/** After a term passes `passThreshold` consecutive filters, only every `probeInterval`th segment is probed for it. */
const COMMON_TERM = { passThreshold: 4, probeInterval: 16 };

interface TermPlan {
  term: QueryTerm;
  field: string | undefined;
  needle: Buffer;
  probes: Probe[];
  isAmbiguous: boolean;
  consecutivePassCount: number;
}

function createTermPlan(term: QueryTerm): TermPlan {
  const { range } = term;
  const field = term.field?.path.join('.');
  const isNumber = range?.operator === '=' && term.field?.match === 'number';
  const pieces = (isNumber ? [String(range.bound)] : term.substrings).map((piece) => Buffer.from(piece));
  const isExactValue = isNumber || (term.field?.match === 'whole' && pieces.length === 1);
  return {
    term,
    field,
    needle: pieces.reduce((longest, piece) => (piece.length > longest.length ? piece : longest), Buffer.alloc(0)),
    probes: buildProbes(pieces, isExactValue ? field : undefined),
    isAmbiguous: term.substrings.some((piece) => AMBIGUOUS_CHARACTER.test(piece)),
    consecutivePassCount: 0,
  };
}

/** Answers a query from segments' indexes, without reading their records. */
export class SegmentSearch {
  /** The group that last ruled a segment out comes first, since it is likely to do so again. */
  private readonly groups: TermPlan[][];

  constructor(
    private readonly database: Database,
    query: Query,
  ) {
    this.groups = query.map((group) => group.map(createTermPlan));
  }

  /** False if `findRows` returns a superset of the matches. */
  get isExact(): boolean {
    return !this.groups.flat().some(({ isAmbiguous }) => isAmbiguous);
  }

  /** False if the segment's filter alone rules it out. */
  mayMatch(segment: Segment): boolean {
    const failedIndex = this.groups.findIndex(
      (group) => !group.some((plan) => plan.term.negated || plan.isAmbiguous || this.mayContainTerm(segment, plan)),
    );
    this.promoteGroup(failedIndex);
    return failedIndex < 0;
  }

  /**
   * Exact, except that a term that matches `AMBIGUOUS_CHARACTER` passes every row. The result is invalid if the segment
   * was removed during a suspension.
   */
  *findRows(segment: Segment): Interruptible<RowSet> {
    const rowCount = segment.last - segment.first + 1;
    const candidateRows = new RowSet(rowCount);
    candidateRows.addAll();
    for (const [index, group] of this.groups.entries()) {
      const matchingRows = new RowSet(rowCount);
      for (const plan of group) matchingRows.unionWith(yield* this.findTermRows(segment, plan, rowCount));
      candidateRows.intersectWith(matchingRows);
      if (candidateRows.size > 0) continue;
      this.promoteGroup(index);
      break;
    }
    return candidateRows;
  }

  private promoteGroup(index: number): void {
    if (index > 0) this.groups.unshift(...this.groups.splice(index, 1));
  }

  private mayContainTerm({ first }: Segment, plan: TermPlan): boolean {
    const { probes } = plan;
    if (
      ++plan.consecutivePassCount > COMMON_TERM.passThreshold &&
      plan.consecutivePassCount % COMMON_TERM.probeInterval > 0
    )
      return true;
    const selectStatement = prepareCached<string>(
      this.database,
      'SELECT hex(substr(bits, ?, 4)) FROM filters WHERE id = ?',
    ).pluck();
    const failedIndex = probes.findIndex(({ word, bits }) => {
      const hex = selectStatement.get(
        4 * (word % WORDS_PER_BLOCK) + 1,
        first * FILTER_BLOCK_COUNT + Math.floor(word / WORDS_PER_BLOCK),
      );
      return hex && (Buffer.from(hex, 'hex').readInt32LE() & bits) !== bits;
    });
    if (failedIndex > 0) probes.unshift(...probes.splice(failedIndex, 1));
    if (failedIndex >= 0) plan.consecutivePassCount = 0;
    return failedIndex < 0;
  }

  private *findTermRows(segment: Segment, plan: TermPlan, rowCount: number): Interruptible<RowSet> {
    const matchingRows = new RowSet(rowCount);
    const selectStatement = prepareCached<Buffer>(this.database, 'SELECT data FROM columns WHERE rowid = ?').pluck();
    for (const columnId of plan.isAmbiguous ? [] : this.findCandidateColumns(segment, plan)) {
      const data = selectStatement.get(columnId);
      if (data) addMatches(data, plan.term, plan.needle, matchingRows);
      yield;
      if (matchingRows.size === rowCount) break;
    }
    if (matchingRows.size === 0) plan.consecutivePassCount = 0;
    if (plan.isAmbiguous || plan.term.negated) matchingRows.invert();
    return matchingRows;
  }

  /** Returns rowids of `columns`, the smallest column first, since one may already match every row. */
  private findCandidateColumns({ first }: Segment, { term, field, needle }: TermPlan): number[] {
    const { database } = this;
    const fromClause = 'FROM columns WHERE segment = ? AND ~letters & ? = 0';
    if (!field)
      return prepareCached<number>(database, `SELECT rowid ${fromClause} ORDER BY length(data)`)
        .pluck()
        .all(first, computeCharacterMask(needle));
    const sql = `SELECT rowid, least, most ${fromClause} AND field = ?`;
    const isBounded = term.range && term.range.operator !== '=' && term.field?.match === 'number';
    return prepareCached<Column & { rowid: number }>(database, sql)
      .all(first, computeCharacterMask(needle), field)
      .filter(
        ({ least, most }) =>
          !isBounded || least === null || [least, most].some((bound) => matchesValue(term, String(bound))),
      )
      .map(({ rowid }) => rowid);
  }
}
