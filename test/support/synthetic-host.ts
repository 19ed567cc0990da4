// A host with its own /etc, start-up directories, processes and network, whose files appear under /srv. Needs root.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const SETUP_SCRIPT = `
  hostname desk
  ip link set lo up
  for directory in /usr/lib/systemd /usr/local/lib/systemd /var/spool /home; do
    if [ -d $directory ]; then mount -t tmpfs tmpfs $directory; fi
  done
  mount --bind "$0" /srv
  mount --bind /srv/etc /etc
  echo ready
  exec sleep infinity`;
const ENVIRONMENT = { PATH: process.env.PATH, HOME: '/srv/home' };

const getChildPid = (pid: number) => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));

export async function waitUntil(description: string, condition: () => Promise<unknown>) {
  for (const deadline = Date.now() + 40_000; !(await condition()); await sleep(100))
    if (Date.now() > deadline) throw new Error(`Timed out waiting until ${description}`);
}

/** `rootDirectory` must hold `etc`. `cliPath` is the build of Picket to run. */
export async function startSyntheticHost(rootDirectory: string, cliPath: string) {
  const namespaces = ['--pid', '--mount', '--net', '--uts'];
  const initProcess = spawn(
    'unshare',
    [...namespaces, '--fork', '--kill-child', '--mount-proc', 'sh', '-ec', SETUP_SCRIPT, rootDirectory],
    { stdio: ['ignore', 'pipe', 'inherit'] },
  );
  await once(initProcess.stdout, 'data');
  const enterArguments = [`--target=${getChildPid(initProcess.pid!)}`, ...namespaces];
  const createCliCommand = (args: string[]) => [process.execPath, cliPath, ...args, '--data', '/srv/data'];

  const runCommand = (...command: string[]) =>
    new Promise<string>((resolve, reject) => {
      const options = { env: ENVIRONMENT, maxBuffer: 2 ** 28 };
      execFile('nsenter', [...enterArguments, ...command], options, (error, stdout) =>
        error && error.code !== 1 ? reject(error) : resolve(stdout),
      );
    });
  const runCli = async (...args: string[]) =>
    (await runCommand(...createCliCommand([...args, '--json'])))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));

  return {
    runCommand,
    runCli,
    appendFile(path: string, content: string | Buffer) {
      mkdirSync(dirname(join(rootDirectory, path)), { recursive: true });
      appendFileSync(join(rootDirectory, path), content);
    },
    async waitForRecord(command: 'events' | 'alerts', query: string) {
      await waitUntil(`${command} match ${query}`, async () => (await runCli(command, query)).length > 0);
      return (await runCli(command, query))[0];
    },
    /** Resolves, once the agent is ready, with a function that stops it. */
    async startAgent() {
      const agent = spawn('nsenter', [...enterArguments, ...createCliCommand(['agent'])], {
        env: ENVIRONMENT,
        stdio: 'ignore',
      });
      await waitUntil('the agent is ready', async () => (await runCli('status'))[0].ready);
      return async () => {
        process.kill(getChildPid(agent.pid!));
        await once(agent, 'exit');
      };
    },
    [Symbol.dispose]: () => void initProcess.kill('SIGKILL'),
  };
}
