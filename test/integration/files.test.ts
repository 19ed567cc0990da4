import { createHash } from 'node:crypto';
import { appendFileSync, chmodSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { EICAR, createInertPe } from '../support/samples.ts';
import { isLinux, Sandbox, WITHOUT_FILE_PRIVILEGES } from '../support/sandbox.ts';

describe('scanning', () => {
  test('EICAR is malicious under any name, and notifies', async () => {
    const sandbox = await new Sandbox().start();
    writeFileSync(join(sandbox.watchedDirectory, 'holiday.jpg~'), EICAR);
    expect(await sandbox.waitForAlert('holiday')).toMatchObject({
      file: {
        path: join(sandbox.watchedDirectory, 'holiday.jpg~'),
        hash: { sha256: createHash('sha256').update(EICAR).digest('hex') },
      },
      picket: {
        detector: 'scan',
        verdict: 'malicious',
        severity: 'high',
        notified: true,
        incident: expect.any(String),
      },
    });
  });

  test('a program that is written slowly is scanned once, whole, with no alert', async () => {
    const sandbox = await new Sandbox().start();
    const peBytes = createInertPe();
    for (let offset = 0; offset < peBytes.length; offset += 30_000) {
      appendFileSync(join(sandbox.watchedDirectory, 'setup'), peBytes.subarray(offset, offset + 30_000));
      await sleep(400);
    }
    await sandbox.waitForEvent('action:scan path:inbox');
    await sandbox.stop();
    expect(await sandbox.listEvents('action:scan path:inbox')).toMatchObject([
      { file: { size: peBytes.length }, picket: { verdict: 'clean' } },
    ]);
    expect(await sandbox.listAlerts()).toEqual([]);
  });

  test('a program that stays truncated is recorded as an error', async () => {
    const sandbox = await new Sandbox().start();
    writeFileSync(join(sandbox.watchedDirectory, 'half.exe'), createInertPe().subarray(0, 5000));
    expect(await sandbox.waitForEvent('action:scan path:inbox')).toMatchObject({
      picket: { verdict: 'error' },
      error: { message: expect.stringContaining('truncated') },
    });
  });

  test('the first baseline alerts only on existing malware', async () => {
    const sandbox = new Sandbox();
    writeFileSync(join(sandbox.watchedDirectory, 'a.exe'), createInertPe());
    writeFileSync(join(sandbox.integrityDirectory, 'hosts'), 'x');
    writeFileSync(join(sandbox.watchedDirectory, 'old.com'), EICAR);
    await sandbox.start();
    await sandbox.waitForAlert('old.com');
    expect(await sandbox.listEvents(`path:${sandbox.rootDirectory} NOT old.com`)).toEqual([]);
  });
});

describe('changes', () => {
  test('an integrity-monitored file alerts on each change of content and not on a touch', async () => {
    const sandbox = new Sandbox();
    const path = join(sandbox.integrityDirectory, 'hosts');
    writeFileSync(path, 'one');
    await sandbox.start();
    utimesSync(path, 1, 1);
    await sleep(400);
    writeFileSync(path, 'two!');
    expect((await sandbox.waitForAlert('action:modified')).picket).toMatchObject({
      detector: 'integrity',
      notified: true,
      reasons: expect.arrayContaining(['Its content changed, from 3 bytes to 4 bytes.']),
    });
    rmSync(path);
    await sandbox.waitForAlert('action:deleted');
    expect(await sandbox.listAlerts()).toHaveLength(2);
  });

  test('a missing directory is reported, and watched once it appears', async () => {
    const sandbox = new Sandbox();
    rmSync(sandbox.watchedDirectory, { recursive: true });
    await sandbox.start();
    expect(await sandbox.getSensorStatus('files')).toMatchObject({
      state: 'degraded',
      problems: [expect.stringContaining(`${sandbox.watchedDirectory} does not exist`)],
    });
    await expect.poll(() => sandbox.stderrText).toContain(`${sandbox.watchedDirectory} does not exist`);
    mkdirSync(sandbox.watchedDirectory);
    writeFileSync(join(sandbox.watchedDirectory, 'early.com'), EICAR);
    await sandbox.waitForAlert('early.com');
    writeFileSync(join(sandbox.watchedDirectory, 'late.com'), EICAR);
    await sandbox.waitForAlert('late.com');
    await expect.poll(() => sandbox.getSensorStatus('files')).toMatchObject({ state: 'running' });
  });

  test("excluded paths and Picket's data directory are ignored", async () => {
    const sandbox = new Sandbox();
    sandbox.writeSettings({ files: { watch: [sandbox.rootDirectory], exclude: ['*.log', 'guarded'] } });
    await sandbox.start();
    for (const path of ['inbox/a.log', 'guarded/b', 'inbox/c']) writeFileSync(join(sandbox.rootDirectory, path), 'x');
    await sandbox.waitForEvent('file:c');
    await sandbox.stop();
    expect(await sandbox.listEvents('category:file')).toHaveLength(1);
  });
});

describe.runIf(isLinux)('on Linux', () => {
  test('an unreadable file is recorded with the cause, and scanned once it can be read', async () => {
    const sandbox = await new Sandbox().start(WITHOUT_FILE_PRIVILEGES);
    const path = join(sandbox.watchedDirectory, 'locked');
    writeFileSync(path, EICAR, { mode: 0 });
    expect((await sandbox.waitForEvent('locked')).error?.message).toContain('permission denied');
    chmodSync(path, 0o600);
    await sandbox.waitForAlert('locked');
  });
});
