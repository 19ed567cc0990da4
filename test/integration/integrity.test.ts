import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { isLinux, isPrivileged, parseLines, Sandbox } from '../support/sandbox.ts';

function createFixture(files: Record<string, string>) {
  const sandbox = new Sandbox();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(sandbox.integrityDirectory, name, '..'), { recursive: true });
    writeFileSync(join(sandbox.integrityDirectory, name), content, { mode: 0o644 });
  }
  return { sandbox, resolvePath: (name: string) => join(sandbox.integrityDirectory, name) };
}

describe('the live agent', () => {
  test('a file or directory rename is reported as a rename, and a replacement is not', async () => {
    const { sandbox, resolvePath } = createFixture({ a: '1', 'old/b': '2', c: '3' });
    await sandbox.start();
    renameSync(resolvePath('a'), resolvePath('z'));
    renameSync(resolvePath('old'), resolvePath('new'));
    rmSync(resolvePath('c'));
    writeFileSync(resolvePath('d'), '3');
    const listEventMessages = async () =>
      (await sandbox.listEvents('category:file')).map(({ message }) => message).sort();
    await expect
      .poll(listEventMessages)
      .toEqual([
        'Folder old was renamed to new',
        'a was renamed to z',
        'b was renamed to b',
        'c was deleted',
        'd was created',
      ]);
    expect((await sandbox.waitForEvent('file:z')).picket?.previous_path).toBe(resolvePath('a'));
    writeFileSync(resolvePath('new/b'), 'changed');
    expect((await sandbox.waitForEvent('action:modified')).file?.path).toBe(resolvePath('new/b'));
  });

  test('small text gets a diff, and keys and passwords are never stored', async () => {
    const secrets = { shadow: 'root:Zq1', id_ed25519: 'Zq2', notes: '-----BEGIN OPENSSH PRIVATE KEY-----\nZq3' };
    const { sandbox, resolvePath } = createFixture({ 'app.conf': 'a = 1\npassword = Zq4\n', ...secrets });
    await sandbox.start();
    writeFileSync(resolvePath('app.conf'), 'a = 2\npassword = Zq5\n');
    for (const [name, content] of Object.entries(secrets)) writeFileSync(resolvePath(name), `${content}!`);
    await expect.poll(() => sandbox.listAlerts()).toHaveLength(4);
    expect((await sandbox.listAlerts('diff:*')).map(({ picket }) => picket.diff)).toEqual([
      '@@ -1,2 +1,2 @@\n-a = 1\n+a = 2\n password = [redacted]',
    ]);
    expect((await sandbox.runCli('alerts')).stdout).toContain('+a = 2');
    await sandbox.stop();
    expect(readFileSync(join(sandbox.dataDirectory, 'history.db'), 'latin1')).not.toMatch(/Zq\d(\W|$)/);
  });

  test.runIf(isLinux)('setuid and wider permissions are reported', async () => {
    const { sandbox, resolvePath } = createFixture({ tool: '#!/bin/sh', list: '' });
    await sandbox.start();
    chmodSync(resolvePath('tool'), 0o4755);
    chmodSync(resolvePath('list'), 0o666);
    expect((await sandbox.waitForAlert('file:tool')).picket).toMatchObject({
      severity: 'high',
      reasons: expect.arrayContaining([expect.stringContaining('now setuid')]),
    });
    expect((await sandbox.waitForAlert('file:list')).picket.reasons).toContain('Anyone can now write to it.');
  });

  test.runIf(isPrivileged)('capabilities alert under any watch root, and a download keeps its origin', async () => {
    const sandbox = await new Sandbox().start();
    copyFileSync('/bin/true', join(sandbox.watchedDirectory, 'tool'));
    execFileSync('setcap', ['cap_setuid,cap_bpf+ep', join(sandbox.watchedDirectory, 'tool')]);
    expect((await sandbox.waitForAlert('file:tool')).picket.reasons).toContain(
      'It now has the capabilities cap_setuid, cap_bpf.',
    );

    const downloadPath = join(sandbox.rootDirectory, 'download');
    writeFileSync(downloadPath, EICAR);
    execFileSync('setfattr', ['-n', 'user.xdg.origin.url', '-v', 'https://example.org/e.com?session=1', downloadPath]);
    expect(parseLines((await sandbox.runCli('scan', '--json', downloadPath)).stdout)[0].file?.origin_url).toBe(
      'https://example.org/e.com',
    );
    renameSync(downloadPath, join(sandbox.watchedDirectory, 'download'));
    expect((await sandbox.waitForAlert('file:download')).picket.reasons).toContain(
      'It was downloaded from https://example.org/e.com.',
    );
  });
});

