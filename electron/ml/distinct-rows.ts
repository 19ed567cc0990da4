import { selectRows, type Matrix } from './matrix.ts';

const EMPTY = -1;

/** `positions` maps each row to its index in `distinct`. `multiplicities` counts each distinct row's occurrences. */
export function deduplicateRows(data: Matrix): { distinct: Matrix; positions: Int32Array; multiplicities: Int32Array } {
  const words = new Int32Array(data.values.buffer, data.values.byteOffset, 2 * data.values.length);
  const width = 2 * data.columns;
  const areRowsEqual = (firstRow: number, secondRow: number): boolean => {
    for (let word = 0; word < width; word++)
      if (words[firstRow * width + word] !== words[secondRow * width + word]) return false;
    return true;
  };

  const bitCount = Math.ceil(Math.log2(2 * data.rows));
  const table = new Int32Array(2 ** bitCount).fill(EMPTY);
  const firstRowIndices = new Int32Array(data.rows);
  const multiplicities = new Int32Array(data.rows);
  let count = 0;
  const positions = new Int32Array(data.rows).map((_, row) => {
    let hash = 0;
    for (let word = 0; word < width; word++)
      hash = Math.imul(hash ^ (hash >>> 15) ^ words[row * width + word]!, 0x9e3779b1);
    let slot = hash >>> (32 - bitCount);
    while (table[slot] !== EMPTY && !areRowsEqual(firstRowIndices[table[slot]!]!, row))
      slot = (slot + 1) % table.length;
    if (table[slot] === EMPTY) firstRowIndices[(table[slot] = count++)] = row;
    multiplicities[table[slot]!]!++;
    return table[slot]!;
  });
  return {
    distinct: selectRows(data, firstRowIndices.subarray(0, count)),
    positions,
    multiplicities: multiplicities.subarray(0, count),
  };
}
