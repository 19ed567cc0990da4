import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openInChromium } from '../support/browser.ts';
import { EICAR } from '../support/samples.ts';
import { Sandbox } from '../support/sandbox.ts';

test('alerts arrive live, are escaped, link to their history and can be reviewed', async () => {
  const sandbox = await new Sandbox().start();
  const { page, errors } = await openInChromium(sandbox);
  await page.getByRole('button', { name: 'Incidents' }).click();
  await page.getByRole('heading', { name: 'No open incidents' }).waitFor();

  writeFileSync(join(sandbox.watchedDirectory, '<img src=x> "\u202efdp.exe'), EICAR);
  const details = page.getByRole('article');
  await details.getByRole('heading', { name: String.raw`<img src=x> "\u202efdp.exe` }).waitFor();
  await details.getByRole('button', { name: 'Acknowledge' }).click();
  await expect.poll(async () => (await sandbox.getStatus())?.attention).toEqual({ incidents: 0 });

  await details.getByText('Details').click();
  await details.getByRole('button', { name: 'This file' }).click();
  await expect.poll(() => page.getByRole('listbox').getByRole('option').count()).toBe(3);
  expect(errors).toEqual([]);
});

test('the history pages through many records by keyboard, filters them and explains a bad search', async () => {
  const sandbox = await new Sandbox().start();
  writeFileSync(join(sandbox.watchedDirectory, 'oldest'), '');
  await sandbox.waitForEvent('file:oldest');
  for (let index = 0; index < 700; index++) writeFileSync(join(sandbox.watchedDirectory, `file-${index}`), '');
  await expect.poll(() => sandbox.listEvents('category:file')).toHaveLength(701);

  const { page, errors } = await openInChromium(sandbox);
  const list = page.getByRole('listbox');
  await page.getByRole('button', { name: 'History', exact: true }).click();
  await page.getByLabel('Kind of record').selectOption('Files');
  await expect
    .poll(() => list.press('End').then(() => page.getByRole('article').innerText()))
    .toContain('oldest was created');
  expect(await list.getByRole('option').count()).toBeLessThan(60);

  await page.getByRole('searchbox').fill('file-69*');
  await expect.poll(() => list.getByRole('option').count()).toBe(11);
  await page.getByRole('searchbox').fill('colour:red');
  await page.getByText('There is no field "colour"').waitFor();
  expect(errors).toEqual([]);
});
