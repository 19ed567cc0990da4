// Audits every screen with axe, in both colour schemes and two sizes. PICKET_SCREENSHOTS names a directory for
// screenshots.
import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { AxeResults } from 'axe-core';
import type { Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { createPortScanEvents, createAnomalousStartEvents } from '../../electron/agent/selftest/synthetic-inputs.ts';
import { DAY_MS } from '../../electron/common/time.ts';
import { stubFileDialogs, navigateToPage, launchApp } from '../support/app.ts';
import { createSyntheticExecutable } from '../support/synthetic-executable.ts';
import { EICAR, INJECTION_FILE_NAME, createMalwareLikePe } from '../support/samples.ts';
import { isPrivileged, Sandbox } from '../support/sandbox.ts';

const AXE_SOURCE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const PAGES = ['Home', 'Incidents', 'History', 'Network', 'Scan', 'Quarantine', 'Health', 'Settings'];
const DISPLAY_MODES = [
  ['light', 900, 600],
  ['dark', 1400, 860],
  ['dark', 900, 600],
  ['light', 1400, 860],
] as const;
const { PICKET_SCREENSHOTS: screenshotDirectory } = process.env;

const clickButton = (page: Page, name: string | RegExp) =>
  page.getByRole('main').getByRole('button', { name }).first().click();

const auditFailures: string[] = [];

async function auditScreen(page: Page, screenName: string) {
  await page.waitForTimeout(400);
  if (!(await page.evaluate('window.axe'))) await page.evaluate(AXE_SOURCE);
  for (const [index, [colorScheme, width, height]] of DISPLAY_MODES.slice(0, screenshotDirectory ? 4 : 2).entries()) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    if (screenshotDirectory)
      await page.screenshot({ path: join(screenshotDirectory, `${screenName}-${colorScheme}-${width}.png`) });
    if (index > 1) continue;
    const { violations } = await page.evaluate<AxeResults>('axe.run({ resultTypes: ["violations"] })');
    const seriousViolations = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    auditFailures.push(
      ...seriousViolations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${screenName}, ${id}: ${html}`)),
    );
    if (await page.evaluate('((main) => main.scrollWidth > main.clientWidth)(document.querySelector("main"))'))
      auditFailures.push(`${screenName} is too wide`);
  }
}

async function auditAllPages(page: Page, state: string) {
  for (const name of PAGES) {
    await navigateToPage(page, name);
    await auditScreen(page, `${state}-${name}`);
  }
}

test('screens with no data pass the accessibility audit', { timeout: 240_000 }, async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox, { firstRun: true });
  await sandbox.waitUntilReady();
  await auditScreen(page, 'empty-Welcome');
  await clickButton(page, 'Get started');
  await auditAllPages(page, 'empty');
  for (const section of ['Notifications', 'Folders', 'Rules', 'Content']) {
    await clickButton(page, section);
    await auditScreen(page, `empty-Settings-${section}`);
  }
  expect(auditFailures.splice(0)).toEqual([]);
});

test('screens with incidents and history pass the accessibility audit', { timeout: 240_000 }, async () => {
  const sandbox = new Sandbox();
  writeFileSync(join(sandbox.integrityDirectory, 'hosts'), '127.0.0.1 localhost\n::1 localhost\n');
  const { app, page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  const agent = (await sandbox.connect())!;
  const records = [...createAnomalousStartEvents(), ...createPortScanEvents()].map((record, index) => ({
    ...record,
    '@timestamp': new Date(
      Date.now() - 3 * DAY_MS * Math.abs(Math.sin(index) * Math.cos(index / 90)) ** 2,
    ).toISOString(),
  }));
  await agent.call('importRecords', {
    records: records.sort((a, b) => a['@timestamp'].localeCompare(b['@timestamp'])),
  });
  agent.close();
  writeFileSync(join(sandbox.integrityDirectory, 'hosts'), '127.0.0.1 localhost\n203.0.113.7 bank.example\n');
  for (const name of [INJECTION_FILE_NAME, 'held.com', 'harmless.com'])
    writeFileSync(join(sandbox.watchedDirectory, name), name === 'harmless.com' ? `${EICAR}\n` : EICAR);
  writeFileSync(join(sandbox.rootDirectory, 'payload'), createMalwareLikePe());
  const executablePath = join(sandbox.watchedDirectory, 'invoice.pdf.exe');
  const shellPid = await sandbox.run(
    'bash',
    '-c',
    `cp ${sandbox.rootDirectory}/payload ${executablePath}; bash -c 'sleep 200; :' stratum+tcp://pool.invalid:3333 --donate-level 1; :`,
  );
  onTestFinished(async () => {
    await sandbox.runCli('process', 'end', String(shellPid));
  });
  await Promise.all(
    ['invoice.pdf.exe detector:scan', 'hosts', 'held.com', 'rule:picket-miner-options'].map((query) =>
      sandbox.waitForAlert(query),
    ),
  );
  await sandbox.runCli('quarantine', 'add', join(sandbox.watchedDirectory, 'held.com'));
  await sandbox.runCli('incidents', 'expect', (await sandbox.waitForAlert('harmless.com')).picket.incident!);
  await stubFileDialogs(app, sandbox.watchedDirectory);
  await navigateToPage(page, 'Scan');
  await clickButton(page, 'Choose a folder');
  await page.getByText('may be harmful').waitFor();

  await auditAllPages(page, 'busy');
  await clickButton(page, 'Exceptions');
  await auditScreen(page, 'busy-Settings-Exceptions');
  await navigateToPage(page, 'Incidents');
  for (const [name, text] of [
    ['diff', 'hosts'],
    ['tree', 'miner'],
  ]) {
    await page.getByRole('option', { name: text }).first().click();
    await auditScreen(page, `busy-Incidents-${name}`);
  }
  await page.getByLabel('Note').scrollIntoViewIfNeeded();
  await auditScreen(page, 'busy-Incidents-end');
  await clickButton(page, /^End/);
  await auditScreen(page, 'busy-Dialog');
  await page.keyboard.press('Escape');
  await navigateToPage(page, 'History');
  await page.getByRole('searchbox').fill('action:scan file:invoice');
  await page.getByText('2 records', { exact: true }).waitFor();
  await page.getByRole('listbox').getByRole('option').first().click();
  await auditScreen(page, 'busy-History-details');
  await navigateToPage(page, 'Health');
  await clickButton(page, 'Run the self-test');
  await page.getByLabel('Self-test results').waitFor();
  await clickButton(page, 'Verify the history');
  await page.getByLabel('Verification').scrollIntoViewIfNeeded();
  await auditScreen(page, 'busy-Health-checks');
  expect(auditFailures.splice(0)).toEqual([]);
});

