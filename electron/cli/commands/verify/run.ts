import { readFileSync } from 'node:fs';
import { parseCheckpoint, hasCheckpoint } from '../../../agent/store/chain/checkpoints.ts';
import { hasOrigin } from '../../../agent/store/chain/origin.ts';
import { verifyHistory } from '../../../agent/store/chain/verify.ts';
import { toOpenError } from '../../../agent/store/database.ts';
import { RecordReader } from '../../../agent/store/record-reader.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { canOpenData } from '../../../instance/ownership.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { tryOrUndefined, describeError, UserError } from '../../../common/errors.ts';
import { formatVerification, type Checkpoint, type VerificationResult } from '../../../protocol/integrity.ts';
import { formatInteger, escapeControlCharacters } from '../../../common/text.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  ProgressLine,
  type CommonOptions,
} from '../../output.ts';
import { openHistory } from '../../store-client.ts';

const MAX_DEPTH = 12;
const DELETED_HISTORY_RESULT: VerificationResult = {
  intact: false,
  records: 0,
  removed: 0,
  lost: 0,
  flaws: [{ sequence: 1, kind: 'removed', message: 'The history was deleted.' }],
};

/** Searches recursively, because a checkpoint can be nested in a heartbeat or in a search result of heartbeats. */
function findCheckpoints(value: unknown, depth = 0): Checkpoint[] {
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return [];
  const checkpoint = parseCheckpoint(value);
  return checkpoint ? [checkpoint] : Object.values(value).flatMap((child) => findCheckpoints(child, depth + 1));
}

function readCheckpointFile(path: string): Checkpoint[] {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new UserError(`Cannot read ${path}: ${describeError(error)}.`);
  }
  const tryParseJson = (json: string): unknown => tryOrUndefined((): unknown => JSON.parse(json));
  const externalCheckpoints = findCheckpoints(tryParseJson(text) ?? text.split(/[\r\n]+/).map(tryParseJson));
  if (externalCheckpoints.length === 0)
    throw new UserError(
      `${path} holds no checkpoint. It must be JSON or JSON Lines in UTF-8, with each value exactly as it was signed.`,
    );
  return externalCheckpoints;
}

export async function runVerify(options: CommonOptions & { checkpoint?: string }): Promise<void> {
  exitWhenOutputFails();
  const instance = locateInstance(options);
  if (!canOpenData(instance))
    throw new UserError("Only an administrator can verify the service's history, which is everyone's.");
  const externalCheckpoints = options.checkpoint ? readCheckpointFile(options.checkpoint) : [];
  const agent = await RpcClient.open(instance);
  await agent?.call('checkpoint', {}).finally(() => agent.close());
  const database = await openHistory(instance);
  const hadHistory =
    agent || externalCheckpoints.length > 0 || hasCheckpoint(instance.database) || hasOrigin(instance.database);
  if (!database && !hadHistory) throw new UserError(`There is no history in ${instance.data} yet.`);

  const progress = new ProgressLine(!options.json);
  let result = DELETED_HISTORY_RESULT;
  try {
    const totalText = database && formatInteger(new RecordReader(database).getLastSequence());
    if (database)
      result = verifyHistory(database, externalCheckpoints, (verifiedCount) =>
        progress.showText(`Verifying… ${formatInteger(verifiedCount)} of ${totalText}`),
      );
  } catch (error) {
    throw toOpenError(instance.database, error);
  }
  progress.clear();
  process.exitCode = result.intact ? EXIT_CODE.success : EXIT_CODE.findings;
  if (options.json) return writeOutput(formatJsonLines([result]));
  const [headline, ...details] = formatVerification(result).map(escapeControlCharacters);
  await writeOutput(`${[applyColor(result.intact ? 'green' : 'red', headline!), ...details].join('\n')}\n`);
}
