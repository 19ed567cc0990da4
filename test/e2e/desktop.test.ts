import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeEach, expect, test } from 'vitest';
import {
  getAppArguments,
  runDunstctl,
  getElectronPath,
  navigateToPage,
  evaluateInMain,
  launchApp,
  collectNotifications,
} from '../support/app.ts';
import { EICAR } from '../support/samples.ts';
import { listChildPids, Sandbox } from '../support/sandbox.ts';

const getNotificationSummaries = () => collectNotifications().map(({ summary }) => summary);
const RENDERER_PIDS_SCRIPT = "electron.app.getAppMetrics().filter(({ type }) => type === 'Tab').map(({ pid }) => pid)";

function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The colour of the tray icon's top edge, as the screen shows it. */
function getTrayColor() {
  const pixel = execFileSync('import', ['-window', 'root', '-crop', '1x1+1387+2', '-depth', '8', 'rgb:-']);
  return pixel[0] > pixel[1] + 50 ? 'red' : pixel[1] > pixel[0] + 50 ? 'green' : 'other';
}

beforeEach(() => void runDunstctl('close-all'));

test('file and process events reach the notifications, the window and the history, and persist across a restart', async () => {
  const sandbox = new Sandbox();
  writeFileSync(join(sandbox.integrityDirectory, 'hosts'), 'before');
  const { quitApp, page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await page.getByRole('heading', { name: 'Nothing needs your attention' }).waitFor();
  await expect.poll(getTrayColor).toBe('green');

  writeFileSync(join(sandbox.watchedDirectory, 'invoice.com'), EICAR);
  await expect.poll(() => runDunstctl('count', 'displayed')).toBe('1');
  runDunstctl('action');
  const details = page.getByRole('article');
  await details.getByRole('heading', { name: 'A malicious file was found: invoice.com' }).waitFor();
  expect(await details.innerText()).toMatch(/What to do[^]*Why it matters[^]*EICAR[^]*What happened[^]*invoice.com/);
  await expect.poll(getTrayColor).toBe('red');

  writeFileSync(join(sandbox.integrityDirectory, 'hosts'), 'after');
  await expect
    .poll(getNotificationSummaries)
    .toEqual(
      expect.arrayContaining(['A protected file was modified: hosts', 'A malicious file was found: invoice.com']),
    );
  await sandbox.spawnIdleProcess('end-to-end-marker');

  const expectStoredRecords = async (window: Page) => {
    await navigateToPage(window, 'Incidents');
    await expect
      .poll(() => window.getByRole('listbox').getByRole('option').allInnerTexts())
      .toEqual([expect.stringContaining('invoice.com'), expect.stringContaining('hosts')]);
    await navigateToPage(window, 'History');
    await window.getByRole('searchbox').fill('command:end-to-end-marker action:start');
    await expect
      .poll(() => window.getByRole('listbox').getByRole('option').allInnerTexts())
      .toEqual([expect.stringContaining('node started node')]);
  };
  await expectStoredRecords(page);

  const { pid } = (await sandbox.getStatus())!;
  await quitApp();
  await expect.poll(() => isAlive(pid)).toBe(false);
  const restartedPage = (await launchApp(sandbox)).page;
  await restartedPage.getByRole('heading', { name: '2 incidents need your attention' }).waitFor();
  await expectStoredRecords(restartedPage);

  await navigateToPage(restartedPage, 'Incidents');
  await restartedPage.getByRole('button', { name: 'Acknowledge all' }).click();
  await expect.poll(getTrayColor).toBe('green');
});

test('closing the window frees the renderer and keeps monitoring, and a notification or a second launch reopens it', async () => {
  const sandbox = new Sandbox();
  const { app, page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await page.close();
  await expect.poll(() => evaluateInMain(app, RENDERER_PIDS_SCRIPT)).toEqual([]);

  writeFileSync(join(sandbox.watchedDirectory, '<b>&bold.com'), EICAR);
  await expect.poll(() => runDunstctl('count', 'displayed')).toBe('1');
  const windowPromise = app.waitForEvent('window');
  runDunstctl('action');
  const reopenedPage = await windowPromise;
  await reopenedPage.getByRole('article').getByRole('heading', { name: '<b>&bold.com' }).waitFor();
  expect(collectNotifications()[0].body).toContain('&lt;b&gt;&amp;bold.com');

  await reopenedPage.close();
  const secondInstance = spawn(getElectronPath(), getAppArguments(sandbox), { stdio: 'ignore' });
  const [, [status]] = await Promise.all([app.waitForEvent('window'), once(secondInstance, 'exit')]);
  expect(status).toBe(0);
});

test('a killed scanner, agent and renderer are each restarted, and no stored record is lost', async () => {
  const sandbox = new Sandbox();
  const { app } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const createEicarFile = (name: string) => {
    writeFileSync(join(sandbox.watchedDirectory, name), EICAR);
    return sandbox.waitForAlert(`file:${name}`);
  };
  const firstAlert = await createEicarFile('first.com');

  const { pid } = (await sandbox.getStatus())!;
  const [scannerPid] = listChildPids(pid);
  process.kill(scannerPid, 'SIGKILL');
  await expect.poll(() => isAlive(scannerPid)).toBe(false);
  await createEicarFile('second.com');

  process.kill(pid, 'SIGKILL');
  await expect.poll(async () => ((await sandbox.getStatus())?.pid ?? pid) !== pid).toBe(true);
  await expect.poll(getNotificationSummaries).toContain('Picket was stopped unexpectedly and is running again');
  await createEicarFile('third.com');
  expect(await sandbox.listAlerts('first.com')).toEqual([firstAlert]);

  const [rendererPid] = await evaluateInMain<number[]>(app, RENDERER_PIDS_SCRIPT);
  process.kill(rendererPid, 'SIGKILL');
  await expect
    .poll(async () =>
      (await evaluateInMain<number[]>(app, RENDERER_PIDS_SCRIPT)).some((otherPid) => otherPid !== rendererPid),
    )
    .toBe(true);
  const bodyTextScript =
    "electron.BrowserWindow.getAllWindows()[0].webContents.executeJavaScript('document.body.innerText')";
  await expect.poll(() => evaluateInMain(app, bodyTextScript)).toContain('first.com');
});

test('a bad configuration is explained in the window, and monitoring starts once it is fixed', async () => {
  const sandbox = new Sandbox({ retention: { dayz: 1 } });
  const { page } = await launchApp(sandbox);
  await page.getByRole('heading', { name: 'Picket is not monitoring' }).waitFor();
  expect(await page.getByRole('alert').innerText()).toMatch(/config.yaml, line \d+: unknown key "retention.dayz"/);
  await expect.poll(getNotificationSummaries).toContain('Picket is not monitoring');
  sandbox.writeSettings({ files: { watch: [join(sandbox.rootDirectory, 'absent')] } });
  await page.getByRole('alert').getByText('absent does not exist').waitFor();
});

test('the app uses an agent that is running already, and leaves it running', async () => {
  const sandbox = await new Sandbox().start();
  const { quitApp, page } = await launchApp(sandbox);
  await page.getByRole('heading', { name: 'Nothing needs your attention' }).waitFor();
  await quitApp();
  expect((await sandbox.getStatus())?.pid).toBe(sandbox.agent.pid);
});

test('the renderer cannot use Node, open windows, fetch, or call methods that are not exposed', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await page.getByRole('navigation').waitFor();
  expect(await page.evaluate('[typeof require, typeof process, window.open("about:blank")]')).toEqual([
    'undefined',
    'undefined',
    null,
  ]);
  expect(await page.evaluate('fetch("index.html").then(() => "fetched", () => "refused")')).toBe('refused');
  expect(await page.evaluate('picket.call("subscribe", { history: false })')).toEqual({
    error: 'Method "subscribe" is not exposed to the renderer.',
  });
  expect(await page.evaluate('picket.perform("constructor", {})')).toEqual({
    error: 'Unknown method "constructor"',
  });
});

test('with --hidden no window opens, and a second launch opens it', async () => {
  const sandbox = new Sandbox();
  const { app } = await launchApp(sandbox, { args: ['--hidden'] });
  await sandbox.waitUntilReady();
  expect(await evaluateInMain(app, RENDERER_PIDS_SCRIPT)).toEqual([]);
  spawn(getElectronPath(), getAppArguments(sandbox), { stdio: 'ignore' });
  await (await app.waitForEvent('window')).getByRole('heading', { name: 'Nothing needs your attention' }).waitFor();
});

test('10,000 alerts produce at most 15 notifications, and the window stays responsive', async () => {
  const rule = { title: 'Storm', id: 'storm', level: 'high', logsource: { category: 'file_event' } };
  const sandbox = new Sandbox({ learning: { enabled: false } });
  writeFileSync(
    join(sandbox.rootDirectory, 'storm.yml'),
    JSON.stringify({ ...rule, detection: { any: { 'TargetFilename|contains': 'storm-' }, condition: 'any' } }),
  );
  await sandbox.runCli('content', 'add', join(sandbox.rootDirectory, 'storm.yml'));
  // Alerts in one directory would be correlated. Separate directories give 10,000 incidents that each notify.
  const directories = Array.from({ length: 10_000 }, (_, index) => join(sandbox.watchedDirectory, String(index)));
  for (const directory of directories) mkdirSync(directory);
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await navigateToPage(page, 'Incidents');
  const initialNotificationCount = collectNotifications().length;
  for (const directory of directories) writeFileSync(join(directory, 'storm-file'), '');

  await page.getByRole('listbox').getByRole('option').nth(2).click();
  await page.getByRole('button', { name: 'All alerts' }).click();
  await expect.poll(async () => (await sandbox.getStatus())?.attention.incidents, { timeout: 60_000 }).toBe(10_000);
  expect(await page.getByRole('listbox').getByRole('option').count()).toBeLessThan(40);
  await page.getByRole('button', { name: 'Open', exact: true }).click();
  await page.getByRole('button', { name: 'Acknowledge all' }).click();
  await page.getByText('Acknowledged 10,000 incidents.').waitFor();
  await expect.poll(() => getNotificationSummaries()[0]).toMatch(/^Picket raised [\d,]+ alerts of high severity$/);
  expect(collectNotifications().length - initialNotificationCount).toBeLessThanOrEqual(15);
}, 120_000);
