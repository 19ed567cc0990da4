import { hash } from 'node:crypto';
import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installFile } from '../../../native/common/install-file.ts';
import { listFiles } from '../../../electron/agent/service/agent-files.ts';
import { SYSTEMD_UNIT } from '../../../native/linux/systemd.ts';
import {
  DESCRIPTION,
  getLinuxVersion,
  getOutputPath,
  getPackageName,
  PUBLISHER,
  getSummary,
  type Assembly,
} from '../release.ts';
import { runTool } from '../tools.ts';
import { AUTOSTART_PATH, createPackageRoot, formatPackageScript } from './root.ts';

const ELECTRON_DEPENDENCIES = [
  'libgtk-3-0',
  'libnss3',
  'libasound2t64 | libasound2',
  'libgbm1',
  'libnotify4',
  'libx11-xcb1',
];

/** The old agent runs until the new files are unpacked. A service that an administrator disabled stays disabled. */
const MAINTAINER_SCRIPTS = {
  preinst: 'replace_own_copy',
  postinst: `if deb-systemd-helper --quiet was-enabled ${SYSTEMD_UNIT}; then
  deb-systemd-helper enable ${SYSTEMD_UNIT} >/dev/null
else
  deb-systemd-helper update-state ${SYSTEMD_UNIT} >/dev/null
fi
if systemd_runs; then
  systemctl daemon-reload
  deb-systemd-invoke restart ${SYSTEMD_UNIT} || say_not_started
fi`,
  prerm: `if [ "$1" = remove ]; then
  if systemd_runs; then deb-systemd-invoke stop ${SYSTEMD_UNIT} || true; fi
  end_programs
fi`,
  postrm: `# The other edition may have taken over the service and its history.
if [ "$1" = purge ] && [ ! -e /usr/lib/systemd/system/${SYSTEMD_UNIT} ] && [ ! -e /opt/picket-service ]; then
  deb-systemd-helper purge ${SYSTEMD_UNIT} >/dev/null
  rm -rf /var/lib/picket
fi
if [ "$1" = remove ] && systemd_runs; then systemctl daemon-reload; fi`,
};

function formatControlFile(assembly: Assembly, installedKilobytes: number): string {
  const isDesktop = assembly.edition === 'desktop';
  const conflictingPackage = getPackageName(isDesktop ? 'agent' : 'desktop');
  // The native modules are known to load with the build host's glibc version.
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime: string } };
  const dependencies = [
    `libc6 (>= ${header.glibcVersionRuntime})`,
    'libstdc++6',
    'libatomic1',
    'init-system-helpers (>= 1.54)',
  ];
  return `Package: ${getPackageName(assembly.edition)}
Version: ${getLinuxVersion(assembly)}
Architecture: ${runTool('dpkg', ['--print-architecture']).trim()}
Maintainer: ${PUBLISHER}
Installed-Size: ${installedKilobytes}
Depends: ${[...dependencies, ...(isDesktop ? ELECTRON_DEPENDENCIES : [])].join(', ')}
Recommends: libbpf1, ca-certificates
Conflicts: ${conflictingPackage}
Replaces: ${conflictingPackage}
Section: admin
Priority: optional
Description: ${getSummary(assembly)}
${DESCRIPTION.replace(/^/gm, ' ')}
`;
}

export function buildDeb(assembly: Assembly): string {
  const root = createPackageRoot(assembly);
  const writeControlFile = (name: string, text: string, mode?: number): void =>
    installFile(join(root, 'DEBIAN', name), text, mode);
  // The agent uses these digests to distinguish an upgrade from tampering.
  const digests = listFiles(root)
    .filter((name) => lstatSync(join(root, name)).isFile() && !name.startsWith('etc/'))
    .map((name) => `${hash('md5', readFileSync(join(root, name)))}  ${name}\n`);
  writeControlFile('control', formatControlFile(assembly, parseInt(runTool('du', ['-sk', root]))));
  writeControlFile('md5sums', digests.join(''));
  if (assembly.edition === 'desktop') writeControlFile('conffiles', `${AUTOSTART_PATH}\n`);
  for (const [name, body] of Object.entries(MAINTAINER_SCRIPTS))
    writeControlFile(name, `#!/bin/sh\n${formatPackageScript(body)}`, 0o755);
  const path = getOutputPath(assembly, '.deb');
  runTool('dpkg-deb', ['--root-owner-group', assembly.developmentTimestamp ? '-Zzstd' : '-Zxz', '--build', root, path]);
  return path;
}
