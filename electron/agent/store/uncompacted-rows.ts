// Reads the records that are in no segment: the newest, and alerts whose segment was removed.
import { matchesQuery, type Query, type QueryTerm } from '../../protocol/query.ts';
import type { Stored } from '../../protocol/events/record.ts';
import type { Statement } from 'better-sqlite3';
import { prepareCached, type Database } from './database.ts';
import { isTimeSliceOver, type Interruptible } from './time-slices.ts';

/** The maximum number of rows that one step reads. */
const MAX_STEP_ROWS = 512;
const MAX_STEP_BYTES = 2 ** 20;
/** At worst LIKE compares each byte with each character of each needle, so longer needles shrink a step. */
const NEEDLE_CHARACTERS_PER_STEP = 32;

export type Order = 'newest' | 'oldest';

export interface SequenceRange {
  low: number;
  high: number;
}

/**
 * The longest substring of a term that is unescaped in the stored JSON and that LIKE can compare case-insensitively.
 */
function extractNeedle({ negated, substrings: pieces, range, field }: QueryTerm): string {
  if (range?.operator === '=' && field?.match === 'number' && !negated) return String(range.bound);
  const substrings = negated ? [] : pieces.flatMap((piece) => piece.split(/[^ -~]|["\\%]/));
  return substrings.reduce((longest, substring) => (substring.length > longest.length ? substring : longest), '');
}

export function* filterMatches(query: Query, records: Stored[]): Interruptible<Stored[]> {
  const matchingRecords: Stored[] = [];
  for (const record of records) {
    if (matchesQuery(query, record)) matchingRecords.push(record);
    if (query.length > 0 && isTimeSliceOver()) yield;
  }
  return matchingRecords;
}

/** Prefilters rows in SQL. The result is a superset of the matches, which `filterMatches` then narrows. */
export class UncompactedRows {
  private readonly fromClause: string;
  private readonly selectStatement: Statement<unknown[], string>;
  private readonly needles: string[];
  private readonly maxStepBytes: number;
  private stepRowCount = MAX_STEP_ROWS;

  constructor(
    private readonly database: Database,
    query: Query,
    isAlertsOnly: boolean,
  ) {
    const groups = query.map((group) => group.map(extractNeedle)).filter((needles) => !needles.includes(''));
    const likeConditions = groups.map((needles) => ` AND (${needles.map(() => 'body LIKE ?').join(' OR ')})`).join('');
    this.needles = groups.flat().map((needle) => `%${needle}%`);
    this.maxStepBytes = MAX_STEP_BYTES / Math.max(1, this.needles.join('').length / NEEDLE_CHARACTERS_PER_STEP);
    // `kind` is a literal, because SQLite does not use a partial index for a bound parameter.
    this.fromClause = `FROM records ${isAlertsOnly ? 'INDEXED BY alerts' : 'NOT INDEXED'} WHERE id BETWEEN ? AND ?${isAlertsOnly ? " AND kind = 'alert'" : ''}`;
    this.selectStatement = database
      .prepare<unknown[], string>(
        `SELECT body ${this.fromClause} AND time BETWEEN ? AND ?${likeConditions} ORDER BY id`,
      )
      .pluck();
  }

  /** The subrange that fits one step, at the end of the given range that `order` reads first. */
  getNextRange({ low, high }: SequenceRange, order: Order): SequenceRange {
    const sql = `SELECT count(*) AS rowCount, min(id) AS min, max(id) AS max, total(size) AS bytes FROM (
      SELECT id, octet_length(body) AS size ${this.fromClause} ORDER BY id ${order === 'newest' ? 'DESC' : ''} LIMIT ?)`;
    const measureStatement = prepareCached<Record<'rowCount' | 'min' | 'max' | 'bytes', number>>(this.database, sql);
    for (;;) {
      const limit = this.stepRowCount;
      const { rowCount, min, max, bytes } = measureStatement.get(low, high, limit)!;
      const fittingCount = Math.floor((0.9 * rowCount * this.maxStepBytes) / bytes);
      if (rowCount > 0) this.stepRowCount = Math.max(1, Math.min(MAX_STEP_ROWS, fittingCount));
      if (bytes > this.maxStepBytes && rowCount > 1) continue;
      if (rowCount < limit) return { low, high };
      return order === 'newest' ? { low: min, high } : { low, high: max };
    }
  }

  /** Oldest first. */
  read({ low, high }: SequenceRange, since: number, until: number): Stored[] {
    return this.selectStatement.all(low, high, since, until, ...this.needles).map((body) => JSON.parse(body) as Stored);
  }
}
