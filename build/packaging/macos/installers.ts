import { copyFileSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { installFile } from '../../../native/common/install-file.ts';
import { LAUNCHD_LABEL, MACOS_AGENT_DIRECTORY, renderLaunchdJob } from '../../../native/macos/launchd.ts';
import { AGENT_DIRECTORY, APP_ID } from '../../../electron/instance/paths.ts';
import { runBuilder } from '../desktop-app.ts';
import { AGENT_RELATIVE_PATH, getOutputPath, getProductName, getVersion, type Assembly } from '../release.ts';
import { runTool } from '../tools.ts';
import { getSigningIdentity, notarizeInstaller } from './signing.ts';

const APP_PATH = '/Applications/Picket.app';

/** The service runs from a copy that `picket service install` makes, which also restarts it in an upgrade. */
function createScriptsDirectory(assembly: Assembly, agentDirectory: string, extraCommands: string): string {
  const directory = mkdtempSync(join(assembly.workDirectory, 'scripts-'));
  const script = `#!/bin/sh
set -e
${agentDirectory}/bin/picket service install
mkdir -p /usr/local/bin
ln -sf ${MACOS_AGENT_DIRECTORY}/bin/picket /usr/local/bin/picket
${extraCommands}
`;
  installFile(join(directory, 'postinstall'), script, 0o755);
  return directory;
}

async function buildAppInstaller(assembly: Assembly, format: 'dmg' | 'pkg', overrides: object): Promise<string> {
  const appPath = join(assembly.directory, 'Picket.app');
  const artifactPaths = await runBuilder(assembly, { mac: [format], prepackaged: appPath }, overrides);
  const path = getOutputPath(assembly, `.${format}`);
  copyFileSync(
    artifactPaths.find((file) => file.endsWith(`.${format}`))!,
    path,
  );
  return notarizeInstaller(path);
}

export function buildDmg(assembly: Assembly): Promise<string> {
  return buildAppInstaller(assembly, 'dmg', {
    dmg: { title: getProductName(assembly), sign: true, writeUpdateInfo: false },
  });
}

function buildAgentPkg(assembly: Assembly): string {
  const stagingDirectory = `${MACOS_AGENT_DIRECTORY}.unpacked`;
  const signer = getSigningIdentity('Installer');
  const path = getOutputPath(assembly, '.pkg');
  const options = {
    root: join(assembly.directory, AGENT_RELATIVE_PATH),
    'install-location': stagingDirectory,
    scripts: createScriptsDirectory(assembly, stagingDirectory, `rm -rf ${stagingDirectory}`),
    identifier: LAUNCHD_LABEL,
    version: getVersion(assembly),
  };
  const componentPath = join(assembly.workDirectory, 'agent.pkg');
  runTool('pkgbuild', [...Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]), componentPath]);
  runTool('productbuild', ['--package', componentPath, ...(signer ? ['--sign', signer] : []), path]);
  return notarizeInstaller(path);
}

export async function buildPkg(assembly: Assembly): Promise<string> {
  if (assembly.edition === 'agent') return buildAgentPkg(assembly);
  const loginJobPlist = renderLaunchdJob(APP_ID, [`${APP_PATH}/Contents/MacOS/Picket`, '--hidden'], '');
  const jobPath = `/Library/LaunchAgents/${APP_ID}.plist`;
  const scriptsDirectory = createScriptsDirectory(
    assembly,
    `${APP_PATH}/Contents/Resources/${AGENT_DIRECTORY}`,
    `cat >${jobPath} <<'END'\n${loginJobPlist}END\nchmod 644 ${jobPath}`,
  );
  const locationOptions = { allowAnywhere: false, allowCurrentUserHome: false, isRelocatable: false };
  return buildAppInstaller(assembly, 'pkg', { pkg: { scripts: scriptsDirectory, ...locationOptions } });
}
