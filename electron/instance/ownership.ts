import { closeSync, lstatSync, openSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { getErrorCode } from '../common/errors.ts';
import type { Instance } from './paths.ts';

const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

/** Whether this process may read and write the history and the settings. For a service, only an administrator may. */
export function canOpenData({ service, lock }: Instance): boolean {
  if (!service) return true;
  if (process.geteuid) return process.geteuid() === 0;
  try {
    // Node's `access` ignores Windows' access lists.
    closeSync(openSync(lock, 'r'));
    return true;
  } catch (error) {
    return getErrorCode(error) !== 'EPERM';
  }
}

/** On Unix, whether a non-root user can modify this file or the entries of this directory. */
function isWritableByNonRoot(path: string, isParent: boolean): boolean {
  const stats = lstatSync(path);
  // Write permission on a socket only allows connecting, and a sticky directory protects root's entries.
  const isWriteBitHarmless = stats.isSocket() || stats.isSymbolicLink() || (isParent && (stats.mode & STICKY) !== 0);
  return stats.uid !== 0 || (!isWriteBitHarmless && (stats.mode & WRITABLE_BY_OTHERS) !== 0);
}

/** On Unix, returns the first path component through which a non-root user could modify or replace `path`. */
export function findUserWritablePath(path: string, isParent = false): string | undefined {
  if (isWritableByNonRoot(path, isParent)) return path;
  const parent = dirname(path);
  if (parent === path) return undefined;
  const isLink = lstatSync(path).isSymbolicLink();
  // Throws on a loop of links.
  if (isLink) realpathSync(path);
  return (
    findUserWritablePath(parent, true) ??
    (isLink ? findUserWritablePath(resolve(realpathSync(parent), readlinkSync(path)), isParent) : undefined)
  );
}
