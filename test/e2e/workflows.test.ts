// Complete user workflows, in the real app.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import type { Page } from 'playwright-core';
import { beforeEach, expect, test } from 'vitest';
import { parseTime } from '../../electron/common/time.ts';
import { stubFileDialogs, runDunstctl, navigateToPage, launchApp, collectNotifications } from '../support/app.ts';
import { EICAR, INJECTION_FILE_NAME, createProcessStart, UNESCAPED_PATTERN } from '../support/samples.ts';
import { parseLines, Sandbox } from '../support/sandbox.ts';

const MINER_ARGUMENTS = ['--url', 'stratum+tcp://pool.invalid:3333', '--donate-level', '1'];

const getButton = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const confirmDialog = (page: Page, name: string) => page.getByRole('dialog').getByRole('button', { name }).click();
const getRowTexts = (page: Page) => page.getByRole('listbox').getByRole('option').allInnerTexts();
const getOpenIncidentCount = async (sandbox: Sandbox) => (await sandbox.getStatus())?.attention.incidents;

/** Presses Tab until the control called `name` has the focus, and then presses `key`. */
async function activateByKeyboard(page: Page, name: string, key = 'Enter') {
  const focusedLabelScript =
    '(({ ariaLabel, labels, innerText }) => ariaLabel ?? labels?.[0]?.innerText ?? innerText)(document.activeElement)';
  await expect
    .poll(() => page.keyboard.press('Tab').then(() => page.evaluate(focusedLabelScript)), { interval: 1 })
    .toBe(name);
  await page.keyboard.press(key);
}

beforeEach(() => void runDunstctl('close-all'));

