import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listChildPids, isPrivileged, Sandbox } from '../support/sandbox.ts';

const formatAcceptedLogin = (user: string) => `Accepted password for ${user} from 192.0.2.1 port 22 ssh2`;

test('a syslog file is followed through rotation and a restart, within `under`', async () => {
  const sandbox = new Sandbox();
  const logPath = join(sandbox.rootDirectory, 'auth.log');
  const appendLogEntry = (program: string, message: string, pid = sandbox.launcher.pid) =>
    appendFileSync(logPath, `${new Date().toISOString()} host ${program}[${pid}]: ${message}\n`);
  const listUserNames = async () =>
    (await sandbox.listEvents('category:authentication')).map(({ user }) => user?.name).reverse();
  sandbox.writeSettings({ logins: { file: logPath } });
  appendLogEntry('sshd', formatAcceptedLogin('earlier'));
  await sandbox.start();

  appendLogEntry('sshd', formatAcceptedLogin('outsider'), process.pid);
  appendLogEntry('sudo', 'alice : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/mysql -phunter2');
  expect((await sandbox.waitForEvent('action:sudo')).picket).toEqual({ command: '/usr/bin/mysql -p[redacted]' });
  await sandbox.stop();
  appendLogEntry('sshd', formatAcceptedLogin('bob'));
  renameSync(logPath, `${logPath}.1`);
  appendLogEntry('sshd', formatAcceptedLogin('carol'));
  await sandbox.start();
  await expect.poll(listUserNames).toEqual(['alice', 'bob', 'carol']);
});

test('a named log that is missing is a problem', async () => {
  const sandbox = new Sandbox();
  sandbox.writeSettings({ logins: { file: 'absent.log' } });
  await sandbox.start();
  expect(await sandbox.getSensorStatus('logins')).toMatchObject({
    state: 'degraded',
    problems: [expect.stringMatching(/absent.log cannot be read: no such file/)],
  });
});

test.runIf(isPrivileged)(
  'the journal is followed through the real journalctl, which is restarted if it dies',
  async () => {
    const sandbox = new Sandbox({ logins: { enabled: true } });
    const machineId = '0123456789abcdef0123456789abcdef';
    writeFileSync('/etc/machine-id', `${machineId}\n`);
    for (const directory of ['/run/systemd/journal', `/run/log/journal/${machineId}`])
      mkdirSync(directory, { recursive: true });
    onTestFinished(() => rmSync('/run/systemd/journal', { recursive: true }));
    const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim().replaceAll('-', '');
    const appendLogEntry = (user: string) => {
      const fields = {
        __REALTIME_TIMESTAMP: Date.now() * 1000,
        __MONOTONIC_TIMESTAMP: process.hrtime.bigint() / 1000n,
        _BOOT_ID: bootId,
        _PID: sandbox.launcher.pid,
        SYSLOG_FACILITY: 10,
        SYSLOG_IDENTIFIER: 'sshd',
        MESSAGE: formatAcceptedLogin(user),
      };
      const input = `${Object.entries(fields)
        .map(([name, value]) => `${name}=${value}\n`)
        .join('')}\n`;
      execFileSync(
        '/lib/systemd/systemd-journal-remote',
        [`--output=/run/log/journal/${machineId}/system.journal`, '-'],
        { input, stdio: 'pipe' },
      );
    };
    appendLogEntry('earlier');
    await sandbox.start();
    expect((await sandbox.getSensorStatus('logins'))?.backend).toBe('journald');
    await sandbox.runShell('sleep 1');
    await sandbox.stop();
    appendLogEntry('alice');
    await sandbox.start();
    await sandbox.waitForEvent('user:alice');
    appendLogEntry('caf\x7f');
    await sandbox.waitForEvent('user:caf*');

    const journalctlPid = listChildPids(sandbox.agent.pid!).find(
      (pid) => readFileSync(`/proc/${pid}/comm`, 'utf8') === 'journalctl\n',
    );
    process.kill(journalctlPid!, 'SIGKILL');
    appendLogEntry('bob');
    await sandbox.waitForEvent('user:bob');
    expect(await sandbox.listEvents('category:authentication')).toHaveLength(3);
  },
);
