import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getErrorCode } from '../../common/errors.ts';

const CHUNK_BYTES = 256 * 1024;
/** Enough bytes to identify the file format. */
const MAGIC_BYTES = 4;

/** `start` has the first bytes and `chunks` the whole stream, including them, because a pipe cannot be read twice. */
export interface RecordingStream {
  start: Buffer;
  chunks: AsyncIterable<Buffer>;
}

async function peekStream(source: AsyncIterable<Buffer>): Promise<RecordingStream> {
  const iterator = source[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>;
  let start = Buffer.alloc(0);
  while (start.length < MAGIC_BYTES) {
    const next = await iterator.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  const iterateChunks = async function* (): AsyncGenerator<Buffer> {
    yield start;
    yield* iterator;
  };
  return { start, chunks: iterateChunks() };
}

async function* gunzipChunks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const gunzip = pipeline(Readable.from(chunks), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  try {
    yield* gunzip;
  } catch (error) {
    // After an error, the decompressed output that is still buffered must be read explicitly.
    const bufferedOutput = gunzip.read() as Buffer | null;
    if (bufferedOutput) yield bufferedOutput;
    throw getErrorCode(error) === 'Z_BUF_ERROR' ? new Error('truncated gzip stream') : error;
  }
}

/** Opens a file, or standard input for "-", and unpacks it if it is gzipped. */
export async function openRecording(path: string): Promise<RecordingStream> {
  const rawStream = await peekStream(
    path === '-' ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES }),
  );
  return rawStream.start[0] === 0x1f && rawStream.start[1] === 0x8b
    ? peekStream(gunzipChunks(rawStream.chunks))
    : rawStream;
}
