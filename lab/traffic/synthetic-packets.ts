// Synthetic traffic for tests and benchmarks.
import { parseAddress, type Address } from '../../electron/agent/core/ip-address.ts';
import { ACK, FIN, Packet, PSH, RST, SYN, TCP } from '../../electron/agent/detectors/traffic/packets/packet.ts';

export const START_TIME = Date.UTC(2026, 0, 1);

export interface ConnectionSpec {
  client: string | Address;
  server: string | Address;
  port: number;
  clientPort: number;
  /** Milliseconds after START_TIME. */
  offsetMs: number;
  protocol?: number;
}

function toAddress(address: string | Address): Address {
  return (typeof address === 'string' ? parseAddress(address) : undefined) ?? address;
}

/** Creates one packet for each of `steps`, at intervals of 1 ms. */
export function createPackets(
  spec: ConnectionSpec,
  steps: [isFromClient: boolean, flags: number, payload?: number][],
): Packet[] {
  const client = { address: toAddress(spec.client), port: spec.clientPort };
  const server = { address: toAddress(spec.server), port: spec.port };
  return steps.map(([isFromClient, flags, payload = 0], index) => {
    const [sender, receiver] = isFromClient ? [client, server] : [server, client];
    return Object.assign(new Packet(), {
      time: START_TIME + spec.offsetMs + index,
      length: 54 + payload,
      protocol: spec.protocol ?? TCP,
      source: sender.address,
      destination: receiver.address,
      sourcePort: sender.port,
      destinationPort: receiver.port,
      flags,
      payload,
    });
  });
}

export function createUnansweredConnection(spec: ConnectionSpec): Packet[] {
  return createPackets(spec, [[true, SYN]]);
}

export function createRefusedConnection(spec: ConnectionSpec): Packet[] {
  return createPackets(spec, [[true, SYN], [false, RST | ACK]]); // prettier-ignore
}

/** A whole connection. A positive size is sent by the client, and a negative one by the server. */
export function createConnection(spec: ConnectionSpec, sizes: number[]): Packet[] {
  const dataSteps = sizes.map((size): [boolean, number, number] => [size > 0, PSH | ACK, Math.abs(size)]);
  return createPackets(spec, [[true, SYN], [false, SYN | ACK], [true, ACK], ...dataSteps, [true, FIN | ACK], [false, FIN | ACK]]); // prettier-ignore
}

/** SYNs to one port, each from another address, 100,000 a second. */
export function* generateSpoofedFlood(server: string, count: number): Generator<Packet> {
  const target = toAddress(server);
  for (let index = 0; index < count; index++)
    yield* createUnansweredConnection({
      client: 0x0b000000 + 97 * index,
      server: target,
      port: 443,
      clientPort: 1024 + (index % 60_000),
      offsetMs: index / 100,
    });
}
