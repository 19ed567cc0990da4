import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ServiceManager } from '../../platform-types.ts';
import { createService, deleteService, getServiceState } from './control.ts';
import { secureWindowsDirectory } from './data-directory.ts';
import { connectDispatcher } from './dispatcher.ts';

export const WINDOWS_SERVICE = 'Picket';

export function formatWindowsArguments(directoryWithSlash: string): string {
  return `"${directoryWithSlash}dist\\node\\picket.cjs" agent --service`;
}

export function createWindowsServiceManager(): ServiceManager {
  const directory = join(process.env.ProgramFiles || 'C:\\Program Files', 'Picket Service');
  return {
    directory,
    getRegistrationSource: () =>
      getServiceState(WINDOWS_SERVICE) === undefined ? undefined : existsSync(directory) ? 'command' : 'installer',
    registerService: () =>
      createService(WINDOWS_SERVICE, `"${directory}\\node.exe" ${formatWindowsArguments(`${directory}\\`)}`),
    unregisterService: () => deleteService(WINDOWS_SERVICE),
    secureDataDirectory: secureWindowsDirectory,
    connectReporter: (requestStop) => connectDispatcher(WINDOWS_SERVICE, requestStop),
  };
}
