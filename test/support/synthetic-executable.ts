import { createSeededRandom } from '../../electron/ml/random.ts';
import { createInertElf } from './samples.ts';

/** An inert ELF file generated from `seed`. A `release` above 0 changes 1% of its code and `newText` of its strings. */
export function createSyntheticExecutable(seed: number, { release = 0, newText = 0.02 } = {}) {
  const [baseRandom, mutationRandom] = [createSeededRandom(seed), createSeededRandom(1000 * seed + release)];
  const generateLetters = (random: () => number) => Array.from({ length: 24 }, () => 97 + Math.floor(26 * random()));
  const opcodes = Array.from({ length: 40 }, () => 128 + Math.floor(128 * baseRandom()));
  const code = Array.from({ length: 30_000 + 20_000 * baseRandom() }, () => {
    const byte = opcodes[Math.floor(40 * baseRandom() ** 2)];
    return release > 0 && mutationRandom() < 0.01 ? 0 : byte;
  });
  const text = Array.from({ length: 400 }, () => {
    const line = generateLetters(baseRandom);
    return [...(release > 0 && mutationRandom() < newText ? generateLetters(mutationRandom) : line), 0];
  });
  return createInertElf({ body: Buffer.from([...code, ...text.flat()]) });
}
