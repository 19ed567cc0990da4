import { hash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyMigrations, openForReading, openInMemory } from '../../../electron/agent/store/database.ts';
import { computeHistogram } from '../../../electron/agent/store/histogram.ts';
import { IncidentStore } from '../../../electron/agent/store/incident-store.ts';
import { MIGRATIONS, SCHEMA_VERSION } from '../../../electron/agent/store/migrations.ts';
import { compactRows } from '../../../electron/agent/store/segments/compaction.ts';
import { matchesQuery, parseQuery } from '../../../electron/protocol/query.ts';
import { DAY_MS, HOUR_MS } from '../../../electron/common/time.ts';
import { extractReleasedHistory } from '../../fixtures/released-history.ts';
import { createTemporaryDirectory } from '../../support/temporary-directory.ts';
import { createProcessStart } from '../../support/samples.ts';
import { createAlertAtTime, openStore, createProcessStarts } from '../../support/store.ts';

test('a later migration keeps the records, and a failed one changes nothing', async () => {
  const { database, journal, listRecords } = openStore();
  journal.commit(createProcessStarts(3, 'ls'));
  expect(() => applyMigrations(database, [...MIGRATIONS, 'DELETE FROM records; NOT SQL'])).toThrow('syntax error');
  expect(database.pragma('user_version', { simple: true })).toBe(SCHEMA_VERSION);
  applyMigrations(database, [...MIGRATIONS, 'ALTER TABLE records ADD COLUMN note TEXT']);
  expect(database.pragma('user_version', { simple: true })).toBe(SCHEMA_VERSION + 1);
  expect(await listRecords()).toHaveLength(3);
});

test('a migrated history of format 3 has the same schema as a new one', () => {
  const describeSchema = (database: Sqlite.Database) =>
    ['table_list(s.name)', 'table_xinfo(s.name)', 'index_xinfo(s.name)'].map((pragma) =>
      database
        .prepare(
          `SELECT s.name AS object, iif(s.type = 'index', s.sql, '') AS sql, p.* FROM sqlite_schema s, pragma_${pragma} p ORDER BY 1`,
        )
        .all(),
    );
  const database = new Sqlite(extractReleasedHistory(createTemporaryDirectory()));
  expect(database.pragma('user_version', { simple: true })).toBe(3);
  applyMigrations(database);
  expect(describeSchema(database)).toEqual(describeSchema(openInMemory()));
  database.close();
});

test.for([1, 2])('a history of format %i is refused and left unchanged', (format) => {
  const directory = createTemporaryDirectory();
  const path = join(directory, 'history.db');
  new Sqlite(path).exec(`CREATE TABLE records (id INTEGER PRIMARY KEY); PRAGMA user_version = ${format}`).close();
  const originalBytes = readFileSync(path);
  for (const open of [openStore, openForReading]) expect(() => open(path)).toThrow('with Picket 263b46a first');
  expect([readdirSync(directory), readFileSync(path).equals(originalBytes)]).toEqual([['history.db'], true]);
});

test('a history whose id was deleted accepts new records, and fails verification', async () => {
  const path = join(createTemporaryDirectory(), 'history.db');
  const firstStore = openStore(path);
  firstStore.journal.commit(createProcessStarts(3, 'ls'));
  firstStore.database.exec("DELETE FROM state WHERE key = 'historyId'");
  const { journal, listRecords, verifyHistory } = openStore(path);
  journal.commit(createProcessStarts(1, 'ls'));
  expect([(await listRecords()).length, (await verifyHistory()).intact]).toEqual([4, false]);
});

test('a database from a newer Picket is refused', () => {
  const path = join(createTemporaryDirectory(), 'history.db');
  new Sqlite(path).exec('PRAGMA user_version = 999').close();
  expect(() => openStore(path)).toThrow('newer Picket');
  expect(() => openForReading(path)).toThrow('newer Picket');
});

