import type { Address } from '../../../core/ip-address.ts';

export const ICMP = 1;
export const TCP = 6;
export const UDP = 17;
/** Outside the range of IP protocol numbers. */
export const ARP = 256;
/** Neither IP nor ARP, or truncated. Only `time` and `length` are valid. */
export const UNDECODED = -1;

export const FIN = 1;
export const SYN = 2;
export const RST = 4;
export const PSH = 8;
export const ACK = 16;

/** Decoded headers of one packet. Readers reuse the object, so do not keep a reference to it. */
export class Packet {
  /** Milliseconds since 1970. */
  time = 0.5;
  /** Bytes on the wire. */
  length = 0;
  /** ICMPv6 counts as ICMP. */
  protocol = UNDECODED;
  source: Address = 0;
  destination: Address = 0;
  /** 0 where there are none. */
  sourcePort = 0;
  destinationPort = 0;
  /** TCP flags. An echo or ARP request is mapped to SYN, and its reply to SYN and ACK. */
  flags = 0;
  /** How many bytes follow the TCP or UDP header. */
  payload = 0;
}

const TRANSPORTS = { [ICMP]: 'icmp', [TCP]: 'tcp', [UDP]: 'udp', [ARP]: 'arp' } as const;

export function getTransportName(protocol: number): (typeof TRANSPORTS)[keyof typeof TRANSPORTS] | 'ip' {
  return protocol in TRANSPORTS ? TRANSPORTS[protocol as keyof typeof TRANSPORTS] : 'ip';
}
