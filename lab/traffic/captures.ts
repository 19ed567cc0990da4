// The labelled public captures, and the streams that are spliced from them.
import { parseAddress } from '../../electron/agent/core/ip-address.ts';
import { ARP, ICMP, Packet, SYN, TCP, UDP, UNDECODED } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import { MINUTE_MS, SECOND_MS } from '../../electron/common/time.ts';
import { readTable } from '../data.ts';

const PROTOCOLS: Record<string, number> = { tcp: TCP, udp: UDP, icmp: ICMP, icmp6: ICMP, arp: ARP, igmp: 2, ip0: 0 };
const HEADER_BYTES: Record<number, number> = { [TCP]: 54, [UDP]: 42 };
/** Some captures join sessions that are years apart. */
const MAX_GAP_MS = MINUTE_MS;

export class LabelledPacket extends Packet {
  /** Absent on a benign packet. */
  attack: string | undefined;
  /** Whether the packet is used for training only, and excluded from the metrics. */
  isWarmUp = false;
}

export function copyPacket(packet: LabelledPacket, overrides: Partial<LabelledPacket>): LabelledPacket {
  return Object.assign(new LabelledPacket(), packet, overrides);
}

/** `getAttackName` returns the attack name for a row with label 1. */
export function loadCapture(
  name: string,
  getAttackName = (_row: Record<string, string>): string => name.split('/')[1]!,
): LabelledPacket[] {
  return readTable(`network/${name}.csv.gz`).map((row) => {
    const packet = new LabelledPacket();
    const [source, destination] = [parseAddress(row.src!), parseAddress(row.dst!)];
    packet.time = SECOND_MS * Number(row.time);
    packet.length = Number(row.length);
    packet.attack = row.label === '1' ? getAttackName(row) : undefined;
    if (source === undefined || destination === undefined) return packet;
    packet.protocol = PROTOCOLS[row.protocol!] ?? UNDECODED;
    packet.source = source;
    packet.destination = destination;
    packet.sourcePort = Number(row.sport);
    packet.destinationPort = Number(row.dport);
    // The tables do not distinguish ARP requests from replies.
    packet.flags = packet.protocol === ARP ? SYN : Number(row.tcp_flags);
    packet.payload = Math.max(0, packet.length - (HEADER_BYTES[packet.protocol] ?? Infinity));
    return packet;
  });
}

export function loadWestermo(): LabelledPacket[] {
  return loadCapture('westermo/right', ({ event = '' }) =>
    event.includes('SCAN') ? 'westermo-scan' : event.includes('SSH') ? 'westermo-ssh' : 'westermo-mitm',
  );
}

/** Concatenates `captures` from `startTime`, with gaps limited to MAX_GAP_MS. */
export function concatenateCaptures(captures: LabelledPacket[][], startTime = 0): LabelledPacket[] {
  let time = startTime;
  return captures.flatMap((capture) =>
    capture.map((packet, index) => {
      time += index === 0 ? SECOND_MS : Math.max(0, Math.min(MAX_GAP_MS, packet.time - capture[index - 1]!.time));
      return copyPacket(packet, { time });
    }),
  );
}

export function mergeStreams(...streams: LabelledPacket[][]): LabelledPacket[] {
  return streams.flat().sort((a, b) => a.time - b.time);
}

export function markAsWarmUp(capture: LabelledPacket[]): LabelledPacket[] {
  return capture.map((packet) => copyPacket(packet, { isWarmUp: true }));
}

/**
 * Inserts `attacks` at evenly spaced positions among the scored packets of `background`, and preserves their timing.
 */
export function spliceAttacks(background: LabelledPacket[], attacks: LabelledPacket[][]): LabelledPacket[] {
  const scoredPackets = background.filter(({ isWarmUp }) => !isWarmUp);
  const getStartTime = (index: number): number =>
    scoredPackets[Math.floor((scoredPackets.length * (index + 1)) / (attacks.length + 1))]!.time;
  return mergeStreams(
    background,
    ...attacks.map((attack, index) => concatenateCaptures([attack], getStartTime(index))),
  );
}

/** The two splits alternate in alphabetical order. */
export const TUNING_APPS = ['443-firefox', 'anyconnect-vpn', 'dropbox', 'pps', 'skype', 'webex', 'wireguard'];
export const HELD_OUT_APPS = ['alexa-app', 'desktop-browsing', 'instagram', 'ps_vue', 'wa_video', 'wechat', 'zoom'];

export function loadApps(names: string[]): LabelledPacket[][] {
  return names.map((name) => loadCapture(`benign-apps/${name}`));
}

export function loadAllApps(): LabelledPacket[][] {
  return loadApps([...TUNING_APPS, ...HELD_OUT_APPS].sort());
}
