import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isCriticalProcess } from '../../electron/agent/response/critical-processes.ts';
import type { QuarantinedFile } from '../../electron/protocol/response.ts';
import {
  readExtendedAttributes,
  writeExtendedAttributes,
  type ExtendedAttributes,
} from '../../native/common/extended-attributes.ts';
import { EICAR } from '../support/samples.ts';
import { listChildPids, isLinux, isPrivileged, isRoot, parseLines, Sandbox } from '../support/sandbox.ts';

async function runQuarantine(sandbox: Sandbox, ...args: string[]) {
  const result = await sandbox.runCli('quarantine', ...args, '--json');
  return { ...result, files: parseLines<QuarantinedFile>(result.stdout) };
}

const getProcessState = (pid: number) =>
  fs.existsSync(`/proc/${pid}`) ? /State:\s+(\w)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))![1] : 'Z';

describe('quarantine', () => {
  test('a file is inert there, and comes back byte for byte with its owner, mode and time, with no agent too', async () => {
    const sandbox = new Sandbox();
    const [path, content] = [
      join(sandbox.rootDirectory, 'tool'),
      Buffer.concat([Buffer.from(EICAR), randomBytes(3_000_000)]),
    ];
    fs.writeFileSync(path, content);
    if (isRoot) fs.chownSync(path, 1234, 4321);
    fs.chmodSync(path, 0o4751);
    fs.utimesSync(path, 1000, 1000);
    const { uid, gid, mode, mtimeMs } = fs.statSync(path);

    const [{ id }] = (await runQuarantine(sandbox, 'add', path)).files;
    expect(fs.existsSync(path)).toBe(false);
    const quarantinedPath = join(sandbox.dataDirectory, 'quarantine', `${id}.bin`);
    expect([fs.readFileSync(quarantinedPath).includes('EICAR'), fs.statSync(quarantinedPath).mode & 0o7777]).toEqual([
      false,
      process.platform === 'win32' ? 0o666 : 0o600,
    ]);
    expect((await runQuarantine(sandbox, 'list')).files).toMatchObject([{ id, path, size: content.length }]);

    fs.writeFileSync(path, 'newer');
    expect(await runQuarantine(sandbox, 'restore', id)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('in the way'),
    });
    expect(fs.readFileSync(path, 'utf8')).toBe('newer');
    fs.rmSync(path);
    expect((await runQuarantine(sandbox, 'restore', id)).status).toBe(0);
    expect([fs.readFileSync(path).equals(content), fs.statSync(path)]).toMatchObject([
      true,
      { uid, gid, mode, mtimeMs },
    ]);
    expect((await runQuarantine(sandbox, 'list')).files).toEqual([]);
    expect((await sandbox.listEvents('category:host')).map(({ event }) => `${event.action} ${event.outcome}`)).toEqual([
      'file-restored success',
      'file-restored failure',
      'file-quarantined success',
    ]);
  });

  test.runIf(isLinux)(
    "extended attributes come back, with the file's own access list and not its directory's",
    async ({ skip }) => {
      const sandbox = new Sandbox();
      const openAttributes = (path: string) => {
        const descriptor = fs.openSync(path, 'r');
        onTestFinished(() => fs.closeSync(descriptor));
        return {
          read: () => readExtendedAttributes(descriptor),
          write: (attributes: ExtendedAttributes) => writeExtendedAttributes(descriptor, attributes),
        };
      };
      const hexToBase64 = (hex: string) => Buffer.from(hex.replaceAll(' ', ''), 'hex').toString('base64');
      // A POSIX ACL that grants read access to the owner and to UID 1234.
      const accessControlList = hexToBase64(
        '02000000 01000400ffffffff 02000400d2040000 04000000ffffffff 10000400ffffffff 20000000ffffffff',
      );
      const attributes = {
        'system.posix_acl_access': accessControlList,
        'user.xdg.origin.url': btoa('https://example.com/tool'),
        'user.empty': '',
        'user.\xff': hexToBase64('00ff00'),
        ...(isRoot && { 'security.capability': hexToBase64('01000002 00200000 00000000 00000000 00000000') }),
      };
      const [pathWithAttributes, pathWithoutAttributes] = [
        join(sandbox.watchedDirectory, 'marked'),
        join(sandbox.watchedDirectory, 'plain'),
      ];
      for (const path of [pathWithAttributes, pathWithoutAttributes]) fs.writeFileSync(path, 'content');
      if (openAttributes(pathWithAttributes).write(attributes).length > 0)
        skip('The temporary directory does not support extended attributes.');
      const originalAttributes = [pathWithAttributes, pathWithoutAttributes].map((path) => openAttributes(path).read());
      expect(originalAttributes[0]).toMatchObject(attributes);
      const { files, stdout } = await runQuarantine(sandbox, 'add', pathWithAttributes, pathWithoutAttributes);
      expect(stdout).not.toContain('attributes');
      openAttributes(sandbox.watchedDirectory).write({ 'system.posix_acl_default': accessControlList });
      await runQuarantine(sandbox, 'restore', ...files.map(({ id }) => id));
      expect([pathWithAttributes, pathWithoutAttributes].map((path) => openAttributes(path).read())).toEqual(
        originalAttributes,
      );
      expect(openAttributes(pathWithoutAttributes).write({ 'no.such': '' })).toEqual(['no.such']);
    },
  );

  test.skipIf(process.platform === 'win32')(
    'no symbolic link is followed, whether it replaces the file or its directory',
    async () => {
      const sandbox = new Sandbox();
      const [directory, protectedDirectory] = [
        join(sandbox.rootDirectory, 'folder'),
        join(sandbox.rootDirectory, 'precious'),
      ];
      for (const path of [directory, protectedDirectory]) fs.mkdirSync(path);
      fs.writeFileSync(join(protectedDirectory, 'kept'), 'kept');
      fs.symlinkSync(join(protectedDirectory, 'kept'), join(directory, 'link'));
      execFileSync('mkfifo', [join(directory, 'pipe')]);
      fs.writeFileSync(join(directory, 'file'), 'file');
      const { stderr, files } = await runQuarantine(
        sandbox,
        'add',
        ...['link', 'pipe', 'absent', 'file'].map((name) => join(directory, name)),
        join(sandbox.dataDirectory, 'history.db'),
      );
      expect(stderr).toMatch(/is a symbolic link[^]*not a regular file[^]*no such file[^]*Picket's own/);
      expect(fs.readdirSync(join(sandbox.dataDirectory, 'quarantine'))).toHaveLength(2);

      fs.symlinkSync(join(protectedDirectory, 'planted'), join(directory, 'file'));
      expect((await runQuarantine(sandbox, 'restore', files[0].id)).status).toBe(2);
      fs.rmSync(directory, { recursive: true });
      fs.symlinkSync(protectedDirectory, directory);
      expect((await runQuarantine(sandbox, 'restore', files[0].id)).stderr).toContain('now resolves to');
      expect(fs.readdirSync(protectedDirectory)).toEqual(['kept']);
      await runQuarantine(sandbox, 'restore', files[0].id, '--to', join(sandbox.rootDirectory, 'elsewhere'));
      expect(fs.readFileSync(join(sandbox.rootDirectory, 'elsewhere'), 'utf8')).toBe('file');
    },
  );

  test('a corrupt copy is not restored, and deleting leaves nothing', async () => {
    const sandbox = new Sandbox();
    fs.writeFileSync(join(sandbox.rootDirectory, 'file'), 'content');
    const [{ id }] = (await runQuarantine(sandbox, 'add', join(sandbox.rootDirectory, 'file'))).files;
    fs.appendFileSync(join(sandbox.dataDirectory, 'quarantine', `${id}.bin`), 'x');
    expect((await runQuarantine(sandbox, 'restore', id)).stderr).toContain('is corrupt');
    expect(fs.existsSync(join(sandbox.rootDirectory, 'file'))).toBe(false);
    expect((await runQuarantine(sandbox, 'delete', '../history')).stderr).toContain('Nothing in quarantine');
    await runQuarantine(sandbox, 'delete', id);
    expect(fs.readdirSync(join(sandbox.dataDirectory, 'quarantine'))).toEqual([]);
  });

  test.runIf(isLinux)("an alert's file is quarantined only if it has not changed, whatever its name", async () => {
    const sandbox = await new Sandbox().start();
    const nonUtf8Path = Buffer.concat([Buffer.from(join(sandbox.watchedDirectory, 'odd')), Buffer.of(0xff)]);
    fs.writeFileSync(nonUtf8Path, EICAR);
    fs.writeFileSync(join(sandbox.watchedDirectory, 'swapped'), EICAR);
    const [firstAlert, secondAlert] = [
      await sandbox.waitForAlert('file:odd'),
      await sandbox.waitForAlert('file:swapped'),
    ];
    expect(fs.existsSync(nonUtf8Path)).toBe(true);
    fs.writeFileSync(join(sandbox.watchedDirectory, 'swapped'), 'my thesis');
    const { files, stderr } = await runQuarantine(
      sandbox,
      'add',
      ...[firstAlert, secondAlert].map(({ event }) => `--record=${event.sequence}`),
    );
    expect([fs.readdirSync(sandbox.watchedDirectory), stderr]).toEqual([
      ['swapped'],
      expect.stringContaining('changed since the alert'),
    ]);
    await runQuarantine(sandbox, 'restore', files[0].id);
    expect(fs.readFileSync(nonUtf8Path, 'utf8')).toBe(EICAR);
  });

  test('policy quarantines a malicious file by itself, and leaves it once a person has restored it', async () => {
    const sandbox = await new Sandbox({ response: { quarantine: true } }).start();
    const path = join(sandbox.watchedDirectory, 'bad.com');
    fs.writeFileSync(path, EICAR);
    expect(await sandbox.waitForEvent('action:file-quarantined')).toMatchObject({
      message: 'Picket quarantined bad.com',
      picket: { automatic: true },
    });
    await sandbox.waitForEvent('action:deleted');
    await runQuarantine(sandbox, 'restore', (await runQuarantine(sandbox, 'list')).files[0].id);
    await expect.poll(() => sandbox.listAlerts('bad.com')).toHaveLength(2);
    fs.writeFileSync(join(sandbox.watchedDirectory, 'other.com'), `${EICAR}\n`);
    await sandbox.waitForEvent('action:file-quarantined file:other.com');
    expect(fs.readdirSync(sandbox.watchedDirectory)).toEqual(['bad.com']);
  });
});

