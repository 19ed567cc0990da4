import { isUtf8 } from 'node:buffer';
import { chmodSync, chownSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tryOrUndefined } from '../../common/errors.ts';

const MAX_BYTES = 1024 * 1024;

/** Strips the BOM, and normalizes line endings to LF. */
export function readTextFile(path: string): string {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error('not a regular file');
  if (stats.size > MAX_BYTES) throw new Error(`file size of ${stats.size} bytes exceeds the limit of 1 MB`);
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) throw new Error('file is not UTF-8 text; save it again with that encoding');
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

/** Replaces the file atomically. Follows a symbolic link, and preserves the file's owner and mode. */
export function replaceTextFile(path: string, text: string): void {
  if (Buffer.byteLength(text) > MAX_BYTES) throw new Error('new file size would exceed the limit of 1 MB');
  const target = tryOrUndefined(() => realpathSync(path)) ?? path;
  const previousStats = statSync(target, { throwIfNoEntry: false });
  const temporaryPath = `${target}.${process.pid}.draft`;
  try {
    writeFileSync(temporaryPath, text, { flag: 'wx', mode: 0o600, flush: true });
    if (previousStats) chmodSync(temporaryPath, previousStats.mode);
    if (previousStats && process.geteuid?.() === 0) chownSync(temporaryPath, previousStats.uid, previousStats.gid);
    renameSync(temporaryPath, target);
  } finally {
    rmSync(temporaryPath, { force: true });
  }
}
