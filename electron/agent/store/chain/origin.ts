// Stores, outside the history's own files, the id of the data directory's history and the first tampering found.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { tryOrUndefined } from '../../../common/errors.ts';

const originSchema = z.object({
  history: z.string(),
  finding: z.optional(z.object({ message: z.string(), time: z.iso.datetime() })),
});

export type Origin = z.infer<typeof originSchema>;

export const getOriginPath = (databasePath: string): string => join(dirname(databasePath), 'origin.json');

export function hasOrigin(databasePath: string): boolean {
  return existsSync(getOriginPath(databasePath));
}

export function readOrigin(databasePath: string): Origin | undefined {
  return tryOrUndefined(() => originSchema.parse(JSON.parse(readFileSync(getOriginPath(databasePath), 'utf8'))));
}

export function writeOrigin(databasePath: string, origin: Origin): void {
  const path = getOriginPath(databasePath);
  writeFileSync(`${path}.new`, JSON.stringify(origin), { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}
