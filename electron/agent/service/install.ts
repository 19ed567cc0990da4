// The service runs from its own copy, because an unprivileged user can modify a checkout and its Node.
import { spawnSync } from 'node:child_process';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getPlatform, type Platform, type ServiceManager } from '../../../native/platform.ts';
import { findUserWritablePath } from '../../instance/ownership.ts';
import { BUNDLED_NODE, locateInstance } from '../../instance/paths.ts';
import { isWithinDirectory } from '../../instance/raw-path.ts';
import { describeError, UserError } from '../../common/errors.ts';
import { copyAgent, getCurrentRuntime } from './agent-files.ts';
import { requireAdministrator } from './service-directory.ts';

const LIST_LIBRARIES_SCRIPT = 'process.report.getReport().sharedObjects.join("\\n")';
/** Retries, because Windows keeps an executable's files locked briefly after it exits. */
const REMOVE_OPTIONS = { recursive: true, force: true, maxRetries: 10 };

function assertCanModify(platform: Platform, serviceManager: ServiceManager, verb: string): void {
  requireAdministrator(platform.accounts, `${verb} the service`);
  if (serviceManager.getRegistrationSource() === 'installer')
    throw new UserError(`An installer set up this service. Use the system's package manager to ${verb} it.`);
  if (platform.locksRunningExecutables && isWithinDirectory(serviceManager.directory, process.execPath))
    throw new UserError('Windows does not let a program delete itself. Run this from another copy of Picket.');
}

/** A Node from a user's package manager loads that user's libraries, wherever it is copied to. */
function verifyNodeCopy(directory: string, platform: Platform): void {
  const env = { SystemRoot: process.env.SystemRoot };
  const { status, stdout } = spawnSync(join(directory, BUNDLED_NODE), ['-p', LIST_LIBRARIES_SCRIPT], {
    encoding: 'utf8',
    env,
  });
  const advice = 'Use a Node from nodejs.org, or an installer';
  if (status !== 0) throw new Error(`${process.execPath} does not run when copied to ${directory}. ${advice}`);
  if (!platform.hasPosixPermissions) return;
  const libraries = stdout.split('\n').filter((path) => path.startsWith('/') && existsSync(path));
  for (const path of libraries) {
    const writablePath = findUserWritablePath(path);
    if (writablePath)
      throw new Error(
        `${process.execPath} loads ${path}, and users other than root can change ${writablePath}. ${advice}`,
      );
  }
}

/** Also upgrades: the new copy is made and checked before the running service is touched. */
export async function installService(platform: Platform = getPlatform()): Promise<void> {
  const serviceManager = await platform.loadServiceManager();
  const { directory, unavailableReason } = serviceManager;
  assertCanModify(platform, serviceManager, 'install');
  if (unavailableReason) throw new UserError(unavailableReason);
  const stagingDirectory = `${directory}.new`;
  try {
    const writablePath =
      platform.hasPosixPermissions && existsSync(dirname(directory)) && findUserWritablePath(dirname(directory));
    if (writablePath) throw new Error(`users other than root can change ${writablePath}`);
    rmSync(stagingDirectory, REMOVE_OPTIONS);
    copyAgent(stagingDirectory, getCurrentRuntime());
    verifyNodeCopy(stagingDirectory, platform);
    if (serviceManager.getRegistrationSource()) await serviceManager.unregisterService();
    rmSync(directory, REMOVE_OPTIONS);
    renameSync(stagingDirectory, directory);
    await serviceManager.registerService();
  } catch (error) {
    rmSync(stagingDirectory, REMOVE_OPTIONS);
    throw new UserError(`The service could not be installed: ${describeError(error).trim()}.`);
  }
}

/** Keeps the history. Returns whether a service was registered. */
export async function removeService(platform: Platform = getPlatform()): Promise<boolean> {
  const serviceManager = await platform.loadServiceManager();
  assertCanModify(platform, serviceManager, 'remove');
  const isRegistered = serviceManager.getRegistrationSource() !== undefined;
  try {
    if (isRegistered) await serviceManager.unregisterService();
    rmSync(locateInstance({ service: true }).serviceMarker, { force: true });
    rmSync(serviceManager.directory, REMOVE_OPTIONS);
  } catch (error) {
    throw new UserError(`The service could not be removed: ${describeError(error).trim()}.`);
  }
  return isRegistered;
}
