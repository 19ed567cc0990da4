import { expect, test } from 'vitest';
import { ExceededLimits } from '../../../electron/agent/sensors/file/exceeded-limits.ts';

test('rescans after deletions back off while a limit stays exceeded, and reset when it no longer is', () => {
  const limits = new ExceededLimits(new Map() as never, { recordEvents() {}, notifyStatusChange() {} });
  const rescanAfterDeletion = (isStillFull: boolean) => {
    limits.add('baseline-full', '/file', 1000);
    limits.recordDeletion(1001);
    expect(limits.rescanDelayMs).toBe(Infinity);
    limits.recordDeletion(1000);
    const delayMs = limits.rescanDelayMs;
    limits.beginTraversal();
    if (isStillFull) limits.add('baseline-full', '/file', 1000);
    limits.endTraversal();
    return delayMs;
  };
  expect([true, true, false, true].map(rescanAfterDeletion)).toEqual([10_000, 20_000, 40_000, 10_000]);
});