test('searches and histograms give exactly what matching every record would, compacted or not', async () => {
  const { database, journal, history, compactRows, listRecords } = openStore();
  const unit = fc.constantFrom(
    'a',
    'B',
    'É',
    'é',
    '%',
    '_',
    '\\',
    "'",
    '\t',
    ' ',
    '*',
    'abcde',
    '\udcff',
    '\ufffd',
    '😀',
    'İ',
  );
  const text = fc.string({ unit, minLength: 1, maxLength: 4 });
  for (let batchIndex = 0; batchIndex < 5; batchIndex++) {
    const samples = await fc.sample(fc.tuple(text, fc.nat(2 * HOUR_MS)), { numRuns: 130, seed: batchIndex });
    journal.commit([
      ...samples.map(([command, time]) =>
        createProcessStart(`x${batchIndex} ${command}`, { time: time + batchIndex * HOUR_MS }),
      ),
      createAlertAtTime(batchIndex * HOUR_MS),
    ]);
    if (batchIndex < 4) compactRows();
  }
  const records = await listRecords();
  const { pid } = records[300].process!;
  const term = fc.oneof(
    fc
      .tuple(fc.constantFrom('', '-', 'command:', '-command:', 'x2 OR '), text)
      .map(([prefix, value]) => `${prefix}"${value}"`),
    fc.constantFrom(
      `pid:${pid}`,
      `pid:>${pid}`,
      `-pid:<=${pid}`,
      'process:x1',
      'process:x*',
      'process:x',
      '-severity:*',
      'severity:>=low',
      'kind:alert',
      'id:<200',
    ),
  );
  await fc.assert(
    fc.property(fc.array(term, { maxLength: 3 }), fc.nat(3 * HOUR_MS), fc.nat(200), async (terms, since, limit) => {
      const filter = { query: terms.join(' '), since, until: since + 3 * HOUR_MS - 1 };
      const getTimestamps = (list: typeof records) => list.map((record) => Date.parse(record['@timestamp']));
      const expectedRecords = records.filter(
        (record) =>
          getTimestamps([record]).every((time) => time >= since && time <= filter.until) &&
          matchesQuery(parseQuery(filter.query), record),
      );
      const { records: firstPage, rest: nextCursor } = await history.readPage(filter, 'newest', limit + 1);
      expect([
        ...firstPage,
        ...(nextCursor ? await history.searchRecords({ ...filter, ...nextCursor }, Infinity) : []),
      ]).toEqual(expectedRecords);
      expect([...history.iterateBatches(filter, 'oldest')].flat()).toEqual(expectedRecords.toReversed());
      expect((await computeHistogram(database, filter, 3, Infinity)).counts).toEqual(
        [0, 1, 2].map(
          (bucketIndex) =>
            getTimestamps(expectedRecords).filter((time) => Math.floor((time - since) / HOUR_MS) === bucketIndex)
              .length,
        ),
      );
    }),
    { numRuns: 150 },
  );
});

test('a histogram that runs out of time says that it is an estimate', async () => {
  const { database, journal, compactRows } = openStore();
  for (let hour = 0; hour < 4; hour++) {
    journal.commit([
      ...createProcessStarts(30, 'ls', hour * HOUR_MS),
      ...createProcessStarts(10, 'rare', hour * HOUR_MS),
    ]);
    compactRows();
  }
  expect(await computeHistogram(database, { query: 'rare', since: 0, until: 4 * HOUR_MS - 1 }, 4, 0)).toMatchObject({
    counts: [10, 10, 10, 10],
    exact: false,
  });
});

test('batches cover a long history once, in either order, also during compaction', () => {
  const { journal, history, compactRows } = openStore();
  journal.commit(Array.from({ length: 10_000 }, (_, index) => createProcessStart(index % 7 ? 'ls' : 'rare')));
  const batches = history.iterateBatches({ query: 'rare' }, 'oldest');
  const firstBatch = batches.next().value!;
  compactRows();
  const ids = [firstBatch, ...batches].flat().map(({ event }) => event.sequence);
  expect(ids).toEqual(Array.from({ length: 1429 }, (_, index) => 7 * index + 1));
  expect([...history.iterateBatches({ query: 'rare' }, 'newest')].flat().map(({ event }) => event.sequence)).toEqual(
    ids.reverse(),
  );
});

