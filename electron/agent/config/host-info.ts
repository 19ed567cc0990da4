import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';
import { getPlatform, type Platform } from '../../../native/platform.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import type { MonitoringPolicy } from '../core/file-entry.ts';

const MAX_HOMES = 500;

export interface HostInfo {
  platform: NodeJS.Platform;
  /** Home directories, the agent's own first. An administrator's agent also lists those of all other users. */
  homes: string[];
  env: NodeJS.ProcessEnv;
}

export interface WatchRoot extends MonitoringPolicy {
  path: string;
  /** Set for a watch root that may not exist on this host. Its absence is not an error. */
  optional: boolean;
}

export function getHostInfo({ nodePlatform, accounts }: Platform = getPlatform()): HostInfo {
  const homes = [...new Set([homedir(), ...accounts.listHomeDirectories().slice(0, MAX_HOMES)])];
  return { platform: nodePlatform, env: process.env, homes };
}

export function countUnwatchedHomes({ accounts }: Platform = getPlatform()): number {
  return Math.max(0, accounts.listHomeDirectories().length - MAX_HOMES);
}

/** OneDrive's backup moves Desktop and Documents into its own directory, whose name can end with an organization's. */
export function listOneDriveDirectories({ homes, env }: HostInfo): string[] {
  const otherUserDirectories = homes
    .slice(1)
    .flatMap((home) =>
      (tryOrUndefined(() => readdirSync(home)) ?? [])
        .filter((name) => /^OneDrive( - |$)/.test(name))
        .map((name) => `${home}/${name}`),
    );
  return [...(env.OneDrive ? [env.OneDrive] : []), ...otherUserDirectories];
}

export function createWatchRoots(hostInfo: HostInfo, paths: string[], policy: MonitoringPolicy): WatchRoot[] {
  return paths.map((path) => ({
    path: (hostInfo.platform === 'win32' ? win32 : posix).resolve(path),
    optional: true,
    ...policy,
  }));
}
