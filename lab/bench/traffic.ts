import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Packet } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { printTable } from '../report.ts';
import { copyPacket } from '../traffic/captures.ts';
import { generateSpoofedFlood } from '../traffic/synthetic-packets.ts';
import { encodePcap } from '../traffic/pcap-writer.ts';
import { loadDesktopStream } from '../traffic/streams.ts';
import { BenchInstance } from './bench-instance.ts';

const MIXED_PACKET_COUNT = 3_000_000;
const TSHARK_PACKET_COUNT = 300_000;
const TSHARK_FIELDS =
  'frame.time_epoch frame.len ip.proto ip.src ip.dst tcp.srcport tcp.dstport udp.srcport udp.dstport tcp.flags';

/** Repeats the held-out desktop stream, with its attacks, until `count` packets are generated. */
function* generateMixedPackets(count: number): Generator<Packet> {
  const stream = loadDesktopStream('held out');
  for (let index = 0; index < count; index++) {
    const packet = stream[index % stream.length]!;
    yield copyPacket(packet, { time: packet.time + Math.floor(index / stream.length) * stream.at(-1)!.time });
  }
}

interface Measurement {
  seconds: number;
  megabytes: number;
  dropMessage: string;
}

/** CPU time of the whole process and all its threads, from its start, as GNU time reports it. */
function measureCommand(command: string[], runCount: number): Measurement {
  const results = Array.from({ length: runCount }, (): Measurement => {
    const { stderr, error } = spawnSync('time', ['-f', '%U %S %M', ...command], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    if (error) throw new Error('This benchmark needs GNU time and tshark.');
    const lines = String(stderr).trim().split('\n');
    const [userSeconds = 0, systemSeconds = 0, kilobytes = 0] = lines.at(-1)!.split(' ').map(Number);
    return {
      seconds: userSeconds + systemSeconds,
      megabytes: kilobytes / 1024,
      dropMessage: lines.find((line) => line.includes('dropped')) ?? '',
    };
  });
  return results.sort((a, b) => a.seconds - b.seconds)[0]!;
}

export function benchTraffic(): void {
  const bench = new BenchInstance();
  const file = join(bench.root, 'capture.pcap');
  const replayCommand = bench.buildCommand('replay', file, '--json');
  const tsharkCommand = [
    'tshark',
    '-n',
    '-r',
    file,
    '-T',
    'fields',
    ...TSHARK_FIELDS.split(' ').flatMap((field) => ['-e', field]),
  ];
  const rows: Record<string, string>[] = [];
  const addRow = (workloadName: string, packetCount: number, command: string[], runCount = 3): void => {
    const { seconds, megabytes, dropMessage } = measureCommand(command, runCount);
    const rate = formatInteger(Math.round(packetCount / seconds));
    rows.push({
      work: workloadName,
      packets: formatInteger(packetCount),
      'CPU s': seconds.toFixed(2),
      'packets a second': rate,
      'peak MB': megabytes.toFixed(0),
      said: dropMessage,
    });
  };
  writeFileSync(file, encodePcap(generateMixedPackets(MIXED_PACKET_COUNT)));
  addRow('picket replay, mixed', MIXED_PACKET_COUNT, replayCommand);
  writeFileSync(file, encodePcap(generateMixedPackets(TSHARK_PACKET_COUNT)));
  addRow('picket replay, mixed', TSHARK_PACKET_COUNT, replayCommand);
  addRow('tshark, mixed', TSHARK_PACKET_COUNT, tsharkCommand, 1);
  for (const sourceCount of [250_000, 1_000_000]) {
    writeFileSync(file, encodePcap(generateSpoofedFlood('10.0.0.1', sourceCount)));
    addRow('picket replay, each from another address', sourceCount, replayCommand);
  }
  printTable('Replaying captures', rows);
}