describe.runIf(isLinux)('processes', () => {
  test('a tree is suspended, resumed and ended whole, and each step is recorded', async () => {
    const sandbox = await new Sandbox().start();
    const rootPid = await sandbox.run('bash', '-c', 'bash -c "sleep 60; :" & sleep 60; :');
    const unrelatedPid = await sandbox.spawnIdleProcess('bystander');
    const listProcessTree = (pid: number): number[] => [pid, ...listChildPids(pid).flatMap(listProcessTree)];
    await expect.poll(() => listProcessTree(rootPid)).toHaveLength(4);
    const treePids = listProcessTree(rootPid);
    const { entity_id } = (await sandbox.waitForEvent(`pid:${rootPid} process:bash`)).process!;

    expect((await sandbox.runCli('process', 'suspend', entity_id)).stdout).toBe(
      'Picket suspended bash and 3 programs that it started.\n',
    );
    await expect.poll(() => treePids.map(getProcessState).join('')).toBe('TTTT');
    await sandbox.runCli('process', 'resume', entity_id);
    await expect.poll(() => treePids.map(getProcessState).join('')).toBe('SSSS');
    await sandbox.runCli('process', 'end', String(rootPid));
    await expect.poll(() => treePids.map(getProcessState).join('')).toBe('ZZZZ');
    expect(getProcessState(unrelatedPid)).not.toMatch(/[TZ]/);
    expect((await sandbox.listEvents(`category:host entity:${entity_id}`)).map(({ event }) => event.action)).toEqual([
      'process-ended',
      'process-resumed',
      'process-suspended',
    ]);
  });

  test('neither a reused PID nor Picket itself is signalled', async () => {
    const sandbox = await new Sandbox().start();
    const pid = await sandbox.spawnIdleProcess('innocent');
    const { start } = (await sandbox.waitForEvent(`pid:${pid} command:innocent`)).process!;
    expect(await sandbox.runCli('process', 'end', `${pid}-${Date.parse(start) - 5010}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('was reused'),
    });
    expect((await sandbox.runCli('process', 'suspend', String(sandbox.agent.pid))).stderr).toContain(
      'is a Picket process',
    );
    expect([getProcessState(pid), getProcessState(sandbox.agent.pid!)].join()).not.toMatch(/[TZ]/);
    expect(await sandbox.listEvents('outcome:failure')).toHaveLength(2);
  });

  test('critical system processes are protected, and one that masquerades as such is not', () => {
    expect(isCriticalProcess({ name: 'systemd-logind', executable: '/usr/lib/systemd/systemd-logind' })).toBe(true);
    expect(isCriticalProcess({ name: 'LSASS.exe', executable: 'C:\\Windows\\System32\\lsass.exe' })).toBe(true);
    expect(isCriticalProcess({ name: 'csrss.exe' })).toBe(true);
    expect(isCriticalProcess({ name: 'svchost.exe', executable: 'C:\\Users\\a\\svchost.exe' })).toBe(false);
    expect(isCriticalProcess({ name: 'systemd', executable: '/tmp/systemd' })).toBe(false);
  });

  test.runIf(isPrivileged)('PID 1 is refused', async () => {
    expect((await new Sandbox().runCli('process', 'suspend', '1')).stderr).toContain('is a critical system process');
  });

  test.runIf(isPrivileged)('policy suspends a program that encrypts documents', async () => {
    const sandbox = new Sandbox({ response: { suspend: true } });
    for (let index = 0; index < 200; index++)
      fs.writeFileSync(join(sandbox.watchedDirectory, `${index}.txt`), 'A letter. '.repeat(900));
    await sandbox.start();
    const encryptorScript = `let n = 0; setInterval(() => n < 200 && fs.writeFileSync(process.argv[1] + '/' + n++ + '.txt', require('crypto').randomBytes(9000)), 100)`;
    const pid = await sandbox.run(process.execPath, '-e', encryptorScript, sandbox.watchedDirectory);
    expect((await sandbox.waitForEvent('action:process-suspended')).event.outcome).toBe('success');
    expect([getProcessState(pid), fs.readFileSync(join(sandbox.watchedDirectory, '199.txt'), 'utf8')]).toEqual([
      'T',
      expect.stringContaining('A letter'),
    ]);
  });
});
