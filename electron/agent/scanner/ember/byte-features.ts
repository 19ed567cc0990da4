import { computeEntropy } from '../byte-counts.ts';

const STEP_BYTES = 1024;
const WINDOW_BYTES = 2 * STEP_BYTES;
/** Entropy contribution of a nibble value, indexed by its count in a window. */
const ENTROPY_TERMS = Float64Array.from({ length: WINDOW_BYTES + 1 }, (_, count) =>
  count === 0 ? 0 : (-count / WINDOW_BYTES) * Math.log2(count / WINDOW_BYTES),
);

function countNibbles(view: DataView, start: number, lanes: Int32Array): void {
  lanes.fill(0);
  for (let offset = start; offset < start + STEP_BYTES; offset += 4) {
    const word = view.getInt32(offset, true);
    lanes[(word >>> 4) & 15]!++;
    lanes[16 | ((word >>> 12) & 15)]!++;
    lanes[32 | ((word >>> 20) & 15)]!++;
    lanes[48 | (word >>> 28)]!++;
  }
}

/** Joint histogram of window entropy and high nibble value. */
function computeEntropyHistogram(bytes: Buffer): number[] {
  const table = new Float64Array(256);
  const window = new Int32Array(16);
  const addWindow = (): void => {
    let entropy = 0;
    for (let nibble = 0; nibble < 16; nibble++) entropy += ENTROPY_TERMS[window[nibble]!]!;
    const row = 16 * Math.min(15, Math.floor(4 * entropy));
    for (let nibble = 0; nibble < 16; nibble++) table[row + nibble]! += window[nibble]!;
  };
  if (bytes.length < WINDOW_BYTES) {
    for (const byte of bytes) window[byte >>> 4]!++;
    addWindow();
  }
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [lanes, previousCounts] = [new Int32Array(64), new Int32Array(16)];
  for (let start = 0; start + STEP_BYTES <= bytes.length; start += STEP_BYTES) {
    countNibbles(view, start, lanes);
    for (let nibble = 0; nibble < 16; nibble++) {
      const count = lanes[nibble]! + lanes[16 + nibble]! + lanes[32 + nibble]! + lanes[48 + nibble]!;
      window[nibble] = previousCounts[nibble]! + count;
      previousCounts[nibble] = count;
    }
    if (start > 0) addWindow();
  }
  const sum = table.reduce((left, right) => left + right);
  return Array.from(table, (count) => count / sum);
}

/** Features 0 to 518. */
export function extractByteFeatures(bytes: Buffer, counts: Int32Array): number[] {
  const histogram = Array.from(counts, (count) => count / bytes.length);
  return [
    bytes.length,
    computeEntropy(counts),
    1,
    ...bytes.subarray(0, 4),
    ...histogram,
    ...computeEntropyHistogram(bytes),
  ];
}
