import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { launchApp, navigateToPage } from '../support/app.ts';
import { Sandbox } from '../support/sandbox.ts';

function deleteHistory({ dataDirectory }: Sandbox) {
  for (const suffix of ['', '-wal', '-shm']) rmSync(join(dataDirectory, `history.db${suffix}`), { force: true });
}

async function verifyHistory(page: Page) {
  await navigateToPage(page, 'Home');
  await navigateToPage(page, 'Health');
  await page.getByRole('button', { name: 'Verify the history' }).click();
  const result = page.getByLabel('Verification');
  return { outcome: await result.getByRole('img').getAttribute('aria-label'), text: await result.innerText() };
}

test('Verify fails after history.db is deleted while the agent runs', async () => {
  const sandbox = new Sandbox();
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  expect(await verifyHistory(page)).toMatchObject({ outcome: 'Passed' });
  deleteHistory(sandbox);
  expect(await verifyHistory(page)).toEqual({ outcome: 'Failed', text: expect.stringContaining('deleted') });
});

test('Verify fails after history.db is deleted while the agent is stopped', async () => {
  const sandbox = await new Sandbox().start();
  await sandbox.stop();
  deleteHistory(sandbox);
  const { page } = await launchApp(sandbox);
  await sandbox.waitUntilReady();
  expect(await verifyHistory(page)).toEqual({ outcome: 'Failed', text: expect.stringContaining('deleted') });
});
