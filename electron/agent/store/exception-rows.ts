// Apart from `ExceptionStore`, so that a command which only reads loads neither the detectors nor redaction.
import type { Exception } from '../../protocol/events/exception.ts';
import type { Database } from './database.ts';

export function listStoredExceptions(database: Database): Exception[] {
  const rows = database.prepare<[], { id: number; body: string }>('SELECT id, body FROM exceptions ORDER BY id').all();
  return rows.map(({ id, body }) => ({ id, ...(JSON.parse(body) as Omit<Exception, 'id'>) }));
}

/** The key for `picket.digest`. Undefined until `ExceptionStore` has created it. */
export function readStoredDigestKey(database: Database): string | undefined {
  const json = database.prepare<[], string>("SELECT value FROM state WHERE key = 'digestKey'").pluck().get();
  return json && (JSON.parse(json) as string);
}
