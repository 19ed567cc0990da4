import { statSync } from 'node:fs';
import { posix } from 'node:path';
import { isWithinDirectory } from '../../instance/raw-path.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import { readSmallFile } from '../core/file-access.ts';
import { listOneDriveDirectories, createWatchRoots, type HostInfo, type WatchRoot } from './host-info.ts';

interface DefaultPaths {
  /** Changes are recorded and new executables scanned. */
  recordedPaths: string[];
  /** Any change raises an alert, so only files that normal use does not modify belong here. */
  integrityPaths: string[];
}

export const DEFAULT_EXCLUDES = ['**/node_modules/**', '**/.git/**'];

/** Another user may name only a directory in their home, or one that they own. Root would otherwise watch any. */
function isAllowedUserDirectory({ homes }: HostInfo, home: string, path: string): boolean {
  if (home === homes[0] || (isWithinDirectory(home, path) && path !== home)) return true;
  return tryOrUndefined(() => statSync(path).uid === statSync(home).uid) ?? false;
}

/** Linux desktops localize these directory names, and list them in user-dirs.dirs. */
function getUserDirectory(hostInfo: HostInfo, home: string, key: string, defaultName: string): string {
  const configText = readSmallFile(`${home}/.config/user-dirs.dirs`)?.toString() ?? '';
  // The entry of a removed directory is `$HOME/`, which this pattern does not match.
  const [, homePrefix, path] = new RegExp(`^XDG_${key}_DIR="(\\$HOME)?(/.+)"`, 'm').exec(configText) ?? [];
  const configuredPath = path && posix.resolve((homePrefix ? home : '') + path);
  return configuredPath && isAllowedUserDirectory(hostInfo, home, configuredPath)
    ? configuredPath
    : `${home}/${defaultName}`;
}

function getLinuxPaths(hostInfo: HostInfo): DefaultPaths {
  const { homes } = hostInfo;
  return {
    recordedPaths: [
      ...homes.flatMap((home) => [
        getUserDirectory(hostInfo, home, 'DOWNLOAD', 'Downloads'),
        getUserDirectory(hostInfo, home, 'DESKTOP', 'Desktop'),
        getUserDirectory(hostInfo, home, 'DOCUMENTS', 'Documents'),
        `${home}/.ssh`,
      ]),
      '/tmp',
      '/var/tmp',
      '/dev/shm',
      '/etc',
    ],
    integrityPaths: ['/etc/ssh/sshd_config', '/etc/ssh/sshd_config.d', '/etc/pam.d'],
  };
}

function getMacPaths({ homes, env }: HostInfo): DefaultPaths {
  return {
    recordedPaths: [
      ...homes.flatMap((home) => [`${home}/Downloads`, `${home}/Desktop`, `${home}/Documents`, `${home}/.ssh`]),
      '/tmp',
      '/var/tmp',
      env.TMPDIR || '/tmp',
      '/etc',
    ],
    integrityPaths: ['/etc/hosts', '/etc/ssh/sshd_config', '/etc/ssh/sshd_config.d', '/etc/pam.d'],
  };
}

function getWindowsPaths(hostInfo: HostInfo): DefaultPaths {
  const { homes, env } = hostInfo;
  const systemRoot = env.SystemRoot || 'C:/Windows';
  return {
    recordedPaths: [
      ...homes.flatMap((home) => [`${home}/Downloads`, `${home}/Desktop`, `${home}/Documents`, `${home}/.ssh`]),
      ...listOneDriveDirectories(hostInfo).flatMap((directory) => [`${directory}/Desktop`, `${directory}/Documents`]),
      ...homes.map((home, index) => (index === 0 && env.TEMP) || `${home}/AppData/Local/Temp`),
      `${systemRoot}/Temp`,
    ],
    integrityPaths: [
      `${systemRoot}/System32/drivers/etc/hosts`,
      `${env.ProgramData || 'C:/ProgramData'}/ssh/sshd_config`,
    ],
  };
}

export function getDefaultWatchRoots(hostInfo: HostInfo): WatchRoot[] {
  const { platform } = hostInfo;
  const { recordedPaths, integrityPaths } = (
    platform === 'win32' ? getWindowsPaths : platform === 'darwin' ? getMacPaths : getLinuxPaths
  )(hostInfo);
  return [
    ...createWatchRoots(hostInfo, recordedPaths, { integrity: false }),
    ...createWatchRoots(hostInfo, integrityPaths, { integrity: true }),
  ];
}
