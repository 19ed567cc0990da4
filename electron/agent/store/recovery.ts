// Copies the readable rows of a corrupt database into a new one.
import Sqlite from 'better-sqlite3';
import { tryOrWarn, tryOrUndefined } from '../../common/errors.ts';
import { createLogger } from '../core/logger.ts';
import { TombstoneStore } from './chain/tombstones.ts';
import { readCheckpoint } from './chain/checkpoints.ts';
import { Signer } from './chain/signer.ts';
import { toRows } from './chain/record-ranges.ts';
import { prepareCached, type Database } from './database.ts';
import { insertRow } from './record-writer.ts';
import { FILL_ACCESS_KEYS } from './migrations.ts';
import { SegmentStore } from './segments/segment-store.ts';
import { StateStore } from './state-store.ts';

const logger = createLogger('store');

/** Growth factor of the rowid skip after a read error. It is small, so that a corrupt page loses few readable rows. */
const SKIP_GROWTH_FACTOR = 1.05;
const ROWID_TABLES = ['records', 'segments', 'chunks', 'columns', 'filters', 'bridges', 'exceptions', 'days', 'state'];

type RowValues = Record<string, unknown>;

function tryInsertRow(target: Database, table: string, row: RowValues): void {
  const columnNames = Object.keys(row).filter((name) => name !== 'position');
  const sql = `INSERT OR IGNORE INTO ${table} (${columnNames.join()}) VALUES (${columnNames.map((name) => `:${name}`).join()})`;
  tryOrWarn(logger, 'Cannot insert a recovered row', () => prepareCached(target, sql).run(row));
}

function copyReadableRows(source: Database, target: Database, table: string): void {
  const select = tryOrUndefined(() =>
    source.prepare<[number], RowValues>(`SELECT rowid AS position, * FROM ${table} WHERE rowid > ? ORDER BY rowid`),
  );
  for (
    let lastRowId = 0, skipCount = 1;
    select && lastRowId < Number.MAX_SAFE_INTEGER;
    skipCount = Math.ceil(skipCount * SKIP_GROWTH_FACTOR)
  ) {
    try {
      for (const row of select.iterate(lastRowId)) {
        // A corrupt page can hold keys out of order.
        if ((row.position as number) <= lastRowId)
          throw new Error(`Row ids of ${table} are out of order after ${lastRowId}`);
        tryInsertRow(target, table, row);
        [lastRowId, skipCount] = [row.position as number, 1];
      }
      return;
    } catch {
      lastRowId += skipCount;
    }
  }
}

/** Returns whether every row of `table` was readable. */
function tryCopyTable(source: Database, target: Database, table: string): boolean {
  const copyRows = (): boolean => {
    for (const row of source.prepare<[], RowValues>(`SELECT * FROM ${table}`).iterate())
      tryInsertRow(target, table, row);
    return true;
  };
  return tryOrUndefined(copyRows) ?? false;
}

/** Converts the readable chunks of each corrupt segment back into rows. */
function expandCorruptSegments(database: Database, signer: Signer): void {
  const segments = new SegmentStore(database);
  let first = 1;
  for (const intactSegment of [
    ...segments.listSegments().filter((segment) => segments.isIntact(segment, signer)),
    undefined,
  ]) {
    const gapRange = { first, last: (intactSegment?.first ?? Number.MAX_SAFE_INTEGER) - 1 };
    for (const row of segments.readRanges(gapRange).flatMap(toRows))
      tryOrWarn(logger, 'Cannot insert a recovered record', () => insertRow(database, row));
    segments.remove(gapRange);
    first = (intactSegment?.last ?? 0) + 1;
  }
}

/** Returns the number of recovered records. */
export function recoverRecords(corruptPath: string, target: Database): number {
  const source = tryOrWarn(logger, 'Cannot open the corrupt history', () =>
    new Sqlite(corruptPath, { readonly: true }).unsafeMode(true),
  );
  if (!source) return 0;
  // Makes SQLite read a truncated file, and skip corrupt schema entries.
  tryOrUndefined(() => source.pragma('writable_schema = ON'));
  const state = new StateStore(target);
  target.transaction(() => {
    for (const table of ROWID_TABLES) copyReadableRows(source, target, table);
    for (const table of ['incidents', 'texts']) tryCopyTable(source, target, table);
    // A partial baseline would report the missing entries as new files.
    if (!tryCopyTable(source, target, 'files')) {
      target.exec('DELETE FROM files');
      for (const key of ['baselined', 'baselineCoverage', 'baselineUsage'] as const) state.set(key, undefined);
    }
    const [signer, checkpoint] = [Signer.load(target), readCheckpoint(target)];
    const historyId = state.get('historyId') ?? checkpoint?.history;
    if (signer && historyId) {
      state.set('historyId', historyId);
      expandCorruptSegments(target, signer);
      new TombstoneStore(target, signer).coverGaps(historyId, checkpoint);
    }
    target.exec('DELETE FROM incidents WHERE worst_id NOT IN (SELECT id FROM records)');
    target.exec(FILL_ACCESS_KEYS);
  })();
  source.close();
  const compactedCountSql = 'SELECT total(last - first + 1) FROM segments';
  const uncompactedCountSql =
    'SELECT count(*) FROM records WHERE NOT EXISTS (SELECT 1 FROM segments WHERE id BETWEEN first AND last)';
  return target.prepare(`SELECT (${compactedCountSql}) + (${uncompactedCountSql})`).pluck().get() as number;
}
