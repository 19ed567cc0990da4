import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { computeFairQuota } from '../../../electron/agent/store/accounts.ts';
import { RetentionSchedule } from '../../../electron/agent/store/retention-schedule.ts';
import { applyRetention, previewRetention } from '../../../electron/agent/store/retention.ts';
import { DAY_MS, HOUR_MS } from '../../../electron/common/time.ts';
import {
  createAlertAtTime,
  createFileAlert,
  createUserEvents,
  openStore,
  createProcessStarts,
} from '../../support/store.ts';

const [ALICE_UID, BOB_UID] = [61_001, 61_002];
const PADDING = 'x'.repeat(800);

test.for([
  ['low', false],
  ['low', true],
  ['high', true],
] as const)("a flood of %s alerts removes only that user's alerts (compacted: %s)", async ([severity, isPacked]) => {
  const { journal, history, compactRows, applyRetention, verifyHistory } = openStore();
  journal.commit([createFileAlert(BOB_UID, 1, 'low'), ...createUserEvents('bob', 50)]);
  journal.commit(Array.from({ length: 4000 }, (_, index) => createFileAlert(ALICE_UID, index, severity, PADDING)));
  if (isPacked) compactRows();
  await applyRetention(30, 3, Date.now());
  expect(await history.searchRecords({ query: `file.uid:${BOB_UID} OR user:bob` }, Infinity)).toHaveLength(51);
  const remainingAlerts = await history.searchRecords({ query: `file.uid:${ALICE_UID}` }, Infinity);
  expect(remainingAlerts.length).toBeGreaterThan(500);
  expect(remainingAlerts.length).toBeLessThan(1500);
  expect((await verifyHistory()).flaws).toEqual([]);
});

test("a flood of events removes that user's events, and neither another user's nor any alert", async () => {
  const { journal, history, compactRows, applyRetention, verifyHistory } = openStore();
  journal.commit([...createUserEvents('bob', 300), ...createUserEvents('alice', 5)]);
  compactRows();
  for (let index = 0; index < 8; index++) {
    const alert = { ...createFileAlert(ALICE_UID, index, 'low'), user: { name: 'alice' } };
    journal.commit([...createUserEvents('alice', 500), alert, ...createUserEvents('bob', 10)]);
    compactRows();
  }
  await applyRetention(30, 3, Date.now());
  const countRecords = async (query: string) => (await history.searchRecords({ query }, Infinity)).length;
  expect([await countRecords('user:bob'), await countRecords('kind:alert')]).toEqual([380, 8]);
  expect(await countRecords('user:alice')).toBeLessThan(2000);
  expect((await verifyHistory()).flaws).toEqual([]);
});

test('the fair quota fills the budget, and is at least an equal share', async () => {
  await fc.assert(
    fc.property(fc.array(fc.nat(1000), { minLength: 1 }), fc.nat(5000), (usages, budget) => {
      const quota = computeFairQuota(usages, budget);
      const sumCapped = (cap: number) => usages.reduce((sum, usage) => sum + Math.min(usage, cap), 0);
      expect(sumCapped(quota)).toBeCloseTo(Math.min(budget, sumCapped(Infinity)));
      expect(quota).toBeGreaterThanOrEqual(budget / usages.length - 1e-9);
    }),
    { seed: 1 },
  );
});

test('the preview of an age limit counts exactly what it removes', async () => {
  const batch = fc.tuple(fc.array(fc.tuple(fc.boolean(), fc.nat(9)), { minLength: 1, maxLength: 20 }), fc.boolean());
  await fc.assert(
    fc.asyncProperty(fc.array(batch, { maxLength: 4 }), fc.integer({ min: 1, max: 9 }), async (batches, days) => {
      const { database, journal, compactRows, applyRetention, close } = openStore();
      for (const [records, isPacked] of batches) {
        journal.commit(
          records.map(([isAlert, day]) =>
            isAlert ? createAlertAtTime(day * DAY_MS) : createProcessStarts(1, 'ls', day * DAY_MS)[0],
          ),
        );
        if (isPacked) compactRows();
      }
      const { eventCount, alertCount, exact } = await previewRetention(database, { days, megabytes: 100 }, 10 * DAY_MS);
      expect([eventCount + alertCount, exact]).toEqual([await applyRetention(days, 100, 10 * DAY_MS), true]);
      close();
    }),
    { numRuns: 25, seed: 1 },
  );
});

function openSchedule({ database, journal }: ReturnType<typeof openStore>) {
  return new RetentionSchedule(database, { recordEvents: journal.commit.bind(journal), notifyStatusChange: () => {} });
}

