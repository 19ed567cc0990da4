// Enforces `retention.megabytes`. Alerts and events have separate budgets, and each evicts its largest account first.
import { SEVERITIES } from '../../protocol/events/severity.ts';
import type { RetentionPolicy } from '../../protocol/retention.ts';
import { computeFairQuota } from './accounts.ts';
import { prepareCached, type Database } from './database.ts';
import { ROWS_PER_STEP, type RecordRemover } from './record-remover.ts';
import type { Segment } from './segments/compaction.ts';
import { SegmentStore } from './segments/segment-store.ts';
import { getAlertBudget, getEventBudget, getEventUsage, getRowUsage, sumBytes } from './usage.ts';

/** Bounds the event rows restored from removed segments, since rows are larger and slower to search. */
const RESTORED_ROWS_LIMIT = { share: 0.25, bytes: 32 * 2 ** 20 };

interface AlertRow {
  id: number;
  bytes: number;
  /** The severity rank of the open incident whose worst alert it is, or -1. */
  openRank: number;
  /** The account of the segment that holds it. */
  segmentAccount: string | null;
}

async function evictAlerts(
  database: Database,
  remover: RecordRemover,
  account: string,
  excessBytes: number,
): Promise<void> {
  const segments = new SegmentStore(database);
  const lastCompactedSequence = segments.getLastCompactedSequence();
  const selectPage = prepareCached<AlertRow>(
    database,
    `SELECT id, bytes,
      coalesce((SELECT rank FROM incidents INDEXED BY incidents_by_alert WHERE worst_id = id AND state = 'open'), -1) AS openRank,
      (SELECT iif(last >= id, segment_usage.account) FROM segments JOIN segment_usage USING (first)
        WHERE first <= id ORDER BY first DESC LIMIT 1) AS segmentAccount
    FROM records INDEXED BY records_by_account WHERE bytes > 0 AND kind = 'alert' AND account = ? AND id > ? ORDER BY id LIMIT ${ROWS_PER_STEP}`,
  );
  // First the alerts whose removal expands no other account's segment. Last those of open incidents, by severity.
  const passes: ((row: AlertRow) => boolean)[] = [
    ({ id, openRank, segmentAccount }) =>
      openRank < 0 && id <= lastCompactedSequence && (segmentAccount ?? account) === account,
    ...[-1, ...SEVERITIES.keys()].map((maxRank) => (row: AlertRow) => row.openRank <= maxRank),
  ];
  for (const isEligible of passes) {
    for (let rows, cursor = 0; excessBytes > 0 && (rows = selectPage.all(account, cursor)).length > 0;) {
      const ids: number[] = [];
      for (const { id, bytes } of rows.filter(isEligible)) {
        if (excessBytes <= 0) break;
        const segment = segments.findPreceding(id);
        if (segment && segment.last >= id) await remover.removeSegment(segment, (event) => event.account !== account);
        ids.push(id);
        excessBytes -= bytes;
      }
      await remover.removeRows(ids);
      cursor = rows.at(-1)!.id;
    }
  }
}

/** Removes some of the oldest events of one account. Returns false if they are within `budget`. */
async function evictEvents(database: Database, remover: RecordRemover, budget: number): Promise<boolean> {
  const usages = getEventUsage(database);
  if (usages.length === 0 || sumBytes(usages) <= budget) return false;
  const lastCompactedSequence = new SegmentStore(database).getLastCompactedSequence();
  const restoredRowUsages = getRowUsage(database, 'event', lastCompactedSequence);
  const hasExcessRows =
    sumBytes(restoredRowUsages) > Math.max(0, Math.min(RESTORED_ROWS_LIMIT.share * budget, RESTORED_ROWS_LIMIT.bytes));
  const { account } = (hasExcessRows ? restoredRowUsages : usages)[0]!;
  const segment = prepareCached<Pick<Segment, 'first' | 'last'>>(
    database,
    'SELECT first, last FROM segment_usage JOIN segments USING (first) WHERE account = ? ORDER BY first LIMIT 1',
  ).get(account);
  const sql = `SELECT id FROM records WHERE bytes > 0 AND kind = 'event' AND account = ? AND id <= ? ORDER BY id LIMIT ${ROWS_PER_STEP}`;
  const ids = prepareCached<number>(database, sql)
    .pluck()
    .all(account, hasExcessRows ? lastCompactedSequence : (segment?.first ?? Infinity));
  if (ids.length > 0) await remover.removeRows(ids);
  else await remover.removeSegment(segment!, (event) => event.account !== account);
  return true;
}

/** Call after `measureUsage`. */
export async function enforceSizeLimit(
  database: Database,
  remover: RecordRemover,
  policy: RetentionPolicy,
): Promise<void> {
  const alertUsages = getRowUsage(database, 'alert');
  const quota = computeFairQuota(
    alertUsages.map(({ bytes }) => bytes),
    getAlertBudget(policy),
  );
  for (const { account, bytes } of alertUsages)
    if (bytes > quota) await evictAlerts(database, remover, account, bytes - quota);
  while (await evictEvents(database, remover, getEventBudget(database, policy, sumBytes(alertUsages))));
}