test('screens of a stopped or degraded agent pass the accessibility audit', { timeout: 240_000 }, async () => {
  const sandbox = new Sandbox({ retention: { dayz: 1 } });
  const { page } = await launchApp(sandbox);
  await page.getByRole('heading', { name: 'Picket is not monitoring' }).waitFor();
  await auditAllPages(page, 'stopped');
  sandbox.writeSettings({ files: { watch: [join(sandbox.rootDirectory, 'absent')] }, sensors: { portable: true } });
  await navigateToPage(page, 'Health');
  await page.getByRole('alert').getByText('absent does not exist').waitFor();
  await clickButton(page, 'Verify the history');
  await auditScreen(page, 'failing-Health');
  await navigateToPage(page, 'Settings');
  await clickButton(page, 'Notifications');
  await clickButton(page, 'Send a test alert');
  await page.getByText('No alert came').waitFor();
  await navigateToPage(page, 'Home');
  await auditScreen(page, 'failing-Home');
  expect(auditFailures.splice(0)).toEqual([]);
});

test('the family match and robustness views pass the accessibility audit', { timeout: 300_000 }, async () => {
  const sandbox = new Sandbox();
  const sample = createSyntheticExecutable(1);
  writeFileSync(join(sandbox.rootDirectory, 'bad.txt'), hash('sha256', sample));
  await sandbox.runCli('content', 'add', join(sandbox.rootDirectory, 'bad.txt'));
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  writeFileSync(join(sandbox.watchedDirectory, 'sample'), sample);
  await navigateToPage(page, 'Incidents');
  await clickButton(page, 'Remember this as…');
  await page.getByRole('dialog').getByLabel('Name').fill('Kin');
  await page.keyboard.press('Enter');
  await page.getByText('Picket now knows Kin.').waitFor();
  writeFileSync(join(sandbox.watchedDirectory, 'variant'), createSyntheticExecutable(1, { release: 1 }));
  await clickButton(page, 'All alerts');
  await page.getByRole('option', { name: 'variant' }).click();
  await page.getByRole('img', { name: 'The taught sample' }).last().scrollIntoViewIfNeeded();
  await auditScreen(page, 'busy-Incidents-family');

  await navigateToPage(page, 'Health');
  await clickButton(page, 'Measure');
  await page.locator('.findings').waitFor({ timeout: 240_000 });
  await page.locator('.findings').scrollIntoViewIfNeeded();
  await auditScreen(page, 'busy-Health-robustness');
  expect(auditFailures.splice(0)).toEqual([]);
});

test.runIf(isPrivileged)('settings that a policy locks are disabled, and pass the accessibility audit', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await navigateToPage(page, 'Settings');
  const learningSwitch = page.getByRole('switch', { name: 'Learn what is usual' });
  expect(await learningSwitch.isChecked()).toBe(true);
  mkdirSync('/etc/picket', { recursive: true, mode: 0o755 });
  onTestFinished(() => rmSync('/etc/picket/policy.yaml'));
  writeFileSync('/etc/picket/policy.yaml', 'learning: { enabled: false }\nallow: { pause: false }\n', { mode: 0o644 });
  await expect.poll(() => page.getByText("Locked by your administrator's policy").count()).toBe(2);
  expect([await learningSwitch.isChecked(), await learningSwitch.isDisabled()]).toEqual([false, true]);
  expect((await sandbox.runCli('pause')).stderr).toContain('does not allow a pause');
  await auditScreen(page, 'busy-Settings-locked');
  expect(auditFailures.splice(0)).toEqual([]);
});
