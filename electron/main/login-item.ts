import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { app } from 'electron';
import { getPackagePath, type Instance } from '../instance/paths.ts';
import { UserError } from '../common/errors.ts';
import type { Alert } from '../protocol/events/record.ts';
import { MINUTE_MS } from '../common/time.ts';
import { getNodePath } from './cli-arguments.ts';

const ALERT_WINDOW_MS = MINUTE_MS;
const ENTRY_NAME = 'picket.desktop';
/** The package's autostart entry for all users. A user's entry of the same name overrides it. */
const PACKAGED_ENTRY_PATH = `/etc/xdg/autostart/${ENTRY_NAME}`;

/** Follows the Desktop Entry Specification: escaped once as an argument, and again as a string. */
function quoteExecArgument(argument: string): string {
  return `"${argument.replace(/["`$\\]/g, '\\$&')}"`
    .replaceAll('\\', '\\\\')
    .replaceAll('%', '%%')
    .replaceAll('\n', '\\n');
}

/** Starts the app in the tray when its user logs in. */
export class LoginItem {
  private readonly entryPath = join(app.getPath('appData'), 'autostart', ENTRY_NAME);
  private readonly args: string[];
  /** True if the installer made an entry for all users, which a user cannot override on Windows or macOS. */
  private readonly isInstalledForAllUsers: boolean;
  private lastChangeTime = -Infinity;

  constructor({ data, config, isConfigRequired, service }: Instance) {
    this.isInstalledForAllUsers = app.isPackaged && service && process.platform !== 'linux';
    const instanceArguments = service ? [] : ['--data', data, ...(isConfigRequired ? ['--config', config] : [])];
    this.args = [...(app.isPackaged ? [] : [getPackagePath()]), '--hidden', ...instanceArguments];
  }

  get enabled(): boolean {
    if (process.platform !== 'linux')
      return this.isInstalledForAllUsers || app.getLoginItemSettings({ args: this.args }).openAtLogin;
    return existsSync(this.entryPath)
      ? !/^Hidden=true/m.test(readFileSync(this.entryPath, 'utf8'))
      : existsSync(PACKAGED_ENTRY_PATH);
  }

  set enabled(isEnabled: boolean) {
    if (this.isInstalledForAllUsers)
      throw new UserError("Picket's installer starts it for every user of this computer.");
    this.lastChangeTime = performance.now();
    if (process.platform !== 'linux') app.setLoginItemSettings({ openAtLogin: isEnabled, args: this.args });
    else if (isEnabled === existsSync(PACKAGED_ENTRY_PATH)) rmSync(this.entryPath, { force: true });
    else {
      mkdirSync(dirname(this.entryPath), { recursive: true });
      writeFileSync(this.entryPath, this.formatEntry(isEnabled));
    }
  }

  /**
   * Whether the alert reports the entry that this object just wrote. The agent cannot distinguish it from other
   * entries.
   */
  isCauseOfAlert({ picket, file, registry }: Alert): boolean {
    if (picket.detector !== 'persistence' || performance.now() - this.lastChangeTime > ALERT_WINDOW_MS) return false;
    if (registry)
      return picket.persistence?.entries.some(({ command }) => command?.includes(process.execPath)) ?? false;
    const hashEntry = (isEnabled: boolean): string =>
      createHash('sha256').update(this.formatEntry(isEnabled)).digest('hex');
    return file?.path === this.entryPath && [true, false].map(hashEntry).includes(file.hash?.sha256 ?? '');
  }

  private formatEntry(isEnabled: boolean): string {
    const command = [
      ...(app.isPackaged ? [] : ['env', `PICKET_NODE=${getNodePath()}`]),
      process.execPath,
      ...this.args,
    ];
    return `[Desktop Entry]\nType=Application\nName=Picket\nExec=${command.map(quoteExecArgument).join(' ')}\nHidden=${!isEnabled}\n`;
  }
}
