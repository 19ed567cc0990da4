// The built window in a current Chromium, bridged to a real agent as Electron's main process would.
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { getFileStates } from '../../electron/main/file-states.ts';
import type { Sandbox } from './sandbox.ts';

export async function openInChromium(sandbox: Sandbox) {
  const browser = await chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  });
  const connection = (await sandbox.connect())!;
  onTestFinished(async () => {
    connection.close();
    await browser.close();
  });
  const page = await browser.newPage({ viewport: { width: 1120, height: 720 } });
  const errors: string[] = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));

  const deliverMessage = (message: object) =>
    void page.evaluate((value) => Reflect.get(window, 'deliver')(value), message).catch(() => {});
  const createStateMessage = (status: unknown) => ({ type: 'state', state: { phase: 'connected', status } });
  connection.on('push', (push) =>
    deliverMessage(
      push.push === 'status' ? createStateMessage(push.status) : { type: 'appended', sequence: push.sequence },
    ),
  );
  await page.exposeFunction('relay', (method: never, params: never) =>
    connection.call(method, params).then(
      (result) => ({ result }),
      (error) => ({ error: error.message }),
    ),
  );
  await page.exposeFunction('runTask', (task: string, { files }: { files: never }) => {
    if (task === 'getFileStates') return getFileStates(files);
    return task === 'preferences' ? { welcomed: true, savedSearches: [] } : [];
  });
  await page.addInitScript(`window.picket = {
    call: (...args) => relay(...args),
    perform: async (...args) => ({ result: await runTask(...args) }),
    listen: (listener) => (window.deliver = listener),
  }`);
  await page.route('**/*', (route) =>
    route.fulfill({ path: getPackagePath('dist', 'renderer', new URL(route.request().url()).pathname) }),
  );
  await page.goto('http://localhost/index.html');
  deliverMessage(createStateMessage(await connection.call('subscribe', { history: true })));
  return { page, errors, deliverMessage };
}
