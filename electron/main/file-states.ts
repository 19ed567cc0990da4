// Compares files on disk with the content that an alert or a scan described.
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { open, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { decodePath, toSystemPath } from '../instance/raw-path.ts';
import { isNotFoundError } from '../common/errors.ts';
import { BoundedMap } from '../common/bounded-map.ts';
import type { FileState, QuarantineTarget } from '../protocol/response.ts';

const MAX_HASHED_BYTES = 128 * 1024 * 1024;

/** By stat fingerprint, so that polling reads a file only after it has changed. */
const digestCache = new BoundedMap<string, string>(50_000);

async function hashFile(path: string): Promise<string> {
  // O_NONBLOCK: the path may have become a FIFO since it was checked.
  const file = await open(toSystemPath(path), constants.O_RDONLY | constants.O_NONBLOCK);
  const digest = createHash('sha256');
  for await (const chunk of file.createReadStream({ end: MAX_HASHED_BYTES })) digest.update(chunk as Buffer);
  return digest.digest('hex');
}

async function getFileStatus({ path, sha256 }: QuarantineTarget): Promise<FileState['status']> {
  try {
    const stats = await stat(toSystemPath(path));
    const { dev, ino, size, blocks, mtimeMs, ctimeMs } = stats;
    if (!stats.isFile()) return 'changed';
    // A file with no blocks can be a cloud placeholder, which reading would download.
    if (size > MAX_HASHED_BYTES || size - blocks * 512 > 1024 * 1024) return 'unverified';
    const fingerprint = [dev, ino, size, mtimeMs, ctimeMs].join();
    const digest = digestCache.get(fingerprint) ?? (await hashFile(path));
    digestCache.set(fingerprint, digest);
    return digest === sha256 ? 'unchanged' : 'changed';
  } catch (error) {
    return isNotFoundError(error) ? 'missing' : 'unverified';
  }
}

export async function getFileStates(targets: QuarantineTarget[]): Promise<FileState[]> {
  const states: FileState[] = [];
  for (const target of targets) {
    const { path } = target;
    const directory = await realpath(toSystemPath(dirname(path)), 'buffer').then(decodePath, () => dirname(path));
    states.push({ status: await getFileStatus(target), realPath: join(directory, basename(path)) });
  }
  return states;
}