test('a file is quarantined from its notification and restored, and its hostile name is escaped everywhere', async () => {
  const sandbox = new Sandbox();
  const { app, page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const path = join(sandbox.watchedDirectory, INJECTION_FILE_NAME);
  writeFileSync(path, EICAR, { mode: 0o640 });
  await expect.poll(() => runDunstctl('count', 'displayed')).toBe('1');
  runDunstctl('action');

  const incidentView = page.getByRole('article');
  await incidentView
    .getByRole('heading', { name: String.raw`<img src=x onerror=alert(1)><script>\x1b[31m"\u202efdp.exe` })
    .waitFor();
  await incidentView.getByRole('button', { name: 'Quarantine', exact: true }).click();
  await incidentView.getByText('In quarantine', { exact: true }).waitFor();
  await incidentView.getByText('quarantined =cmd').waitFor();
  expect(existsSync(path)).toBe(false);
  await page.getByLabel('Note').fill(`It came by mail as ${INJECTION_FILE_NAME}`);
  await getButton(page, 'Add a note').click();
  await incidentView.getByText('It came by mail').waitFor();
  await stubFileDialogs(app, join(sandbox.rootDirectory, 'report.html'));
  await getButton(page, 'Export').click();
  await page.getByText(/^Saved .*report.html/).waitFor();
  await getButton(page, 'Resolve').click();
  await expect.poll(() => getOpenIncidentCount(sandbox)).toBe(0);

  const [{ summary, body }] = collectNotifications();
  const report = readFileSync(join(sandbox.rootDirectory, 'report.html'), 'utf8');
  for (const text of [summary + body, report, await page.locator('body').innerText()])
    expect(text).not.toMatch(UNESCAPED_PATTERN);
  expect([body.includes('<img'), report.includes('<img'), await page.locator('main img').count()]).toEqual([
    false,
    false,
    0,
  ]);
  expect(report).toMatch(/What to do[^]*EICAR[^]*quarantined[^]*It came by mail/);

  await navigateToPage(page, 'Quarantine');
  await page.getByRole('button', { name: /^Restore/ }).click();
  await confirmDialog(page, 'Restore');
  await page.getByRole('heading', { name: 'Nothing is in quarantine' }).waitFor();
  expect([readFileSync(path, 'utf8'), statSync(path).mode & 0o777]).toEqual([EICAR, 0o640]);
});

test('file events are filtered by process and weekday, exported, and saved as a search', async () => {
  const sandbox = new Sandbox();
  const { app, page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const now = Date.now();
  const tuesdayTime = parseTime('tuesday', 'start', now) + 1000;
  const [syncStart, otherStart] = ['sync-tool', 'other-tool'].map((name) =>
    createProcessStart(name, { time: tuesdayTime - 86_400_000 }),
  );
  const createFileEvent = ({ process }: typeof syncStart, name: string, time: number) => ({
    '@timestamp': new Date(time).toISOString(),
    event: { kind: 'event' as const, category: 'file' as const, action: 'modified' },
    message: `${name} was modified`,
    process,
    file: { path: `/work/${name}`, name },
  });
  const agent = (await sandbox.connect())!;
  const fileEvents = [
    createFileEvent(syncStart, 'monday.txt', tuesdayTime - 5000),
    createFileEvent(syncStart, 'budget.xlsx', tuesdayTime),
    createFileEvent(otherStart, 'unrelated.txt', tuesdayTime),
    createFileEvent(syncStart, INJECTION_FILE_NAME, tuesdayTime + 1),
  ];
  await agent.call('importRecords', { records: [syncStart, otherStart, ...fileEvents] });
  agent.close();

  await navigateToPage(page, 'History');
  await page.getByRole('searchbox').fill('process:sync-tool action:start');
  await expect.poll(() => getRowTexts(page)).toHaveLength(1);
  await page.getByRole('listbox').getByRole('option').click();
  await getButton(page, 'This process').click();
  await expect.poll(() => getRowTexts(page)).toHaveLength(4);
  await page.getByLabel('Kind of record').selectOption('Files');
  await page.getByLabel('Time span').selectOption({ 2: 'Today', 3: 'Yesterday' }[new Date(now).getDay()] ?? 'Tuesday');
  await expect
    .poll(() => getRowTexts(page))
    .toEqual([expect.stringContaining('fdp.exe'), expect.stringContaining('budget.xlsx')]);
  await page.getByText('2 records', { exact: true }).waitFor();

  for (const [name, label] of [
    ['out.csv', 'CSV'],
    ['out.jsonl', 'JSON Lines'],
  ]) {
    await stubFileDialogs(app, join(sandbox.rootDirectory, name));
    await getButton(page, `Export as ${label}`).click();
    await page.getByText(`Saved 2 records to ${join(sandbox.rootDirectory, name)}`).waitFor();
    expect(readFileSync(join(sandbox.rootDirectory, name), 'utf8')).not.toMatch(UNESCAPED_PATTERN);
  }
  const table = parse<Record<string, string>>(readFileSync(join(sandbox.rootDirectory, 'out.csv')), {
    columns: true,
    bom: true,
  });
  expect(table.map(({ message }) => message.slice(0, 6))).toEqual(["'=cmd|", 'budget']);
  expect(
    parseLines(readFileSync(join(sandbox.rootDirectory, 'out.jsonl'), 'utf8')).map(({ file }) => file!.name),
  ).toEqual([INJECTION_FILE_NAME, 'budget.xlsx']);

  await getButton(page, 'Save').click();
  await page.getByRole('dialog').getByLabel('Name').fill('Sync tool');
  await page.keyboard.press('Enter');
  await navigateToPage(page, 'History');
  await getButton(page, 'Sync tool').click();
  await expect.poll(() => getRowTexts(page)).toHaveLength(3);
});

test('dragging over the histogram zooms in, and so does the keyboard', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const agent = (await sandbox.connect())!;
  await agent.call('importRecords', {
    records: [100, 50, 10].map((hours) => createProcessStart(`ago-${hours}`, { time: Date.now() - hours * 3_600_000 })),
  });
  agent.close();
  await navigateToPage(page, 'History');
  await page.getByLabel('Kind of record').selectOption('Programs');
  await page.getByRole('searchbox').fill('ago-');
  await page.getByText('3 records', { exact: true }).waitFor();

  const { x, y, width } = (await page.getByRole('slider').boundingBox())!;
  await page.mouse.move(x + 0.4 * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 0.6 * width, y + 10, { steps: 3 });
  await page.mouse.up();
  await expect.poll(() => getRowTexts(page)).toEqual([expect.stringContaining('ago-50')]);
  await getButton(page, 'Zoom out').click();
  await page.getByText('3 records', { exact: true }).waitFor();
  for (const key of ['Home', 'Shift+ArrowRight', 'Enter']) await page.getByRole('slider').press(key);
  await expect.poll(() => getRowTexts(page)).toEqual([expect.stringContaining('ago-100')]);
});

test('an exception is created and removed with the keyboard alone', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const triggerMinerAlert = async () => {
    const pid = await sandbox.spawnIdleProcess(...MINER_ARGUMENTS);
    return (await sandbox.waitForAlert(`rule:picket-miner-options pid:${pid}`)).picket;
  };
  await triggerMinerAlert();
  await page.keyboard.press('Control+2');
  await activateByKeyboard(page, 'This is expected');
  await activateByKeyboard(page, 'It is expected');
  await expect.poll(() => getOpenIncidentCount(sandbox)).toBe(0);
  expect(await triggerMinerAlert()).toMatchObject({ notified: false, exception: expect.any(Number) });

  await page.keyboard.press('Control+8');
  await activateByKeyboard(page, 'Exceptions');
  for (const remainingCount of [1, 0]) {
    await activateByKeyboard(page, 'Undo');
    await expect.poll(() => getButton(page, 'Undo').count()).toBe(remainingCount);
  }
  expect((await triggerMinerAlert()).exception).toBeUndefined();
  await expect.poll(() => getOpenIncidentCount(sandbox)).toBe(1);
});

