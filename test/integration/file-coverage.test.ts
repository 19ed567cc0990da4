// No path in a watched directory is left out silently.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { hash } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { isConfined, isLinux, Sandbox } from '../support/sandbox.ts';

const listCreatedNames = async (sandbox: Sandbox) =>
  (await sandbox.listEvents('action:created')).map(({ file }) => file!.name);

describe('when the exclude patterns change', () => {
  test.each(['current', 'fingerprint'])('a file created meanwhile is reported (%s state)', async (format) => {
    const sandbox = new Sandbox();
    const watchRoots = [sandbox.watchedDirectory];
    writeFileSync(join(sandbox.watchedDirectory, 'old.log'), '');
    sandbox.writeSettings({ files: { watch: watchRoots, exclude: ['*.log'] } });
    await sandbox.start();
    writeFileSync(join(sandbox.watchedDirectory, 'seen'), '');
    await sandbox.waitForEvent('file:seen');
    await sandbox.stop();
    if (format === 'fingerprint') {
      const database = new Sqlite(join(sandbox.dataDirectory, 'history.db'));
      const fingerprint = hash('sha256', JSON.stringify([sandbox.watchedDirectory, ['*.log']]), 'base64');
      database.exec(`DELETE FROM state WHERE key LIKE 'baseline%'`);
      database.prepare(`INSERT INTO state VALUES ('baselined', ?)`).run(JSON.stringify([fingerprint]));
      database.close();
    }

    for (const name of ['new', 'new.bak']) writeFileSync(join(sandbox.watchedDirectory, name), '');
    sandbox.writeSettings({ files: { watch: watchRoots, exclude: ['*.bak'] } });
    await sandbox.start();
    expect(await listCreatedNames(sandbox)).toEqual(['new', 'seen']);
  });
});

describe.runIf(isLinux)('long paths', () => {
  function runInWatchedDirectory(sandbox: Sandbox, script: string) {
    // Node cannot remove a path over PATH_MAX.
    onTestFinished(() => void execFileSync('rm', ['-rf', sandbox.watchedDirectory]));
    execFileSync('bash', ['-ec', script], { cwd: sandbox.watchedDirectory });
  }
  const ENTER_LONG_PATH = `for level in {1..20}; do name=$(printf %0250d $level); mkdir -p $name; cd $name; done`;

  test('a path over 4,096 bytes is monitored and scanned', async () => {
    const sandbox = await new Sandbox().start();
    runInWatchedDirectory(sandbox, `${ENTER_LONG_PATH}; touch first`);
    expect((await sandbox.waitForEvent('file:first')).file!.path.length).toBeGreaterThan(5000);
    runInWatchedDirectory(sandbox, `${ENTER_LONG_PATH}; echo -n '${EICAR}' > deep.com`);
    expect((await sandbox.waitForAlert('file:deep.com')).picket.verdict).toBe('malicious');
  });

  test('a directory past the depth limit is an alert and degrades the sensor until it is removed', async () => {
    const sandbox = new Sandbox();
    const watchRoot = join(sandbox.watchedDirectory, 'a/'.repeat(245));
    mkdirSync(watchRoot, { recursive: true });
    sandbox.writeSettings({ files: { watch: [watchRoot], rescan_seconds: 1 } });
    await sandbox.start();
    mkdirSync(join(watchRoot, 'a/'.repeat(20)), { recursive: true });
    await sandbox.waitForAlert('action:path-too-long');
    expect((await sandbox.getSensorStatus('files'))?.state).toBe('degraded');
    expect(await sandbox.runCli('check')).toMatchObject({ status: 2, stderr: expect.stringContaining('256 levels') });
    renameSync(join(watchRoot, 'a'), join(sandbox.rootDirectory, 'a'));
    await expect.poll(async () => (await sandbox.getSensorStatus('files'))?.state).toBe('running');
  });
});

test.runIf(isLinux && isConfined)('a catch-all pattern degrades the sensor and hides no start-up file', async () => {
  const sandbox = new Sandbox();
  const home = (sandbox.env.HOME = join(sandbox.rootDirectory, 'home'));
  mkdirSync(home);
  sandbox.writeSettings({ files: { exclude: ['*'] }, persistence: { enabled: true } });
  await sandbox.start();
  expect(await sandbox.getSensorStatus('files')).toMatchObject({
    state: 'degraded',
    problems: [expect.stringContaining('*')],
  });
  appendFileSync(join(home, '.bashrc'), '/opt/helper &\n');
  await sandbox.waitForAlert('detector:persistence file:.bashrc');
});
