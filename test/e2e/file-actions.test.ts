// The window's labels and actions for a file or a process follow its current state.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { stubFileDialogs, navigateToPage, launchApp } from '../support/app.ts';
import { EICAR, createInertPe } from '../support/samples.ts';
import { Sandbox } from '../support/sandbox.ts';
import { createDirectoryWithFiles } from '../support/scanning.ts';
import { createZip } from '../support/zip.ts';

const getButton = (page: Page, name: string) => page.getByRole('article').getByRole('button', { name, exact: true });

async function scanDirectory(directory: string) {
  const { app, page } = await launchApp(new Sandbox());
  await stubFileDialogs(app, directory);
  await navigateToPage(page, 'Scan');
  await page.getByRole('button', { name: 'Choose a folder' }).click();
  return page;
}

test('a file on disk can be quarantined although a copy with its name and hash is in quarantine', async () => {
  const sandbox = new Sandbox();
  const path = join(sandbox.watchedDirectory, 'invoice.com');
  writeFileSync(path, EICAR);
  await sandbox.runCli('quarantine', 'add', path);
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  writeFileSync(path, EICAR);
  await navigateToPage(page, 'Incidents');
  const badge = page.getByRole('article').getByText('In quarantine', { exact: true });
  await page.getByRole('group', { name: 'invoice.com' }).waitFor();
  await page.waitForTimeout(1000);
  expect(await badge.count()).toBe(0);
  await getButton(page, 'Quarantine').click();
  await badge.waitFor();
  expect(existsSync(path)).toBe(false);

  writeFileSync(path, 'other content');
  await page.getByText('Changed since').waitFor();
  expect(await badge.count()).toBe(0);
});

test('an incident offers all its files, and quarantines them together', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  for (let index = 0; index < 12; index++) writeFileSync(join(sandbox.watchedDirectory, `${index}.com`), EICAR);
  await expect.poll(() => sandbox.listAlerts('verdict:malicious')).toHaveLength(12);
  rmSync(join(sandbox.watchedDirectory, '0.com'));
  await navigateToPage(page, 'Incidents');
  await getButton(page, 'Show 7 more files').click({ timeout: 10_000 });
  await page.getByRole('group', { name: '0.com', exact: true }).getByText('No longer there').waitFor();
  expect(await getButton(page, 'Quarantine').count()).toBe(11);
  await getButton(page, 'Quarantine all 11').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Quarantine' }).click();
  await expect.poll(() => page.getByText('In quarantine', { exact: true }).count()).toBe(11);
  expect(readdirSync(sandbox.watchedDirectory)).toEqual([]);
});

test('the Scan page leaves a file whose content changed after the scan', async () => {
  const path = join(createDirectoryWithFiles({ 'report.com': EICAR }), 'report.com');
  const page = await scanDirectory(join(path, '..'));
  await getButton(page, 'Quarantine').waitFor();
  writeFileSync(path, 'my thesis');
  await getButton(page, 'Quarantine').dispatchEvent('click');
  await page.getByLabel('Result', { exact: true }).getByText('report.com').waitFor();
  expect(readFileSync(path, 'utf8')).toBe('my thesis');
  await page.getByText('Changed since', { exact: true }).waitFor();
});

test('the Scan page quarantines a file whose path is not UTF-8', async () => {
  const root = createDirectoryWithFiles({});
  const directory = Buffer.concat([Buffer.from(join(root, 'd')), Buffer.of(0xfe)]);
  mkdirSync(directory);
  writeFileSync(Buffer.concat([directory, Buffer.from('/f\xff.com', 'latin1')]), EICAR);
  const page = await scanDirectory(root);
  await getButton(page, 'Quarantine').click();
  await page.getByText('In quarantine', { exact: true }).waitFor({ timeout: 10_000 });
  expect(readdirSync(directory)).toEqual([]);
});

test('a scan that could not examine a file says so, and shows that file first', async () => {
  const encryptedZip = createZip({ 'setup.exe': { content: createInertPe(), isEncrypted: true } });
  const page = await scanDirectory(
    createDirectoryWithFiles({ 'a.exe': createInertPe(), 'locked.zip': encryptedZip, 'notes.txt': 'text' }),
  );
  await expect
    .poll(() => page.locator('.scan-summary h2').innerText(), { timeout: 10_000 })
    .toBe('1 file could not be fully examined');
  expect(await page.locator('.scan-summary').getAttribute('class')).toContain('tone-warning');
  expect(await page.getByRole('article').innerText()).toMatch(/locked\.zip[^]*(password|encrypted)/);
});

test('a suspended program that something else resumes can be suspended again', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const pid = await sandbox.spawnIdleProcess('--url', 'stratum+tcp://pool.invalid:3333', '--donate-level', '1');
  await navigateToPage(page, 'Incidents');
  await getButton(page, 'Suspend node').click();
  await getButton(page, 'Resume node').waitFor();
  process.kill(pid, 'SIGCONT');
  await getButton(page, 'Suspend node').waitFor({ timeout: 10_000 });
  expect(await page.getByText('suspended', { exact: true }).count()).toBe(0);
});
