// The file sensor keeps its coverage, and reports it truthfully, while roots, links and limits change.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { getPlatform } from '../../native/platform.ts';
import { KernelWatcher } from '../../electron/agent/sensors/file/kernel-watcher.ts';
import { Scope } from '../../electron/agent/sensors/file/scope.ts';
import { getAccount } from '../../electron/agent/store/accounts.ts';
import { createInertPe, EICAR } from '../support/samples.ts';
import { isLinux, isPrivileged, Sandbox } from '../support/sandbox.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

const USER_UID = 61_001;

/** Monitors the default roots of a new home, but not the directories that other tests share. */
function createSandboxWithHome() {
  const sandbox = new Sandbox();
  const home = (sandbox.env.HOME = fs.mkdtempSync(join(homedir(), 'picket-test-')));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  fs.mkdirSync(join(home, '.config'));
  sandbox.writeSettings({ files: { exclude: ['/tmp', '/var/tmp', '/dev/shm', '/etc'] } });
  return { sandbox, home };
}

test.runIf(isPrivileged)('a default root whose link is refused degrades the sensor and deletes no file', async () => {
  const { sandbox, home } = createSandboxWithHome();
  const [mountPath, linkPath] = [join(sandbox.rootDirectory, 'mount'), join(home, 'Downloads')];
  fs.mkdirSync(join(mountPath, 'nested'), { recursive: true });
  fs.writeFileSync(join(mountPath, 'nested', 'file'), '');
  fs.symlinkSync(mountPath, linkPath);
  await sandbox.start();
  await sandbox.stop();
  fs.lchownSync(linkPath, USER_UID, USER_UID);
  await sandbox.start();
  const status = await sandbox.getSensorStatus('files');
  expect(status).toMatchObject({ state: 'degraded', problems: [expect.stringContaining('1 default place')] });
  expect(JSON.stringify(status!.problems)).not.toContain(home);
  expect(await sandbox.listEvents(`action:deleted path:${linkPath}/*`)).toEqual([]);

  // The status must not reveal whether a name exists in a private directory.
  await sandbox.stop();
  fs.chmodSync(mountPath, 0o700);
  fs.rmSync(linkPath);
  fs.symlinkSync(join(mountPath, 'absent'), linkPath);
  fs.lchownSync(linkPath, USER_UID, USER_UID);
  await sandbox.start();
  expect((await sandbox.getSensorStatus('files'))!.problems).toEqual(status!.problems);
});

test.runIf(isPrivileged)('a root link that becomes refused is a change only if it has a new target', async () => {
  const sandbox = new Sandbox();
  const getPath = (name: string) => join(sandbox.rootDirectory, name);
  const names = ['directory', 'file', 'retargeted'];
  fs.mkdirSync(getPath('directory-target'));
  for (const name of ['file', 'retargeted']) fs.writeFileSync(getPath(`${name}-target`), '', { mode: 0o600 });
  for (const name of names) fs.symlinkSync(`${name}-target`, getPath(name));
  sandbox.writeSettings({ files: { watch: names.map((name) => ({ path: getPath(name), integrity: true })) } });
  await sandbox.start();
  await sandbox.stop();
  fs.rmSync(getPath('retargeted'));
  fs.symlinkSync('file-target', getPath('retargeted'));
  for (const name of names) fs.lchownSync(getPath(name), USER_UID, USER_UID);
  await sandbox.start();
  expect((await sandbox.listEvents('category:file')).map(({ file }) => file!.name)).toEqual(['retargeted']);
});

test.runIf(isPrivileged)('an edit of user-dirs.dirs moves a root and keeps the watches of the others', async () => {
  const { sandbox, home } = createSandboxWithHome();
  for (const name of ['Downloads', 'Incoming', 'Documents/nested']) fs.mkdirSync(join(home, name), { recursive: true });
  for (const name of ['Downloads', 'Incoming']) fs.writeFileSync(join(home, name, 'old'), '');
  await sandbox.start();
  fs.writeFileSync(join(home, '.config/user-dirs.dirs'), 'XDG_DOWNLOAD_DIR="$HOME/Incoming"\n');
  const connection = (await sandbox.connect())!;
  await connection.call('changeSettings', { changes: {} });
  const { sensors } = await connection.call('status', {});
  connection.close();
  expect(sensors[0]).toMatchObject({ name: 'files', state: 'running' });

  for (const name of ['Downloads/ignored', 'Documents/nested/kept.com', 'Incoming/moved.com'])
    fs.writeFileSync(join(home, name), EICAR);
  await Promise.all([sandbox.waitForAlert('file:kept.com'), sandbox.waitForAlert('file:moved.com')]);
  await sandbox.stop();
  await sandbox.start();
  expect(await sandbox.listEvents(`path:${home}/*/old`)).toEqual([]);
  expect(await sandbox.listEvents(`path:${home}/Downloads/* action:deleted`)).toEqual([]);
});

