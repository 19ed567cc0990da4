// End-to-end evaluation on the captures: the checks, the ensemble and incident correlation.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { addressToString } from '../../electron/agent/core/ip-address.ts';
import { CaptureReader } from '../../electron/agent/detectors/traffic/packets/capture-reader.ts';
import { TCP, type Packet } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import { Pipeline } from '../../electron/agent/pipeline/pipeline.ts';
import { PacketReplay } from '../../electron/agent/replay/packet-replay.ts';
import { isAlert, type Alert } from '../../electron/protocol/events/record.ts';
import { MINUTE_MS, SECOND_MS } from '../../electron/common/time.ts';
import { getDataPath, readLines } from '../data.ts';
import { formatPercent, printTable } from '../report.ts';
import {
  concatenateCaptures,
  loadAllApps,
  loadCapture,
  loadWestermo,
  spliceAttacks,
  type LabelledPacket,
} from './captures.ts';
import { encodePcap } from './pcap-writer.ts';
import { loadDesktopBackground, loadBeacons, loadModbusStream } from './streams.ts';

/** An episode with fewer TCP packets in the capture targeted another router. */
const MIN_VISIBLE_PACKETS = 10;
const WESTERMO_CLOCK_OFFSET_MS = 60 * MINUTE_MS;
const GRACE_PERIOD_MS = 5 * SECOND_MS;

function replayCaptures(files: Buffer[]): Alert[] {
  const pipeline = new Pipeline('recording');
  const alerts: Alert[] = [];
  const replay = new PacketReplay(pipeline.services, [], true, (alert) =>
    alerts.push(...pipeline.run([alert]).filter(isAlert)),
  );
  for (const file of files) {
    new CaptureReader((packet) => replay.run(packet)).push(file);
    replay.endFile();
  }
  return alerts;
}

export function replayPackets(...streams: Packet[][]): Alert[] {
  return replayCaptures(streams.map(encodePcap));
}

function readPcap(name: string): Buffer {
  return gunzipSync(readFileSync(getDataPath(`network/${name}.pcap.gz`)));
}

/** The sender of the first packet of the attack. */
function getAttackerAddress(packets: LabelledPacket[]): string {
  return addressToString(packets.find(({ attack, protocol }) => attack && protocol === TCP)!.source);
}

function findAttackerAlert(packets: LabelledPacket[], alerts: Alert[]): Alert | undefined {
  const attacker = getAttackerAddress(packets);
  const attackerAlerts = alerts.filter(({ source }) => source?.ip === attacker);
  return attackerAlerts.find(({ event }) => event.action !== 'unusual-traffic') ?? attackerAlerts[0];
}

export function isAttackerReported(stream: LabelledPacket[]): boolean {
  return findAttackerAlert(stream, replayPackets(stream)) !== undefined;
}

export interface Episode {
  episode: string;
  isVisible: boolean;
  alert: Alert | undefined;
}

function evaluateWestermoEpisodes(): Episode[] {
  const packets = loadWestermo().filter(({ attack, protocol }) => attack && protocol === TCP);
  const alerts = replayCaptures([readPcap('westermo/right')]);
  const log = readLines('network/westermo/events.txt').flatMap((line) => {
    const [, seconds, name] = /^\[([\d.]+).*\[(BAD-(?:SSH|PORTSCAN)\d?)-(?:START|END)\]/.exec(line) ?? [];
    return name ? { name, time: SECOND_MS * Number(seconds) - WESTERMO_CLOCK_OFFSET_MS } : [];
  });
  return log.flatMap(({ name, time: startTime }, index): Episode | [] => {
    if (index % 2 === 1) return [];
    const isDuringEpisode = (time: number): boolean =>
      time >= startTime && time <= (log[index + 1]?.time ?? Infinity) + GRACE_PERIOD_MS;
    const episodePackets = packets.filter(({ time }) => isDuringEpisode(time));
    const episodeAlerts = alerts.filter((alert) => isDuringEpisode(Date.parse(alert['@timestamp'])));
    const episode = `westermo ${name} at ${Math.round((startTime - log[0]!.time) / SECOND_MS)} s`;
    return {
      episode,
      isVisible: episodePackets.length >= MIN_VISIBLE_PACKETS,
      alert: findAttackerAlert(packets, episodeAlerts),
    };
  });
}

export function evaluateEpisodes(): Episode[] {
  const background = loadDesktopBackground('held out');
  const otherEpisodes = ['cic-ddos2019/synflood', 'cic-ddos2019/webddos', 'stratosphere/ssh-brute-force'].flatMap(
    (name): Episode[] => {
      const attack = loadCapture(name);
      const attackCapture = name.startsWith('cic') ? readPcap(name) : encodePcap(attack);
      return [
        { episode: name, isVisible: true, alert: findAttackerAlert(attack, replayCaptures([attackCapture])) },
        {
          episode: `${name}, SPLICED into benign-apps`,
          isVisible: true,
          alert: findAttackerAlert(attack, replayPackets(spliceAttacks(background, [attack]))),
        },
      ];
    },
  );
  return [...evaluateWestermoEpisodes(), ...otherEpisodes];
}

export function collectBeaconAlerts(): (Alert | undefined)[] {
  return loadBeacons().map((capture) => replayPackets(capture).find(({ event }) => event.action === 'beacon'));
}

export function collectBenignAlerts(): Record<string, Alert[]> {
  const apps = loadAllApps();
  return {
    'benign-apps, as files in a row': replayPackets(...apps),
    'benign-apps, SPLICED into one file': replayPackets(concatenateCaptures(apps)),
    'kitsune-mirai-benign': replayPackets(loadCapture('kitsune-mirai-benign/benign-prefix')),
    'lemay-modbus, without its attacks': replayPackets(loadModbusStream().filter(({ attack }) => !attack)),
  };
}

export function reportEpisodes(): void {
  const episodes = evaluateEpisodes();
  const visibleEpisodes = episodes.filter((episode) => episode.isVisible);
  const reportedCount = visibleEpisodes.filter(({ alert }) => alert).length;
  printTable(
    `The attacker is named in ${reportedCount} of ${visibleEpisodes.length} episodes (${formatPercent(reportedCount, visibleEpisodes.length)}). Of ${episodes.length - visibleEpisodes.length} more in Westermo's log, fewer than ${MIN_VISIBLE_PACKETS} TCP packets reach the capture`,
    visibleEpisodes.map(({ episode, alert }) => ({
      episode,
      severity: alert?.picket.severity ?? '',
      alert: alert?.message ?? 'none',
    })),
  );
  printTable(
    'Beacons',
    collectBeaconAlerts().map((alert) => ({
      alert: alert?.message ?? 'none',
      notifies: String(alert?.picket.notified),
    })),
  );
  printTable(
    'Benign captures',
    Object.entries(collectBenignAlerts()).map(([captures, alerts]) => ({
      captures,
      notifications: alerts.filter(({ picket }) => picket.notified).length,
      listed: alerts.length,
      kinds: [...new Set(alerts.map(({ event }) => event.action))].join(', '),
    })),
  );
}
