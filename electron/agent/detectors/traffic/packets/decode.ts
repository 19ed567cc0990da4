// Reads a packet's headers, from the link layer to the transport. It never looks past them.
import { ACK, ARP, ICMP, SYN, TCP, UDP, UNDECODED, type Packet } from './packet.ts';

const ETHER_IPV4 = 0x0800;
const ETHER_ARP = 0x0806;
const ETHER_IPV6 = 0x86dd;
const ETHER_PPPOE = 0x8864;
const ETHER_MPLS = 0x8847;
const IPV6_FRAGMENT = 44;
const IPV6_AUTHENTICATION = 51;
const ICMPV6 = 58;

/** A header's size, and where in it the EtherType is. With none, IP follows and gives its own version. */
export interface LinkHeader {
  size: number;
  etherTypeOffset: number;
}

const BARE_IP = { size: 0, etherTypeOffset: -1 };
const BSD_LOOPBACK = { size: 4, etherTypeOffset: -1 };
/** By the LINKTYPE numbers of capture files, and libpcap's own 12 and 14 for bare IP. */
export const LINK_HEADERS: Record<number, LinkHeader> = {
  0: BSD_LOOPBACK,
  1: { size: 14, etherTypeOffset: 12 },
  12: BARE_IP,
  14: BARE_IP,
  101: BARE_IP,
  108: BSD_LOOPBACK,
  113: { size: 16, etherTypeOffset: 14 },
  228: BARE_IP,
  229: BARE_IP,
  276: { size: 20, etherTypeOffset: 0 },
};

function readIpv6Address(view: DataView, offset: number): string {
  // prettier-ignore
  return String.fromCharCode(
    view.getUint16(offset), view.getUint16(offset + 2), view.getUint16(offset + 4), view.getUint16(offset + 6),
    view.getUint16(offset + 8), view.getUint16(offset + 10), view.getUint16(offset + 12), view.getUint16(offset + 14),
  );
}

/** `size` is the segment's length on the wire, which can exceed the captured length. */
function decodeTransport(view: DataView, offset: number, end: number, size: number, packet: Packet): void {
  const { protocol } = packet;
  if (protocol === ICMP && offset < end) {
    const type = view.getUint8(offset);
    packet.flags = type === 8 || type === 128 ? SYN : type === 0 || type === 129 ? SYN | ACK : 0;
  }
  if ((protocol !== TCP && protocol !== UDP) || offset + (protocol === TCP ? 14 : 4) > end) return;
  packet.sourcePort = view.getUint16(offset);
  packet.destinationPort = view.getUint16(offset + 2);
  if (protocol === TCP) packet.flags = view.getUint8(offset + 13);
  packet.payload = Math.max(0, size - (protocol === TCP ? 4 * (view.getUint8(offset + 12) >> 4) : 8));
}

function decodeIpv4(view: DataView, offset: number, end: number, packet: Packet): void {
  const headerBytes = 4 * (view.getUint8(offset) & 15);
  if (offset + 20 > end || headerBytes < 20) return;
  packet.protocol = view.getUint8(offset + 9);
  packet.source = view.getInt32(offset + 12);
  packet.destination = view.getInt32(offset + 16);
  // With TCP segmentation offload, the total length field is 0.
  const size = view.getUint16(offset + 2) || packet.length;
  const isLaterFragment = (view.getUint16(offset + 6) & 0x1fff) !== 0;
  if (!isLaterFragment) decodeTransport(view, offset + headerBytes, end, size - headerBytes, packet);
}

function decodeIpv6(view: DataView, start: number, end: number, packet: Packet): void {
  let offset = start + 40;
  if (offset > end) return;
  packet.source = readIpv6Address(view, start + 8);
  packet.destination = readIpv6Address(view, start + 24);
  const packetEnd = offset + (view.getUint16(start + 4) || packet.length);
  let nextHeader = view.getUint8(start + 6);
  let isLaterFragment = false;
  // 0, 43 and 60 are the hop-by-hop, routing and destination options.
  while (
    (nextHeader === 0 ||
      nextHeader === 43 ||
      nextHeader === 60 ||
      nextHeader === IPV6_FRAGMENT ||
      nextHeader === IPV6_AUTHENTICATION) &&
    offset + 8 <= end &&
    !isLaterFragment
  ) {
    const lengthField = view.getUint8(offset + 1);
    const size =
      nextHeader === IPV6_FRAGMENT
        ? 8
        : nextHeader === IPV6_AUTHENTICATION
          ? 4 * (lengthField + 2)
          : 8 * (lengthField + 1);
    isLaterFragment = nextHeader === IPV6_FRAGMENT && view.getUint16(offset + 2) >> 3 !== 0;
    nextHeader = view.getUint8(offset);
    offset += size;
  }
  packet.protocol = nextHeader === ICMPV6 ? ICMP : nextHeader;
  if (!isLaterFragment) decodeTransport(view, offset, end, packetEnd - offset, packet);
}

function decodeArp(view: DataView, offset: number, end: number, packet: Packet): void {
  const isForIpv4 = offset + 28 <= end && view.getUint32(offset + 2) === ((ETHER_IPV4 << 16) | 0x0604);
  if (!isForIpv4) return;
  packet.protocol = ARP;
  packet.flags = view.getUint16(offset + 6) === 1 ? SYN : SYN | ACK;
  packet.source = view.getInt32(offset + 14);
  packet.destination = view.getInt32(offset + 24);
}

/** Decodes what follows a link header. Set the packet's time and length first. An `etherType` of -1 means IP. */
export function decodeNetwork(view: DataView, offset: number, end: number, etherType: number, packet: Packet): void {
  packet.protocol = UNDECODED;
  packet.source = packet.destination = packet.sourcePort = packet.destinationPort = packet.flags = packet.payload = 0;
  for (; (etherType === 0x8100 || etherType === 0x88a8 || etherType === 0x9100) && offset + 4 <= end; offset += 4)
    etherType = view.getUint16(offset + 2);
  if (etherType === ETHER_ARP) return decodeArp(view, offset, end, packet);
  if (etherType === ETHER_PPPOE) {
    const pppProtocol = offset + 8 <= end ? view.getUint16(offset + 6) : 0;
    if (pppProtocol !== 0x21 && pppProtocol !== 0x57) return;
    offset += 8;
  } else if (etherType === ETHER_MPLS) {
    while (offset + 4 <= end && !(view.getUint8(offset + 2) & 1)) offset += 4;
    offset += 4;
  } else if (etherType !== ETHER_IPV4 && etherType !== ETHER_IPV6 && etherType !== -1) return;
  const version = offset < end ? view.getUint8(offset) >> 4 : 0;
  if (version === 4) decodeIpv4(view, offset, end, packet);
  else if (version === 6) decodeIpv6(view, offset, end, packet);
}

export function decodeFrame(
  view: DataView,
  offset: number,
  end: number,
  link: LinkHeader | undefined,
  packet: Packet,
): void {
  if (!link || offset + link.size > end) return decodeNetwork(view, end, end, 0, packet);
  const etherType = link.etherTypeOffset < 0 ? -1 : view.getUint16(offset + link.etherTypeOffset);
  decodeNetwork(view, offset + link.size, end, etherType, packet);
}