test('a file created during a pause is reported although an exclude pattern was added', async () => {
  const sandbox = await new Sandbox().start();
  expect((await sandbox.runCli('pause')).status).toBe(0);
  for (const name of ['new', 'new.bak']) fs.writeFileSync(join(sandbox.watchedDirectory, name), '');
  const connection = (await sandbox.connect())!;
  await connection.call('changeSettings', { changes: { 'files.exclude': ['*.bak'] } });
  connection.close();
  expect(await sandbox.listEvents('action:created')).toEqual([]);
  await sandbox.runCli('resume');
  await sandbox.waitForEvent('file:new');
  expect((await sandbox.listEvents('action:created')).map(({ file }) => file!.name)).toEqual(['new']);
});

test('a download that is renamed over its empty placeholder is scanned with no gap', async () => {
  const sandbox = await new Sandbox().start();
  const [path, content] = [join(sandbox.watchedDirectory, 'setup.exe'), createInertPe()];
  fs.writeFileSync(path, '');
  fs.writeFileSync(`${path}.part`, content.subarray(0, -100));
  await sandbox.waitForEvent('file:setup.exe.part');
  await sleep(300);
  fs.appendFileSync(`${path}.part`, content.subarray(-100));
  fs.renameSync(`${path}.part`, path);
  await sandbox.waitForEvent('file:setup.exe verdict:*');
  await sandbox.stop();
  expect(await sandbox.listEvents('action:gap')).toEqual([]);
});

test.runIf(isLinux)('an executable in a new directory is scanned while ordinary files fill their budget', async () => {
  const sandbox = new Sandbox();
  const cwd = sandbox.watchedDirectory;
  sandbox.writeSettings({ files: { watch: [cwd], baseline_megabytes: 2 } });
  execFileSync('bash', ['-ec', `d=$(printf '%0250d/' {1..10}); mkdir -p $d; cd $d; touch {1..600}`], { cwd });
  await sandbox.start();
  await sandbox.waitForAlert('action:baseline-full');
  // A long path needs more than the bytes that the budget has left.
  const directory = join(cwd, ...Array(10).fill('d'.repeat(250)));
  fs.mkdirSync(directory, { recursive: true });
  fs.writeFileSync(join(directory, 'extracted.com'), EICAR);
  expect((await sandbox.waitForAlert('file:extracted.com')).picket.verdict).toBe('malicious');
});

test.runIf(isPrivileged)("a user's subordinate uids share one account in the history", () => {
  const previousText = fs.existsSync('/etc/subuid') ? fs.readFileSync('/etc/subuid', 'utf8') : '';
  onTestFinished(() => fs.writeFileSync('/etc/subuid', previousText));
  fs.writeFileSync('/etc/subuid', `${previousText}\nalice:900000:65536\n`);
  const getUserAccount = (name: string) => getAccount({ user: { name } });
  const getFileAccount = (uid: string) => getAccount({ file: { path: '/file', name: 'file', uid } });
  expect(['900000', '965535', '965536'].map(getUserAccount)).toEqual(['user:alice', 'user:alice', 'user:965536']);
  expect(getFileAccount('900001')).toBe(getFileAccount('900002'));
});

test.runIf(isLinux)('a retargeted root link is no longer notified for its previous target', async () => {
  const directory = createTemporaryDirectory();
  const [path, firstTarget, secondTarget] = ['link', 'first', 'second'].map((name) => join(directory, name));
  const watchRoot = { path, optional: true, integrity: false };
  const notifiedPaths: string[] = [];
  const watcher = new KernelWatcher(
    new Scope({ watch: [watchRoot], exclude: [] }, []),
    {
      onNotifications: (notifications) => notifiedPaths.push(...notifications.map(({ path }) => path)),
      onOverflow() {},
      onStatusChange() {},
    },
    getPlatform().directoryNotifier!,
  );
  onTestFinished(() => watcher.close());
  for (const target of [firstTarget, secondTarget]) await watcher.updateWatchRoot(watchRoot, target, false);
  fs.writeFileSync(firstTarget, '');
  await sleep(200);
  expect(notifiedPaths).toEqual([]);
  fs.writeFileSync(secondTarget, '');
  await expect.poll(() => notifiedPaths).toContain(path);
});
