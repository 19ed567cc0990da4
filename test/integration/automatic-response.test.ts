import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { isPrivileged, Sandbox } from '../support/sandbox.ts';

/** Mounts a small tmpfs on the data directory, and returns a function that fills it. */
function mountSmallDisk(sandbox: Sandbox) {
  fs.mkdirSync(sandbox.dataDirectory);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=32m,mode=700', 'tmpfs', sandbox.dataDirectory]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', sandbox.dataDirectory]));
  return () =>
    expect(() => fs.writeFileSync(join(sandbox.dataDirectory, 'filler'), Buffer.alloc(32 * 2 ** 20))).toThrow('ENOSPC');
}

test('a failed automatic quarantine is recorded, and raises an alert that notifies', async () => {
  const sandbox = await new Sandbox({ response: { quarantine: true } }).start();
  fs.writeFileSync(join(sandbox.dataDirectory, 'quarantine'), 'not a directory');
  const path = join(sandbox.watchedDirectory, 'bad.com');
  fs.writeFileSync(path, EICAR);
  await expect
    .poll(() => sandbox.listAlerts('action:response-failed'), { timeout: 10_000 })
    .toMatchObject([
      { message: 'Picket could not quarantine bad.com', file: { path }, picket: { severity: 'high', notified: true } },
    ]);
  expect(await sandbox.listEvents('action:file-quarantined outcome:failure')).toHaveLength(1);
});

test.runIf(isPrivileged)('a program that encrypts documents is suspended while the disk is full', async () => {
  const sandbox = new Sandbox({ response: { suspend: true } });
  const fillDisk = mountSmallDisk(sandbox);
  for (let index = 0; index < 200; index++)
    fs.writeFileSync(join(sandbox.watchedDirectory, `${index}.txt`), 'A letter. '.repeat(900));
  await sandbox.start();
  fillDisk();
  const script = `let n = 0; setInterval(() => n < 200 && fs.writeFileSync(process.argv[1] + '/' + n++ + '.txt', require('crypto').randomBytes(9000)), 50)`;
  const pid = await sandbox.run(process.execPath, '-e', script, sandbox.watchedDirectory);
  await expect.poll(() => fs.readFileSync(`/proc/${pid}/status`, 'utf8'), { timeout: 10_000 }).toContain('stopped');
  expect((await sandbox.getStatus())!.problems.join()).toContain('the disk is full');
  fs.rmSync(join(sandbox.dataDirectory, 'filler'));
  expect((await sandbox.waitForEvent('action:process-suspended')).event.outcome).toBe('success');
});

test.runIf(isPrivileged)('a malicious program that starts is quarantined while the disk is full', async () => {
  const sandbox = new Sandbox({ response: { quarantine: true } });
  const fillDisk = mountSmallDisk(sandbox);
  const [path, content] = [join(sandbox.rootDirectory, 'listed'), fs.readFileSync('/bin/sleep')];
  fs.writeFileSync(path, content, { mode: 0o755 });
  fs.writeFileSync(join(sandbox.rootDirectory, 'hashes.txt'), hash('sha256', content));
  await sandbox.runCli('content', 'add', join(sandbox.rootDirectory, 'hashes.txt'));
  await sandbox.start();
  fillDisk();
  await sandbox.run(path, '60');
  await expect.poll(() => fs.existsSync(path), { timeout: 10_000 }).toBe(false);
  fs.rmSync(join(sandbox.dataDirectory, 'filler'));
  expect((await sandbox.waitForEvent('action:file-quarantined')).event.outcome).toBe('success');
});

test('quarantine names the hard links that keep the content on disk', async () => {
  const sandbox = new Sandbox();
  const path = join(sandbox.watchedDirectory, 'bad.com');
  fs.writeFileSync(path, EICAR);
  fs.linkSync(path, join(sandbox.watchedDirectory, 'twin.com'));
  expect((await sandbox.runCli('quarantine', 'add', path)).stdout).toContain('still on the disk under 1 other name');
});

test('a record with no hash does not quarantine whatever is at its path now', async () => {
  const sandbox = await new Sandbox().start();
  const path = join(sandbox.watchedDirectory, 'thesis');
  fs.mkdirSync(path);
  const { event } = await sandbox.waitForEvent('action:created file:thesis');
  fs.rmdirSync(path);
  fs.writeFileSync(path, 'my thesis');
  expect((await sandbox.runCli('quarantine', 'add', `--record=${event.sequence}`)).status).toBe(2);
  expect(fs.readFileSync(path, 'utf8')).toBe('my thesis');
});

test.runIf(isPrivileged)('a new malicious file is quarantined while the disk is full', async () => {
  const sandbox = new Sandbox({ response: { quarantine: true } });
  const fillDisk = mountSmallDisk(sandbox);
  await sandbox.start();
  fillDisk();
  const path = join(sandbox.watchedDirectory, 'bad.com');
  fs.writeFileSync(path, EICAR);
  await expect.poll(() => fs.existsSync(path), { timeout: 10_000 }).toBe(false);
  fs.rmSync(join(sandbox.dataDirectory, 'filler'));
  await sandbox.waitForEvent('action:file-quarantined outcome:success');
  expect(await sandbox.listAlerts('verdict:malicious')).toHaveLength(1);
});