test("an incident's program is suspended, resumed and ended from its tree", async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const pid = await sandbox.spawnIdleProcess(...MINER_ARGUMENTS);
  await navigateToPage(page, 'Incidents');
  await getButton(page, 'Suspend node').click();
  await getButton(page, 'Resume node').waitFor();
  expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toContain('stopped');
  await getButton(page, 'Resume node').click();
  await getButton(page, 'End node').click();
  await confirmDialog(page, 'End it');
  await page.getByText('ended', { exact: true }).waitFor();
  await expect.poll(() => existsSync(`/proc/${pid}`)).toBe(false);
});

test('the first run offers a test alert, a decoy and start at login, and is shown only once', async () => {
  const sandbox = new Sandbox();
  const [documentsDirectory, configDirectory] = [
    join(sandbox.rootDirectory, 'Documents'),
    join(sandbox.rootDirectory, 'settings'),
  ];
  for (const directory of [documentsDirectory, configDirectory]) mkdirSync(directory);
  writeFileSync(join(configDirectory, 'user-dirs.dirs'), `XDG_DOCUMENTS_DIR="${documentsDirectory}"\n`);
  sandbox.env.XDG_CONFIG_HOME = configDirectory;
  const { page, quitApp } = await launchApp(sandbox, { firstRun: true });
  await sandbox.waitUntilReady();
  await getButton(page, 'Send a test alert').click();
  await page.getByText('It works.').waitFor();
  await expect.poll(() => collectNotifications()[0]?.summary).toContain('picket-test-');
  await page.getByRole('switch', { name: 'decoy' }).check();
  await page.getByRole('switch', { name: 'log in' }).check();
  await getButton(page, 'Get started').click();
  await page.getByRole('heading', { name: 'Nothing needs your attention' }).waitFor();
  expect(existsSync(join(documentsDirectory, '!accounts (Picket decoy).txt'))).toBe(true);
  expect(readFileSync(join(configDirectory, 'autostart', 'picket.desktop'), 'utf8')).toContain('"--hidden"');

  await quitApp();
  await (
    await launchApp(sandbox, { firstRun: true })
  ).page
    .getByRole('heading', { name: 'Nothing needs your attention' })
    .waitFor();
});

test('settings apply at once: a new watch root, quiet hours and a pause; and Health runs its checks', async () => {
  const sandbox = new Sandbox();
  const { app, page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await navigateToPage(page, 'Settings');
  await getButton(page, 'Notifications').click();
  await page.getByRole('switch', { name: 'Quiet hours' }).click();
  const formatTimeOfDay = (hours: number) => new Date(Date.now() + hours * 3_600_000).toTimeString().slice(0, 5);
  await page.getByLabel('Quiet from').fill(formatTimeOfDay(-1));
  await expect
    .poll(() => readFileSync(join(sandbox.dataDirectory, 'preferences.json'), 'utf8'))
    .toContain(formatTimeOfDay(-1).slice(0, 3));
  await page.getByLabel('Quiet to').fill(formatTimeOfDay(1));

  const addedDirectory = join(sandbox.rootDirectory, 'added');
  mkdirSync(addedDirectory);
  await stubFileDialogs(app, addedDirectory);
  await getButton(page, 'Folders').click();
  await getButton(page, 'Add a folder…').click();
  await sandbox.waitForAlert('action:config-changed');
  writeFileSync(join(addedDirectory, 'new.com'), EICAR);
  await expect.poll(() => getOpenIncidentCount(sandbox)).toBe(1);

  await navigateToPage(page, 'Health');
  await getButton(page, 'Verify the history').click();
  await page.getByText('The history is unaltered').waitFor();
  await getButton(page, 'Run the self-test').click();
  await expect.poll(() => page.getByLabel('Self-test results').getByLabel('Passed').count()).toBe(7);
  expect(runDunstctl('count', 'displayed')).toBe('0');

  await navigateToPage(page, 'Settings');
  const daysInput = page.getByLabel('Keep the history for');
  await daysInput.fill('400');
  await daysInput.press('Enter');
  await page.getByText('Saved.').waitFor();
  // With nothing typed, Enter must not bring back the default, which would delete records.
  await daysInput.press('Enter');
  await getButton(page, 'Pause for 1 hour').click();
  await page.getByRole('navigation').getByText('Paused').waitFor();
  await navigateToPage(page, 'Home');
  await getButton(page, 'Resume').click();
  await sandbox.waitUntilReady();
  expect(readFileSync(sandbox.configPath, 'utf8')).toMatch(/days"?: 400/);
});
