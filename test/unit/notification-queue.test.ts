import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NotificationQueue } from '../../electron/main/notification-queue.ts';

const LIMIT = { burstSize: 8, maxDelayMs: 30_000 };

/** Adds `arrivals[second]` alerts in each second, and returns each notification's time and alerts. */
function simulateArrivals(arrivals: number[]) {
  const queue = new NotificationQueue(LIMIT);
  let sequence = 0;
  return [...arrivals, ...Array(30).fill(0)].flatMap((alertCount, second) => {
    for (let index = 0; index < alertCount; index++)
      queue.pending.push({
        sequence: sequence++,
        incident: '',
        severity: 'high',
        title: `${second}`,
        body: '',
        isDelayed: false,
      });
    return queue.takeGroups(second * 1000).map((group) => ({ second, group }));
  });
}

test('every alert is shown exactly once, within the maximum delay', async () => {
  await fc.assert(
    fc.property(fc.array(fc.oneof(fc.constant(0), fc.nat(12)), { maxLength: 200, size: 'max' }), (arrivals) => {
      const notifications = simulateArrivals(arrivals);
      const totalCount = arrivals.reduce((sum, count) => sum + count, 0);
      expect(notifications.flatMap(({ group }) => group.map(({ sequence }) => sequence))).toEqual([
        ...Array(totalCount).keys(),
      ]);
      expect(notifications.filter(({ second, group }) => second - Number(group[0].title) > 30)).toEqual([]);
    }),
  );
});

test('a flood gives one notification for each maximum delay, and a quiet period restores the burst', () => {
  expect(simulateArrivals(Array(600).fill(1)).length).toBeLessThanOrEqual(8 + 5 + 600 / 30);
  expect(simulateArrivals([100, ...Array(601).fill(0), 3]).map(({ group }) => group.length)).toEqual([100, 1, 1, 1]);
});
