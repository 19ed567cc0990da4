import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { addressToString, isPrivate, parseAddress } from '../../../electron/agent/core/ip-address.ts';
import { CaptureReader } from '../../../electron/agent/detectors/traffic/packets/capture-reader.ts';
import { decodeFrame, LINK_HEADERS } from '../../../electron/agent/detectors/traffic/packets/decode.ts';
import { Packet, TCP, UDP } from '../../../electron/agent/detectors/traffic/packets/packet.ts';
import { createPackets } from '../../../lab/traffic/synthetic-packets.ts';
import { encodePcap } from '../../../lab/traffic/pcap-writer.ts';

const port = fc.integer({ min: 1, max: 65_535 });
const packetsArbitrary = fc.array(
  fc
    .record({
      ends: fc.oneof(fc.tuple(fc.ipV4(), fc.ipV4()), fc.constant(['2001:db8::1', 'fe80::2:3'])),
      port,
      clientPort: port,
      offsetMs: fc.nat(1e6),
      protocol: fc.constantFrom(TCP, UDP),
      flags: fc.nat(255),
      payload: fc.nat(1460),
    })
    .map(
      ({ ends: [client, server], flags, payload, ...connectionSpec }) =>
        createPackets({ client, server, ...connectionSpec }, [
          [true, connectionSpec.protocol === TCP ? flags : 0, payload],
        ])[0],
    ),
  { minLength: 1, maxLength: 20 },
);

function decodeCapture(bytes: Buffer, chunkSize = bytes.length) {
  const decodedPackets: Packet[] = [];
  const reader = new CaptureReader((packet) => decodedPackets.push(Object.assign(new Packet(), packet)));
  try {
    for (let offset = 0; offset < bytes.length; offset += chunkSize)
      reader.push(bytes.subarray(offset, offset + chunkSize));
    reader.end();
    return { decodedPackets };
  } catch (error) {
    return { decodedPackets, problem: (error as Error).message };
  }
}

function encodeBlock(type: number, body: Buffer) {
  const paddedBody = Buffer.concat([body], (body.length + 3) & ~3);
  const size = Buffer.from(Uint32Array.of(paddedBody.length + 12).buffer);
  return Buffer.concat([Buffer.from(Uint32Array.of(type).buffer), size, paddedBody, size]);
}

/** Encodes `packetsArbitrary` as pcapng, with a timestamp resolution of one millisecond. */
function encodePcapng(packets: Packet[]) {
  return Buffer.concat([
    encodeBlock(0x0a0d0d0a, Buffer.from('4d3c2b1a01000000ffffffffffffffff', 'hex')),
    encodeBlock(1, Buffer.from('0100000000000000' + '0900010003000000' + '00000000', 'hex')),
    ...packets.map((packet) => {
      const frame = encodePcap([packet]).subarray(40);
      const fields = Uint32Array.of(0, packet.time / 2 ** 32, packet.time % 2 ** 32, frame.length, packet.length);
      return encodeBlock(6, Buffer.concat([Buffer.from(fields.buffer), frame]));
    }),
  ]);
}

describe.each([
  ['pcap', encodePcap],
  ['pcapng', encodePcapng],
])('%s', (_name, encodeCapture) => {
  test('round-trips packets, in chunks of any size', async () => {
    await fc.assert(
      fc.property(packetsArbitrary, fc.integer({ min: 1, max: 300 }), (packets, size) => {
        expect(decodeCapture(encodeCapture(packets), size)).toEqual({ decodedPackets: packets });
      }),
    );
  });

  test('that is truncated gives its complete packets, and an error', async () => {
    await fc.assert(
      fc.property(packetsArbitrary, fc.integer({ min: 1, max: 40 }), (packets, removedByteCount) => {
        expect(decodeCapture(encodeCapture(packets).subarray(0, -removedByteCount))).toEqual({
          decodedPackets: packets.slice(0, -1),
          problem: expect.stringMatching(/^truncated capture: /),
        });
      }),
    );
  });

  test('that is corrupt is parsed or rejected with a clear error', async () => {
    await fc.assert(
      fc.property(
        packetsArbitrary,
        fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 12 }),
        (packets, mutations) => {
          const bytes = encodeCapture(packets);
          for (const [offset, value] of mutations) bytes[4 + (offset % (bytes.length - 4))] = value;
          const { decodedPackets, problem } = decodeCapture(bytes);
          expect(problem ?? 'valid').toMatch(/^valid$|^(corrupt|truncated) capture: /);
          for (const { time } of decodedPackets) expect(new Date(time).toISOString()).toMatch(/^\d{4}-/);
        },
      ),
      { numRuns: 500 },
    );
  });
});

test('no header makes the decoder read past the captured bytes', async () => {
  const headerPrefixes = fc.constantFrom(
    '',
    '080045',
    '08004f',
    '86dd60',
    '8100000086dd60',
    '8847',
    '8864',
    '0806000108000604',
  );
  await fc.assert(
    fc.property(
      headerPrefixes,
      fc.uint8Array({ maxLength: 90, size: 'max' }),
      fc.constantFrom(...Object.values(LINK_HEADERS)),
      (headerPrefix, remainingBytes, linkHeader) => {
        const bytes = Uint8Array.from(
          Buffer.concat([
            Buffer.alloc(Math.max(0, linkHeader.etherTypeOffset)),
            Buffer.from(headerPrefix, 'hex'),
            remainingBytes,
          ]),
        );
        expect(() => decodeFrame(new DataView(bytes.buffer), 0, bytes.length, linkHeader, new Packet())).not.toThrow();
      },
    ),
    { numRuns: 2000 },
  );
});

test('ports are found behind a VLAN tag and IPv6 options, and not in a later fragment', () => {
  const decodeIpv6Frame = (nextHeader: string, extension: string) => {
    const bytes = Uint8Array.from(
      Buffer.from(
        `${'00'.repeat(12)}8100000586dd600000000014${nextHeader}40${'01'.repeat(32)}${extension}1f90003500000000`,
        'hex',
      ),
    );
    const packet = new Packet();
    decodeFrame(new DataView(bytes.buffer), 0, bytes.length, LINK_HEADERS[1], packet);
    return packet;
  };
  expect(decodeIpv6Frame('00', '1100000000000000')).toMatchObject({
    protocol: UDP,
    sourcePort: 8080,
    destinationPort: 53,
    payload: 4,
  });
  expect(decodeIpv6Frame('2c', '1100010000000000')).toMatchObject({ protocol: UDP, destinationPort: 0 });
});

test('an address survives being written and read', async () => {
  await fc.assert(
    fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), (text) => {
      expect(parseAddress(addressToString(parseAddress(text)!))).toBe(parseAddress(text));
    }),
  );
  expect(parseAddress('::ffff:10.0.0.1')).toBe(parseAddress('10.0.0.1'));
  expect(['172.31.0.1', '172.32.0.1', 'fd00::1', '2001:db8::1'].map((text) => isPrivate(parseAddress(text)!))).toEqual([
    true,
    false,
    true,
    false,
  ]);
});
