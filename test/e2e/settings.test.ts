import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { DAY_MS } from '../../electron/common/time.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { stubFileDialogs, navigateToPage, launchApp } from '../support/app.ts';
import { Sandbox } from '../support/sandbox.ts';

const getButton = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const clickDialogButton = (page: Page, name: string) => page.getByRole('dialog').getByRole('button', { name }).click();
const readConfig = (sandbox: Sandbox) => parse(readFileSync(sandbox.configPath, 'utf8'));

async function openSettings(sandbox: Sandbox, section: string) {
  const { app, page } = await launchApp(sandbox);
  page.setDefaultTimeout(15_000);
  await sandbox.waitUntilReady();
  await navigateToPage(page, 'Settings');
  await getButton(page, section).click();
  return { app, page };
}

test('a number field rejects a typo, and a lower retention limit needs confirmation', async () => {
  const sandbox = new Sandbox();
  const { page } = await openSettings(sandbox, 'General');
  const daysInput = page.getByLabel('Keep the history for');
  for (const text of ['3o', '1e1', '3.5', '0']) {
    await daysInput.clear();
    await daysInput.pressSequentially(text);
    await daysInput.press('Enter');
    await page.getByText('Type a whole number, 1 or more.').waitFor();
  }
  await daysInput.fill('30');
  await daysInput.press('Enter');
  await page
    .getByRole('dialog')
    .getByText(/record/)
    .waitFor();
  await clickDialogButton(page, 'Cancel');
  expect(readConfig(sandbox).retention).toBeUndefined();
  await daysInput.fill('30');
  await daysInput.press('Enter');
  await clickDialogButton(page, 'Lower the limit');
  await page.getByRole('status').getByText('30 days').waitFor();
  expect(readConfig(sandbox).retention).toEqual({ days: 30 });
});

test('the confirmation of a lower retention limit counts the records and alerts past it', async () => {
  const sandbox = new Sandbox();
  const { page } = await openSettings(sandbox, 'General');
  const createRecord = (ageDays: number, kind: 'event' | 'alert') =>
    ({
      '@timestamp': new Date(Date.now() - ageDays * DAY_MS).toISOString(),
      message: 'An imported record.',
      event: { kind, category: 'file', action: 'created' },
      host: { name: 'laptop' },
      file: { path: '/srv/report.txt', name: 'report.txt' },
      ...(kind === 'alert' && { picket: { severity: 'low', reasons: ['A reason.'], incident: 'abc123' } }),
    }) as PicketRecord;
  const expiredRecords = [createRecord(20, 'event'), createRecord(20, 'event'), createRecord(20, 'alert')];
  // Only days with a record count towards the limit.
  const retainedRecords = Array.from({ length: 10 }, (_, index) => createRecord(10 - index, 'event'));
  const agent = (await sandbox.connect())!;
  await agent.call('importRecords', { records: [...expiredRecords, ...retainedRecords] });
  agent.close();
  const daysInput = page.getByLabel('Keep the history for');
  await daysInput.fill('10');
  await daysInput.press('Enter');
  expect(await page.getByRole('dialog').innerText()).toContain('deletes 3 records for good, with 1 alert among them');
  await clickDialogButton(page, 'Lower the limit');
  await page.getByRole('status').getByText('10 days').waitFor();
  expect(await sandbox.listEvents('file:report.txt')).toHaveLength(12);
});

test('a double click removes one row, and removing a watch root shows how many baseline entries are dropped', async () => {
  const sandbox = new Sandbox();
  sandbox.writeSettings({
    files: { watch: [sandbox.watchedDirectory, sandbox.integrityDirectory], exclude: ['*.a', '*.b', '*.c'] },
  });
  for (const name of ['one', 'two', 'three']) writeFileSync(join(sandbox.watchedDirectory, name), name);
  const { page } = await openSettings(sandbox, 'Folders');
  await getButton(page, 'Remove *.a').hover();
  await page.mouse.down();
  await page.mouse.up();
  await getButton(page, 'Remove *.a').waitFor({ state: 'detached' });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await getButton(page, `Remove ${sandbox.watchedDirectory}`).dblclick();
  await page.getByRole('dialog').getByText('4 files and folders').waitFor();
  expect(readConfig(sandbox).files).toEqual({
    watch: [sandbox.watchedDirectory, sandbox.integrityDirectory],
    exclude: ['*.b', '*.c'],
  });
  await clickDialogButton(page, 'Stop watching');
  await expect.poll(() => readConfig(sandbox).files.watch).toEqual([sandbox.integrityDirectory]);
});

test('an edit keeps what was added to the file while its dialog was open', async () => {
  const sandbox = new Sandbox();
  const { page } = await openSettings(sandbox, 'Folders');
  await getButton(page, 'Add a pattern…').click();
  await page.getByRole('dialog').getByRole('textbox').fill('*.mine');
  sandbox.writeSettings({ files: { watch: [sandbox.watchedDirectory], exclude: ['*.theirs'] } });
  await page.keyboard.press('Enter');
  await expect.poll(() => readConfig(sandbox).files.exclude).toEqual(['*.theirs', '*.mine']);
});

test('with a mistyped configuration Settings offers Pause, and recovers when the file is corrected', async () => {
  const sandbox = new Sandbox();
  const { page } = await openSettings(sandbox, 'General');
  sandbox.writeSettings({ retention: { dayz: 1 } });
  await navigateToPage(page, 'Home');
  await navigateToPage(page, 'Settings');
  await page.getByRole('alert').getByText('retention.dayz').waitFor();
  expect(await getButton(page, 'Pause for 1 hour').isEnabled()).toBe(true);
  expect(await page.getByRole('switch', { name: 'Watch programs' }).isEnabled()).toBe(false);
  await expect.poll(async () => (await sandbox.getStatus())!.problems).toHaveLength(1);
  sandbox.writeSettings({});
  await expect.poll(() => page.getByRole('switch', { name: 'Watch programs' }).isEnabled()).toBe(true);
});

test('adding a pack lists its problems, and removing it shows its entry counts', async () => {
  const sandbox = new Sandbox();
  const directory = join(sandbox.rootDirectory, 'mixed');
  mkdirSync(directory);
  writeFileSync(join(directory, 'list.txt'), '203.0.113.7\n203.0.113.8\n');
  writeFileSync(
    join(directory, 'broken.yml'),
    'title: Broken\nlogsource: {category: process_creation}\ndetection: {}\n',
  );
  const { app, page } = await openSettings(sandbox, 'Content');
  await stubFileDialogs(app, directory);
  await getButton(page, 'Add a folder…').click();
  await page.getByLabel('Problems in mixed').getByText('broken.yml').waitFor();
  await getButton(page, 'Remove mixed').click();
  expect(await page.getByRole('dialog').innerText()).toMatch(/: 2\)/);
});

test('the self-test shows why a detector is off, and its result is cleared when Picket is paused', async () => {
  const sandbox = new Sandbox();
  const { page } = await openSettings(sandbox, 'General');
  await navigateToPage(page, 'Health');
  await getButton(page, 'Run the self-test').click();
  const results = page.getByLabel('Self-test results');
  await results.getByText('The persistence sensor is turned off').waitFor({ timeout: 40_000 });
  await sandbox.runCli('pause');
  await expect.poll(() => results.count()).toBe(0);
});
