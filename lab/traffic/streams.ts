// The packet streams for each evaluation. Constants were tuned on the `tuning` split. See docs/evaluation/detection.md.
import { TCP } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import {
  markAsWarmUp,
  HELD_OUT_APPS,
  concatenateCaptures,
  loadApps,
  loadCapture,
  loadWestermo,
  spliceAttacks,
  TUNING_APPS,
  type LabelledPacket,
} from './captures.ts';

export type DataSplit = 'tuning' | 'held out';

const LEMAY_CAPTURES = [
  'send-a-fake-command',
  'moving-two-files',
  'cnc-uploading-exe',
  'characterization',
  'exploit-ms08-netapi',
];
/** The number of leading apps that form the warm-up of the `tuning` split. */
const TUNING_WARM_UP_APP_COUNT = 3;

function loadWestermoHalf(split: DataSplit): LabelledPacket[] {
  const packets = loadWestermo();
  const midpointTime = (packets[0]!.time + packets.at(-1)!.time) / 2;
  return packets.filter(({ time }) => time < midpointTime === (split === 'tuning'));
}

export function loadAttacks(split: DataSplit): LabelledPacket[][] {
  const westermo = loadWestermoHalf(split).filter(({ protocol }) => protocol === TCP);
  const otherCaptures =
    split === 'tuning' ? ['cic-ddos2019/synflood', 'stratosphere/ssh-brute-force'] : ['cic-ddos2019/webddos'];
  return [
    ...['westermo-scan', 'westermo-ssh'].map((name) => westermo.filter(({ attack }) => attack === name)),
    ...otherCaptures.map((name) => loadCapture(name)),
  ];
}

export function loadBeacons(): LabelledPacket[][] {
  return ['periodic', 'jittered'].map((name) => loadCapture(`stratosphere/beacon-${name}`));
}

export function loadDesktopBackground(split: DataSplit): LabelledPacket[] {
  const apps = loadApps(split === 'tuning' ? TUNING_APPS : [...TUNING_APPS, ...HELD_OUT_APPS]);
  const warmUpAppCount = split === 'tuning' ? TUNING_WARM_UP_APP_COUNT : TUNING_APPS.length;
  return concatenateCaptures(apps.map((app, index) => (index < warmUpAppCount ? markAsWarmUp(app) : app)));
}

export function loadDesktopStream(split: DataSplit): LabelledPacket[] {
  return spliceAttacks(loadDesktopBackground(split), [
    ...loadAttacks(split),
    ...(split === 'tuning' ? [] : loadBeacons()),
  ]);
}

/** Contains no spliced traffic. All packets before the first attack are warm-up. */
export function loadModbusStream(): LabelledPacket[] {
  const stream = concatenateCaptures(LEMAY_CAPTURES.map((name) => loadCapture(`lemay-modbus/${name}`)));
  const firstAttackIndex = stream.findIndex(({ attack }) => attack);
  return [...markAsWarmUp(stream.slice(0, firstAttackIndex)), ...stream.slice(firstAttackIndex)];
}

/** Benign packets only: the apps, and then another network altogether. */
export function loadDriftCaptures(split: DataSplit): { apps: LabelledPacket[][]; network: LabelledPacket[] } {
  if (split === 'tuning')
    return { apps: loadApps(TUNING_APPS), network: loadCapture('kitsune-mirai-benign/benign-prefix') };
  return { apps: loadApps(HELD_OUT_APPS), network: loadModbusStream().filter(({ attack }) => !attack) };
}
