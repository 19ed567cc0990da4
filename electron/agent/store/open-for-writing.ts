import { existsSync, renameSync, rmSync } from 'node:fs';
import { tryOrWarn, getErrorCode } from '../../common/errors.ts';
import { createLogger } from '../core/logger.ts';
import {
  connectForWriting,
  getCorruptionMarkerPath,
  toOpenError,
  isCorruptionError,
  type Database,
} from './database.ts';
import { recoverRecords } from './recovery.ts';
import { StateStore } from './state-store.ts';

const logger = createLogger('store');

function replaceCorruptDatabase(path: string): Database {
  const backupPath = `${path}.damaged-${Date.now()}`;
  for (const suffix of ['', '-wal', '-shm']) {
    if (existsSync(path + suffix)) renameSync(path + suffix, backupPath + suffix);
  }
  rmSync(getCorruptionMarkerPath(path), { force: true });
  const database = connectForWriting(path);
  // Recovery can fail, for example on a full disk, and that must not prevent monitoring.
  const recoveredCount =
    tryOrWarn(logger, 'Cannot recover the corrupt history', () => recoverRecords(backupPath, database)) ?? 0;
  new StateStore(database).set('historyDamaged', { setAside: backupPath, rescued: recoveredCount });
  return database;
}

/**
 * The caller holds the instance lock. If opening the file or `initialize` finds corruption, the file is renamed, its
 * readable rows are recovered, the state key `historyDamaged` is set, and `initialize` runs again.
 */
export function openForWriting<T>(path: string, initialize: (database: Database) => T): T {
  let database: Database | undefined;
  try {
    try {
      if (!existsSync(getCorruptionMarkerPath(path))) return initialize((database = connectForWriting(path)));
    } catch (error) {
      database?.close();
      if (!isCorruptionError(error)) throw error;
    }
    return initialize(replaceCorruptDatabase(path));
  } catch (error) {
    throw getErrorCode(error) ? toOpenError(path, error) : error;
  }
}
