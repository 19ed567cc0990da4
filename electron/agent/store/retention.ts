import type { RetentionPolicy, RetentionPreview } from '../../protocol/retention.ts';
import { DAY_MS } from '../../common/time.ts';
import { computeFairQuota } from './accounts.ts';
import type { Signer } from './chain/signer.ts';
import type { Row } from './rows.ts';
import { prepareCached, type Database } from './database.ts';
import { enforceSizeLimit } from './eviction.ts';
import { RecordRemover, ROWS_PER_STEP } from './record-remover.ts';
import type { Segment } from './segments/compaction.ts';
import { SegmentStore } from './segments/segment-store.ts';
import {
  getAlertBudget,
  getEventBudget,
  getEventUsage,
  getRowUsage,
  measureUsage,
  sumBytes,
  type Usage,
} from './usage.ts';

const IS_UNCOMPACTED = 'id > coalesce((SELECT last FROM segments WHERE first <= id ORDER BY first DESC LIMIT 1), 0)';
/** An open incident keeps its worst alert at any age. */
const IS_EXPIRED = `time < ?
  AND NOT EXISTS (SELECT 1 FROM incidents INDEXED BY incidents_by_alert WHERE worst_id = id AND state = 'open')`;

/** Only days with a record count, so a forward clock jump or a long downtime deletes nothing. */
export function getAgeCutoff(database: Database, retentionDays: number, now: number): number {
  const sql = 'SELECT day FROM days WHERE day <= ? ORDER BY day DESC LIMIT 2 OFFSET ?';
  const [oldestRetainedDay, expiredDay] = prepareCached<number>(database, sql)
    .pluck()
    .all(now / DAY_MS, retentionDays);
  return expiredDay === undefined ? -Infinity : oldestRetainedDay! * DAY_MS;
}

/** The size of the whole database, excluding free pages. */
export function getUsedBytes(database: Database): number {
  const readPragma = (name: string): number => database.pragma(name, { simple: true }) as number;
  return (readPragma('page_count') - readPragma('freelist_count')) * readPragma('page_size');
}

/** False if the whole database fits the smaller budget, so that nothing needs measuring. */
function mayExceedSize(database: Database, policy: RetentionPolicy): boolean {
  return getUsedBytes(database) > getAlertBudget(policy);
}

/**
 * Includes the oldest remaining segment if it begins before `cutoff`, but no later segment with some old imported
 * records.
 */
function findExpiredSegments(segments: SegmentStore, cutoff: number): Segment[] {
  let isOldest = true;
  return segments.listSegments().filter((segment) => {
    const isExpired = segment.latest < cutoff || (isOldest && segments.readTimes(segment)[0]! < cutoff);
    isOldest &&= isExpired;
    return isExpired;
  });
}

/** Returns how many records it removed. `onEvicted` receives those that the size limit removed. */
export async function applyRetention(
  database: Database,
  signer: Signer,
  policy: RetentionPolicy,
  now: number,
  { signal, onEvicted }: { signal?: AbortSignal; onEvicted?: (rows: Row[]) => void } = {},
): Promise<number> {
  const remover = new RecordRemover(database, signer, signal);
  const cutoff = getAgeCutoff(database, policy.days, now);
  if (cutoff > -Infinity) {
    for (const segment of findExpiredSegments(new SegmentStore(database), cutoff))
      await remover.removeSegment(segment, ({ time }) => time >= cutoff);
    const sql = `SELECT id FROM records WHERE ${IS_EXPIRED} AND ${IS_UNCOMPACTED} AND id > ? ORDER BY id LIMIT ${ROWS_PER_STEP}`;
    const selectPage = prepareCached<number>(database, sql).pluck();
    for (let ids = [0]; (ids = selectPage.all(cutoff, ids.at(-1))).length > 0;) await remover.removeRows(ids);
    prepareCached(database, 'DELETE FROM days WHERE day < ?').run(cutoff / DAY_MS);
  }
  if (mayExceedSize(database, policy)) {
    await measureUsage(database, signal);
    remover.onRemoved = onEvicted;
    await enforceSizeLimit(database, remover, policy);
  }
  return remover.removedCount;
}

/** Assumes that the records of an account are of equal size. */
function estimateEvictedCount(usages: Usage[], budget: number): number {
  const quota = computeFairQuota(
    usages.map(({ bytes }) => bytes),
    budget,
  );
  return usages.reduce(
    (sum, { bytes, recordCount }) => sum + Math.ceil(recordCount * Math.max(0, 1 - quota / bytes)),
    0,
  );
}

/** Counts what `applyRetention` would remove. */
export async function previewRetention(
  database: Database,
  policy: RetentionPolicy,
  now: number,
  signal?: AbortSignal,
): Promise<RetentionPreview> {
  const isMeasured = mayExceedSize(database, policy);
  if (isMeasured) await measureUsage(database, signal);
  const cutoff = getAgeCutoff(database, policy.days, now);
  const expiredCounts = { event: 0, alert: 0 };
  if (cutoff > -Infinity) {
    const segments = new SegmentStore(database);
    const countRows = (sql: string, ...values: number[]): number =>
      prepareCached<number>(database, `SELECT count(*) FROM records WHERE ${sql}`)
        .pluck()
        .get(...values)!;
    for (const kind of ['event', 'alert'] as const)
      expiredCounts[kind] = countRows(`kind = '${kind}' AND ${IS_EXPIRED} AND ${IS_UNCOMPACTED}`, cutoff);
    for (const segment of findExpiredSegments(segments, cutoff)) {
      const { first, last, latest } = segment;
      const recordCount =
        latest < cutoff ? last - first + 1 : segments.readTimes(segment).filter((time) => time < cutoff).length;
      expiredCounts.event += recordCount - countRows('time < ? AND id BETWEEN ? AND ?', cutoff, first, last);
      expiredCounts.alert += countRows(`${IS_EXPIRED} AND id BETWEEN ? AND ?`, cutoff, first, last);
    }
  }
  const [alertUsages, eventUsages] = isMeasured ? [getRowUsage(database, 'alert'), getEventUsage(database)] : [[], []];
  // Both limits remove the oldest records first, so the stricter one decides.
  const alertCount = Math.max(expiredCounts.alert, estimateEvictedCount(alertUsages, getAlertBudget(policy)));
  const eventCount = Math.max(
    expiredCounts.event,
    estimateEvictedCount(eventUsages, getEventBudget(database, policy, sumBytes(alertUsages))),
  );
  return { eventCount, alertCount, exact: eventCount === expiredCounts.event && alertCount === expiredCounts.alert };
}
