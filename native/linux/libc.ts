import { readSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import { encodePath } from '../../electron/instance/raw-path.ts';
import { getErrorCode } from '../../electron/common/errors.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, type NativeFunction } from '../common/ffi.ts';

/**
 * Reads are delayed by `promptDelayMs`, or by `busyDelayMs` after `maxPromptReadCount` recent reads, to reduce
 * wake-ups.
 */
const BATCHING = { maxPromptReadCount: 4, promptDelayMs: 1, busyDelayMs: 15 };

const loadLibc = createLazyGetter(() => getFfi().load(null));

export function createSystemError(errno: number): Error {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(code), { code });
}

/** Binds a libc function. A negative result throws an error with a Node-style `code`. */
export function bindSystemCall(prototype: string): NativeFunction {
  const getBinding = createLazyGetter(() => loadLibc().func(prototype) as NativeFunction);
  return (...args) => {
    const result = getBinding()(...args);
    if (result < 0) throw createSystemError(getFfi().errno());
    return result;
  };
}

export function toCPath(path: string): Buffer {
  return encodePath(`${path}\0`);
}

/**
 * Calls `read` shortly after `descriptor` becomes readable, with no timer while it is idle. Returns a stop function.
 */
export function watchReadable(descriptor: number, read: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  let [recentReadCount, lastReadTime] = [0, 0];
  const scheduleRead = (): void => {
    handle.stop();
    const now = performance.now();
    recentReadCount = Math.min(
      2 * BATCHING.maxPromptReadCount,
      1 + Math.max(0, recentReadCount - (now - lastReadTime) / (2 * BATCHING.busyDelayMs)),
    );
    lastReadTime = now;
    timer = setTimeout(
      () => {
        handle.start({ readable: true }, scheduleRead);
        read();
      },
      recentReadCount > BATCHING.maxPromptReadCount ? BATCHING.busyDelayMs : BATCHING.promptDelayMs,
    );
  };
  const handle = getFfi().node.poll(descriptor, { readable: true }, scheduleRead);
  return () => {
    clearTimeout(timer);
    handle.close();
  };
}

const readBuffer = Buffer.allocUnsafeSlow(1024 * 1024);

/** Reads the bytes available on a non-blocking `descriptor`. The result is valid until the next call. */
export function readAvailableBytes(descriptor: number): Buffer {
  try {
    return readBuffer.subarray(0, readSync(descriptor, readBuffer));
  } catch (error) {
    if (getErrorCode(error) === 'EAGAIN') return readBuffer.subarray(0, 0);
    throw error;
  }
}
