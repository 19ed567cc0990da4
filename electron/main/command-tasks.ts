// The window's actions run CLI commands, so each is implemented once and has the user's privileges.
import { execFile } from 'node:child_process';
import type { Instance } from '../instance/paths.ts';
import type { CommandTask, TaskParams } from '../protocol/rpc/desktop-tasks.ts';
import { describeError, UserError } from '../common/errors.ts';
import { getNodePath, buildCliArguments } from './cli-arguments.ts';

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

const COMMANDS: { [T in CommandTask]: (params: TaskParams<T>) => string[] } = {
  quarantined: () => ['quarantine', 'list'],
  quarantine: () => ['quarantine', 'add', '--stdin'],
  restore: ({ id, to }) => ['quarantine', 'restore', ...(to ? [`--to=${to}`] : []), '--', id],
  deleteQuarantined: ({ id }) => ['quarantine', 'delete', '--', id],
  controlProcess: ({ verb, entity, incident }) => [
    'process',
    verb,
    ...(incident ? [`--incident=${incident}`] : []),
    '--',
    entity,
  ],
  verify: () => ['verify'],
  selftest: ({ live }) => ['selftest', ...(live ? ['--live'] : [])],
  updateContent: () => ['content', 'update'],
  addContent: ({ path }) => ['content', 'add', '--', path],
  rememberFamily: ({ name, path }) => ['family', 'add', '--', name, path],
  robustness: () => ['robustness'],
};

export function runCommandTask<T extends CommandTask>(
  instance: Instance,
  task: T,
  params: TaskParams<T>,
): Promise<unknown[]> {
  const [command = '', ...commandArguments] = COMMANDS[task](params);
  const args = [...buildCliArguments(instance, command), '--json', ...commandArguments];
  return new Promise((resolve, reject) => {
    const child = execFile(
      getNodePath(),
      args,
      { maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true },
      (error, stdout, stderr) => {
        // Exit status 1 with output reports a finding, not a failure.
        if (error && !(error.code === 1 && stdout))
          reject(
            new UserError(
              stderr
                .replace(/^picket: /gm, '')
                .trim()
                .replaceAll('\n', ' ') || describeError(error),
            ),
          );
        else resolve(stdout.split('\n').flatMap((line): unknown[] => (line ? [JSON.parse(line)] : [])));
      },
    );
    // Arguments cannot carry a path that is not UTF-8, or thousands of paths. An early exit is reported above.
    child.stdin!.on('error', () => {}).end(task === 'quarantine' ? JSON.stringify(params) : '');
  });
}
