// The latest checkpoint is a separate file: inside the database, it could be truncated with the records that it signs.
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import * as z from 'zod/mini';
import { tryOrUndefined } from '../../../common/errors.ts';
import type { Checkpoint } from '../../../protocol/integrity.ts';
import type { Database } from '../database.ts';
import { isSignedBy, type Signer, type SignedPayload } from './signer.ts';

export type ChainHead = Pick<Checkpoint, 'history' | 'sequence' | 'head'>;

const WRITE_OPTIONS = { mode: 0o600, flush: true };
const checkpointSchema: z.ZodMiniType<Checkpoint> = z.object({
  history: z.string(),
  sequence: z.int(),
  head: z.string(),
  time: z.string(),
  key: z.string(),
  signature: z.string(),
});

const getCheckpointPath = ({ name }: { name: string }): string => `${name}.head`;

export function hasCheckpoint(databasePath: string): boolean {
  return existsSync(getCheckpointPath({ name: databasePath }));
}

function toSignedPayload({ history, sequence, head, time }: ChainHead & { time: string }): SignedPayload {
  return ['checkpoint', history, sequence, head, time];
}

export function signCheckpoint(signer: Signer, { history, sequence, head }: ChainHead): Checkpoint {
  const signedFields = { history, sequence, head, time: new Date().toISOString() };
  return { ...signedFields, key: signer.publicKey, signature: signer.sign(toSignedPayload(signedFields)) };
}

/** Returns undefined unless `value` is a checkpoint with a valid signature by its own `key`. */
export function parseCheckpoint(value: unknown): Checkpoint | undefined {
  const checkpoint = checkpointSchema.safeParse(value).data;
  return checkpoint && isSignedBy(checkpoint.key, toSignedPayload(checkpoint), checkpoint.signature)
    ? checkpoint
    : undefined;
}

export function readCheckpoint(database: Database): Checkpoint | undefined {
  return parseCheckpoint(tryOrUndefined((): unknown => JSON.parse(readFileSync(getCheckpointPath(database), 'utf8'))));
}

// Both write functions fsync the WAL first. Otherwise a power failure would look like a truncated history.

export function writeCheckpointSync(database: Database, checkpoint: Checkpoint): void {
  const path = getCheckpointPath(database);
  writeFileSync(`${database.name}-wal`, '', { ...WRITE_OPTIONS, flag: 'a' });
  writeFileSync(`${path}.new`, JSON.stringify(checkpoint), WRITE_OPTIONS);
  renameSync(`${path}.new`, path);
}

export async function writeCheckpoint(
  database: Database,
  checkpoint: Checkpoint,
  isStillNeeded: () => boolean,
): Promise<void> {
  const path = getCheckpointPath(database);
  const walFile = await open(`${database.name}-wal`, 'r+');
  await walFile.sync().finally(() => walFile.close());
  if (!isStillNeeded()) return;
  await writeFile(`${path}.next`, JSON.stringify(checkpoint), WRITE_OPTIONS);
  if (isStillNeeded()) renameSync(`${path}.next`, path);
  else rmSync(`${path}.next`, { force: true });
}