describe('picket check', () => {
  const runCheck = async (sandbox: Sandbox, ...options: string[]) => {
    const { status, stdout } = await sandbox.runCli('check', '--json', ...options);
    return [
      status,
      ...parseLines(stdout)
        .map(({ message }) => message)
        .sort(),
    ];
  };

  test('records a baseline, then reports the same differences until they are accepted', async () => {
    const { sandbox, resolvePath } = createFixture({ edited: 'aaa', moved: '1', 'gone/file': '2', touched: '3' });
    expect(await sandbox.runCli('check')).toMatchObject({ status: 0, stdout: 'Recorded the baseline of 4 files.\n' });
    expect(await runCheck(sandbox)).toEqual([0]);

    writeFileSync(resolvePath('edited'), 'bbb');
    renameSync(resolvePath('moved'), resolvePath('elsewhere'));
    rmSync(resolvePath('gone'), { recursive: true });
    utimesSync(resolvePath('touched'), 1, 1);
    writeFileSync(resolvePath('added'), '');
    const expectedMessages = [
      'Folder gone was deleted',
      'added was created',
      'edited was modified',
      'file was deleted',
      'moved was renamed to elsewhere',
    ];
    expect(await runCheck(sandbox)).toEqual([1, ...expectedMessages]);
    expect((await sandbox.runCli('check')).stdout).toMatch(
      /modified .*edited\n.*content changed[^]*-aaa\n.*\+bbb[^]*5 differences/,
    );
    expect(await runCheck(sandbox, '--accept')).toEqual([0, ...expectedMessages]);
    expect(await runCheck(sandbox)).toEqual([0]);
    expect([(await sandbox.listEvents('category:file')).length, await sandbox.listAlerts()]).toEqual([5, []]);
  });

  test("shares the agent's baseline, and leaves what it found for the agent to alert on", async () => {
    const { sandbox, resolvePath } = createFixture({ file: '1' });
    await (await sandbox.start()).stop();
    writeFileSync(resolvePath('file'), '2');
    expect(await runCheck(sandbox)).toEqual([1, 'file was modified']);
    await sandbox.start();
    expect(await sandbox.listAlerts()).toHaveLength(1);
    expect(await runCheck(sandbox)).toEqual([0]);
    expect(await runCheck(sandbox, '--accept')).toEqual([0]);
  });

  test('a missing directory is an error that names it', async () => {
    const sandbox = new Sandbox();
    rmSync(sandbox.watchedDirectory, { recursive: true });
    expect(await sandbox.runCli('check')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`${sandbox.watchedDirectory} does not exist`),
    });
  });
});

test(
  'after 50,000 files are written in a burst, each is in the history and the baseline equals the disk',
  { timeout: 180_000 },
  async () => {
    const sandbox = await new Sandbox().start();
    for (let directoryIndex = 0; directoryIndex < 100; directoryIndex++) {
      mkdirSync(join(sandbox.watchedDirectory, String(directoryIndex)));
      for (let fileIndex = 0; fileIndex < 500; fileIndex++)
        writeFileSync(
          join(sandbox.watchedDirectory, String(directoryIndex), String(fileIndex)),
          `${directoryIndex} ${fileIndex}`,
        );
    }
    // Each `check` hashes every file, so a cheaper poll comes first.
    const lastFileQuery = `path:"${join(sandbox.watchedDirectory, '99', '499')}"`;
    await expect.poll(() => sandbox.listEvents(lastFileQuery), { timeout: 120_000, interval: 1000 }).not.toEqual([]);
    await expect
      .poll(async () => (await sandbox.runCli('check')).stdout.slice(-60), { timeout: 120_000, interval: 2000 })
      .toBe('Checked 50,000 files: nothing has changed.\n');
    const createdEvents = await sandbox.listEvents('action:created file.type:file');
    expect([createdEvents.length, new Set(createdEvents.map(({ file }) => file?.path)).size]).toEqual([50_000, 50_000]);
  },
);
