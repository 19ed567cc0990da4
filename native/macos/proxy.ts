import { LOOPBACK_HOSTS, readCommandOutput } from '../common/proxy-settings.ts';
import type { ProxySettings } from '../platform-types.ts';

/** From `scutil --proxy`. Deeper entries are those of single interfaces. */
export function parseMacProxies(output: string): ProxySettings {
  const readSetting = (key: string): string | undefined => new RegExp(`^  ${key} : (.*)`, 'm').exec(output)?.[1];
  const getServer = (scheme: string): string | undefined =>
    readSetting(`${scheme}Enable`) === '1'
      ? `${readSetting(`${scheme}Proxy`)}:${readSetting(`${scheme}Port`)}`
      : undefined;
  const exceptions = /^ {2}ExceptionsList : <array> \{([^}]*)/m.exec(output)?.[1]?.match(/(?<= : ).+/g) ?? [];
  const simpleHostnameEntries = readSetting('ExcludeSimpleHostnames') === '1' ? ['<local>'] : [];
  return {
    http: getServer('HTTP'),
    https: getServer('HTTPS'),
    bypass: [...LOOPBACK_HOSTS, ...exceptions, ...simpleHostnameEntries],
  };
}

export async function readMacProxies(): Promise<ProxySettings> {
  return parseMacProxies(await readCommandOutput('/usr/sbin/scutil', '--proxy'));
}
