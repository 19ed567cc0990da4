// A disposable Debian container that runs systemd. It shares the tests' network namespace, for loopback access.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { assert, vi } from 'vitest';
import { listChildPids, terminateProcess, isConfined, parseLines } from './sandbox.ts';

function createControlGroup() {
  const [mountPoint] = execFileSync('findmnt', ['-nt', 'cgroup2', '-o', 'TARGET'], { encoding: 'utf8' }).split('\n');
  const currentGroup = /^0::(.*)/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))![1];
  return mkdtempSync(join(mountPoint, currentGroup, 'picket-test-'));
}

export async function bootDebian() {
  const templateDirectory = process.env.PICKET_DEBIAN_ROOT;
  if (!templateDirectory || !isConfined)
    throw new Error('The package tests need PICKET_DEBIAN_ROOT and PICKET_CONFINED. See docs/developer/releasing.md.');
  const rootDirectory = mkdtempSync(`${templateDirectory}-in-use-`);
  execFileSync('cp', ['-a', `${templateDirectory}/.`, rootDirectory]);
  const controlGroup = createControlGroup();
  const container = spawn('sh', ['test/support/boot.sh', rootDirectory, controlGroup], { stdio: 'inherit' });
  await vi.waitFor(() => assert.ok(listChildPids(container.pid!).length), 10_000);
  const [initPid] = listChildPids(container.pid!);
  const nsenterArguments = [
    '-t',
    String(initPid),
    '-a',
    'env',
    '-i',
    'PATH=/usr/sbin:/usr/bin',
    'DEBIAN_FRONTEND=noninteractive',
  ];
  // Wait for pivot_root: before it, a command would run on the host file system.
  await vi.waitFor(() => assert.equal(readFileSync(`/proc/${initPid}/comm`, 'utf8'), 'systemd\n'), 10_000);

  const buildArguments = (script: string, user: string) => [
    ...nsenterArguments,
    'runuser',
    '-u',
    user,
    '--',
    'sh',
    '-ec',
    script,
  ];
  const tryRun = (script: string, user = 'root') =>
    new Promise<{ status: number; output: string; stdout: string }>((resolve) => {
      const child = execFile(
        'nsenter',
        buildArguments(script, user),
        { maxBuffer: 2 ** 26 },
        (_error, stdout, stderr) => resolve({ status: child.exitCode!, output: stdout + stderr, stdout }),
      );
    });
  const run = async (script: string, user = 'root') => {
    const { status, output, stdout } = await tryRun(script, user);
    assert.equal(status, 0, `${script}\n${output.slice(-3000)}`);
    return stdout.trim();
  };
  await vi.waitFor(() => run('systemctl is-active multi-user.target'), { timeout: 30_000, interval: 200 });
  await run('useradd -m alice; runuser -u alice mkdir /home/alice/Downloads');

  return {
    tryRun,
    run,
    start: (script: string, user: string) => spawn('nsenter', buildArguments(script, user), { stdio: 'ignore' }),
    runJson: async <T>(script: string, user = 'root') => parseLines<T>((await tryRun(script, user)).stdout),
    toHostPath: (containerPath: string) => join(rootDirectory, containerPath),
    hasPath: (containerPath: string) => existsSync(join(rootDirectory, containerPath)),
    copyToContainer(source: string, containerPath: string) {
      mkdirSync(join(rootDirectory, containerPath), { recursive: true });
      execFileSync('cp', ['-a', `${source}/.`, join(rootDirectory, containerPath)]);
    },
    async destroy() {
      await terminateProcess(container, 'SIGKILL');
      await vi.waitFor(
        () => execFileSync('find', [controlGroup, '-type', 'd', '-delete'], { stdio: 'ignore' }),
        20_000,
      );
      rmSync(rootDirectory, { recursive: true });
    },
  };
}

export type DebianContainer = Awaited<ReturnType<typeof bootDebian>>;
