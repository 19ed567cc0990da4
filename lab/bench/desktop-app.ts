// Runs Picket's app or an empty Electron app on a private display, with the same probe script in its main process.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { getPackagePath } from '../../electron/instance/paths.ts';
import type { BenchInstance } from './bench-instance.ts';

/** Evaluates each line of its input. A debugger would add megabytes and wake-ups of its own. */
const PROBE_SCRIPT = `
  const electron = require('electron');
  const timers = new Set();
  require('node:async_hooks').createHook({
    init: (id, type) => type === 'Timeout' && timers.add(id),
    destroy: (id) => timers.delete(id),
  }).enable();
  const firstWindow = new Promise((resolve) => electron.app.once('browser-window-created', (_, { id }) => resolve(id)));
  const window = async () => electron.BrowserWindow.fromId(await firstWindow);
  const socket = new (require('node:net').Socket)({ fd: 7 });
  socket.on('data', async (line) => socket.write(JSON.stringify((await eval(String(line))) ?? null) + '\\n'));
  socket.on('end', () => electron.app.quit());`;

/** Disables hardware acceleration as Picket does, which reduces memory use. */
const EMPTY_APP_SCRIPT = `
  electron.app.setPath('userData', __dirname + '/empty-profile');
  electron.app.disableHardwareAcceleration();
  electron.app.on('window-all-closed', () => {});
  electron.app.whenReady().then(() => {
    electron.Menu.setApplicationMenu(null);
    globalThis.tray = new electron.Tray(${JSON.stringify(getPackagePath('resources', 'icons', 'tray-calm.png'))});
    tray.setContextMenu(electron.Menu.buildFromTemplate([{ role: 'quit' }]));
    if (!process.argv.includes('--hidden'))
      new electron.BrowserWindow({ width: 1180, height: 760 }).loadURL('data:text/html,<h1>Nothing');
  });`;

const PICKET_APP_SCRIPT = `require(${JSON.stringify(getPackagePath('dist', 'electron', 'main.cjs'))});`;

const PAINT_TIME_SCRIPT = `new Promise(function look(resolve) {
  const isWhole = /^Nothing|attention$/.test(document.querySelector('h1')?.textContent);
  requestAnimationFrame(() => (isWhole ? resolve(Date.now()) : look(resolve)));
})`;

export const APP_SCRIPTS = { empty: EMPTY_APP_SCRIPT, Picket: PICKET_APP_SCRIPT };

export class DesktopApp {
  private readonly session: ChildProcess;
  private readonly responses: AsyncIterator<string>;
  private readonly probeSocket: NodeJS.ReadWriteStream;

  constructor({ root, instance }: BenchInstance, source: string, args: string[]) {
    const mainPath = join(root, 'main.cjs');
    writeFileSync(mainPath, PROBE_SCRIPT + source);
    mkdirSync(instance.data, { recursive: true, mode: 0o700 });
    writeFileSync(join(instance.data, 'preferences.json'), '{"welcomed":true}');
    const electronCommand = [
      createRequire(import.meta.url)('electron') as string,
      ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
    ].concat(mainPath, '--data', instance.data, '--config', instance.config, args);
    // xvfb-run uses the lower file descriptors itself. trayer exits with the display.
    const trayCommand = ['sh', '-c', 'trayer 7>&- & sleep 0.5; exec "$@"', 'sh', ...electronCommand];
    this.session = spawn('xvfb-run', ['-a', '-s', '-screen 0 1400x900x24', 'dbus-run-session', ...trayCommand], {
      stdio: [...Array.from({ length: 7 }, () => 'ignore' as const), 'pipe'],
      env: { ...process.env, PICKET_NODE: process.execPath },
    });
    this.probeSocket = this.session.stdio.at(-1) as unknown as NodeJS.ReadWriteStream;
    this.responses = createInterface(this.probeSocket)[Symbol.asyncIterator]();
  }

  async evaluateExpression<T>(expression: string): Promise<T> {
    this.probeSocket.write(expression);
    const response = await this.responses.next();
    if (response.done)
      throw new Error('Electron exited. This benchmark requires xvfb-run, dbus-run-session and trayer.');
    return JSON.parse(response.value) as T;
  }

  /** Measures from the start of Electron's main process to the first frame that shows the agent's state. */
  async measureSecondsToPaint(): Promise<number> {
    const paintTimeExpression = `window().then(({ webContents }) => webContents.executeJavaScript(${JSON.stringify(PAINT_TIME_SCRIPT)}))`;
    return (
      ((await this.evaluateExpression<number>(paintTimeExpression)) -
        (await this.evaluateExpression<number>('performance.timeOrigin'))) /
      1000
    );
  }

  async quit(): Promise<void> {
    this.probeSocket.end();
    await once(this.session, 'exit');
  }
}
