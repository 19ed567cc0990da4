import { closeSync, openSync, statSync, writeFileSync } from 'node:fs';
import Sqlite, { type Database, type Statement } from 'better-sqlite3';
import {
  tryOrWarn,
  tryOrUndefined,
  describeError,
  getErrorCode,
  isNotFoundError,
  UserError,
} from '../../common/errors.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';
import { getAccessKeys } from '../core/authorization.ts';
import { createLogger } from '../core/logger.ts';
import { MIGRATIONS, MIN_SCHEMA_VERSION, SCHEMA_VERSION } from './migrations.ts';
import { SCHEMA } from './schema.ts';

const logger = createLogger('store');

export type { Database };

const CACHE_KIB = 4096;
const MAX_IDLE_WAL_BYTES = 16 * 1024 * 1024;

const statementCaches = new WeakMap<Database, Map<string, Statement>>();
/** The inode of each database file that is open for writing. */
const inodes = new WeakMap<Database, bigint>();

/** Caches statements by `sql` without eviction, so the set of distinct `sql` strings must be bounded. */
export function prepareCached<Result = unknown>(database: Database, sql: string): Statement<unknown[], Result> {
  const statementsBySql = statementCaches.getOrInsertComputed(database, () => new Map());
  return statementsBySql.getOrInsertComputed(sql, () => database.prepare(sql)) as Statement<unknown[], Result>;
}

/** Returns 0 if there is no schema yet, and throws if the format is unsupported. */
function readSchemaVersion(database: Database, maxVersion = SCHEMA_VERSION): number {
  const version = database.pragma('user_version', { simple: true }) as number;
  if (version > maxVersion) {
    throw new UserError(
      `${database.name} was written by a newer Picket. Upgrade Picket, or choose another --data directory.`,
    );
  }
  if (version !== 0 && version < MIN_SCHEMA_VERSION) {
    throw new UserError(
      `${database.name} has history format ${version}, and this Picket needs format ${MIN_SCHEMA_VERSION} or later. Open it with Picket 263b46a first (run its "picket verify"), or choose another --data directory.`,
    );
  }
  return version;
}

function defineFunctions(database: Database): void {
  database.function('get_access_key', (body: string, key: 'userName' | 'fileOwner') =>
    tryOrUndefined(() => getAccessKeys(JSON.parse(body) as PicketRecord)[key]),
  );
}

/** Creates or migrates the schema. Each step is a transaction, so a failed one leaves the last good version. */
export function applyMigrations(database: Database, migrations = MIGRATIONS): void {
  defineFunctions(database);
  const applyStep = database.transaction((sql: string, newVersion: number) =>
    database.exec(`${sql}; PRAGMA user_version = ${newVersion}`),
  );
  const targetVersion = MIN_SCHEMA_VERSION + migrations.length;
  for (let version; (version = readSchemaVersion(database, targetVersion)) < targetVersion;) {
    if (version === 0) applyStep(SCHEMA, SCHEMA_VERSION);
    else applyStep(migrations[version - MIN_SCHEMA_VERSION]!, version + 1);
  }
}

export function isCorruptionError(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(getErrorCode(error));
}

export const getCorruptionMarkerPath = (path: string): string => `${path}.damaged`;

/** Corruption is often detected long after opening. The marker file makes the next writer recover the database. */
export function markIfCorrupt(path: string, error: unknown): boolean {
  if (isCorruptionError(error))
    tryOrWarn(logger, 'Cannot write the corruption marker', () =>
      writeFileSync(getCorruptionMarkerPath(path), '', { mode: 0o600 }),
    );
  return isCorruptionError(error);
}

export function toOpenError(path: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const remediation = isCorruptionError(error)
    ? ' Start Picket to back up the file and recover its readable records.'
    : /^SQLITE_(READONLY|CANTOPEN)/.test(getErrorCode(error))
      ? ' Reading it requires a writable directory. Make its directory writable, or copy it to one that is.'
      : '';
  return new UserError(`Cannot open the history ${path}: ${describeError(error)}.${remediation}`);
}

export function connectForWriting(path: string): Database {
  // SQLite creates the -wal and -shm files with the mode of the main file.
  closeSync(openSync(path, 'a', 0o600));
  const database = new Sqlite(path);
  try {
    readSchemaVersion(database);
    // With WAL, NORMAL loses nothing when a process dies, and only the last commits when the power fails.
    database.exec(`
      PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      PRAGMA cache_size = -${CACHE_KIB}; PRAGMA journal_size_limit = ${MAX_IDLE_WAL_BYTES};
    `);
    applyMigrations(database);
    inodes.set(database, statSync(path, { bigint: true }).ino);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Whether the file that a writer has open was deleted or replaced since. */
export function isUnlinked(database: Database): boolean {
  const readInode = (): bigint | undefined => statSync(database.name, { bigint: true, throwIfNoEntry: false })?.ino;
  return inodes.has(database) && tryOrUndefined(() => readInode() !== inodes.get(database)) === true;
}

/** Returns undefined if the database does not exist or has no schema yet. */
export function openForReading(path: string): Database | undefined {
  let database: Database | undefined;
  try {
    statSync(path);
    database = new Sqlite(path, { readonly: true });
    if (readSchemaVersion(database) > 0) return database;
    database.close();
    return undefined;
  } catch (error) {
    database?.close();
    if (isNotFoundError(error)) return undefined;
    throw toOpenError(path, error);
  }
}

export function isOutdated(database: Database): boolean {
  return readSchemaVersion(database) < SCHEMA_VERSION;
}

/** Opens an empty in-memory database with the current schema. */
export function openInMemory(): Database {
  const database = new Sqlite(':memory:');
  applyMigrations(database);
  return database;
}
