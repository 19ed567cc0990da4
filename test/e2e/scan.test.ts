// Scanning from the window, in a real Electron.
import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { evaluateInMain, launchApp } from '../support/app.ts';
import { EICAR, createInertPe } from '../support/samples.ts';
import { Sandbox } from '../support/sandbox.ts';
import { createDirectoryWithFiles } from '../support/scanning.ts';

/** Through Chromium's own drag handling, so that the page gets real files. */
async function dropFiles(page: Page, files: string[]) {
  const session = await page.context().newCDPSession(page);
  const dispatchDragEvent = (type: 'dragEnter' | 'dragOver' | 'drop') =>
    session.send('Input.dispatchDragEvent', {
      type,
      x: 500,
      y: 300,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  // On a busy machine, a drag just after the page has loaded can be lost.
  await expect
    .poll(() => dispatchDragEvent('dragEnter').then(() => page.getByText('Drop to scan').isVisible()))
    .toBe(true);
  await dispatchDragEvent('dragOver');
  await dispatchDragEvent('drop');
}

test('dropped files and directories are scanned, and listed most severe first with reasons', async () => {
  const { page } = await launchApp(new Sandbox());
  await page.getByRole('button', { name: 'Scan' }).waitFor();
  const directory = createDirectoryWithFiles({ 'a.exe': createInertPe(), 'sub/<b>.com': EICAR, 'notes.txt': 'text' });
  await dropFiles(page, [directory, join(createDirectoryWithFiles({ '--help': createInertPe() }), '--help')]);

  await page.getByText('1 file may be harmful').waitFor();
  await page.getByText('1 malicious, 2 clean, 1 skipped').waitFor();
  expect(await page.getByRole('article').innerText()).toMatch(/<b>\.com[^]*What to do[^]*EICAR test file/);
  await page.getByRole('button', { name: 'a.exe' }).click();
  await page.getByRole('cell', { name: '.rdata' }).waitFor();
});

test('a directory scan shows progress and can be stopped, and a bad configuration is explained', async () => {
  const sandbox = new Sandbox();
  const { app, page } = await launchApp(sandbox);
  await page.getByRole('button', { name: 'Scan' }).click();
  await page.getByRole('heading', { name: 'Drop files or folders here' }).waitFor();
  // The system's dialog cannot be driven from here.
  const directory = createDirectoryWithFiles(
    Object.fromEntries(Array.from({ length: 40 }, (_, index) => [index, createInertPe()])),
  );
  for (const name of readdirSync(directory)) truncateSync(join(directory, name), 2 ** 30);
  await evaluateInMain(
    app,
    `void (electron.dialog.showOpenDialog = async () => ({ filePaths: ${JSON.stringify([directory])} }))`,
  );
  await page.getByRole('button', { name: 'Choose a folder' }).click();
  await page.getByText(/Scanning… \d+ of 40 files/).waitFor();
  await page.getByRole('button', { name: 'Stop' }).click();
  await page.getByText(/Stopped after/).waitFor();

  await sandbox.waitUntilReady();
  sandbox.writeSettings({ scan: { allow: { hash: [] } } });
  await page.getByRole('button', { name: 'Choose files' }).click();
  expect(await page.getByRole('alert').innerText()).toContain('unknown key "scan.allow.hash"');
});
