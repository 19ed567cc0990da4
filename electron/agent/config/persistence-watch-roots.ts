// Persistence locations: the files that start a program automatically or grant access.
import { existsSync, realpathSync } from 'node:fs';
import { tryOrUndefined } from '../../common/errors.ts';
import type { PersistenceKind } from '../../protocol/events/persistence.ts';
import { listOneDriveDirectories, createWatchRoots, type HostInfo, type WatchRoot } from './host-info.ts';

type Locations = Partial<Record<PersistenceKind, string[]>>;

const SHELL_FILES = [
  '.profile',
  '.bashrc',
  '.bash_profile',
  '.bash_login',
  '.bash_logout',
  '.zshrc',
  '.zshenv',
  '.zprofile',
  '.zlogin',
  '.ssh/rc',
  '.config/fish/config.fish',
];
const KEY_FILES = ['.ssh/authorized_keys', '.ssh/authorized_keys2'];

function joinPaths(directories: string[], names: string[]): string[] {
  return directories.flatMap((directory) => names.map((name) => `${directory}/${name}`));
}

function getLinuxLocations({ homes, env }: HostInfo): Locations {
  const configHomes = [...joinPaths(homes, ['.config']), ...(env.XDG_CONFIG_HOME ? [env.XDG_CONFIG_HOME] : [])];
  // On most systems /lib is a link to /usr/lib, and watching both would report everything twice.
  const libraries = ['/usr/lib', '/usr/local/lib', tryOrUndefined(() => realpathSync('/lib')) ?? '/lib'];
  return {
    cron: [
      '/etc/crontab',
      '/etc/cron.d',
      '/var/spool/cron/crontabs',
      ...(existsSync('/etc/debian_version') ? [] : ['/var/spool/cron']),
    ],
    script: joinPaths(
      ['/etc'],
      ['cron.hourly', 'cron.daily', 'cron.weekly', 'cron.monthly', 'init.d', 'rc.local', 'update-motd.d'],
    ),
    unit: [
      ...joinPaths(['/etc', ...libraries], ['systemd/system', 'systemd/user']),
      ...joinPaths([...configHomes, ...joinPaths(homes, ['.local/share'])], ['systemd/user']),
    ],
    autostart: joinPaths(['/etc/xdg', ...configHomes], ['autostart']),
    shell: [
      ...joinPaths(
        ['/etc'],
        ['profile', 'profile.d', 'bash.bashrc', 'bashrc', 'environment', 'zsh/zshenv', 'zsh/zshrc', 'ssh/sshrc'],
      ),
      ...joinPaths(homes, [...SHELL_FILES, '.xprofile', '.xsessionrc']),
    ],
    'ssh-key': joinPaths(homes, KEY_FILES),
    preload: ['/etc/ld.so.preload'],
    account: ['/etc/passwd'],
    group: ['/etc/group'],
    sudoers: ['/etc/sudoers', '/etc/sudoers.d'],
  };
}

function getMacLocations({ homes }: HostInfo): Locations {
  return {
    launchd: ['/Library/LaunchDaemons', ...joinPaths(['', ...homes], ['Library/LaunchAgents'])],
    cron: ['/etc/crontab', '/private/var/at/tabs'],
    shell: [
      ...joinPaths(['/etc'], ['profile', 'zshenv', 'zprofile', 'zshrc', 'bashrc']),
      ...joinPaths(homes, SHELL_FILES),
    ],
    'ssh-key': joinPaths(homes, KEY_FILES),
    sudoers: ['/etc/sudoers', '/etc/sudoers.d'],
  };
}

function getWindowsLocations(hostInfo: HostInfo): Locations {
  const { homes, env } = hostInfo;
  const programData = env.ProgramData || 'C:/ProgramData';
  const documents = joinPaths(
    [...homes, ...listOneDriveDirectories(hostInfo)],
    ['Documents/PowerShell', 'Documents/WindowsPowerShell'],
  );
  return {
    'startup-folder': joinPaths(
      [...homes.map((home, index) => (index === 0 && env.APPDATA) || `${home}/AppData/Roaming`), programData],
      ['Microsoft/Windows/Start Menu/Programs/Startup'],
    ),
    task: [`${env.SystemRoot || 'C:/Windows'}/System32/Tasks`],
    shell: joinPaths(documents, ['profile.ps1', 'Microsoft.PowerShell_profile.ps1']),
    'ssh-key': [...joinPaths(homes, KEY_FILES), `${programData}/ssh/administrators_authorized_keys`],
  };
}

export function getPersistenceWatchRoots(hostInfo: HostInfo): WatchRoot[] {
  const { platform } = hostInfo;
  const locations = (
    platform === 'win32' ? getWindowsLocations : platform === 'darwin' ? getMacLocations : getLinuxLocations
  )(hostInfo);
  return Object.entries(locations).flatMap(([kind, paths]) =>
    createWatchRoots(hostInfo, [...new Set(paths)], { integrity: false, persistence: kind as PersistenceKind }),
  );
}