const toPolicy = (days: number, megabytes = 100) => ({ days, megabytes });

test('a lower limit waits for 24 hours of running time, across restarts and clock changes', async () => {
  const store = openStore();
  await openSchedule(store).updatePolicy(toPolicy(30), 0);
  expect(await openSchedule(store).updatePolicy(toPolicy(3, 200), 0)).toEqual(toPolicy(30, 200));
  vi.setSystemTime(Date.now() + 100 * DAY_MS);
  onTestFinished(() => void vi.useRealTimers());
  expect(await openSchedule(store).updatePolicy(toPolicy(3), 0)).toEqual(toPolicy(30, 200));
  expect(await openSchedule(store).updatePolicy(toPolicy(3), 23 * HOUR_MS)).toEqual(toPolicy(30, 200));
  expect(await openSchedule(store).updatePolicy(toPolicy(3), HOUR_MS)).toEqual(toPolicy(3));
  expect((await store.listRecords())[0].event.action).toBe('retention-applied');
});

test('lowering a limit further restarts the grace period', async () => {
  const schedule = openSchedule(openStore());
  for (const days of [30, 20]) await schedule.updatePolicy(toPolicy(days), 0);
  await schedule.updatePolicy(toPolicy(20), 23 * HOUR_MS);
  await schedule.updatePolicy(toPolicy(2), 0);
  expect(await schedule.updatePolicy(toPolicy(2), 23 * HOUR_MS)).toEqual(toPolicy(30));
});

test('a store with no recorded policy loses nothing at its first start, and raises no alert', async () => {
  const store = openStore();
  for (let day = 0; day < 10; day++) store.journal.commit(createProcessStarts(1, 'ls', Date.now() - day * DAY_MS));
  store.journal.commit(createUserEvents('alice', 1000));
  const schedule = openSchedule(store);
  const { days, megabytes } = await schedule.updatePolicy(toPolicy(1, 1), 0);
  expect(await store.applyRetention(days, megabytes, Date.now())).toBe(0);
  expect([schedule.getStatus()!.pending?.days, store.history.getLastSequence('alert')]).toEqual([1, 0]);
});

test('the status reports when the size limit has shortened the history, and the preview is close', async () => {
  const store = openStore();
  const { database, journal } = store;
  const [schedule, policy] = [openSchedule(store), toPolicy(30, 2)];
  await schedule.updatePolicy(policy, 0);
  journal.commit(createUserEvents('alice', 4000));
  const { eventCount, exact } = await previewRetention(database, policy, Date.now());
  const removedCount = await applyRetention(database, journal.chain.signer, policy, Date.now(), {
    onEvicted: (rows) => schedule.recordEviction(rows),
  });
  schedule.saveState();
  expect([exact, Math.abs(eventCount / removedCount - 1) < 0.1]).toEqual([false, true]);
  expect(openSchedule(store).getStatus()!.notices).toEqual([expect.stringContaining('shorter than retention.days')]);
  expect(schedule.describeEviction('alert')).toBeUndefined();
});

test("on a full disk, one user's flood of alerts leaves room for another's", async () => {
  const { database, journal, history, close } = openStore();
  database.pragma(`max_page_count = ${Number(database.pragma('page_count', { simple: true }))}`);
  journal.commit(Array.from({ length: 20_000 }, (_, index) => createFileAlert(ALICE_UID, index, 'low')));
  for (let index = 0; index < 600; index++) journal.commit([createFileAlert(ALICE_UID, index, 'low')]);
  journal.commit([createFileAlert(BOB_UID, 1)]);
  database.pragma('max_page_count = 1000000');
  journal.close();
  expect(history.getLatestAlerts(1)).toMatchObject([{ file: { uid: String(BOB_UID) } }]);
  close();
});

test('after an upgrade with unchanged settings, alerts past their new budget get the grace period', async () => {
  const { database, journal } = openStore();
  journal.commit(Array.from({ length: 2000 }, (_, index) => createFileAlert(ALICE_UID, index, 'low', PADDING)));
  const eventSink = { recordEvents: journal.commit.bind(journal), notifyStatusChange: () => {} };
  const schedule = new RetentionSchedule(database, eventSink, toPolicy(30, 4));
  expect((await schedule.updatePolicy(toPolicy(30, 4), 0)).megabytes).toBeGreaterThan(4);
  expect(schedule.getStatus()!.pending!.alertCount).toBeGreaterThan(0);
});
