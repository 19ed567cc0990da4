// Known failure modes of file monitors, tested on each available back end.
import { execFileSync } from 'node:child_process';
import { linkSync, mkdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { isLinux, isRoot, Sandbox } from '../support/sandbox.ts';

const MIN_DEBOUNCE_DELAY_MS = 10;
const WITHOUT_FANOTIFY = ['setpriv', '--bounding-set=-sys_admin'];
const BACK_ENDS = [
  { name: 'the best back end', portable: false, prefix: [] },
  ...(isLinux && isRoot ? [{ name: 'inotify', portable: false, prefix: WITHOUT_FANOTIFY }] : []),
  ...(isLinux ? [{ name: 'chokidar', portable: true, prefix: [] }] : []),
];

describe.each(BACK_ENDS)('with $name', ({ portable, prefix }) => {
  const sensors = { portable };
  const createSandbox = () => new Sandbox({ sensors });

  test('a change made while stopped is found, even with size and mtime restored', async () => {
    const sandbox = createSandbox();
    const path = join(sandbox.integrityDirectory, 'sudoers');
    writeFileSync(path, 'aaa');
    utimesSync(path, 1000, 1000);
    await (await sandbox.start(prefix)).stop();
    writeFileSync(path, 'bbb');
    utimesSync(path, 1000, 1000);
    await sandbox.start(prefix);
    expect(await sandbox.listAlerts()).toMatchObject([{ file: { path }, event: { action: 'modified' } }]);
  });

  test('a write through an outside hard link is found by the rescan', async () => {
    const sandbox = createSandbox();
    sandbox.writeSettings({
      sensors,
      files: { watch: [{ path: sandbox.integrityDirectory, integrity: true }], rescan_seconds: 1 },
    });
    writeFileSync(join(sandbox.integrityDirectory, 'hosts'), 'one');
    linkSync(join(sandbox.integrityDirectory, 'hosts'), join(sandbox.rootDirectory, 'side-door'));
    await sandbox.start(prefix);
    writeFileSync(join(sandbox.rootDirectory, 'side-door'), 'two');
    expect((await sandbox.waitForAlert('file:hosts')).event.action).toBe('modified');
  });

  test('a tree that is moved in is reported file by file, and then watched', async () => {
    const sandbox = await createSandbox().start(prefix);
    mkdirSync(join(sandbox.rootDirectory, 'tree/a/b'), { recursive: true });
    for (const name of ['1', 'a/2', 'a/b/3']) writeFileSync(join(sandbox.rootDirectory, 'tree', name), name);
    renameSync(join(sandbox.rootDirectory, 'tree'), join(sandbox.integrityDirectory, 'tree'));
    await expect.poll(() => sandbox.listEvents('action:created')).toHaveLength(6);
    expect(await sandbox.listAlerts('notified:true')).toHaveLength(1);
    writeFileSync(join(sandbox.integrityDirectory, 'tree/a/b/3'), 'changed');
    await sandbox.waitForEvent('action:modified');
    rmSync(join(sandbox.integrityDirectory, 'tree'), { recursive: true });
    await expect.poll(() => sandbox.listEvents('action:deleted')).toHaveLength(6);
  });

  test('a directory that is deleted and recreated immediately stays watched', async () => {
    const sandbox = createSandbox();
    const directory = join(sandbox.watchedDirectory, 'sub');
    mkdirSync(directory);
    await sandbox.start(prefix);
    rmSync(directory, { recursive: true });
    mkdirSync(directory);
    for (const name of ['first', 'second']) {
      writeFileSync(join(directory, name), '');
      expect((await sandbox.waitForEvent(`file:${name}`)).event.action).toBe('created');
    }
  });

  test.runIf(isLinux)('links are recorded and not followed, and FIFOs are not opened', async () => {
    const sandbox = await createSandbox().start(prefix);
    const linkPath = join(sandbox.integrityDirectory, 'link');
    execFileSync('mkfifo', [join(sandbox.integrityDirectory, 'fifo')]);
    symlinkSync('loop', join(sandbox.integrityDirectory, 'loop'));
    symlinkSync('/dev/zero', join(sandbox.integrityDirectory, 'device'));
    symlinkSync(sandbox.integrityDirectory, linkPath);
    await expect.poll(() => sandbox.listEvents('action:created')).toHaveLength(4);
    execFileSync('ln', ['-sfn', 'elsewhere', linkPath]);
    expect((await sandbox.waitForAlert('file:link action:modified')).picket.reasons[0]).toBe(
      `It pointed to ${sandbox.integrityDirectory} and now points to elsewhere.`,
    );
  });

  test.runIf(isLinux)('hostile names are followed byte for byte and shown escaped', async () => {
    const sandbox = await createSandbox().start(prefix);
    const createRawPath = (byte: string) => Buffer.from(`${sandbox.watchedDirectory}/a\x1b[2J\n${byte}`, 'latin1');
    writeFileSync(createRawPath('\xff'), EICAR);
    writeFileSync(createRawPath('\xfe'), EICAR);
    writeFileSync(join(sandbox.watchedDirectory, '\u202efdp.exe'), EICAR);
    await expect.poll(() => sandbox.listAlerts('verdict:malicious')).toHaveLength(3);
    for (const format of [[], ['--csv']]) {
      const { stdout } = await sandbox.runCli('alerts', ...format);
      for (const escapedName of [String.raw`a\x1b[2J\x0a\xff`, String.raw`\x0a\xfe`, String.raw`\u202efdp.exe`])
        expect(stdout).toContain(escapedName);
    }
    expect((await sandbox.runCli('alerts', '--json')).stdout).not.toContain('\u202e');
    rmSync(createRawPath('\xff'));
    expect((await sandbox.waitForEvent('action:deleted')).file?.name.endsWith('\udcff')).toBe(true);
  });

  test('a single watched file is followed through a hundred saves by rename', async () => {
    const sandbox = createSandbox();
    const path = join(sandbox.rootDirectory, 'profile');
    writeFileSync(path, '');
    sandbox.writeSettings({ sensors, files: { watch: [{ path, integrity: true }] } });
    await sandbox.start(prefix);
    const saveFile = (size: number) => {
      writeFileSync(`${path}.tmp`, 'x'.repeat(size));
      renameSync(`${path}.tmp`, path);
    };
    const saveAndWait = (size: number) => (saveFile(size), sandbox.waitForAlert(`size:${size}`));
    for (const size of [1, 2]) await saveAndWait(size);
    const burstStartTime = performance.now();
    for (let size = 3; size <= 99; size++) saveFile(size);
    const burstMs = performance.now() - burstStartTime;
    await sandbox.waitForAlert('size:99');
    await saveAndWait(100);

    const sizes = (await sandbox.listAlerts('action:modified')).map(({ file }) => file!.size!).reverse();
    const isIntermediate = (size: number) => size > 2 && size < 99;
    expect(sizes.filter((size) => !isIntermediate(size))).toEqual([1, 2, 99, 100]);
    // A loaded host can preempt the burst, and each debounce delay that elapses in it may yield an alert.
    expect(sizes.filter(isIntermediate).length).toBeLessThanOrEqual(Math.floor(burstMs / MIN_DEBOUNCE_DELAY_MS));
  });
});