test.for([false, true])(
  'retention removes expired records, but not an unreviewed alert (compacted: %s)',
  async (isCompacted) => {
    const { journal, listRecords, compactRows, applyRetention, verifyHistory } = openStore();
    journal.commit([
      createAlertAtTime(0),
      ...Array.from({ length: 10 }, (_, day) => createProcessStart(`day${day}`, { time: day * DAY_MS })),
    ]);
    if (isCompacted) compactRows();
    await applyRetention(3, 100, 9.5 * DAY_MS);
    expect((await listRecords()).map(({ process, event }) => process?.name ?? event.kind)).toEqual([
      'day9',
      'day8',
      'day7',
      'day6',
      'alert',
    ]);
    expect(await verifyHistory()).toMatchObject({ intact: true, records: 5, removed: 6 });
  },
);

test('a clock that jumps ahead deletes nothing', async () => {
  const { journal, applyRetention } = openStore();
  journal.commit([0, 1, 2, 4000].map((day) => createProcessStart('ls', { time: day * DAY_MS })));
  expect(await applyRetention(30, 100, 4000 * DAY_MS)).toBe(0);
});

test('over the size limit the oldest events are removed, alerts stay, the file shrinks and the history verifies', async () => {
  const { database, journal, listRecords, compactRows, applyRetention, verifyHistory } = openStore();
  journal.commit([createAlertAtTime(0)]);
  for (let batchIndex = 0; batchIndex < 6; batchIndex++) {
    journal.commit(Array.from({ length: 500 }, () => createProcessStart(`ls ${randomBytes(300).toString('hex')}`)));
    if (batchIndex < 5) compactRows();
  }
  new IncidentStore(database).updateState(undefined, 'acknowledged', 1);
  await applyRetention(30, 3, 0);
  const remainingRecords = await listRecords();
  expect([
    remainingRecords[0].event.sequence,
    remainingRecords.at(-1)!.event.kind,
    remainingRecords.length > 1000,
  ]).toEqual([3001, 'alert', true]);
  expect(Number(database.pragma('page_count', { simple: true })) * 4096).toBeLessThan(3.01 * 2 ** 20);
  expect(await verifyHistory()).toMatchObject({
    intact: true,
    records: remainingRecords.length,
    removed: 3001 - remainingRecords.length,
  });
});

test('acknowledging skips an incident that has newer alerts', () => {
  const { database, journal } = openStore();
  journal.commit([createAlertAtTime(0), createAlertAtTime(HOUR_MS)]);
  const incidents = new IncidentStore(database);
  incidents.updateState(undefined, 'acknowledged', 1);
  expect(incidents.listByState('open', 10).map(({ alert }) => alert.event.sequence)).toEqual([2]);
});

test('on a full disk records wait, losses are counted, and writing resumes by itself', async () => {
  const { database, journal, history, verifyHistory } = openStore();
  const recovery = new Promise((resolve) => journal.once('recovered', (...eventArguments) => resolve(eventArguments)));
  database.pragma(`max_page_count = ${Number(database.pragma('page_count', { simple: true }))}`);
  journal.commit(createProcessStarts(10_000, 'ls'));
  journal.commit([...createProcessStarts(5, 'ls'), createAlertAtTime(0)]);
  expect(journal.problem).toContain('the disk is full');
  database.pragma('max_page_count = 1000000');
  expect(await recovery).toEqual(['the disk is full', 5]);
  expect(history.getLastSequence('alert')).toBe(10_001);
  expect([journal.problem, history.getLastSequence(), (await verifyHistory()).intact]).toEqual([
    undefined,
    10_001,
    true,
  ]);
});

test('segments are encoded as the stored ones were, which later releases must still read', () => {
  const { database, journal } = openStore();
  const event = { kind: 'event', category: 'host', action: 'test' } as const;
  journal.commit([{ '@timestamp': '2027-01-01T00:00:00.000Z', event, message: 'É, and a longer text' }]);
  const { columns, filter } = compactRows(database, 0);
  const index = [...columns.map(({ data, letters }) => Buffer.from([...data, letters % 251])), filter];
  expect(hash('sha256', Buffer.concat(index))).toMatchInlineSnapshot(
    `"4de91defcc514211d0c7529181d77b5f493bb68b1bd60b0820ce2c35be4aecac"`,
  );
});
