import { closeSync, openSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { TombstoneStore } from '../../../electron/agent/store/chain/tombstones.ts';
import { getOriginPath } from '../../../electron/agent/store/chain/origin.ts';
import type { Row } from '../../../electron/agent/store/rows.ts';
import { computeChainHash } from '../../../electron/agent/store/chain/record-ranges.ts';
import { verifyHistory } from '../../../electron/agent/store/chain/verify.ts';
import { getCorruptionMarkerPath } from '../../../electron/agent/store/database.ts';
import { IncidentStore } from '../../../electron/agent/store/incident-store.ts';
import { StateStore } from '../../../electron/agent/store/state-store.ts';
import { DAY_MS } from '../../../electron/common/time.ts';
import { createAlertAtTime, openStore, createProcessStarts } from '../../support/store.ts';

/** Records 1 to 120 are compacted, and 121 to 140 are rows. 60 is an alert. */
async function createSignedStore() {
  const store = openStore();
  store.journal.commit([
    ...createProcessStarts(59, 'ls', 0),
    createAlertAtTime(0),
    ...createProcessStarts(60, 'cat', 0),
  ]);
  store.compactRows();
  store.journal.commit(createProcessStarts(20, 'vim', 5 * DAY_MS));
  expect(await store.verifyHistory()).toMatchObject({ intact: true, records: 140, checkpoint: { sequence: 140 } });
  return store;
}

test.for([
  ['an edited record', "UPDATE records SET body = replace(body, 'vim', 'ed') WHERE id = 130", 130, 'edited'],
  ['an edited last record', "UPDATE records SET body = body || ' ' WHERE id = 140", 140, 'edited'],
  ['a removed record', 'DELETE FROM records WHERE id = 125', 125, 'removed'],
  [
    'swapped records',
    'UPDATE records SET id = -id WHERE id IN (123, 127); UPDATE records SET id = 250 + id WHERE id < 0',
    123,
    'reordered',
  ],
  ['a truncated tail', 'DELETE FROM records WHERE id > 135', 136, 'cut-off'],
  ['a truncated head', 'DELETE FROM segments; DELETE FROM records WHERE id = 60', 1, 'removed'],
  ['a removed chunk', 'DELETE FROM chunks WHERE first = 49', 49, 'removed'],
  ['a record moved out of the time that is searched', 'UPDATE records SET time = 0 WHERE id = 131', 131, 'edited'],
  ['an alert taken off the list of alerts', 'DELETE FROM records WHERE id = 60', 60, 'removed'],
  ["an alert's edited row", "UPDATE records SET body = replace(body, 'medium', 'low') WHERE id = 60", 60, 'edited'],
  ['an emptied index', 'UPDATE filters SET bits = zeroblob(4000)', 1, 'edited'],
  [
    'a forged tombstone',
    "INSERT INTO bridges SELECT id, id, 'retention', previous, link, 'x' FROM records WHERE id = 125; DELETE FROM records WHERE id = 125",
    125,
    'removed',
  ],
] as const)('verify names %s', async ([, sql, sequence, kind]) => {
  const { database } = await createSignedStore();
  database.exec(sql);
  const { intact, flaws } = verifyHistory(database);
  expect([intact, flaws[0]]).toMatchObject([false, { sequence, kind }]);
});

test('verify names a record that was edited inside a segment, and retention does not cover that up', async () => {
  const { database, applyRetention, verifyHistory: verifyStore } = await createSignedStore();
  const lines = inflateRawSync(database.prepare<[], Buffer>('SELECT data FROM chunks WHERE first = 49').pluck().get()!)
    .toString()
    .split('\n');
  lines[2 + 21] = lines[2 + 21].replace('cat', 'dog');
  database.prepare('UPDATE chunks SET data = ? WHERE first = 49').run(deflateRawSync(lines.join('\n')));
  expect(verifyHistory(database).flaws).toMatchObject([{ sequence: 70, kind: 'edited' }]);
  database.exec('INSERT INTO days VALUES (4)');
  expect(await applyRetention(1, 100, 5 * DAY_MS)).toBe(119);
  expect((await verifyStore()).intact).toBe(false);
});

test('recomputing the chain needs the key, and an external checkpoint detects it even then', async () => {
  const { database, journal, close, path } = await createSignedStore();
  const externalCheckpoint = journal.createCheckpoint();
  let chainHash: string | undefined;
  for (const row of database.prepare<[], Row>('SELECT * FROM records WHERE id >= 130').all()) {
    const [previousHash, body] = [chainHash ?? row.previous, row.body.replaceAll('vim', 'ed')];
    database
      .prepare('UPDATE records SET body = ?, previous = ?, link = ? WHERE id = ?')
      .run(body, previousHash, (chainHash = computeChainHash(previousHash, body)), row.id);
  }
  expect(verifyHistory(database).flaws[0].message).toContain('not those that were signed');
  close();
  rmSync(`${path}.head`);
  const forgedStore = openStore(path);
  expect((await forgedStore.verifyHistory()).intact).toBe(false);
  rmSync(getOriginPath(path));
  expect((await forgedStore.verifyHistory()).intact).toBe(true);
  expect(verifyHistory(forgedStore.database, [externalCheckpoint]).intact).toBe(false);
});

test('a truncated tail stays missing when Picket starts again, and is reported', async () => {
  const { database, close, path } = await createSignedStore();
  database.exec('DELETE FROM records WHERE id > 135');
  close();
  const reopenedStore = openStore(path);
  reopenedStore.journal.commit(createProcessStarts(10, 'ls'));
  expect(new StateStore(reopenedStore.database).get('historyAmiss')).toContain('5 records');
  expect((await reopenedStore.verifyHistory()).flaws).toMatchObject([{ sequence: 136, kind: 'removed' }]);
});

test('any mix of writing, compaction, review and retention leaves a history that verifies', async () => {
  const step = fc.oneof(
    fc.record({
      write: fc.array(fc.tuple(fc.boolean(), fc.nat(9)), { minLength: 1, maxLength: 60 }),
      pack: fc.boolean(),
    }),
    fc.record({
      days: fc.integer({ min: 1, max: 9 }),
      megabytes: fc.constantFrom(0.1, 0.5, 100),
      review: fc.boolean(),
    }),
  );
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 8 }), async (steps) => {
      const { database, journal, applyRetention, verifyHistory, listRecords, compactRows, close } = openStore();
      for (const operation of steps) {
        if ('write' in operation) {
          journal.commit(
            operation.write.map(([isAlert, day]) =>
              isAlert ? createAlertAtTime(day * DAY_MS) : createProcessStarts(1, 'ls', day * DAY_MS)[0],
            ),
          );
          if (operation.pack && !new TombstoneStore(database, journal.chain.signer).findCovering(1)) compactRows();
        } else {
          if (operation.review) new IncidentStore(database).updateState(undefined, 'resolved', journal.sequence);
          await applyRetention(operation.days, operation.megabytes, 10 * DAY_MS);
        }
      }
      const recordCount = (await listRecords()).length;
      expect(await verifyHistory()).toMatchObject({
        flaws: [],
        records: recordCount,
        removed: journal.sequence - recordCount,
      });
      close();
    }),
    { numRuns: 40 },
  );
});

