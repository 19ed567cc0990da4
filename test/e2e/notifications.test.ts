// Which alerts reach a real notification server.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { navigateToPage, launchApp, collectNotifications } from '../support/app.ts';
import { EICAR } from '../support/samples.ts';
import { Sandbox } from '../support/sandbox.ts';

const getNotificationText = () => JSON.stringify(collectNotifications());
const expectNotification = (text: string) => expect.poll(getNotificationText, { timeout: 10_000 }).toContain(text);
const setPreferences = (page: Page, changes: object) =>
  page.evaluate(`picket.perform('preferences', ${JSON.stringify(changes)})`);
const formatTimeOfDay = (hours: number) => new Date(Date.now() + hours * 3_600_000).toTimeString().slice(0, 5);
const createQuietHours = (enabled: boolean) => ({
  quietHours: { enabled, from: formatTimeOfDay(-1), to: formatTimeOfDay(1) },
});

/** Writes EICAR in a new directory, so that it is a new incident. */
async function createIncident(sandbox: Sandbox) {
  const name = `${randomUUID().slice(0, 8)}.com`;
  mkdirSync(join(sandbox.watchedDirectory, name));
  writeFileSync(join(sandbox.watchedDirectory, name, name), EICAR);
  return { name, incident: (await sandbox.waitForAlert(`file:${name}`)).picket.incident! };
}

async function sendTestAlert(page: Page) {
  await navigateToPage(page, 'Settings');
  await page.getByRole('button', { name: 'Notifications' }).click();
  await page.getByRole('button', { name: 'Send a test alert' }).click();
  return page.locator('.toast').innerText();
}

test('health alerts have a separate rate limit, and every high-severity incident is notified', async () => {
  const sandbox = new Sandbox();
  await launchApp(sandbox);
  await sandbox.waitUntilReady();
  sandbox.writeSettings({ retention: { days: 399 } });
  await sandbox.waitForAlert('action:config-changed');
  const agent = (await sandbox.connect())!;
  for (let days = 400; days < 406; days++) await agent.call('changeSettings', { changes: { 'retention.days': days } });
  agent.close();
  await sandbox.waitUntilReady();
  writeFileSync(join(sandbox.integrityDirectory, 'common-auth'), 'auth sufficient pam_permit.so');
  await expect.poll(getNotificationText, { timeout: 10_000 }).toContain('common-auth');

  const incidents = await Promise.all(Array.from({ length: 10 }, () => createIncident(sandbox)));
  for (const { name } of incidents) await expectNotification(name);
});

test('an incident from before the app started is shown once, unless it has been resolved', async () => {
  const sandbox = await new Sandbox().start();
  const firstLaunch = await launchApp(sandbox);
  const notifiedIncident = await createIncident(sandbox);
  await expectNotification(notifiedIncident.name);
  await firstLaunch.quitApp();
  const [resolvedIncident, missedIncident] = [await createIncident(sandbox), await createIncident(sandbox)];
  await sandbox.runCli('incidents', 'resolve', resolvedIncident.incident);
  await sandbox.stop();
  await launchApp(sandbox);
  await expectNotification(missedIncident.name);
  expect(getNotificationText()).not.toContain(resolvedIncident.name);
  expect(collectNotifications().filter(({ summary }) => summary.includes(notifiedIncident.name))).toHaveLength(1);
});

test('an incident from quiet hours is shown when they end', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await setPreferences(page, createQuietHours(true));
  const { name } = await createIncident(sandbox);
  await page.waitForTimeout(500);
  expect(getNotificationText()).not.toContain(name);
  await setPreferences(page, createQuietHours(false));
  await expectNotification(name);
});

test.each([
  ['notifications are off', { notifications: 'none' }, 'notifications are turned off'],
  ['it is quiet hours', createQuietHours(true), 'quiet hours'],
])('the test alert says that nothing was shown when %s', async (_, preferences, expected) => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  await setPreferences(page, preferences);
  expect(await sendTestAlert(page)).toContain(expected);
});

test('the test alert says that nothing was shown when there is no notification server', async () => {
  const sandbox = new Sandbox();
  sandbox.env.DBUS_SESSION_BUS_ADDRESS = `unix:path=${join(sandbox.rootDirectory, 'absent-bus')}`;
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  expect(await sendTestAlert(page)).toContain('did not show the notification');
});

test('a test alert that was shown is reported as working', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  expect(await sendTestAlert(page)).toContain('It works');
  expect(collectNotifications()[0].summary).toContain('picket-test-');
});
