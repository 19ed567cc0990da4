import type { Random } from '../../electron/ml/random.ts';

const EDGE_VALUES = [0, 1, 2, 0x7f, 0x80, 0xff, 0x1000, 0xffff, 0x7fffffff, 0x80000000, 0xfffffff0, 0xffffffff];
const HEADER_BYTES = 1024;
const TRAILER_BYTES = 12_000;

/** Returns a mutated copy. Most edits are in the header and trailer, where file formats keep their tables. */
export function mutateBytes(original: Buffer, random: Random): Buffer {
  const pickIntegerBelow = (limit: number): number => Math.floor(random() * limit);
  const bytes = Buffer.from(original);
  const lastOffset = bytes.length - 4;
  if (lastOffset < 0) return bytes;
  for (let editCount = 1 + pickIntegerBelow(2 ** pickIntegerBelow(7)); editCount > 0; editCount--) {
    const offset = [
      pickIntegerBelow(Math.min(HEADER_BYTES, lastOffset)),
      lastOffset - pickIntegerBelow(Math.min(TRAILER_BYTES, lastOffset)),
      pickIntegerBelow(lastOffset),
    ][pickIntegerBelow(3)]!;
    const kind = pickIntegerBelow(4);
    if (kind === 0) bytes[offset] = pickIntegerBelow(256);
    else if (kind === 1) bytes[offset]! ^= 1 << pickIntegerBelow(8);
    else if (kind === 2) bytes.writeUInt32LE(EDGE_VALUES[pickIntegerBelow(EDGE_VALUES.length)]!, offset & ~3);
    // Copying one table's offset over another's creates cycles and overlaps.
    else
      bytes.writeUInt32LE(bytes.readUInt32LE(pickIntegerBelow(Math.min(HEADER_BYTES, lastOffset)) & ~3), offset & ~3);
  }
  return pickIntegerBelow(10) === 0 ? bytes.subarray(0, pickIntegerBelow(bytes.length)) : bytes;
}
