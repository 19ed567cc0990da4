import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installFile } from '../../native/common/install-file.ts';
import {
  copyAgent,
  NOTICES_DIRECTORY,
  getCurrentRuntime,
  type Runtime,
} from '../../electron/agent/service/agent-files.ts';
import { SHIPPED_CONTENT_DIRECTORY } from '../../electron/agent/service/shipped-content.ts';
import { UserError } from '../../electron/common/errors.ts';
import { formatSbom, listComponents, formatLicenceTexts } from './components.ts';
import type { ShippedPack } from './content.ts';
import { packDesktopApp } from './desktop-app.ts';
import { signAgent } from './macos/signing.ts';
import {
  AGENT_RELATIVE_PATH,
  getOutputPath,
  type Assembly,
  type Edition,
  type Platform,
  type Release,
} from './release.ts';
import { signBinaries } from './windows/authenticode.ts';

export function resolveRuntime(platform: Platform, windowsInputs: string | undefined): Runtime {
  if (process.platform !== (platform === 'darwin' ? 'darwin' : 'linux'))
    throw new UserError('The macOS installers are built on macOS, and the others on Linux.');
  if (platform === 'win32') {
    if (!windowsInputs || !existsSync(join(windowsInputs, 'node.exe')))
      throw new UserError(
        'A Windows installer needs --windows-inputs: a folder with node.exe. See docs/developer/releasing.md.',
      );
    return { platform, arch: 'x64', nodePath: join(windowsInputs, 'node.exe'), modulesDirectory: windowsInputs };
  }
  if (
    Object.entries(process.config.variables).some(
      ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
    )
  )
    throw new UserError(`${process.execPath} needs libraries that other computers lack. Use a Node from nodejs.org.`);
  return getCurrentRuntime();
}

/** Lays out and signs an edition's files, and writes its bill of materials beside the installers. */
export async function assembleEdition(
  release: Release,
  edition: Edition,
  runtime: Runtime,
  content: ShippedPack[],
): Promise<Assembly> {
  const assembly: Assembly = {
    ...release,
    edition,
    runtime,
    directory: join(release.workDirectory, `${edition}-${runtime.platform}`),
  };
  const agentDirectory = join(assembly.directory, AGENT_RELATIVE_PATH);
  copyAgent(agentDirectory, runtime);
  for (const { file, text } of content) installFile(join(agentDirectory, SHIPPED_CONTENT_DIRECTORY, file), text);
  const components = listComponents(assembly, content);
  const sbom = formatSbom(assembly, components);
  installFile(join(agentDirectory, NOTICES_DIRECTORY, 'third-party.txt'), formatLicenceTexts(components));
  installFile(join(agentDirectory, NOTICES_DIRECTORY, 'sbom.cdx.json'), sbom);

  if (runtime.platform === 'darwin') signAgent(agentDirectory);
  if (edition === 'desktop') assembly.directory = await packDesktopApp(assembly, agentDirectory);
  if (runtime.platform === 'win32') signBinaries(assembly);
  installFile(getOutputPath(assembly, '.cdx.json'), sbom);
  return assembly;
}
