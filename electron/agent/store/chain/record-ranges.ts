// The hash chain: each record's chain hash is the SHA-256 of the previous chain hash and the record's JSON.
import { hash } from 'node:crypto';
import { tryOrUndefined } from '../../../common/errors.ts';
import type { Stored } from '../../../protocol/events/record.ts';
import { getAccount } from '../accounts.ts';
import type { Database } from '../database.ts';
import type { RecordRange, Row } from '../rows.ts';
import { SegmentStore } from '../segments/segment-store.ts';

const ROWS_PER_READ = 1000;

export function computeChainHash(previous: string, body: string): string {
  return hash('sha256', previous + body);
}

export function computeLastChainHash({ previous, bodies }: RecordRange): string {
  return bodies.reduce(computeChainHash, previous);
}

/** Recomputes the chain hashes, so that an altered record breaks the chain. */
export function toRows({ first, previous, bodies }: RecordRange): Row[] {
  return bodies.map((body, index) => {
    const record = parseBody(body) ?? {};
    const { event, '@timestamp': timestamp = '' } = record;
    const [kind, category] = [event?.kind ?? 'event', event?.category ?? 'host'];
    const row = { id: first + index, time: Date.parse(timestamp) || 0, kind, category, body, previous };
    return { ...row, account: getAccount(record), link: (previous = computeChainHash(previous, body)) };
  });
}

/** Returns undefined for invalid JSON, since `body` may have been tampered with. */
export function parseBody(body: string): Partial<Stored> | undefined {
  return tryOrUndefined(() => JSON.parse(body) as Stored);
}

function toRecordRange({ id, previous, body, link }: Row): RecordRange {
  return { first: id, previous, bodies: [body], hashPrefixes: [link] };
}

/** Every record once, oldest first, whether it is a row or in a segment. A chunk that cannot be read is left out. */
export function* iterateRecordRanges(database: Database): Generator<RecordRange> {
  const segments = new SegmentStore(database);
  const select = database.prepare<[number, number], Row>(
    `SELECT * FROM records WHERE id > ? AND id < ? ORDER BY id LIMIT ${ROWS_PER_READ}`,
  );
  let lastSequence = 0;
  function* iterateRows(endSequence: number): Generator<RecordRange> {
    for (let rows; (rows = select.all(lastSequence, endSequence)).length > 0; lastSequence = rows.at(-1)!.id)
      yield* rows.map(toRecordRange);
  }
  for (const segment of segments.listSegments()) {
    yield* iterateRows(segment.first);
    yield* segments.readRanges(segment);
    lastSequence = segment.last;
  }
  yield* iterateRows(Infinity);
}
