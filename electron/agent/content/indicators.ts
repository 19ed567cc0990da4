// Known-bad hashes, addresses and domains. A list is stored as sorted lines, so it is searched as it is, with nothing to build.
// Its first line has the prefix lengths that its addresses use. Each other line is a key, a tab and a label.
import { domainToASCII } from 'node:url';
import { isMulticastOrBroadcast, isLoopback, parseAddress, type Address } from '../core/ip-address.ts';
import type { LoadedFile } from './pack-format.ts';

export const INDICATOR_KIND = 'indicators';
export const DOMAIN_KEY_PREFIX = 'domain:';
const ADDRESS_BITS = 128;
const IPV4_IN_IPV6 = 0xffffn << 32n;

export interface IndicatorMatch {
  pack: string;
  label: string;
}

/** Maps IPv4 addresses into IPv6 (::ffff:0:0/96), so that both notations match. */
function toAddressInteger(address: Address): bigint {
  if (typeof address === 'number') return IPV4_IN_IPV6 + BigInt(address >>> 0);
  return BigInt(`0x${Buffer.from(address, 'utf16le').swap16().toString('hex')}`);
}

function getNetworkKey(addressInteger: bigint, prefix: number): string {
  return `${(addressInteger >> BigInt(ADDRESS_BITS - prefix)).toString(16)}/${prefix}`;
}

/** `hostBits` is 0 for one address, and 8 for an IPv4 /24. */
export function getAddressKey(address: string, hostBits: number): string {
  return getNetworkKey(toAddressInteger(parseAddress(address)!), ADDRESS_BITS - hostBits);
}

export function getDomainKey(domain: string): string {
  return DOMAIN_KEY_PREFIX + domainToASCII(domain).replace(/\.$/, '');
}

/** Loopback, unspecified, multicast and broadcast addresses identify no remote host, whatever a list says. */
export function isRemoteAddress(address: Address): boolean {
  return !isLoopback(address) && !isMulticastOrBroadcast(address) && address !== 0 && address !== '\0'.repeat(8);
}

/** `labels` is by lower-case hash, address key or domain key. */
export function encodeIndicators(labels: Map<string, string>): string {
  const prefixes = new Set([...labels.keys()].map((key) => key.split('/')[1]).filter(Boolean));
  const lines = Array.from(labels, ([key, label]) => `${key}\t${label}\n`).sort();
  return `${[...prefixes].join(' ')}\n${lines.join('')}`;
}

function findLabel(text: string, key: string): string | undefined {
  const linePrefix = `${key}\t`;
  let low = text.indexOf('\n') + 1;
  let high = text.length;
  while (low < high) {
    const start = text.lastIndexOf('\n', ((low + high) >>> 1) - 1) + 1;
    const end = text.indexOf('\n', start);
    if (end < 0) break;
    const line = text.slice(start, end);
    if (line.startsWith(linePrefix)) return line.slice(linePrefix.length);
    if (line < linePrefix) low = end + 1;
    else high = start;
  }
  return undefined;
}

export class Indicators {
  private readonly lists: (LoadedFile & { prefixes: number[] })[];

  constructor(files: LoadedFile[]) {
    this.lists = files.map((file) => ({
      ...file,
      prefixes: file.text
        .slice(0, file.text.indexOf('\n'))
        .split(' ')
        .map(Number)
        .filter((prefix) => Number.isInteger(prefix) && prefix > 0 && prefix <= ADDRESS_BITS),
    }));
  }

  findHash(...hashes: string[]): IndicatorMatch | undefined {
    return this.findMatch(() => hashes);
  }

  findAddress(text: string): IndicatorMatch | undefined {
    const address = this.lists.length > 0 ? parseAddress(text) : undefined;
    if (address === undefined || !isRemoteAddress(address)) return undefined;
    const addressInteger = toAddressInteger(address);
    return this.findMatch((prefixes) => prefixes.map((prefix) => getNetworkKey(addressInteger, prefix)));
  }

  /** Matches the whole name, as a hosts file does, and no subdomain. */
  findDomain(domain: string): IndicatorMatch | undefined {
    return this.findMatch(() => [getDomainKey(domain)]);
  }

  private findMatch(getKeys: (prefixes: number[]) => string[]): IndicatorMatch | undefined {
    for (const { pack, text, prefixes } of this.lists) {
      for (const key of getKeys(prefixes)) {
        const label = findLabel(text, key);
        if (label !== undefined) return { pack, label };
      }
    }
    return undefined;
  }
}

/** Returns a phrase that follows "is on" in an alert. */
export function describeIndicatorList({ pack, label }: IndicatorMatch): string {
  return `the threat list ${pack}${label ? `, as "${label}"` : ''}`;
}
