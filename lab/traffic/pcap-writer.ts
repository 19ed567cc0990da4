// Encodes packets' header fields as an Ethernet pcap, with no payload.
import type { Address } from '../../electron/agent/core/ip-address.ts';
import {
  ACK,
  ARP,
  ICMP,
  TCP,
  UDP,
  UNDECODED,
  type Packet,
} from '../../electron/agent/detectors/traffic/packets/packet.ts';

const PCAP_HEADER = Buffer.from('d4c3b2a1020004000000000000000000ffff000001000000', 'hex');
const RECORD_HEADER_BYTES = 16;
const ETHERNET_HEADER_BYTES = 14;
const TRANSPORT_HEADER_BYTES: Record<number, number> = { [TCP]: 20, [UDP]: 8, [ICMP]: 8 };

function writeAddress(bytes: Buffer, offset: number, address: Address): void {
  if (typeof address === 'number') bytes.writeInt32BE(address, offset);
  else Buffer.from(address, 'utf16le').swap16().copy(bytes, offset);
}

function writeArp(bytes: Buffer, { flags, source, destination }: Packet): void {
  bytes.write(`0806000108000604000${flags & ACK ? 2 : 1}`, 12, 'hex');
  writeAddress(bytes, ETHERNET_HEADER_BYTES + 14, source);
  writeAddress(bytes, ETHERNET_HEADER_BYTES + 24, destination);
}

/** Returns the offset of the transport header. */
function writeIp(bytes: Buffer, { protocol, source, destination }: Packet, size: number): number {
  const isV4 = typeof source === 'number';
  bytes.write(isV4 ? '080045' : '86dd60', 12, 'hex');
  bytes.writeUInt16BE(Math.min(0xffff, isV4 ? 20 + size : size), ETHERNET_HEADER_BYTES + (isV4 ? 2 : 4));
  bytes.writeUInt8(!isV4 && protocol === ICMP ? 58 : protocol, ETHERNET_HEADER_BYTES + (isV4 ? 9 : 6));
  writeAddress(bytes, ETHERNET_HEADER_BYTES + (isV4 ? 12 : 8), source);
  writeAddress(bytes, ETHERNET_HEADER_BYTES + (isV4 ? 16 : 24), destination);
  return ETHERNET_HEADER_BYTES + (isV4 ? 20 : 40);
}

/** Returns how many bytes it wrote. */
function writeFrame(bytes: Buffer, packet: Packet): number {
  const { protocol, flags, payload } = packet;
  if (protocol === UNDECODED) return ETHERNET_HEADER_BYTES;
  if (protocol === ARP) {
    writeArp(bytes, packet);
    return ETHERNET_HEADER_BYTES + 28;
  }
  const headerBytes = TRANSPORT_HEADER_BYTES[protocol] ?? 0;
  const offset = writeIp(bytes, packet, headerBytes + payload);
  if (protocol === ICMP) bytes.writeUInt8(flags === 0 ? 3 : flags & ACK ? 0 : 8, offset);
  else bytes.writeUInt32BE(packet.sourcePort * 65_536 + packet.destinationPort, offset);
  if (protocol === TCP) bytes.writeUInt16BE(0x5000 | flags, offset + 12);
  if (protocol === UDP) bytes.writeUInt16BE(Math.min(0xffff, headerBytes + payload), offset + 4);
  return offset + headerBytes;
}

function encodePcapRecord(packet: Packet): Buffer {
  const record = Buffer.allocUnsafe(96).fill(0);
  const capturedBytes = writeFrame(record.subarray(RECORD_HEADER_BYTES), packet);
  const microseconds = Math.round(1000 * packet.time);
  [Math.floor(microseconds / 1e6), microseconds % 1e6, capturedBytes, packet.length].forEach((value, index) =>
    record.writeUInt32LE(value, 4 * index),
  );
  return record.subarray(0, RECORD_HEADER_BYTES + capturedBytes);
}

export function encodePcap(packets: Iterable<Packet>): Buffer {
  return Buffer.concat([PCAP_HEADER, ...Array.from(packets, encodePcapRecord)]);
}
