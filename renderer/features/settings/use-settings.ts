import { useRef, useState } from 'react';
import type {
  PolicyPermissions,
  SettingChanges,
  SettingKey,
  SettingValues,
} from '../../../electron/protocol/settings.ts';
import type { DialogOptions } from '../../components/Dialog.tsx';
import { callAgent, useAgentQuery } from '../../api/requests.ts';
import { useStatus } from '../../api/session.ts';
import { describeDataLoss } from './data-loss.ts';

const POLICY_LOCK_REASON = "Locked by your administrator's policy";
const PRIVILEGE_LOCK_REASON = 'Only an administrator can change this';
const INVALID_CONFIG_LOCK_REASON = 'Correct the settings file first';

/** Computes the changes from the values as they are now, which the page may not show yet. */
type SettingsUpdater = (currentValues: SettingValues) => SettingChanges;

export interface SettingsView {
  values?: SettingValues;
  allow?: PolicyPermissions;
  error?: string;
  /** Why the configuration file is rejected. */
  problem?: string;
  /** Why the setting or permission `key` is locked. Without `key`, why this user cannot change any setting. */
  getLockReason: (key?: SettingKey | keyof PolicyPermissions) => string | undefined;
  /** Resolves to false if the change deletes data and the user declines. */
  changeSettings: (getChanges: SettingsUpdater) => Promise<boolean>;
  /** The dialog that `changeSettings` is waiting on. */
  confirmation?: DialogOptions & { onClose: (text?: string) => void };
}

export type LoadedSettings = SettingsView & { values: SettingValues };

export function useSettings(): SettingsView {
  const isAdministrator = useStatus((status) => status.administrator);
  const { value: settings, error } = useAgentQuery(
    'settings',
    {},
    useStatus(({ settingsVersion, problems }) => `${settingsVersion} ${problems.join()}`),
  );
  // Optimistic update, shown until the settings are refetched.
  const [optimisticUpdate, setOptimisticUpdate] = useState<{ baseSettings: unknown; changes: SettingChanges }>();
  const optimisticChanges =
    optimisticUpdate && optimisticUpdate.baseSettings === settings ? optimisticUpdate.changes : undefined;
  const [confirmation, setConfirmation] = useState<SettingsView['confirmation']>();
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  const confirmLoss = (dialog: DialogOptions): Promise<boolean> =>
    new Promise<boolean>((resolve) =>
      setConfirmation({ ...dialog, onClose: (text) => resolve(text !== undefined) }),
    ).finally(() => setConfirmation(undefined));
  const applyChange = async (getChanges: SettingsUpdater): Promise<boolean> => {
    let { values } = await callAgent('settings', {});
    const dialog = await describeDataLoss(values, getChanges(values));
    if (dialog) {
      if (!(await confirmLoss(dialog))) return false;
      ({ values } = await callAgent('settings', {}));
    }
    const changes = getChanges(values);
    setOptimisticUpdate({ baseSettings: settings, changes: { ...optimisticChanges, ...changes } });
    await callAgent('changeSettings', { changes });
    return true;
  };
  return {
    values: settings && ({ ...settings.values, ...optimisticChanges } as SettingValues),
    allow: settings?.allow,
    error,
    problem: settings?.problem,
    confirmation,
    getLockReason(key) {
      if (!settings) return 'Picket is not monitoring';
      const isPermission = key === 'pause' || key === 'exceptions';
      if (isPermission ? !settings.allow[key] : key && settings.locked.includes(key)) return POLICY_LOCK_REASON;
      if (!isAdministrator) return PRIVILEGE_LOCK_REASON;
      return key && !isPermission && settings.problem ? INVALID_CONFIG_LOCK_REASON : undefined;
    },
    changeSettings(getChanges) {
      const result = queue.current.then(() => applyChange(getChanges));
      queue.current = result.catch(() => {});
      return result;
    },
  };
}
