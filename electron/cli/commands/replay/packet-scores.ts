import { addressToString } from '../../../agent/core/ip-address.ts';
import { getTransportName, UNDECODED, type Packet } from '../../../agent/detectors/traffic/packets/packet.ts';
import { formatEndpoint } from '../../../common/text.ts';

export interface PacketEvent {
  '@timestamp': string;
  message: string;
}

/** A packet's headers with the names of a record's fields, for `replay --scores`. */
export function describePacket(packet: Packet): PacketEvent {
  const { time, length, protocol } = packet;
  const commonFields = {
    '@timestamp': new Date(time).toISOString(),
    event: { kind: 'event', category: 'network', action: 'packet' },
  };
  if (protocol === UNDECODED)
    return Object.assign(commonFields, { message: `${length} bytes, not IP`, network: { bytes: length } });
  const source = { ip: addressToString(packet.source), port: packet.sourcePort || undefined };
  const destination = { ip: addressToString(packet.destination), port: packet.destinationPort || undefined };
  const network = { transport: getTransportName(protocol), bytes: length };
  const message = `${length} bytes of ${network.transport.toUpperCase()} from ${formatEndpoint(source)} to ${formatEndpoint(destination)}`;
  return Object.assign(commonFields, { message, network, source, destination });
}
