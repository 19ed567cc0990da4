import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { app, dialog, Menu } from 'electron';
import { APP_ID, locateInstance, type Instance, type InstanceOptions } from '../instance/paths.ts';
import type { Route } from '../protocol/rpc/ipc.ts';
import { describeError } from '../common/errors.ts';
import { restartAfterUpgrade } from './upgrade-restart.ts';
import { LoginItem } from './login-item.ts';
import { Notifier } from './notifier.ts';
import { registerPageScheme, servePages } from './pages.ts';
import { getNodePath } from './cli-arguments.ts';
import { PreferenceStore } from './preferences.ts';
import { Supervisor } from './supervisor.ts';
import { createTaskRunner } from './tasks.ts';
import { StatusTray } from './tray.ts';
import { UserScan } from './user-scan.ts';
import { AppWindow } from './window.ts';

function runApp(instance: Instance, isHidden: boolean): void {
  servePages();
  // macOS needs a menu for its copy, paste and quit keys.
  const macMenu = Menu.buildFromTemplate([{ role: 'appMenu' }, { role: 'editMenu' }, { role: 'windowMenu' }]);
  Menu.setApplicationMenu(process.platform === 'darwin' ? macMenu : null);

  const nodePath = getNodePath();
  const supervisor = new Supervisor(instance, nodePath);
  const scan = new UserScan(instance, nodePath);
  const loginItem = new LoginItem(instance);
  const preferences = new PreferenceStore(instance, loginItem);
  const openWindow = (route?: Route): void => window.open(route);
  const notifier = new Notifier(instance, supervisor, preferences, loginItem, openWindow);
  const window = new AppWindow(supervisor, scan, createTaskRunner(instance, supervisor, preferences, notifier, scan));
  const tray = new StatusTray(supervisor, openWindow);
  supervisor.on('state', (state) => {
    tray.renderState(state);
    notifier.handleAgentState(state);
  });
  tray.renderState(supervisor.state);
  if (app.isPackaged) restartAfterUpgrade(supervisor);
  void supervisor.connect();
  if (!isHidden) openWindow();

  // Some desktops have no tray, so a second launch must always open the window.
  app.on('second-instance', (_event, args) => args.includes('--hidden') || openWindow());
  app.on('activate', () => openWindow());
  // Without a listener, Electron quits with its last window.
  app.on('window-all-closed', () => {});
  app.once('will-quit', (event) => {
    event.preventDefault();
    scan.stop();
    void supervisor.stop().then(() => app.exit());
  });
}

function startApp(): void {
  // Not strict, because Chromium's own switches are in the same list.
  const { values } = parseArgs({
    args: process.argv.slice(1),
    options: { data: { type: 'string' }, config: { type: 'string' }, hidden: { type: 'boolean' } },
    strict: false,
  });
  const instance = locateInstance({ data: values.data, config: values.config } as InstanceOptions);
  // Chromium's single-instance lock is per profile directory, which allows one app per data directory.
  const profileDirectory = join(instance.userDirectory, 'window');
  mkdirSync(profileDirectory, { recursive: true, mode: 0o700 });
  app.setPath('userData', profileDirectory);
  if (!app.requestSingleInstanceLock()) {
    console.error('Picket is already open. Its window has been brought to the front.');
    return app.exit();
  }
  // Windows shows notifications only for an id that it can resolve, and before installation that is the binary.
  if (process.platform === 'win32') app.setAppUserModelId(app.isPackaged ? APP_ID : process.execPath);
  app.disableHardwareAcceleration();
  registerPageScheme();
  void app.whenReady().then(() => runApp(instance, values.hidden === true));
}

try {
  startApp();
} catch (error) {
  dialog.showErrorBox('Picket cannot start', `Its data folder cannot be used: ${describeError(error)}.`);
  app.exit(2);
}
