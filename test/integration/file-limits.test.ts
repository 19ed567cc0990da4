// The file sensor at kernel limits, under sustained load, and across clock changes.
import { spawnSync } from 'node:child_process';
import { linkSync, mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { isLinux, Sandbox } from '../support/sandbox.ts';

const canCreateUserNamespaces = isLinux && spawnSync('unshare', ['-Ur', 'true']).status === 0;

test.runIf(canCreateUserNamespaces)(
  'excluded directories use no watches, and rescans cover directories past the watch limit',
  async () => {
    const sandbox = new Sandbox();
    // Lowers max_inotify_watches in a new user namespace, so the host's limit is unchanged.
    const watchLimitPrefix = [
      'unshare',
      '-Ur',
      'sh',
      '-c',
      'echo 8 > /proc/sys/user/max_inotify_watches; exec "$@"',
      'sh',
    ];
    const createSubdirectories = (name: string) =>
      Array.from({ length: 20 }, (_, index) =>
        mkdirSync(join(sandbox.watchedDirectory, name, String(index)), { recursive: true }),
      );
    sandbox.writeSettings({ files: { watch: [sandbox.watchedDirectory], exclude: ['ignored'] } });
    createSubdirectories('ignored');
    await sandbox.start(watchLimitPrefix);
    expect(await sandbox.getSensorStatus('files')).toMatchObject({ backend: 'inotify', state: 'running' });

    createSubdirectories('wanted');
    await expect
      .poll(() => sandbox.getSensorStatus('files'))
      .toMatchObject({ state: 'degraded', problems: [expect.stringContaining('no file watches left')] });
    await expect.poll(() => sandbox.listEvents('file.type:dir')).toHaveLength(21);
    for (let index = 0; index < 20; index++)
      writeFileSync(join(sandbox.watchedDirectory, 'wanted', String(index), 'file'), '');
    await expect.poll(() => sandbox.listEvents('file:file')).toHaveLength(20);
  },
);

test.runIf(isLinux)(
  'after the queue overflows the sensor records a gap and reports every persistent change',
  async () => {
    const sandbox = await new Sandbox().start();
    const fileCount = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8')) + 500;
    sandbox.agent.kill('SIGSTOP');
    for (let index = 0; index < fileCount; index++) writeFileSync(join(sandbox.watchedDirectory, String(index)), '');
    sandbox.agent.kill('SIGCONT');
    await sandbox.waitForEvent('action:gap');
    await expect
      .poll(async () => (await sandbox.listEvents('action:created')).length, { interval: 1000 })
      .toBe(fileCount);
    expect((await sandbox.getSensorStatus('files'))?.lost).toBeGreaterThan(0);
  },
);

test('files are detected while the first baseline is being built', async () => {
  const sandbox = new Sandbox();
  for (let index = 0; index < 1500; index++) {
    mkdirSync(join(sandbox.integrityDirectory, String(index % 10)), { recursive: true });
    writeFileSync(join(sandbox.integrityDirectory, String(index % 10), String(index)), '');
    truncateSync(join(sandbox.integrityDirectory, String(index % 10), String(index)), 6 * 2 ** 20);
  }
  sandbox.spawnAgent();
  await expect.poll(async () => (await sandbox.getSensorStatus('files'))?.summary).toBe('Watching 2 places');
  writeFileSync(join(sandbox.watchedDirectory, 'early.com'), EICAR);
  await sandbox.waitForAlert('early.com');
  expect((await sandbox.getStatus())?.ready).toBe(false);
});

test.runIf(isLinux)('memory use and handle count do not grow over repeated workloads', async () => {
  const sandbox = await new Sandbox().start();
  const runWorkload = async (iteration: number) => {
    await sandbox.runShell(
      `mkdir ${sandbox.watchedDirectory}/d; cd ${sandbox.watchedDirectory}/d; for i in {1..300}; do /bin/true; mkdir $i; echo > $i/f; done; sleep 0.3; rm -r ../d; : > ../round-${iteration}`,
    );
    await sandbox.waitForEvent(`file:round-${iteration}`);
    const residentMegabytes =
      Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${sandbox.agent.pid}/status`, 'utf8'))![1]) / 1024;
    return { resident: residentMegabytes, handles: readdirSync(`/proc/${sandbox.agent.pid}/fd`).length };
  };
  const usageSamples: Awaited<ReturnType<typeof runWorkload>>[] = [];
  for (let iteration = 0; iteration < 12; iteration++) usageSamples.push(await runWorkload(iteration));
  // Peaks are compared, because the trainer thread starts and exits on demand.
  const computeGrowth = (metric: 'handles' | 'resident') =>
    Math.max(...usageSamples.slice(8).map((usage) => usage[metric])) -
    Math.max(...usageSamples.slice(0, 8).map((usage) => usage[metric]));
  expect(computeGrowth('handles')).toBeLessThanOrEqual(3);
  expect(computeGrowth('resident')).toBeLessThan(30);
});

test.runIf(isLinux)('order, schedules and history survive a sleep and jumps of the clock', async () => {
  const sandbox = new Sandbox();
  sandbox.writeSettings({
    files: { watch: [{ path: sandbox.integrityDirectory, integrity: true }], rescan_seconds: 1 },
    retention: { days: 5 },
  });
  // The test must not set the host clock, so it offsets the agent's Date by the day count in `clockOffsetPath`.
  const clockOffsetPath = join(sandbox.rootDirectory, 'shift');
  const clockScript = `const Real = Date, now = () => Real.now() + 864e5 * require('fs').readFileSync(${JSON.stringify(clockOffsetPath)}, 'utf8');
    if (require('worker_threads').isMainThread) globalThis.Date = class extends Real { constructor(...a) { a.length ? super(...a) : super(now()); } static now = now; };`;
  writeFileSync(join(sandbox.rootDirectory, 'clock.cjs'), clockScript);
  writeFileSync(clockOffsetPath, '0');
  sandbox.env.NODE_OPTIONS = `--require ${join(sandbox.rootDirectory, 'clock.cjs')}`;
  writeFileSync(join(sandbox.integrityDirectory, 'file'), '');
  linkSync(join(sandbox.integrityDirectory, 'file'), join(sandbox.rootDirectory, 'side-door'));
  await sandbox.start();

  for (const [index, offsetDays] of [0, -400, 4000].entries()) {
    sandbox.agent.kill('SIGSTOP');
    writeFileSync(clockOffsetPath, String(offsetDays));
    writeFileSync(join(sandbox.rootDirectory, 'side-door'), 'x'.repeat(index + 1));
    sandbox.agent.kill('SIGCONT');
    await sandbox.waitForAlert(`size:${index + 1}`);
  }
  await sandbox.stop();
  await sandbox.start();
  expect((await sandbox.listEvents('action:modified')).map(({ file }) => file?.size)).toEqual([3, 2, 1]);
  expect(await sandbox.listAlerts('detector:health')).toEqual([]);
});