test.for([
  [
    'pages are overwritten',
    5000,
    (path: string) => {
      const descriptor = openSync(path, 'r+');
      for (const fraction of [0.3, 0.6, 0.9])
        writeSync(
          descriptor,
          Buffer.alloc(4096, 7),
          0,
          4096,
          4096 * Math.floor((fraction * statSync(path).size) / 4096),
        );
      closeSync(descriptor);
      writeFileSync(getCorruptionMarkerPath(path), '');
    },
  ],
  [
    'the file is truncated',
    3000,
    (path: string) => truncateSync(path, 4096 * Math.floor((0.9 * statSync(path).size) / 4096)),
  ],
  ['nothing of it can be read', 0, (path: string) => writeFileSync(path, 'not a database'.repeat(100))],
] as const)(
  'when %s, the database is backed up, readable records are recovered, and the loss is counted',
  async ([, minRecoveredCount, corruptFile]) => {
    const { journal, compactRows, close, path } = openStore();
    for (let batchIndex = 0; batchIndex < 6; batchIndex++) {
      journal.commit(createProcessStarts(1000, `part${batchIndex}`));
      if (batchIndex < 4) compactRows();
    }
    close();
    corruptFile(path);

    const reopenedStore = openStore(path);
    const { rescued: recoveredCount } = new StateStore(reopenedStore.database).get('historyDamaged')!;
    expect(recoveredCount).toBeGreaterThanOrEqual(minRecoveredCount);
    expect(await reopenedStore.listRecords()).toHaveLength(recoveredCount);
    reopenedStore.journal.commit(createProcessStarts(1, 'later'));
    expect(await reopenedStore.verifyHistory()).toMatchObject({
      flaws: [],
      records: recoveredCount + 1,
      lost: 6000 - recoveredCount,
    });
    expect(readdirSync(dirname(path)).join()).toContain('history.db.damaged-');
  },
);
