import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Instance } from '../instance/paths.ts';
import type { Preferences } from '../protocol/preferences.ts';
import { tryOrUndefined } from '../common/errors.ts';
import { TASKS } from '../protocol/rpc/desktop-tasks.ts';
import type { LoginItem } from './login-item.ts';

type StoredPreferences = Omit<Preferences, 'startAtLogin'>;

const DEFAULTS: StoredPreferences = {
  welcomed: false,
  notifications: 'all',
  quietHours: { enabled: false, from: '22:00', to: '07:00' },
  savedSearches: [],
};

export class PreferenceStore {
  values: StoredPreferences;
  private readonly path: string;

  constructor(
    instance: Instance,
    private readonly loginItem: LoginItem,
  ) {
    this.path = join(instance.userDirectory, 'preferences.json');
    this.values = {
      ...DEFAULTS,
      ...tryOrUndefined(() => TASKS.preferences.params.parse(JSON.parse(readFileSync(this.path, 'utf8')))),
    };
  }

  applyChanges({ startAtLogin, ...changes }: Partial<Preferences>): Preferences {
    if (startAtLogin !== undefined) this.loginItem.enabled = startAtLogin;
    if (Object.keys(changes).length > 0) {
      const newValues = { ...this.values, ...changes };
      writeFileSync(`${this.path}.new`, JSON.stringify(newValues), { mode: 0o600 });
      renameSync(`${this.path}.new`, this.path);
      this.values = newValues;
    }
    return { ...this.values, startAtLogin: this.loginItem.enabled };
  }
}
