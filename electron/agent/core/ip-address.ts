// Uses Node's parsers: ipaddr.js is 7 times slower on IPv4, reads ::1.2.3.4 as IPv4, and rejects zones such as %eth0.5.
import { formatAddress } from '../../../native/common/addresses.ts';
import { isIP, isIPv4 } from 'node:net';

/** IPv4 as a signed 32-bit integer, and IPv6 as a string of its eight groups. Neither is formatted until it is shown. */
export type Address = number | string;

export function addressToString(address: Address): string {
  if (typeof address === 'string') return formatAddress(Buffer.from(address, 'utf16le').swap16());
  return `${address >>> 24}.${(address >>> 16) & 255}.${(address >>> 8) & 255}.${address & 255}`;
}

export function parseAddress(text: string): Address | undefined {
  if (!isIP(text)) return undefined;
  if (isIPv4(text)) return text.split('.').reduce((address, part) => (address << 8) | Number(part), 0);
  // URL rewrites a dotted tail as two groups.
  const canonicalText = new URL(`http://[${text.split('%')[0]}]`).hostname.slice(1, -1);
  const [head = [], tail = []] = canonicalText
    .split('::')
    .map((side) => (side ? side.split(':').map((group) => parseInt(group, 16)) : []));
  const address = String.fromCharCode(...head, ...Array<number>(8 - head.length - tail.length).fill(0), ...tail);
  return address.startsWith('\0\0\0\0\0\uffff') ? (address.charCodeAt(6) << 16) | address.charCodeAt(7) : address;
}

/** Returns a 32-bit table key: the IPv4 address, or a hash of the IPv6 address. */
export function getAddressKey(address: Address): number {
  if (typeof address === 'number') return address;
  let key = 0x811c9dc5 | 0;
  for (let group = 0; group < address.length; group++) {
    key = Math.imul(key ^ address.charCodeAt(group), 0x9e3779b1);
    key ^= key >>> 15;
  }
  return key;
}

/** Returns a key for the address's /24, or /64 for IPv6. */
export function getSubnetKey(address: Address): number {
  return typeof address === 'number' ? address >> 8 : getAddressKey(address.slice(0, 4));
}

/** Multicast, or the broadcast to all. */
export function isMulticastOrBroadcast(address: Address): boolean {
  return typeof address === 'number' ? address >>> 28 >= 14 : address.charCodeAt(0) >= 0xff00;
}

export function isLoopback(address: Address): boolean {
  return typeof address === 'number' ? address >>> 24 === 127 : address === '\0\0\0\0\0\0\0\x01';
}

/** Not routed on the internet: private, link-local, or set aside for carriers and test networks. */
export function isPrivate(address: Address): boolean {
  if (typeof address === 'string') return address.charCodeAt(0) >>> 9 === 0x7e || address.charCodeAt(0) >>> 6 === 0x3fa;
  const head = address >>> 16;
  const isInSubnet = (start: number, prefixLength: number): boolean =>
    head >>> (16 - prefixLength) === start >>> (16 - prefixLength);
  return (
    isInSubnet(0x0a00, 8) ||
    isInSubnet(0xac10, 12) ||
    isInSubnet(0xc0a8, 16) ||
    isInSubnet(0xa9fe, 16) ||
    isInSubnet(0x6440, 10) ||
    isInSubnet(0xc612, 15)
  );
}
