import { LOOPBACK_HOSTS, splitList } from '../common/proxy-settings.ts';
import type { ProxySettings } from '../platform-types.ts';
import { getFfi } from '../common/ffi.ts';
import { bindWindowsFunction } from './system.ts';

const getUserProxy = bindWindowsFunction('winhttp', 'int WinHttpGetIEProxyConfigForCurrentUser(void *)');
const getHostProxy = bindWindowsFunction('winhttp', 'int WinHttpGetDefaultProxyConfiguration(void *)');
const freeMemory = bindWindowsFunction<bigint>('kernel32', 'void *GlobalFree(uintptr_t)');

/** Calls `fillStruct`, which writes a number and then `count` string pointers. Returns the strings and frees them. */
function readStructStrings(fillStruct: (structure: Buffer) => number, count: number): string[] {
  const structure = Buffer.alloc(8 + 8 * count);
  fillStruct(structure);
  return Array.from({ length: count }, (_, index) => {
    const offset = 8 + 8 * index;
    const text = getFfi().decode(structure, offset, 'const char16_t *') as string | null;
    freeMemory(structure.readBigUInt64LE(offset));
    return text ?? '';
  });
}

/** The user's proxy, or else the one that `netsh winhttp` sets for services. Each is a list, and may be empty. */
function getWindowsProxy(): { servers: string; bypass: string } {
  const [, ...userSettings] = readStructStrings(getUserProxy, 3);
  const [servers = '', bypass = ''] = userSettings[0] ? userSettings : readStructStrings(getHostProxy, 2);
  return { servers, bypass };
}

export function parseWindowsProxies({ servers, bypass }: { servers: string; bypass: string }): ProxySettings {
  const list = splitList(servers);
  const getServer = (scheme: string): string | undefined =>
    list.find((entry) => entry.toLowerCase().startsWith(`${scheme}=`))?.slice(scheme.length + 1) ??
    list.find((entry) => !entry.includes('='));
  return { http: getServer('http'), https: getServer('https'), bypass: [...LOOPBACK_HOSTS, ...splitList(bypass)] };
}

export function readWindowsProxies(): ProxySettings {
  return parseWindowsProxies(getWindowsProxy());
}
