import { mkdirSync, writeFileSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { canOpenData } from '../../instance/ownership.ts';
import type { Instance } from '../../instance/paths.ts';
import { describeError, getErrorCode, UserError } from '../../common/errors.ts';

const LOCK_WAIT_MS = 250;

/**
 * Makes the caller the only writer of the data directory, and returns the release function. On every platform the OS
 * releases SQLite's file lock when its process exits, so the lock cannot become stale.
 */
export function lockInstance(instance: Instance): () => void {
  if (!canOpenData(instance))
    throw new UserError(
      'Picket runs as a system service here, so this needs an administrator. For an instance of your own, add: --data FOLDER',
    );
  // Users can traverse a service's data directory, so each file's own mode must deny them access.
  process.umask(0o077);
  try {
    mkdirSync(instance.data, { recursive: true, mode: 0o700 });
    writeFileSync(instance.lock, '', { flag: 'a', mode: 0o600 });
    const lock = new Sqlite(instance.lock, { timeout: LOCK_WAIT_MS });
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => lock.close();
  } catch (error) {
    if (getErrorCode(error) === 'SQLITE_BUSY') throw new UserError(`Picket is already running on ${instance.data}.`);
    throw new UserError(`Cannot use ${instance.data} as the data directory: ${describeError(error)}.`);
  }
}
