// Fuzz targets for the inputs of `picket replay`, including the detectors that process them.
import assert from 'node:assert';
import { Readable } from 'node:stream';
import { DEFAULT_LEARNING } from '../../electron/agent/config/config.ts';
import { loadRules } from '../../electron/agent/detectors/sigma/stored-rules.ts';
import { CaptureReader, isCapture } from '../../electron/agent/detectors/traffic/packets/capture-reader.ts';
import { parseAddress } from '../../electron/agent/core/ip-address.ts';
import { ARP, ICMP, Packet, SYN, TCP, UDP } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import { PacketReplay } from '../../electron/agent/replay/packet-replay.ts';
import { readRecording } from '../../electron/agent/replay/recording.ts';
import { Replay } from '../../electron/agent/replay/replay.ts';
import { formatRecords } from '../../electron/cli/format.ts';
import { formatJsonLines } from '../../electron/cli/output.ts';
import { describePacket } from '../../electron/cli/commands/replay/packet-scores.ts';
import { parseRecord } from '../../electron/protocol/events/record-schema.ts';
import { encodePcap } from '../traffic/pcap-writer.ts';
import { mutateBytes } from './bytes.ts';
import { RECORDS, SYSMON_EVENTS } from './events.ts';
import { assertNoRuntimeErrors, catchUserError, type FuzzTarget } from './target.ts';
import { mutateJson } from './values.ts';

const PCAP_HEADER_BYTES = 24 + 16;

function createPacket(protocol: number, sourceText: string, destinationText: string): Packet {
  const [source, destination] = [sourceText, destinationText].map(parseAddress);
  const fields = { time: 1.8e12, length: 80, sourcePort: 40_000, destinationPort: 443, flags: SYN };
  return Object.assign(new Packet(), fields, { protocol, source, destination });
}

function encodePcapngBlock(type: number, ...chunks: Buffer[]): Buffer {
  const body = Buffer.concat(chunks);
  const size = 12 + ((body.length + 3) & ~3);
  const block = Buffer.concat([Buffer.from(Uint32Array.of(type, size).buffer), body], size);
  block.writeUInt32LE(size, size - 4);
  return block;
}

export function createCaptureTarget(): FuzzTarget {
  const decodeHex = (digits: string): Buffer => Buffer.from(digits, 'hex');
  const packets = [
    ...[TCP, UDP, ICMP, ARP].map((protocol) => createPacket(protocol, '192.0.2.1', '192.0.2.2')),
    ...[TCP, ICMP, 44, 60].map((protocol) => createPacket(protocol, '2001:db8::1', '2001:db8::2')),
  ];
  const ethernetFrames = packets.map((packet) => encodePcap([packet]).subarray(PCAP_HEADER_BYTES));
  // Encapsulated in VLAN, MPLS and PPPoE.
  const encapsulatedFrames = ['810000010800', '884700000140', '88641100000100000021'].map((header) =>
    Buffer.concat([Buffer.alloc(12), decodeHex(header), ethernetFrames[0]!.subarray(14)]),
  );
  const pcapng = Buffer.concat([
    encodePcapngBlock(0x0a0d0d0a, decodeHex('4d3c2b1a01000000ffffffffffffffff')),
    encodePcapngBlock(1, decodeHex('01000000ffff0000' + '0900010006000000' + '0e0008000100000000000000')),
    ...[...ethernetFrames, ...encapsulatedFrames].map((frame) =>
      encodePcapngBlock(6, Buffer.from(Uint32Array.of(0, 419_000, 0, frame.length, frame.length).buffer), frame),
    ),
    encodePcapngBlock(3, decodeHex('36000000'), ethernetFrames[0]!),
  ]);
  const { pipeline } = new Replay({}, undefined);
  const packetReplay = new PacketReplay(pipeline.services, [], true, (alert) => formatRecords(pipeline.run([alert])));
  const readCapture = (input: Buffer, chunkBytes: number, onPacket: (packet: Packet) => void): [string[], string?] => {
    const packetDescriptions: string[] = [];
    const reader = new CaptureReader(
      (packet) => (packetDescriptions.push(JSON.stringify(describePacket(packet))), onPacket(packet)),
    );
    try {
      for (let offset = 0; offset < input.length; offset += chunkBytes)
        reader.push(input.subarray(offset, offset + chunkBytes));
      reader.end();
      return [packetDescriptions];
    } catch (error) {
      if (!/^Error: (corrupt|truncated|unsupported) capture: /.test(String(error))) throw error;
      return [packetDescriptions, String(error)];
    }
  };
  return {
    seeds: [encodePcap([...packets, ...packets]), pcapng],
    mutate: mutateBytes,
    check(input) {
      if (!isCapture(input)) return false;
      const singleChunkResult = readCapture(input, input.length, (packet) => {
        const score = packetReplay.run(packet);
        assert(score >= 0 && score <= 1, `Packet score ${score} is not in [0, 1].`);
      });
      packetReplay.endFile();
      assert.deepStrictEqual(
        readCapture(input, 7, () => {}),
        singleChunkResult,
        'Reading in 7-byte chunks differs from reading in one chunk.',
      );
      return singleChunkResult[1] === undefined;
    },
  };
}

export function createRecordingTarget(): FuzzTarget {
  const replay = new Replay({ rules: loadRules([], {}), ransomware: { enabled: true, decoys: [] } }, DEFAULT_LEARNING);
  return {
    seeds: [...SYSMON_EVENTS, ...RECORDS].map((event) => Buffer.from(JSON.stringify(event))),
    mutate: (seed, random) => Buffer.from(mutateJson(seed.toString().split('\n')[0]!, random)),
    async check(input) {
      let isAccepted = false;
      await catchUserError(async () => {
        for await (const batch of readRecording('fuzz', { start: input, chunks: Readable.from([input]) })) {
          assertNoRuntimeErrors(batch.flatMap(({ problem }) => problem ?? []));
          for (const recordedEvent of batch.flatMap(({ event }) => event ?? [])) {
            const { event, alerts, score } = replay.run(recordedEvent);
            assert(score >= 0 && score <= 1, `Event score ${score} is not in [0, 1].`);
            const records = event ? [event, ...alerts] : alerts;
            formatRecords(records);
            // Serializes and validates the records as `--import` does.
            for (const record of records) parseRecord(JSON.parse(formatJsonLines([record])));
            isAccepted = true;
          }
        }
      });
      return isAccepted;
    },
  };
}
