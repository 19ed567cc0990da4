// Input of the scanner process: a setup frame and one frame per pack, and then for each file a header frame,
// frames of content, and an empty frame.
// A frame is a 32-bit length and that many bytes.
import { readSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import type { PackSummary } from '../../protocol/content.ts';
import { MAX_ANALYZED_BYTES, MAX_HASHED_BYTES } from './limits.ts';

const FRAME_BYTES = 1024 * 1024;
const LENGTH_BYTES = 4;

export interface SetupHeader {
  /** Whether to compute fingerprints instead of analyses. */
  isFingerprintMode: boolean;
  packCount: number;
  /** Content kinds in the packs, so that the scanner can load their engines before it drops privileges. */
  kinds: string[];
}

export interface FileHeader {
  name: string;
  /** Given if the file is larger than what is sent. */
  size?: number;
  timeBudgetMs?: number;
}

function encodeFrame(bytes: Buffer): Buffer[] {
  const length = Buffer.allocUnsafe(LENGTH_BYTES);
  length.writeUInt32LE(bytes.length);
  return [length, bytes];
}

const encodeHeaderFrame = (header: SetupHeader | FileHeader): Buffer[] =>
  encodeFrame(Buffer.from(JSON.stringify(header)));
const END_FRAME = Buffer.alloc(LENGTH_BYTES);

export function encodeSetupFrames(isFingerprintMode: boolean, packs: (PackSummary & { bytes: Buffer })[]): Buffer[] {
  const kinds = packs.flatMap(({ counts }) => Object.keys(counts));
  return [
    ...encodeHeaderFrame({ isFingerprintMode, packCount: packs.length, kinds }),
    ...packs.flatMap(({ bytes }) => encodeFrame(bytes)),
  ];
}

/** A file of `size` bytes, in groups of buffers that are written together. */
export async function* readFileFrames(file: FileHandle, size: number, header: FileHeader): AsyncGenerator<Buffer[]> {
  const bytesToSend = size > MAX_HASHED_BYTES ? MAX_ANALYZED_BYTES : size;
  let group = encodeHeaderFrame({ ...header, size: bytesToSend < size ? size : undefined });
  for (let position = 0; position < bytesToSend; group = []) {
    const buffer = Buffer.allocUnsafe(Math.min(bytesToSend - position, FRAME_BYTES));
    const { bytesRead: count } = await file.read(buffer, 0, buffer.length, position);
    if (count === 0) break;
    position += count;
    group.push(...encodeFrame(buffer.subarray(0, count)));
    if (position === bytesToSend) break;
    yield group;
  }
  yield [...group, END_FRAME];
}

/** For the scanner process, which exits when its input ends. The bytes are valid until the next call. */
export function createFrameReader(): () => Buffer {
  const [length, frameBuffer] = [Buffer.alloc(LENGTH_BYTES), Buffer.allocUnsafeSlow(FRAME_BYTES)];
  const fillBuffer = (target: Buffer): Buffer => {
    for (let offset = 0; offset < target.length;) {
      const count = readSync(0, target, offset, target.length - offset, null);
      if (count === 0) process.exit(0);
      offset += count;
    }
    return target;
  };
  return () => {
    const size = fillBuffer(length).readUInt32LE();
    return fillBuffer(size <= FRAME_BYTES ? frameBuffer.subarray(0, size) : Buffer.allocUnsafe(size));
  };
}
