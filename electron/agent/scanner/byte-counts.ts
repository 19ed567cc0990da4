export type Range = readonly [start: number, end: number];

const LANE_COUNT = 4;

/** Counts into four interleaved tables, because a run of equal bytes would serialize the increments of one. */
function countRange(view: DataView, start: number, end: number, lanes: Int32Array): void {
  let offset = start;
  for (; offset + 4 <= end; offset += 4) {
    const word = view.getInt32(offset, true);
    lanes[word & 0xff]!++;
    lanes[0x100 | ((word >>> 8) & 0xff)]!++;
    lanes[0x200 | ((word >>> 16) & 0xff)]!++;
    lanes[0x300 | (word >>> 24)]!++;
  }
  for (; offset < end; offset++) lanes[view.getUint8(offset)]!++;
}

/** Returns the byte histogram of each range. Each byte is read once, even if the ranges overlap. */
export function countBytes(bytes: Uint8Array, ranges: readonly Range[]): Int32Array[] {
  const clampOffset = (offset: number): number => Math.min(offset, bytes.length);
  const boundaries = [...new Set(ranges.flat().map(clampOffset))].sort((a, b) => a - b);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const lanes = new Int32Array(LANE_COUNT * 256);
  const cumulativeCounts = new Map<number, Int32Array>();
  boundaries.forEach((boundary, index) => {
    countRange(view, boundaries[index - 1] ?? boundary, boundary, lanes);
    const totals = new Int32Array(256);
    for (let slot = 0; slot < lanes.length; slot++) totals[slot & 0xff]! += lanes[slot]!;
    cumulativeCounts.set(boundary, totals);
  });
  return ranges.map(([start, end]) => {
    const counts = cumulativeCounts.get(clampOffset(Math.max(start, end)))!.slice();
    const startCounts = cumulativeCounts.get(clampOffset(start))!;
    for (let value = 0; value < 256; value++) counts[value]! -= startCounts[value]!;
    return counts;
  });
}

export function sumCounts(counts: Int32Array): number {
  let sum = 0;
  for (const count of counts) sum += count;
  return sum;
}

/** Shannon entropy, in bits. */
export function computeEntropy(counts: Int32Array): number {
  const size = sumCounts(counts);
  let entropy = 0;
  for (const count of counts) if (count > 0) entropy -= (count / size) * Math.log2(count / size);
  return entropy;
}
