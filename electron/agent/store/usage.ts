// Measures what records occupy. The file baseline and the other tables are not counted.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { RecordKind } from '../../protocol/events/record.ts';
import type { RetentionPolicy } from '../../protocol/retention.ts';
import { estimateRowBytes, getAccount, PAGE_BYTES } from './accounts.ts';
import { parseBody } from './chain/record-ranges.ts';
import { prepareCached, type Database } from './database.ts';
import { FILTER_BLOCK_COUNT } from './segments/gram-filter.ts';
import type { Segment } from './segments/compaction.ts';
import { SegmentStore } from './segments/segment-store.ts';

const ALERT_SHARE = 0.5;
const TOMBSTONE_BYTES = 280;
const SAMPLED_CHUNK_COUNT = 12;
/** Allows for the unused space in the pages of a segment's chunks and columns. */
const SEGMENT_OVERHEAD_FACTOR = 1.1;

const ROWS_PER_STEP = 256;

/** The sequence number up to which every row is measured. */
const lastMeasuredSequences = new WeakMap<Database, number>();

export interface Usage {
  account: string;
  bytes: number;
  recordCount: number;
}

export function sumBytes(usages: Pick<Usage, 'bytes'>[]): number {
  return usages.reduce((sum, { bytes }) => sum + bytes, 0);
}

export function getAlertBudget({ megabytes }: RetentionPolicy): number {
  return ALERT_SHARE * megabytes * 2 ** 20;
}

/** The size limit minus the bytes of alerts and tombstones. */
export function getEventBudget(database: Database, policy: RetentionPolicy, alertBytes: number): number {
  const tombstoneCount = prepareCached<number>(database, 'SELECT count(*) FROM bridges').pluck().get()!;
  return policy.megabytes * 2 ** 20 - Math.min(alertBytes, getAlertBudget(policy)) - tombstoneCount * TOMBSTONE_BYTES;
}

/** Usage of the rows up to `maxSequence`, the largest account first. */
export function getRowUsage(database: Database, kind: RecordKind, maxSequence = Infinity): Usage[] {
  const sql = `SELECT account, sum(bytes) AS bytes, count(*) AS recordCount FROM records INDEXED BY records_by_account
    WHERE bytes > 0 AND kind = ? AND id <= ? GROUP BY account ORDER BY 2 DESC`;
  return prepareCached<Usage>(database, sql).all(kind, maxSequence);
}

/** Usage of event rows and measured segments, the largest account first. */
export function getEventUsage(database: Database): Usage[] {
  const sql = `SELECT account, sum(bytes) AS bytes, sum(event_count) AS recordCount FROM (
      SELECT account, bytes, 1 AS event_count FROM records WHERE bytes > 0 AND kind = 'event'
      UNION ALL SELECT account, bytes, event_count FROM segment_usage
    ) GROUP BY account ORDER BY 2 DESC`;
  return prepareCached<Usage>(database, sql).all();
}

/** The account with the most text in a sample of the segment. */
function findDominantAccount(segments: SegmentStore, { first, last }: Segment): string {
  const lengths = new Map<string, number>();
  for (let index = 0; index < SAMPLED_CHUNK_COUNT; index++) {
    const sequence = first + Math.floor(((index + 0.5) * (last - first + 1)) / SAMPLED_CHUNK_COUNT);
    for (const body of segments.readChunk(sequence)?.bodies ?? []) {
      const account = getAccount(parseBody(body));
      lengths.set(account, (lengths.get(account) ?? 0) + body.length);
    }
  }
  return [...lengths].sort((a, b) => b[1] - a[1])[0]?.[0] ?? '';
}

/** Adds the missing rows of `segment_usage`. A segment is charged whole to its dominant account. */
async function measureSegments(database: Database, signal?: AbortSignal): Promise<void> {
  const selectNext = prepareCached<Segment>(
    database,
    'SELECT first, last FROM segments WHERE first NOT IN (SELECT first FROM segment_usage) LIMIT 1',
  );
  const insert = prepareCached(
    database,
    `INSERT INTO segment_usage SELECT first, :account,
      ${FILTER_BLOCK_COUNT * PAGE_BYTES} + CAST(${SEGMENT_OVERHEAD_FACTOR} * (length(times)
        + (SELECT total(length(data)) FROM chunks WHERE first BETWEEN :first AND :last)
        + (SELECT total(length(data)) FROM columns WHERE segment = :first)) AS INTEGER),
      last - first + 1 - (SELECT count(*) FROM records WHERE id BETWEEN :first AND :last)
    FROM segments WHERE first = :first`,
  );
  for (let segment; (segment = selectNext.get());) {
    insert.run({ ...segment, account: findDominantAccount(new SegmentStore(database), segment) });
    await yieldToEvents(undefined, { signal });
  }
}

async function measureRows(database: Database, signal?: AbortSignal): Promise<void> {
  const selectPage = prepareCached<{ id: number; body: string | null }>(
    database,
    `SELECT id, iif(bytes = 0, body) AS body FROM records WHERE id > ? AND id <= ? ORDER BY id LIMIT ${ROWS_PER_STEP}`,
  );
  const update = prepareCached(database, 'UPDATE records SET account = ?, bytes = ? WHERE id = ?');
  const lastId = prepareCached<number | null>(database, 'SELECT max(id) FROM records').pluck().get();
  for (;;) {
    const rows = selectPage.all(lastMeasuredSequences.get(database) ?? 0, lastId);
    if (rows.length === 0) return;
    database.transaction(() => {
      for (const { id, body } of rows)
        if (body !== null) update.run(getAccount(parseBody(body)), estimateRowBytes(body), id);
    })();
    lastMeasuredSequences.set(database, rows.at(-1)!.id);
    await yieldToEvents(undefined, { signal });
  }
}

/**
 * Call before `getRowUsage` and `getEventUsage`. Measuring is deferred, since most rows are compacted before it is
 * needed.
 */
export async function measureUsage(database: Database, signal?: AbortSignal): Promise<void> {
  await measureRows(database, signal);
  await measureSegments(database, signal);
}
