// Registers, starts and stops a service with Windows' service control manager.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '../../../electron/common/time.ts';
import { packStruct, bindWindowsFunction, createWindowsError } from '../system.ts';

export const SERVICE_WIN32_OWN_PROCESS = 0x10;
export const SERVICE_STATES = { stopped: 1, starting: 2, stopping: 3, running: 4 };
const STATUS_BYTES = 28;
export const CONTROL_STOP = 1;
const MANAGER_RIGHTS = { connect: 0x1, create: 0x2 };
const SERVICE_RIGHTS = { query: 0x4, all: 0xf01ff };
const AUTO_START = 2;
const ERROR_NORMAL = 1;
const FAILURE_ACTIONS = 2;
const FAILURE_ACTIONS_FLAG = 4;
const ACTION_RESTART = 1;
const RESTART_DELAY_MS = 2 * SECOND_MS;
const ERROR_SERVICE_DOES_NOT_EXIST = 1060;
const TRANSITION_TIMEOUT_MS = 60 * SECOND_MS;

const openManager = bindWindowsFunction('advapi32', 'intptr_t OpenSCManagerW(void *, void *, uint32_t)');
const openService = bindWindowsFunction('advapi32', 'intptr_t OpenServiceW(intptr_t, const char16_t *, uint32_t)');
const closeService = bindWindowsFunction('advapi32', 'int CloseServiceHandle(intptr_t)');
const createServiceW = bindWindowsFunction(
  'advapi32',
  'intptr_t CreateServiceW(intptr_t, const char16_t *, const char16_t *, uint32_t, uint32_t, uint32_t, uint32_t, const char16_t *, void *, void *, void *, void *, void *)',
);
const startService = bindWindowsFunction('advapi32', 'int StartServiceW(intptr_t, uint32_t, void *)');
const controlService = bindWindowsFunction('advapi32', 'int ControlService(intptr_t, uint32_t, void *)');
const markForDeletion = bindWindowsFunction('advapi32', 'int DeleteService(intptr_t)');
const queryStatus = bindWindowsFunction('advapi32', 'int QueryServiceStatus(intptr_t, void *)');
const configureService = bindWindowsFunction('advapi32', 'int ChangeServiceConfig2W(intptr_t, uint32_t, void *)');

/** Returns undefined if the service `name` does not exist. */
function withService<T>(name: string, rights: number, callback: (service: number) => T): T | undefined {
  const manager = openManager(null, null, MANAGER_RIGHTS.connect);
  const service = openService(manager, name, rights);
  try {
    if (service) return callback(service);
    const error = createWindowsError('OpenService');
    if (error.code !== ERROR_SERVICE_DOES_NOT_EXIST) throw error;
    return undefined;
  } finally {
    for (const handle of [service, manager]) if (handle) closeService(handle);
  }
}

export function getServiceState(name: string): number | undefined {
  const status = Buffer.alloc(STATUS_BYTES);
  return withService(name, SERVICE_RIGHTS.query, (service) => queryStatus(service, status) && status.readUInt32LE(4));
}

async function waitForStableState(name: string): Promise<number | undefined> {
  const deadline = performance.now() + TRANSITION_TIMEOUT_MS;
  while (
    [SERVICE_STATES.starting, SERVICE_STATES.stopping].includes(getServiceState(name)!) &&
    performance.now() < deadline
  )
    await sleep(100);
  return getServiceState(name);
}

/** Creates and starts a service that runs as LocalSystem and starts at boot. */
export async function createService(name: string, commandLine: string): Promise<void> {
  const manager = openManager(null, null, MANAGER_RIGHTS.create);
  const serviceOptions = [SERVICE_RIGHTS.all, SERVICE_WIN32_OWN_PROCESS, AUTO_START, ERROR_NORMAL];
  const service = createServiceW(manager, name, name, ...serviceOptions, commandLine, null, null, null, null, null);
  const error = service && startService(service, 0, null) ? undefined : createWindowsError(`Starting service ${name}`);
  for (const handle of [service, manager]) closeService(handle);
  if (error) throw error;
  if ((await waitForStableState(name)) !== SERVICE_STATES.running)
    throw new Error(`service ${name} did not start; see the Application event log`);
}

export async function deleteService(name: string): Promise<void> {
  withService(name, SERVICE_RIGHTS.all, (service) => controlService(service, CONTROL_STOP, Buffer.alloc(STATUS_BYTES)));
  await waitForStableState(name);
  withService(name, SERVICE_RIGHTS.all, (service) => {
    if (!markForDeletion(service)) throw createWindowsError('DeleteService');
  });
}

/** Configures Windows to restart the service when it crashes or exits with an error. */
export function enableRestartOnFailure(name: string): void {
  const action = Buffer.from(Uint32Array.of(ACTION_RESTART, RESTART_DELAY_MS).buffer);
  withService(name, SERVICE_RIGHTS.all, (service) => {
    configureService(service, FAILURE_ACTIONS, packStruct(0, 0, 0, 1, action));
    configureService(service, FAILURE_ACTIONS_FLAG, packStruct(1));
  });
}
