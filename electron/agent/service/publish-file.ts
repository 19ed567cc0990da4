import { renameSync, writeFileSync } from 'node:fs';
import { getPlatform } from '../../../native/platform.ts';
import type { Instance } from '../../instance/paths.ts';
import type { Config } from '../config/config.ts';
import { createLogger } from '../core/logger.ts';

const logger = createLogger('service');

/** Atomically replaces a file that clients read in the data directory. For a service, every user can read it. */
export function publishFile({ service }: Instance, path: string, text: string): void {
  const temporaryPath = `${path}.new`;
  writeFileSync(temporaryPath, text, { mode: 0o600 });
  if (service) getPlatform().filePermissions.shareFile(temporaryPath);
  renameSync(temporaryPath, path);
}

/** Publishes only `allowEntries`, because other settings can contain secrets. A failed write keeps the previous list. */
export function publishAllowList(instance: Instance, allowEntries: Config['scan']['allow']): void {
  if (!instance.service) return;
  try {
    publishFile(instance, instance.sharedAllowList, JSON.stringify(allowEntries));
  } catch (error) {
    logger.warn('Cannot publish the allow list', error);
  }
}
