// The files of a deb or an rpm.
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { installFile } from '../../../native/common/install-file.ts';
import { SYSTEMD_UNIT, renderSystemdUnit } from '../../../native/linux/systemd.ts';
import { getPackagePath } from '../../../electron/instance/paths.ts';
import { AGENT_RELATIVE_PATH, DESKTOP_EXECUTABLE, getPackageName, getProductName, type Assembly } from '../release.ts';
import { readAsset, runTool } from '../tools.ts';

export const INSTALL_DIRECTORY = '/opt/picket';
export const AUTOSTART_PATH = '/etc/xdg/autostart/picket.desktop';

function formatDesktopEntry(assembly: Assembly, options: string): string {
  return `[Desktop Entry]
Type=Application
Name=${getProductName(assembly)}
Comment=Watches this computer, and says when something is wrong
TryExec=${INSTALL_DIRECTORY}/${DESKTOP_EXECUTABLE}
Exec=${INSTALL_DIRECTORY}/${DESKTOP_EXECUTABLE}${options}
Icon=picket
Categories=System;Security;Monitor;
Keywords=intrusion;malware;alerts;
StartupWMClass=picket
`;
}

export function createPackageRoot(assembly: Assembly): string {
  const root = mkdtempSync(join(assembly.workDirectory, 'root-'));
  const agentDirectory = `${INSTALL_DIRECTORY}/${AGENT_RELATIVE_PATH}`;
  cpSync(assembly.directory, join(root, INSTALL_DIRECTORY), { recursive: true });
  installFile(join(root, 'usr/lib/systemd/system', SYSTEMD_UNIT), renderSystemdUnit(agentDirectory));
  installFile(
    join(root, 'usr/share/doc', getPackageName(assembly.edition), 'copyright'),
    `${readFileSync(getPackagePath('LICENSE'), 'utf8')}\nThe licences of what Picket carries are in ${agentDirectory}/licences.\n`,
  );
  for (const directory of ['usr/bin', 'etc/picket']) mkdirSync(join(root, directory), { recursive: true });
  symlinkSync(`${agentDirectory}/bin/picket`, join(root, 'usr/bin/picket'));
  runTool('chmod', ['-R', 'u+w,go-w,a+rX', root]);
  if (assembly.edition === 'agent') return root;

  symlinkSync(`${INSTALL_DIRECTORY}/${DESKTOP_EXECUTABLE}`, join(root, 'usr/bin', DESKTOP_EXECUTABLE));
  installFile(join(root, 'usr/share/applications/picket.desktop'), formatDesktopEntry(assembly, ''));
  installFile(join(root, AUTOSTART_PATH), formatDesktopEntry(assembly, ' --hidden'));
  installFile(join(root, 'usr/share/icons/hicolor/scalable/apps/picket.svg'), {
    from: getPackagePath('resources/icons/picket.svg'),
  });
  // Chromium's sandbox needs the setuid bit where unprivileged user namespaces are disabled, as on Ubuntu 24.04.
  chmodSync(join(root, INSTALL_DIRECTORY, 'chrome-sandbox'), 0o4755);
  return root;
}

/** Prefixes `body` with the shell functions that the deb and rpm scripts share. */
export function formatPackageScript(body: string): string {
  return `${readAsset('linux', 'steps.sh')}\n${body}\n`;
}
