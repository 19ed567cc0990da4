import { createIndices } from './matrix.ts';

/** Uniform on [0, 1). */
export type Random = () => number;

/** A counter passed through MurmurHash3's finaliser. The same seed gives the same models everywhere. */
export function createSeededRandom(seed: number): Random {
  let counter = Math.imul(seed + 1, 0x2545f491);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** Moves a random choice of `count` entries to the front of `pool` and returns them. */
export function drawIndices(pool: Int32Array, count: number, random: Random): Int32Array {
  for (let position = 0; position < count; position++) {
    const swapIndex = position + Math.floor(random() * (pool.length - position));
    const selectedEntry = pool[swapIndex]!;
    pool[swapIndex] = pool[position]!;
    pool[position] = selectedEntry;
  }
  return pool.slice(0, count);
}

export function pickRandom<T>(items: readonly T[], random: Random): T {
  return items[Math.floor(random() * items.length)]!;
}

export function sampleItems<T>(items: readonly T[], count: number, random: Random): T[] {
  return Array.from(
    drawIndices(createIndices(items.length), Math.min(count, items.length), random),
    (index) => items[index]!,
  );
}
