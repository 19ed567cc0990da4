// A Bloom filter of a segment's text, which lets most searches skip segments without a match. It holds 3-grams and
// 4-grams for words, 8-grams for hashes and ids (whose shorter n-grams are all present), and whole values.
import { VALUE_TERMINATOR } from './columns.ts';

/** A block fits one database page, and each probe reads one word of one block. */
export const FILTER_BLOCK_COUNT = 64;
export const WORDS_PER_BLOCK = 1000;
const MAX_PROBES = { long: 16, short: 8, withExactValue: 2 };
const FNV_PRIME = 0x01000193;

export interface Probe {
  word: number;
  bits: number;
}

type ProbeVisitor = (word: number, bits: number, isLong: boolean) => void;

function visitKey(key: number, bitCount: 1 | 4, visitor: ProbeVisitor): void {
  key = Math.imul(key ^ (key >>> 16), 0x85ebca6b);
  key = Math.imul(key ^ (key >>> 13), 0xc2b2ae35);
  const secondHash = Math.imul(key ^ (key >>> 16), 0x9e3779b1);
  const extraBits =
    bitCount === 1 ? 0 : (1 << (secondHash >>> 22)) | (1 << (secondHash >>> 17)) | (1 << (secondHash >>> 12));
  visitor((key >>> 1) % (FILTER_BLOCK_COUNT * WORDS_PER_BLOCK), (1 << (secondHash >>> 27)) | extraBits, bitCount === 1);
}

function visitGrams(text: Uint8Array, visitor: ProbeVisitor): void {
  for (let index = 0, length = 0, lowWord = 0, highWord = 0; index < text.length; index++) {
    highWord = (highWord << 8) | (lowWord >>> 24);
    lowWord = (lowWord << 8) | text[index]!;
    length = text[index] === VALUE_TERMINATOR ? 0 : length + 1;
    if (length >= 3) visitKey(lowWord & 0xffffff, 4, visitor);
    if (length >= 4) visitKey(lowWord, 4, visitor);
    if (length >= 8) visitKey(Math.imul(highWord, 0x2c1b3c6d) + lowWord, 1, visitor);
  }
}

function visitValues(field: string, text: Uint8Array, visitor: ProbeVisitor): void {
  const seed = Buffer.from(field).reduce((hash, byte) => Math.imul(hash ^ byte, FNV_PRIME), 1);
  let hash = seed;
  for (const byte of text) {
    if (byte === VALUE_TERMINATOR) visitKey(hash, 4, visitor);
    hash = byte === VALUE_TERMINATOR ? seed : Math.imul(hash ^ byte, FNV_PRIME);
  }
}

export function buildFilter(columns: { field: string; text: Uint8Array }[]): Uint8Array {
  const words = new Int32Array(FILTER_BLOCK_COUNT * WORDS_PER_BLOCK);
  const setBits: ProbeVisitor = (word, bits) => (words[word]! |= bits);
  for (const { field, text } of columns) {
    visitGrams(text, setBits);
    visitValues(field, text, setBits);
  }
  return new Uint8Array(words.buffer);
}

/** Samples evenly, since the selective n-gram can be at any position. */
function sampleEvenly(probes: Probe[], maxCount: number): Probe[] {
  const sampleCount = Math.min(probes.length, maxCount);
  return Array.from({ length: sampleCount }, (_, index) => probes[Math.floor((index * probes.length) / sampleCount)]!);
}

/**
 * The probes that a segment passes if it contains all `pieces` or, with `exactField`, has `pieces[0]` as that field's
 * value.
 */
export function buildProbes(pieces: Buffer[], exactField?: string): Probe[] {
  const [longProbes, shortProbes, valueProbes]: [Probe[], Probe[], Probe[]] = [[], [], []];
  for (const piece of pieces)
    visitGrams(piece, (word, bits, isLong) => (isLong ? longProbes : shortProbes).push({ word, bits }));
  if (!exactField)
    return [...sampleEvenly(longProbes, MAX_PROBES.long), ...sampleEvenly(shortProbes, MAX_PROBES.short)];
  visitValues(exactField, Buffer.of(...pieces[0]!, VALUE_TERMINATOR), (word, bits) => valueProbes.push({ word, bits }));
  return [...valueProbes, ...sampleEvenly([...longProbes, ...shortProbes], MAX_PROBES.withExactValue)];
}
