import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { TombstoneStore, type Tombstone } from './chain/tombstones.ts';
import type { Signer } from './chain/signer.ts';
import type { Row } from './rows.ts';
import { toRows } from './chain/record-ranges.ts';
import { prepareCached, type Database } from './database.ts';
import { insertRow } from './record-writer.ts';
import type { Segment } from './segments/compaction.ts';
import { SegmentStore } from './segments/segment-store.ts';

export const ROWS_PER_STEP = 200;

/** Removes records in short transactions, and writes a signed tombstone for each removed range. */
export class RecordRemover {
  removedCount = 0;
  /** Called with the rows of each committed step. */
  onRemoved: ((rows: Row[]) => void) | undefined;
  private readonly tombstones: TombstoneStore;
  private readonly segments: SegmentStore;

  constructor(
    private readonly database: Database,
    signer: Signer,
    private readonly signal?: AbortSignal,
  ) {
    this.tombstones = new TombstoneStore(database, signer);
    this.segments = new SegmentStore(database);
  }

  /** `ids` are ascending, and outside every segment. An incident is removed with its worst alert. */
  removeRows(ids: number[]): Promise<void> {
    return this.runStep(() =>
      ids.flatMap((id) => {
        prepareCached(this.database, 'DELETE FROM incidents WHERE worst_id = ?').run(id);
        const { previous, body } = prepareCached<Row>(
          this.database,
          'DELETE FROM records WHERE id = ? RETURNING *',
        ).get(id)!;
        return toRows({ first: id, previous, bodies: [body], hashPrefixes: [] });
      }),
    );
  }

  /** The segment's alerts have rows already. The events that `isKept` accepts are restored as rows. */
  removeSegment(segment: Pick<Segment, 'first' | 'last'>, isKept: (event: Row) => boolean): Promise<void> {
    return this.runStep(() => {
      const events = this.segments
        .readRanges(segment)
        .flatMap(toRows)
        .filter(({ kind }) => kind === 'event');
      this.segments.remove(segment);
      for (const row of events.filter(isKept)) insertRow(this.database, row);
      return events.filter((row) => !isKept(row));
    });
  }

  private async runStep(deleteRows: () => Row[]): Promise<void> {
    const rows = this.database.transaction(() => this.addTombstones(deleteRows()))();
    this.removedCount += rows.length;
    this.onRemoved?.(rows);
    if (rows.length > 0) this.database.exec('PRAGMA incremental_vacuum');
    await yieldToEvents(undefined, { signal: this.signal });
  }

  private addTombstones(rows: Row[]): Row[] {
    const newTombstones: Tombstone[] = [];
    for (const { id, previous, link } of rows) {
      const tombstone = newTombstones.at(-1);
      if (tombstone?.last === id - 1 && tombstone.after === previous)
        Object.assign(tombstone, { last: id, after: link });
      else newTombstones.push({ first: id, last: id, cause: 'retention', before: previous, after: link });
    }
    for (const tombstone of newTombstones) this.tombstones.add(tombstone);
    return rows;
  }
}
