import { randomBytes } from 'node:crypto';
import type { Exception, ExceptionKey } from '../../protocol/events/exception.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { redactKey } from './exception-index.ts';
import { getExceptionKey } from './exception-keys.ts';
import { upgradeLegacyKey } from '../core/legacy-sentences.ts';
import { replaceIds } from '../detectors/normalize-ids.ts';
import type { Database } from '../store/database.ts';
import { listStoredExceptions, readStoredDigestKey } from '../store/exception-rows.ts';

/**
 * Whether `key` has every field of `oldKey`, which an earlier release built with fewer fields and with ids replaced.
 */
function isRefinementOf(oldKey: ExceptionKey, key: ExceptionKey): boolean {
  return Object.entries(oldKey).every(([name, oldValue]) => {
    const value = key[name as keyof ExceptionKey];
    return name === 'entries' || value === oldValue || (value !== undefined && replaceIds(value) === oldValue);
  });
}

/** Stores the exceptions that users have created. An id is never reused, since stored alerts refer to it. */
export class ExceptionStore {
  constructor(private readonly database: Database) {}

  list(): Exception[] {
    return listStoredExceptions(this.database);
  }

  add(exceptions: Omit<Exception, 'id'>[]): Exception[] {
    const insert = this.database.prepare('INSERT INTO exceptions (body) VALUES (?)');
    const digestKey = this.getDigestKey();
    return this.database.transaction(() =>
      exceptions
        .map((exception) => ({ ...exception, covers: redactKey(exception.covers, digestKey) }))
        .map((exception) => ({
          id: Number(insert.run(JSON.stringify(exception)).lastInsertRowid),
          ...exception,
        })),
    )();
  }

  remove(id: number): void {
    this.database.prepare('DELETE FROM exceptions WHERE id = ?').run(id);
  }

  /** The key for `picket.digest`. A history that has none gets one, and its exceptions are upgraded with it. */
  getDigestKey(): string {
    const { database } = this;
    const storedKey = readStoredDigestKey(database);
    if (storedKey) return storedKey;
    const digestKey = randomBytes(32).toString('base64');
    database.transaction(() => {
      this.upgradeKeys(digestKey);
      database.prepare("INSERT INTO state VALUES ('digestKey', ?)").run(JSON.stringify(digestKey));
    })();
    return digestKey;
  }

  /** Rebuilds each key from its alert. If the alert has expired, the old key matches only if no field was added. */
  private upgradeKeys(digestKey: string): void {
    const exceptions = this.list();
    if (exceptions.length === 0) return;
    const alerts = this.database
      .prepare<[], string>(
        `SELECT body FROM records WHERE kind = 'alert' AND json_valid(body) AND body ->> '$.picket.exception' IS NULL
         AND body ->> 'message' IN (SELECT body ->> 'message' FROM exceptions) ORDER BY id`,
      )
      .pluck()
      .all();
    const alertsByMessage = Map.groupBy(
      alerts.map((body) => JSON.parse(body) as Alert),
      ({ message }) => message,
    );
    const update = this.database.prepare('UPDATE exceptions SET body = ? WHERE id = ?');
    for (const { id, ...exception } of exceptions) {
      const { created, message, incident } = exception;
      const covers = upgradeLegacyKey(exception.covers, message);
      const candidates = (alertsByMessage.get(message) ?? []).filter(
        (alert) => alert['@timestamp'] <= created && isRefinementOf(covers, getExceptionKey(alert)),
      );
      const alert = candidates.findLast(({ picket }) => picket.incident === incident) ?? candidates.at(-1);
      const key = alert ? { ...getExceptionKey(alert), entries: covers.entries } : covers;
      update.run(JSON.stringify({ ...exception, covers: redactKey(key, digestKey) }), id);
    }
  }
}
