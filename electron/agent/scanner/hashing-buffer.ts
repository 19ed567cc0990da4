import { createHash } from 'node:crypto';
import type { Hashes } from '../../protocol/events/record.ts';
import { MAX_ANALYZED_BYTES } from './limits.ts';

/** The OS commits only the pages that are written, but each large allocation triggers a garbage collection. */
const GROWTH_FACTOR = 8;

export interface FileContent {
  /** The file's content, truncated to `MAX_ANALYZED_BYTES`. */
  bytes: Buffer;
  size: number;
  /** Absent if the file was not read to its end. */
  hash?: Hashes;
}

/** Hashes every chunk of a file, and buffers the first `MAX_ANALYZED_BYTES`. */
export class HashingBuffer {
  receivedBytes = 0;
  private readonly digests = { sha256: createHash('sha256'), sha1: createHash('sha1'), md5: createHash('md5') };

  /** `buffer` is reallocated if it is too small. The caller can reuse it for the next file. */
  constructor(public buffer: Buffer = Buffer.alloc(0)) {}

  get bytes(): Buffer {
    return this.buffer.subarray(0, this.receivedBytes);
  }

  add(chunk: Buffer): void {
    for (const digest of Object.values(this.digests)) digest.update(chunk);
    const requiredBytes = Math.min(this.receivedBytes + chunk.length, MAX_ANALYZED_BYTES);
    if (requiredBytes > this.buffer.length) {
      const newBuffer = Buffer.allocUnsafeSlow(Math.min(GROWTH_FACTOR * requiredBytes, MAX_ANALYZED_BYTES));
      this.bytes.copy(newBuffer);
      this.buffer = newBuffer;
    }
    if (this.receivedBytes < this.buffer.length) chunk.copy(this.buffer, this.receivedBytes);
    this.receivedBytes += chunk.length;
  }

  /** `size` is the file size, given only if it exceeds `receivedBytes`. */
  toContent(size?: number): FileContent {
    const { sha256, sha1, md5 } = this.digests;
    const hash = { sha256: sha256.digest('hex'), sha1: sha1.digest('hex'), md5: md5.digest('hex') };
    return {
      bytes: this.bytes,
      size: size ?? this.receivedBytes,
      hash: size === undefined ? hash : undefined,
    };
  }
}
