import { BlockList, isIP } from 'node:net';
import picomatch from 'picomatch';
import { tryOrUndefined, UserError } from '../../common/errors.ts';
import type { Config } from '../config/config.ts';
import { getHostname } from './agent-peers.ts';
import { getSystemProxies } from './system-proxy.ts';

export function getPort(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

function isInNetwork(host: string, network: string): boolean {
  const [networkAddress = '', prefixLength] = network.split('/');
  const family = networkAddress.includes(':') ? 'ipv6' : 'ipv4';
  const blockList = new BlockList();
  // macOS leaves out the zeros, as in 169.254/16.
  blockList.addSubnet(
    family === 'ipv4' ? `${networkAddress}.0.0.0`.split('.', 4).join('.') : networkAddress,
    Number(prefixLength),
    family,
  );
  return blockList.check(host, family);
}

/** An entry is a host or domain, a pattern with `*`, a network, or `<local>` for names with no dot. It may have a port. */
export function matchesBypassEntry(entry: string, url: URL): boolean {
  const host = getHostname(url);
  const pattern = entry.toLowerCase().replace(/^\w+:\/\//, '');
  if (pattern === '<local>') return !/[.:]/.test(host);
  if (pattern.includes('/')) return isIP(host) !== 0 && tryOrUndefined(() => isInNetwork(host, pattern)) === true;
  const [, name = pattern, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(pattern) ?? [];
  if (port && Number(port) !== getPort(url)) return false;
  const domain = name.replace(/^\*?\.|^\[|\]$/g, '');
  return domain !== '' && picomatch.isMatch(host, [domain, `*.${domain}`]);
}

/** The configured proxy, or else the system's. Undefined for a direct connection. */
export async function resolveProxy(url: URL, settings: Config['proxy']): Promise<URL | undefined> {
  const { http, https, bypass } = settings.url
    ? { http: settings.url, https: settings.url, bypass: [] }
    : await getSystemProxies();
  const server = url.protocol === 'https:' ? https : http;
  if (!server || [...settings.bypass, ...bypass].some((entry) => matchesBypassEntry(entry, url))) return undefined;
  const proxy = tryOrUndefined(() => new URL(server.includes('://') ? server : `http://${server}`));
  // The message omits the URL, which may contain a password.
  if (!proxy || !/^https?:$/.test(proxy.protocol))
    throw new UserError('system proxy setting is not an HTTP or HTTPS URL');
  return proxy;
}
