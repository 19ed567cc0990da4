import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { BoundedMap } from '../../electron/common/bounded-map.ts';

test('the map stays within its limit, and has the last value of each recently set key', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 80 }), fc.array(fc.nat(120), { size: 'large' }), (limit, keys) => {
      const map = new BoundedMap<number, number>(limit);
      for (const [index, key] of keys.entries()) expect(map.set(key, index).size).toBeLessThanOrEqual(limit);
      for (const key of [...new Set(keys.toReversed())].slice(0, Math.ceil(limit * 0.75)))
        expect(map.get(key)).toBe(keys.lastIndexOf(key));
    }),
  );
});
