/** MurmurHash3 x86-32 with seed 0, signed. */
export function computeMurmur3(bytes: Buffer): number {
  const mixWord = (word: number): number => {
    const product = Math.imul(word, 0xcc9e2d51);
    return Math.imul((product << 15) | (product >>> 17), 0x1b873593);
  };
  const tailLength = bytes.length & 3;
  let hash = 0;
  for (let offset = 0; offset + 4 <= bytes.length; offset += 4) {
    hash ^= mixWord(bytes.readInt32LE(offset));
    hash = (Math.imul((hash << 13) | (hash >>> 19), 5) + 0xe6546b64) | 0;
  }
  if (tailLength > 0) hash ^= mixWord(bytes.readUIntLE(bytes.length - tailLength, tailLength));
  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** Hashes keyed values into `bucketCount` buckets. A bare key has the value 1. If `isSigned`, a negative hash subtracts. */
export function hashFeatures(
  entries: Iterable<string | [key: string, value: number]>,
  bucketCount: number,
  isSigned = true,
): number[] {
  const buckets = Array<number>(bucketCount).fill(0);
  for (const entry of entries) {
    const [key, value] = typeof entry === 'string' ? [entry, 1] : entry;
    const hash = computeMurmur3(Buffer.from(key));
    buckets[Math.abs(hash) % bucketCount]! += isSigned && hash < 0 ? -value : value;
  }
  return buckets;
}
