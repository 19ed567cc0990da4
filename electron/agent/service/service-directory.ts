import { writeFileSync } from 'node:fs';
import { getPlatform, type Accounts, type Platform } from '../../../native/platform.ts';
import type { Instance } from '../../instance/paths.ts';
import { describeError, UserError } from '../../common/errors.ts';

export function requireAdministrator(accounts: Accounts, purpose: string, alternativeAdvice = ''): void {
  if (!accounts.isAdministrator())
    throw new UserError(`Only an administrator can ${purpose}. ${accounts.elevationAdvice}.${alternativeAdvice}`);
}

/** Secures the data directory for use by the service, and keeps its contents. */
export async function prepareServiceDirectory(instance: Instance, platform: Platform = getPlatform()): Promise<void> {
  requireAdministrator(
    platform.accounts,
    'run the system service',
    ' For an agent of your own, run: picket agent --data FOLDER',
  );
  const serviceManager = await platform.loadServiceManager();
  try {
    serviceManager.secureDataDirectory(instance);
    writeFileSync(instance.serviceMarker, '', { mode: 0o600 });
  } catch (error) {
    throw new UserError(`Cannot use ${instance.data} as the service's folder: ${describeError(error)}.`);
  }
}
