// Packs are updated in a child process, which sends them to the agent: parsing thousands of rules takes seconds and
// much memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { getErrorCode } from '../../common/errors.ts';
import { escapeControlCharacters } from '../../common/text.ts';
import { HOUR_MS } from '../../common/time.ts';
import { getEntryPoint, type Instance } from '../../instance/paths.ts';

const PACK_UPDATE_FAILED = 'PACK_UPDATE_FAILED';
const TIMEOUT_MS = 2 * HOUR_MS;

interface PackFailure {
  code: typeof PACK_UPDATE_FAILED;
  message: string;
}

/** Runs in the child. It uses the IPC channel, because stderr also lists unusable rules, which are not failures. */
export async function reportPackFailure(message: string): Promise<void> {
  const failure: PackFailure = { code: PACK_UPDATE_FAILED, message };
  if (process.connected) await new Promise((resolve) => process.send!(failure, resolve));
}

/** Runs in the agent. Rejects with the messages of the packs that failed. */
export async function runUpdateProcess(
  { data, config, isConfigRequired }: Instance,
  signal: AbortSignal,
): Promise<undefined> {
  const args = ['content', 'update', '--json', '--data', data, ...(isConfigRequired ? ['--config', config] : [])];
  const child = spawn(process.execPath, [getEntryPoint('picket'), ...args], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    signal,
    timeout: TIMEOUT_MS,
    windowsHide: true,
  });
  const failureMessages: string[] = [];
  child.on('message', (failure: PackFailure) => {
    if (getErrorCode(failure) === PACK_UPDATE_FAILED) failureMessages.push(escapeControlCharacters(failure.message));
  });
  const [, stderrText] = await Promise.all([once(child, 'close'), child.stderr ? text(child.stderr) : '']);
  if (child.exitCode === 0) return;
  const causes = failureMessages.length > 0 ? failureMessages : stderrText.match(/(?<=^picket: ).*/gm);
  throw new Error(
    causes?.join(' ') ?? `The update process ended unexpectedly (${child.signalCode ?? child.exitCode}).`,
  );
}
