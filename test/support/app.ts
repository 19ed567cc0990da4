import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { _electron, type ElectronApplication, type Page } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { terminateProcess, isRoot, type Sandbox } from './sandbox.ts';

export const getElectronPath = (): string => createRequire(import.meta.url)('electron');

export function getAppArguments(sandbox: Sandbox) {
  return [...(isRoot ? ['--no-sandbox'] : []), getPackagePath(), ...sandbox.cliOptions];
}

export const navigateToPage = (page: Page, name: string) =>
  page.getByRole('navigation').getByRole('button', { name }).click();

export async function launchApp(sandbox: Sandbox, { firstRun = false, args = [] as string[] } = {}) {
  const preferencesPath = join(sandbox.dataDirectory, 'preferences.json');
  mkdirSync(sandbox.dataDirectory, { recursive: true, mode: 0o700 });
  if (!firstRun && !existsSync(preferencesPath)) writeFileSync(preferencesPath, '{"welcomed":true}');
  const app = await _electron.launch({
    executablePath: getElectronPath(),
    args: [...getAppArguments(sandbox), ...args],
    env: { ...sandbox.env, PICKET_NODE: process.execPath },
    colorScheme: null,
  });
  const child = app.process();
  // With an older Electron, `app.close()` only detaches, so also send SIGTERM, as a logout does.
  const quitApp = async () => {
    await Promise.all([terminateProcess(child), app.close()]);
  };
  onTestFinished(quitApp);
  return { app, quitApp, page: args.includes('--hidden') ? undefined! : await app.firstWindow() };
}

/** Evaluates an expression in the main process, with `electron` in scope. */
export function evaluateInMain<T>(app: ElectronApplication, expression: string): Promise<T> {
  return app.evaluate(`((electron) => ${expression})(process.mainModule.require('electron'))`);
}

/** Stubs the native file dialogs, which a test cannot click, to return `path`. */
export function stubFileDialogs(app: ElectronApplication, path: string) {
  const dialogResult = JSON.stringify({ canceled: false, filePath: path, filePaths: [path] });
  return evaluateInMain(
    app,
    `void (electron.dialog.showSaveDialog = electron.dialog.showOpenDialog = async () => (${dialogResult}))`,
  );
}

export function runDunstctl(...args: string[]) {
  return execFileSync('dunstctl', args, { encoding: 'utf8' }).trim();
}

/** Dismisses the notifications on screen, and returns all that the server has shown, newest first. */
export function collectNotifications(): { summary: string; body: string }[] {
  runDunstctl('close-all');
  return JSON.parse(runDunstctl('history')).data[0].map((entry: Record<string, { data: string }>) => ({
    summary: entry.summary.data,
    body: entry.body.data,
  }));
}
