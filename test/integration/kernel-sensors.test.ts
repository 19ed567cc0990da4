import { execFileSync, spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { getEntryPoint } from '../../electron/instance/paths.ts';
import type { SensorStatus } from '../../electron/protocol/status.ts';
import {
  listChildPids,
  terminateProcess,
  isLinux,
  isPrivileged,
  isRoot,
  parseLines,
  Sandbox,
} from '../support/sandbox.ts';

/** Starts the agent in a new PID namespace. Returns a function that runs `script` in that namespace. */
async function startInPidNamespace(sandbox: Sandbox, script: string) {
  const agentCommand = [process.execPath, getEntryPoint('picket'), 'agent', ...sandbox.cliOptions];
  const shellCommand = ['sh', '-c', `"$@" & read go; ${script}; read go`, 'sh', ...agentCommand];
  const namespaceProcess = spawn('unshare', ['--pid', '--fork', '--kill-child', '--mount-proc', ...shellCommand], {
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  onTestFinished(async () => {
    await terminateProcess(namespaceProcess, 'SIGKILL');
  });
  await sandbox.waitUntilReady();
  return () => namespaceProcess.stdin.write('\n');
}

describe.runIf(isPrivileged)('as root on Linux', () => {
  test('an agent in its own pid namespace records nothing from outside, and uses the pids of that namespace', async () => {
    const sandbox = new Sandbox({ processes: {}, network: { enabled: true } });
    const script = `bash -c 'echo $$ > ${sandbox.rootDirectory}/pid; echo > ${sandbox.watchedDirectory}/inside; true < /dev/tcp/127.0.0.1/9' inside`;
    const runScript = await startInPidNamespace(sandbox, script);
    expect((await sandbox.getStatus())?.sensors.slice(0, 2).map(({ backend }) => backend)).toEqual([
      'fanotify',
      'ebpf',
    ]);

    await sandbox.runShell(`/bin/true outside; true < /dev/tcp/127.0.0.1/7; echo > ${sandbox.watchedDirectory}/theirs`);
    runScript();
    const writeEvent = await sandbox.waitForEvent('file:inside');
    const pid = Number(readFileSync(join(sandbox.rootDirectory, 'pid'), 'utf8'));
    expect(pid).toBeLessThan(100);
    expect(writeEvent.process?.pid).toBe(pid);
    expect(await sandbox.listEvents('action:start')).toMatchObject([
      { process: { pid, name: 'bash', parent: { pid: 1 } } },
    ]);
    expect(await sandbox.listEvents('category:network')).toMatchObject([
      { process: { pid }, destination: { port: 9 } },
    ]);
    expect((await sandbox.waitForEvent('file:theirs')).process).toBeUndefined();
    expect(await sandbox.listEvents('outside')).toEqual([]);
  });

  test('10,000 back-to-back runs of /bin/true are all in the history, with argument, parent and exit', async () => {
    const sandbox = await new Sandbox().start();
    const parentPid = await sandbox.runShell('cd /usr; for ((i = 0; i < 10000; i++)); do /bin/true run-$i; done');
    await sandbox.stop();
    const startEvents = (
      await sandbox.listEvents(`process:true action:start ppid:${parentPid} cwd:/usr user:root`)
    ).reverse();
    expect(startEvents.map(({ process }) => process?.command_line)).toEqual(
      Array.from({ length: 10_000 }, (_, index) => `/bin/true run-${index}`),
    );
    expect(await sandbox.listEvents('process:true action:end process.exit_code:0')).toHaveLength(10_000);
  });

  test('a file change names its writer, however short-lived, but not one outside `under`', async () => {
    const sandbox = await new Sandbox().start();
    await sandbox.runShell(
      `cp /etc/hostname ${sandbox.integrityDirectory}/by-cp; chmod 600 ${sandbox.watchedDirectory}`,
    );
    writeFileSync(join(sandbox.integrityDirectory, 'by-outsider'), '');
    const alert = await sandbox.waitForAlert('file:by-cp');
    expect(alert.process).toMatchObject({
      name: 'cp',
      ancestors: [expect.stringMatching(/^bash/), expect.stringMatching(/^node/)],
    });
    expect(alert.picket.reasons).toContain('It was done by cp, running as root.');
    expect((await sandbox.waitForAlert('file:by-outsider')).process).toBeUndefined();
    expect((await sandbox.waitForEvent('file:inbox')).process?.name).toBe('chmod');
  });

  test('a reparented daemon stays in scope, and a deleted program is still scanned', async () => {
    const sandbox = await new Sandbox().start();
    await sandbox.runShell(
      `cp /bin/sleep ${sandbox.rootDirectory}/gone; exec 3< ${sandbox.rootDirectory}/gone; rm ${sandbox.rootDirectory}/gone; (setsid bash -c 'sleep 0.2; /proc/self/fd/3 2; :' &)`,
    );
    expect((await sandbox.waitForEvent('action:scan path:gone')).file).toMatchObject({
      path: `${sandbox.rootDirectory}/gone (deleted)`,
      hash: { sha256: expect.any(String) },
    });
  });

  test('a reused pid is another process', async () => {
    const sandbox = new Sandbox({ processes: {} });
    const pidReuseScript = `for name in first second; do echo 499 > /proc/sys/kernel/ns_last_pid; sh -c "echo > ${sandbox.watchedDirectory}/$name" $name; sleep 0.3; done`;
    const runScript = await startInPidNamespace(sandbox, pidReuseScript);
    runScript();
    const [firstProcess, secondProcess] = [
      (await sandbox.waitForEvent('file:first')).process!,
      (await sandbox.waitForEvent('file:second')).process!,
    ];
    expect([firstProcess.pid, secondProcess.pid]).toEqual([500, 500]);
    expect([firstProcess.command_line, secondProcess.command_line]).toEqual([
      expect.stringMatching(/first$/),
      expect.stringMatching(/second$/),
    ]);
    expect(firstProcess.entity_id).not.toBe(secondProcess.entity_id);
  });

  test('when the ring buffer overflows, the loss is counted and the tree is rebuilt', async () => {
    const sandbox = await new Sandbox().start();
    sandbox.agent.kill('SIGSTOP');
    await sandbox.runShell('long=$(printf %016000d 0); for i in {1..700}; do /bin/true $long; done');
    const survivorPid = await sandbox.spawnIdleProcess('survivor');
    sandbox.agent.kill('SIGCONT');
    expect((await sandbox.waitForEvent('action:gap')).picket?.lost).toBeGreaterThan(100);
    expect((await sandbox.waitForEvent('command:survivor')).process?.pid).toBe(survivorPid);
    // At most one scanner process for each size tier.
    expect(listChildPids(sandbox.agent.pid!).length).toBeLessThanOrEqual(3);
  });
});

describe.runIf(isLinux)('without privileges', () => {
  const unprivilegedPrefix = isRoot ? ['setpriv', '--bounding-set=-sys_admin,-bpf,-perfmon'] : [];

  test('sensors fall back, and status and doctor report the back end, the cause and the remediation', async () => {
    const sandbox = await new Sandbox().start(unprivilegedPrefix);
    expect(await sandbox.getSensorStatus('files')).toMatchObject({ backend: 'inotify', state: 'running' });
    expect(await sandbox.getSensorStatus('processes')).toMatchObject({ backend: 'procfs', state: 'running' });
    expect((await sandbox.runCli('status')).stdout).toContain('ebpf, is not in use: root privileges are required');
    expect(await sandbox.runCli('doctor')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/procfs[^]*Fix: Run the agent as root/),
    });
  });

  test('doctor needs no agent, and leaves nothing behind', async () => {
    const sandbox = new Sandbox();
    const { status, stdout } = await sandbox.runCli('doctor', '--json');
    expect(parseLines<SensorStatus>(stdout).map(({ name, state }) => `${name} ${state}`)).toEqual([
      'agent stopped',
      'files running',
      'processes running',
      'persistence disabled',
      'connections disabled',
      'traffic disabled',
      'logins disabled',
    ]);
    expect([status, execFileSync('ls', [sandbox.rootDirectory], { encoding: 'utf8' })]).toEqual([
      1,
      'config.yaml\nguarded\ninbox\n',
    ]);
  });
});

// Set PICKET_LIVE_TRACE in an elevated terminal on Windows, or under sudo with Full Disk Access on macOS.
test.runIf(process.env.PICKET_LIVE_TRACE)(
  'ETW or eslogger sees a short-lived process and who wrote a file',
  async () => {
    const sandbox = await new Sandbox().start();
    expect((await sandbox.getSensorStatus('processes'))?.backend).toBe(
      process.platform === 'win32' ? 'etw' : isLinux ? 'ebpf' : 'eslogger',
    );
    const pid = await sandbox.run(
      process.execPath,
      '-e',
      'fs.writeFileSync(process.argv[1], "x")',
      join(sandbox.watchedDirectory, 'brief'),
    );
    expect((await sandbox.waitForEvent('action:start command:brief')).process).toMatchObject({
      pid,
      executable: process.execPath,
      parent: { pid: sandbox.launcher.pid },
    });
    expect((await sandbox.waitForEvent('file:brief')).process?.pid).toBe(pid);
  },
);
