import { expect, onTestFinished, test } from 'vitest';
import { generateInput } from '../../lab/fuzz/target.ts';
import { TARGETS } from '../../lab/fuzz/targets.ts';

test.each(Object.entries(TARGETS))(
  'a short pass of the fuzzer finds nothing in %s',
  async (_name, { start, runCount }) => {
    const target = await start();
    onTestFinished(() => target.close?.());
    const outcomes = new Set<boolean>();
    for (let seed = 0; seed < Math.max(60, runCount / 25); seed++) {
      const checkResult = Promise.resolve().then(() => target.check(generateInput(target, seed)));
      outcomes.add(await checkResult.catch((cause) => Promise.reject(new Error(`Seed ${seed}`, { cause }))));
    }
    // Both outcomes must occur. Otherwise every mutated input fails the first check, or none is invalid.
    expect(outcomes).toEqual(new Set([true, false]));
  },
);
