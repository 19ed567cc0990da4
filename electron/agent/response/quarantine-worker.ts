// Automatic quarantine runs in a child process: copying a large file must not block the agent's event loop.
import { execFile } from 'node:child_process';
import { getEntryPoint, type Instance } from '../../instance/paths.ts';
import { tryOrUndefined, describeError } from '../../common/errors.ts';
import type { QuarantineTarget } from '../../protocol/response.ts';
import { createLogger } from '../core/logger.ts';
import type { QuarantineResult } from './automatic-quarantine.ts';

const logger = createLogger('response');

/** Returns one result for each of `targets`, even if the child crashes. */
export async function runQuarantineWorker(
  instance: Instance,
  targets: QuarantineTarget[],
): Promise<QuarantineResult[]> {
  const args = [getEntryPoint('picket'), 'quarantine', 'worker', '--data', instance.data];
  let output = '';
  let cause: string;
  try {
    cause = await new Promise<string>((resolve) => {
      const child = execFile(process.execPath, args, { windowsHide: true }, (error, stdout, stderr) => {
        output = stdout;
        resolve(stderr.trim().split('\n')[0] || String(error?.signal ?? error?.code));
      });
      child
        .stdin!.on('error', (error) => logger.warn('Cannot write to the quarantine process', error))
        .end(JSON.stringify({ files: targets }));
    });
  } catch (error) {
    cause = describeError(error);
  }
  const results = output.split('\n').map((line) => tryOrUndefined(() => JSON.parse(line) as QuarantineResult));
  return targets.map(
    (_, index) => results[index] ?? { status: 'failed', error: `Quarantine process failed (${cause})` },
  );
}
