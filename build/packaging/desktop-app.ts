// Packages the Electron app, with the agent's directory beside its asar archive.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { CliOptions, Configuration } from 'electron-builder';
import { installFile } from '../../native/common/install-file.ts';
import { readManifest } from '../../electron/agent/service/agent-files.ts';
import { AGENT_DIRECTORY, APP_ID, getPackagePath } from '../../electron/instance/paths.ts';
import { describeError, UserError } from '../../electron/common/errors.ts';
import manifest from '../../package.json' with { type: 'json' };
import { DESKTOP_EXECUTABLE, PUBLISHER, getVersion, type Assembly } from './release.ts';
import { getAssetPath } from './tools.ts';

const APP_FILES = ['dist/electron', 'dist/renderer', 'resources/icons'];
const electronOverridePath = process.env.ELECTRON_OVERRIDE_DIST_PATH || undefined;

export function getElectronVersion(): string {
  return electronOverridePath
    ? readFileSync(join(electronOverridePath, 'version'), 'utf8').trim()
    : readManifest(getPackagePath('node_modules', 'electron')).version;
}

function createBuilderConfiguration(assembly: Assembly): Configuration {
  return {
    appId: APP_ID,
    directories: { output: `${assembly.directory}-built` },
    electronDist: electronOverridePath,
    electronVersion: getElectronVersion(),
    // Skips the native rebuild: the app has no modules, and the agent's are built for the bundled Node.
    beforeBuild: () => false,
    icon: getPackagePath('resources', 'icons', 'picket.png'),
    publish: null,
    electronFuses: {
      runAsNode: false,
      enableNodeOptionsEnvironmentVariable: false,
      enableNodeCliInspectArguments: false,
      enableEmbeddedAsarIntegrityValidation: true,
      onlyLoadAppFromAsar: true,
      // Electron has had this fuse since version 29.
      ...(parseInt(getElectronVersion()) >= 29 && { grantFileProtocolExtraPrivileges: false }),
      resetAdHocDarwinSignature: true,
    },
    linux: { executableName: DESKTOP_EXECUTABLE },
    win: { executableName: DESKTOP_EXECUTABLE },
    mac: {
      icon: getPackagePath('resources', 'icons', 'picket.svg'),
      category: 'public.app-category.utilities',
      minimumSystemVersion: '13.5',
      entitlements: getAssetPath('macos', 'entitlements.plist'),
      entitlementsInherit: getAssetPath('macos', 'entitlements.plist'),
      signIgnore: `/Resources/${AGENT_DIRECTORY}/`,
      forceCodeSigning: !assembly.developmentTimestamp,
    },
  };
}

/** Runs electron-builder on a project that holds only what goes into the archive. */
export async function runBuilder(assembly: Assembly, options: CliOptions, overrides: Configuration): Promise<string[]> {
  const projectDir = join(assembly.workDirectory, 'app');
  for (const relativePath of APP_FILES)
    cpSync(getPackagePath(relativePath), join(projectDir, relativePath), { recursive: true });
  const { name, productName, description, license, main } = manifest;
  const appManifest = {
    name,
    productName,
    description,
    license,
    main,
    version: getVersion(assembly),
    author: { name: PUBLISHER },
  };
  installFile(join(projectDir, 'package.json'), JSON.stringify({ ...appManifest, desktopName: 'picket.desktop' }));
  const config = { ...createBuilderConfiguration(assembly), ...overrides };
  // Loading electron-builder takes over a second, and the agent's installers do not use it.
  const { build } = await import('electron-builder');
  return build({ ...options, projectDir, config, [assembly.runtime.arch]: true, publish: 'never' });
}

/** Returns the directory of the packaged app. */
export async function packDesktopApp(assembly: Assembly, agentDirectory: string): Promise<string> {
  const { platform } = assembly.runtime;
  if (electronOverridePath && (!assembly.developmentTimestamp || platform !== process.platform))
    throw new UserError(
      'ELECTRON_OVERRIDE_DIST_PATH is only for development builds for this system. Unset it, or add: --edition agent',
    );
  let appDirectory = '';
  const afterPack: Configuration['afterPack'] = ({ appOutDir, packager }) => {
    appDirectory = appOutDir;
    const resourcesDirectory = packager.getResourcesDir(appOutDir);
    rmSync(join(resourcesDirectory, 'default_app.asar'), { force: true });
    cpSync(agentDirectory, join(resourcesDirectory, AGENT_DIRECTORY), { recursive: true });
  };
  const builderPlatform = { win32: 'win', darwin: 'mac' }[platform as string] ?? 'linux';
  await runBuilder(assembly, { [builderPlatform]: ['dir'] }, { afterPack }).catch((error: unknown) => {
    throw new UserError(
      `electron-builder failed: ${describeError(error).split('\n')[0]}\nIf Electron cannot be downloaded here, set ELECTRON_OVERRIDE_DIST_PATH to a copy, or add: --edition agent`,
    );
  });
  return appDirectory;
}
