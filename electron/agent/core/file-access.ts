import { closeSync, constants, fstatSync, openSync, readFileSync, readSync, statSync, type Stats } from 'node:fs';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { toSystemPath } from '../../instance/raw-path.ts';
import { tryOrUndefined } from '../../common/errors.ts';

/** Number of leading bytes that format detection needs. */
export const HEAD_BYTES = 256;
/** Files up to this size can be resident in the file table, and then also have no blocks. */
const MAX_RESIDENT_BYTES = 4096;
const MAX_SMALL_BYTES = 1024 * 1024;

/** A file can be replaced by a FIFO or a symlink between stat and open. These flags make that race harmless. */
export function getReadFlags(followLink: boolean): number {
  return constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY | (followLink ? 0 : constants.O_NOFOLLOW);
}

/** OneDrive and iCloud keep such a file only in the cloud, and opening it downloads it. */
export function isCloudPlaceholder(
  { size, blocks }: Pick<Stats, 'size' | 'blocks'>,
  { hasCloudPlaceholders } = HOST_PLATFORM,
): boolean {
  return hasCloudPlaceholders && blocks === 0 && size > MAX_RESIDENT_BYTES;
}

export function withOpenFile<T>(path: string, followLink: boolean, read: (descriptor: number) => T): T {
  const descriptor = openSync(toSystemPath(path), getReadFlags(followLink));
  try {
    return read(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * For untrusted paths. Returns undefined unless it is a regular file within `MAX_SMALL_BYTES`, owned by `ownerUid`
 * if given.
 */
export function readSmallFile(path: string, ownerUid?: number): Buffer | undefined {
  const isAllowedFile = (stats: Stats): boolean =>
    stats.isFile() && stats.size <= MAX_SMALL_BYTES && stats.uid === (ownerUid ?? stats.uid);
  const readIfAllowed = (descriptor: number): Buffer | undefined =>
    isAllowedFile(fstatSync(descriptor)) ? readFileSync(descriptor) : undefined;
  return tryOrUndefined(() =>
    isAllowedFile(statSync(toSystemPath(path))) ? withOpenFile(path, true, readIfAllowed) : undefined,
  );
}

const head = Buffer.alloc(HEAD_BYTES);

/** Returns the first `HEAD_BYTES` of a file. The buffer is valid until the next call. */
export function readHead(descriptor: number): Buffer {
  return head.subarray(0, readSync(descriptor, head, 0, HEAD_BYTES, 0));
}
