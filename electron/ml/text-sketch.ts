// A one-permutation MinHash (Li, Owen and Zhang 2012) of the readable text in a file, in runs of eight characters.
import { mixHashes } from './frequencies.ts';

export const SKETCH_BINS = 512;
const BIN_BITS = 9;
const EMPTY = 0xffffffff;
const SHINGLE_LENGTH = 8;
/** Initial counts, so that two files with little text do not get a similarity near 1. */
const PSEUDOCOUNTS = { unionCount: 8, matchCount: 2 };
/** Index width of the common-text bitmap. */
export const COMMON_BITS = 23;

export function forEachShingle(bytes: Uint8Array, visit: (hash: number) => void): void {
  let [highWord, lowWord, length] = [0, 0, 0];
  for (let index = 0; index < bytes.length; index++) {
    const byte = bytes[index]!;
    highWord = (highWord << 8) | (lowWord >>> 24);
    lowWord = (lowWord << 8) | byte;
    // With no branch, because in machine code it could not be predicted.
    length = (length + 1) & (((31 - byte) & (byte - 127)) >> 31);
    if (length >= SHINGLE_LENGTH) visit(mixHashes(mixHashes(highWord, lowWord), SHINGLE_LENGTH) >>> 0);
  }
}

export function getCommonTextSlot(hash: number): number {
  return hash >>> (32 - COMMON_BITS);
}

/** Shingles whose bit is set in `commonTextBitmap` are excluded. */
export function computeTextSketch(bytes: Uint8Array, commonTextBitmap: Uint8Array): Uint32Array {
  const sketch = new Uint32Array(SKETCH_BINS).fill(EMPTY);
  forEachShingle(bytes, (hash) => {
    const [bin, slot] = [hash >>> (32 - BIN_BITS), getCommonTextSlot(hash)];
    if (hash < sketch[bin]! && !(commonTextBitmap[slot >> 3]! & (1 << (slot & 7)))) sketch[bin] = hash;
  });
  return sketch;
}

/** Estimates the Jaccard similarity of the text in two files. */
export function estimateTextSimilarity(first: Uint32Array, second: Uint32Array): number {
  let { unionCount, matchCount } = PSEUDOCOUNTS;
  for (let bin = 0; bin < SKETCH_BINS; bin++) {
    if (first[bin] === EMPTY && second[bin] === EMPTY) continue;
    unionCount++;
    if (first[bin] === second[bin]) matchCount++;
  }
  return matchCount / unionCount;
}
