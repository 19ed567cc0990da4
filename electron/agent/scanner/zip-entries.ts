// Some extractors read the central directory and others the local headers, so entries are enumerated in both ways.
import { createInflateRaw } from 'node:zlib';
import { fromBufferPromise, getFileNameLowLevel } from 'yauzl';
import type { Range } from './byte-counts.ts';
import { readFields, type Fields } from './pe/headers.ts';

const END_RECORD_SIZE = 22;
const LOCAL_HEADER_SIGNATURE = 'PK\x03\x04';
const HEADER_SIZE = 30;
const HEADER = {
  flags: [6, 2], method: [8, 2], packedSize: [18, 4], size: [22, 4], nameLength: [26, 2], extraLength: [28, 2],
} as const; // prettier-ignore
const [STORED, DEFLATED] = [0, 8];
const ENCRYPTED = 1;
/** With these values, the local header defers the size to a data descriptor or a Zip64 extra field. */
const DEFERRED_SIZES = [0, 0xffffffff];
/** Some tools store a deflated empty stream for a directory entry. */
const EMPTY_PACKED_SIZE = 8;

export interface ZipEntry {
  name: string;
  /** The declared uncompressed size, not verified. */
  size: number;
  packedSize: number;
  /**
   * The central directory omits or contradicts this entry. Archives that were updated in place have such entries
   * too.
   */
  isUnlisted?: true;
  /** Why the entry cannot be decompressed, if it cannot. */
  unreadableReason?: string;
  /** Decompresses lazily, as far as the caller reads. */
  readChunks(): AsyncGenerator<Buffer>;
}

/** Removes the bytes after the end record. Other extractors ignore them, so they must not hide the entries. */
export function stripTrailer(bytes: Buffer): Buffer {
  const end = bytes.lastIndexOf('PK\x05\x06');
  const hasRecord = end >= 0 && end + END_RECORD_SIZE <= bytes.length;
  return hasRecord ? bytes.subarray(0, end + END_RECORD_SIZE + bytes.readUInt16LE(end + END_RECORD_SIZE - 2)) : bytes;
}

function getUnreadableReason(flags: number, method: number): string | undefined {
  if (flags & ENCRYPTED) return 'it is locked with a password';
  return method === STORED || method === DEFLATED ? undefined : 'its kind of compression is not supported';
}

function readLocalHeader(bytes: Buffer, start: number): (Fields<typeof HEADER> & { dataOffset: number }) | undefined {
  const header = readFields(bytes, start, HEADER);
  return header && { ...header, dataOffset: start + HEADER_SIZE + header.nameLength + header.extraLength };
}

function* iterateUnlistedEntries(bytes: Buffer, [start, end]: Range): Generator<ZipEntry> {
  const region = bytes.subarray(0, end);
  for (
    let offset = region.indexOf(LOCAL_HEADER_SIGNATURE, start);
    offset >= 0;
    offset = region.indexOf(LOCAL_HEADER_SIGNATURE, offset)
  ) {
    const header = readLocalHeader(bytes, offset);
    if (!header) return;
    const { flags, method, size, packedSize, nameLength, dataOffset } = header;
    const hasSize = !DEFERRED_SIZES.includes(packedSize);
    const data = bytes.subarray(dataOffset, hasSize ? dataOffset + packedSize : undefined);
    yield {
      name: bytes.toString('utf8', offset + HEADER_SIZE, offset + HEADER_SIZE + nameLength),
      size,
      packedSize: data.length,
      isUnlisted: true,
      unreadableReason: getUnreadableReason(flags, method),
      async *readChunks() {
        yield* method === STORED ? [data] : (createInflateRaw().end(data) as AsyncIterable<Buffer>);
      },
    };
    offset = hasSize ? dataOffset + packedSize : dataOffset;
  }
}

/** Iterates over the entries of a zip archive. Entry names are never used as file system paths. */
export async function* iterateZipEntries(bytes: Buffer): AsyncGenerator<ZipEntry> {
  // By default yauzl rejects the whole archive for one invalid name or size, which would hide the other entries.
  const archive = await fromBufferPromise(stripTrailer(bytes), { decodeStrings: false, validateEntrySizes: false });
  const listedRanges: Range[] = [[bytes.length, bytes.length]];
  for await (const entry of archive.eachEntry()) {
    const { generalPurposeBitFlag: flags, compressionMethod: method, compressedSize: packedSize } = entry;
    const localHeader = readLocalHeader(bytes, entry.relativeOffsetOfLocalHeader);
    if (localHeader?.method === method && [...DEFERRED_SIZES, packedSize].includes(localHeader.packedSize))
      listedRanges.push([entry.relativeOffsetOfLocalHeader, localHeader.dataOffset + packedSize]);
    const name = getFileNameLowLevel(flags, entry.fileNameRaw, entry.extraFields, false);
    if (name.endsWith('/') && packedSize <= EMPTY_PACKED_SIZE) continue;
    yield {
      name,
      size: entry.uncompressedSize,
      packedSize,
      unreadableReason: getUnreadableReason(flags, method),
      async *readChunks() {
        yield* (await archive.openReadStreamPromise(entry)) as AsyncIterable<Buffer>;
      },
    };
  }
  let coveredEnd = 0;
  for (const [start, end] of listedRanges.sort(([a], [b]) => a - b)) {
    yield* iterateUnlistedEntries(bytes, [coveredEnd, start]);
    coveredEnd = Math.max(coveredEnd, end);
  }
}
