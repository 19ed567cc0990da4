import { SocketAddress } from 'node:net';

const IPV4_MAPPED_PREFIX = Buffer.from('00000000000000000000ffff', 'hex');

/** Formats 4 or 16 bytes in network order. An IPv4 peer of an IPv6 socket is shown as IPv4. */
export function formatAddress(bytes: Buffer): string {
  if (bytes.length === 4 || bytes.subarray(0, 12).equals(IPV4_MAPPED_PREFIX)) return bytes.subarray(-4).join('.');
  return new SocketAddress({ family: 'ipv6', address: bytes.toString('hex').replace(/(.{4})(?!$)/g, '$1:') }).address;
}
