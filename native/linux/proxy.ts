import { readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { hasProxy, parseEnvironmentProxies, readCommandOutput, splitList } from '../common/proxy-settings.ts';
import type { ProxySettings } from '../platform-types.ts';

/** From `gsettings list-recursively org.gnome.system.proxy`. */
export function parseGnomeProxies(output: string): ProxySettings {
  const readSetting = (key: string): string =>
    new RegExp(`^org.gnome.system.proxy${key} (?:@as )?(.*)`, 'm').exec(output)?.[1]!.replace(/^\[|['\]]$|'/g, '') ??
    '';
  const getServer = (scheme: string): string | undefined =>
    readSetting(' mode') === 'manual' && readSetting(`.${scheme} host`)
      ? `${readSetting(`.${scheme} host`)}:${readSetting(`.${scheme} port`)}`
      : undefined;
  const http = getServer('http');
  return { http, https: getServer('https') ?? http, bypass: splitList(readSetting(' ignore-hosts')) };
}

export async function readLinuxProxies(): Promise<ProxySettings> {
  // A service does not inherit the variables that login sessions load from /etc/environment.
  const systemWideProxies = parseEnvironmentProxies(
    parseEnv(tryOrUndefined(() => readFileSync('/etc/environment', 'utf8')) ?? '') as Record<string, string>,
  );
  if (hasProxy(systemWideProxies) || !process.env.XDG_CURRENT_DESKTOP) return systemWideProxies;
  return parseGnomeProxies(await readCommandOutput('gsettings', 'list-recursively', 'org.gnome.system.proxy'));
}
