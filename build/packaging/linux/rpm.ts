import { writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { SYSTEMD_UNIT } from '../../../native/linux/systemd.ts';
import { signRpm } from '../gpg.ts';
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
import { AUTOSTART_PATH, INSTALL_DIRECTORY, createPackageRoot, formatPackageScript } from './root.ts';

const formatScriptlet = (body: string): string => formatPackageScript(body).replaceAll('%', '%%');

/** A scriptlet's $1 counts the versions that will be installed when it is done. */
function formatSpecFile(assembly: Assembly): string {
  const isDesktop = assembly.edition === 'desktop';
  return `%global __provides_exclude_from .*
%global __requires_exclude ^(libffmpeg|libEGL|libGLESv2|/usr/bin/env)
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload ${assembly.developmentTimestamp ? 'w3.zstdio' : 'w6.xzdio'}
Name: ${getPackageName(assembly.edition)}
Version: ${getLinuxVersion(assembly)}
Release: 1
Summary: ${getSummary(assembly)}
License: MIT
Vendor: ${PUBLISHER}
Requires: findutils${isDesktop ? ', libX11-xcb.so.1()(64bit)' : ''}
Recommends: libbpf${isDesktop ? ', libnotify' : ''}
Conflicts: ${getPackageName(isDesktop ? 'agent' : 'desktop')}

%description
${DESCRIPTION}

%pre
${formatScriptlet('replace_own_copy')}
%posttrans
${formatScriptlet(`# It has never run here, or the other edition has just removed it.
if [ ! -e /var/lib/picket/agent.service ]; then systemctl --quiet enable ${SYSTEMD_UNIT} || true; fi
if systemd_runs; then
  systemctl daemon-reload
  if systemctl --quiet is-enabled ${SYSTEMD_UNIT} || systemctl --quiet is-active ${SYSTEMD_UNIT}; then
    systemctl restart ${SYSTEMD_UNIT} || say_not_started
  fi
fi`)}
%preun
${formatScriptlet(`if [ "$1" = 0 ]; then
  if systemd_runs; then systemctl stop ${SYSTEMD_UNIT} || true; fi
  systemctl --quiet disable ${SYSTEMD_UNIT} || true
  end_programs
fi`)}
%postun
${formatScriptlet('if systemd_runs; then systemctl daemon-reload; fi')}
%files
${INSTALL_DIRECTORY}
/usr/bin/*
/usr/lib/systemd/system/*
/usr/share/doc/*
%dir /etc/picket
${isDesktop ? `/usr/share/applications/*\n/usr/share/icons/hicolor/scalable/apps/*\n%config(noreplace) ${AUTOSTART_PATH}` : ''}
`;
}

export function buildRpm(assembly: Assembly): string {
  const root = createPackageRoot(assembly);
  const path = getOutputPath(assembly, '.rpm');
  writeFileSync(`${root}.spec`, formatSpecFile(assembly));
  const macros = [
    `_topdir ${root}-rpm`,
    `_dbpath ${root}-rpm/db`,
    `_rpmdir ${assembly.outputDirectory}`,
    `_rpmfilename ${basename(path)}`,
  ];
  runTool('rpmbuild', ['-bb', '--buildroot', root, ...macros.flatMap((macro) => ['--define', macro]), `${root}.spec`]);
  signRpm(assembly, path);
  return path;
}
