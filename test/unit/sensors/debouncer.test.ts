import { expect, onTestFinished, test, vi } from 'vitest';
import { Debouncer } from '../../../electron/agent/sensors/file/debouncer.ts';
import type { ChangeNotification } from '../../../electron/agent/sensors/file/watcher.ts';

/** Returns the path batches emitted within 20 ms of the notifications in `batches`, and in the next 200 ms. */
function runDebouncer(...batches: [string, ChangeNotification['step']][][]) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'clearInterval', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const emittedBatches: string[] = [];
  const debouncer = new Debouncer(
    (paths) => emittedBatches.push(paths.join()),
    () => 0,
  );
  for (const batch of batches) {
    debouncer.add(batch.map(([path, step]) => ({ path, step })));
    vi.advanceTimersByTime(2);
  }
  vi.advanceTimersByTime(20);
  const earlyBatches = emittedBatches.splice(0);
  vi.advanceTimersByTime(200);
  return { earlyBatches, lateBatches: emittedBatches };
}

test("a finished file is emitted early, also after a chmod and beside one that is still open", () => {
  expect(
    runDebouncer(
      [['/log', 'under way'], ['/a', 'under way']],
      [['/a', 'finished'], ['/log', 'touched']],
      [['/a', 'touched']],
    ),
  ).toEqual({ earlyBatches: ['/a'], lateBatches: ['/log'] });
}); // prettier-ignore

test('the two names of a rename stay together, and the steps of a save wait for the rest', () => {
  expect(runDebouncer([['/a', 'moved away'], ['/b', 'finished']])).toEqual({ earlyBatches: ['/a,/b'], lateBatches: [] });
  expect(runDebouncer([['/a', 'moved away'], ['/a~', 'finished']])).toEqual({ earlyBatches: [], lateBatches: ['/a,/a~'] });
  expect(runDebouncer([['/a.tmp', 'finished']], [['/a.tmp', 'moved away'], ['/a', 'finished']]).earlyBatches).toEqual(['/a.tmp,/a']);
}); // prettier-ignore

test('a burst, and a notification with no step, get the full delay', () => {
  expect(runDebouncer(['a', 'b', 'c', 'd', 'e'].map((name) => [name, 'finished']))).toEqual({
    earlyBatches: [],
    lateBatches: ['a,b,c,d,e'],
  });
  expect(runDebouncer([['/a', undefined]])).toEqual({ earlyBatches: [], lateBatches: ['/a'] });
});
