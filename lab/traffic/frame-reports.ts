// Evaluates the ensemble and its baselines on frames: by attack, under drift, under poisoning and against padding.
import { ENSEMBLE_SETTINGS } from '../../electron/agent/detectors/traffic/frame-scorer.ts';
import { ACK } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import { computeMean, getQuantile, computeRocAuc, sortAscending } from '../../electron/ml/statistics.ts';
import { formatPercent, printTable } from '../report.ts';
import {
  copyPacket,
  concatenateCaptures,
  loadAllApps,
  mergeStreams,
  spliceAttacks,
  type LabelledPacket,
} from './captures.ts';
import { extractFrames, type Frame } from './frames.ts';
import { METHODS, type ScoringMethod } from './methods.ts';
import {
  loadAttacks,
  loadDesktopBackground,
  loadDesktopStream,
  loadDriftCaptures,
  loadModbusStream,
  type DataSplit,
} from './streams.ts';

type MethodName = keyof typeof METHODS;

const SPLITS: DataSplit[] = ['tuning', 'held out'];
const COMPARED_METHODS: MethodName[] = [
  'adaptive ensemble',
  'fixed PCA',
  'periodic retraining',
  'Whisper-style clusters',
];
const FALSE_ALARM_RATE = 0.01;
const POISON_FRACTION = 0.2;

export interface FrameScores {
  benignScores: Float64Array;
  scoresByAttack: Map<string, number[]>;
  /** The score that 1% of the benign frames exceed. */
  threshold: number;
}

export function scoreFrames(frames: Frame[], method: ScoringMethod): FrameScores {
  const scores = method(frames);
  const scoresByAttack = new Map<string, number[]>();
  frames.forEach(({ attack, isWarmUp }, index) => {
    if (attack && !isWarmUp) scoresByAttack.getOrInsert(attack, []).push(scores[index]!);
  });
  const benignScores = sortAscending(scores.filter((_, index) => !frames[index]!.attack && !frames[index]!.isWarmUp));
  return { benignScores, scoresByAttack, threshold: getQuantile(benignScores, 1 - FALSE_ALARM_RATE) };
}

export function countAbove(scores: Iterable<number>, threshold: number): number {
  return [...scores].filter((score) => score > threshold).length;
}

function createAttackRows(frames: Frame[]): Record<string, string | number>[] {
  return [...COMPARED_METHODS, 'ensemble, published features' as const].flatMap((method) => {
    const { benignScores, scoresByAttack, threshold } = scoreFrames(frames, METHODS[method]);
    const groups = [...scoresByAttack, ['all', [...scoresByAttack.values()].flat()] as const];
    return groups.map(([attack, scores]) => {
      const [truePositiveCount, falsePositiveCount] = [
        countAbove(scores, threshold),
        countAbove(benignScores, threshold),
      ];
      const labels = [...scores.map(() => 1), ...benignScores.map(() => 0)];
      return {
        method,
        attack,
        frames: scores.length,
        recall: formatPercent(truePositiveCount, scores.length),
        precision: formatPercent(truePositiveCount, truePositiveCount + falsePositiveCount),
        F1: ((2 * truePositiveCount) / (truePositiveCount + falsePositiveCount + scores.length)).toFixed(3),
        AUC: computeRocAuc([...scores, ...benignScores], labels).toFixed(3),
        'recall at own limit': formatPercent(countAbove(scores, 0.5), scores.length),
        'benign at own limit': `${countAbove(benignScores, 0.5)} of ${benignScores.length}`,
      };
    });
  });
}

export function reportAttacks(): void {
  const title = 'Frames flagged at 1% of benign ones';
  printTable(
    `${title}. TUNED ON, SPLICED: attacks put into seven of benign-apps`,
    createAttackRows(extractFrames(loadDesktopStream('tuning'))),
  );
  printTable(
    `${title}. Held out, SPLICED: other attacks put into the other seven`,
    createAttackRows(extractFrames(loadDesktopStream('held out'))),
  );
  printTable(
    `${title}. Held out: the captures of lemay-modbus in a row`,
    createAttackRows(extractFrames(loadModbusStream())),
  );
}

/** Every method starts from the same first frames. */
function createDriftFrames(captures: LabelledPacket[][]): Frame[] {
  let trainingFrameCount = 0;
  return extractFrames(concatenateCaptures(captures)).map((frame): Frame => {
    const isWarmUp = trainingFrameCount < ENSEMBLE_SETTINGS.initialRowCount;
    trainingFrameCount += Number(frame.isTrainingSample);
    return { ...frame, isWarmUp };
  });
}

/** Sums over all rotations of `apps`. If `isAnnounced`, the product starts a new ensemble for `network`. */
export function evaluateDrift(
  apps: LabelledPacket[][],
  network: LabelledPacket[] = [],
  isAnnounced = false,
): Record<string, number> {
  const totals: Record<string, number> = {};
  const addCount = (name: string, count: number): void => void (totals[name] = (totals[name] ?? 0) + count);
  for (const firstIndex of apps.keys()) {
    const rotatedApps = [...apps.slice(firstIndex), ...apps.slice(0, firstIndex)];
    const frames = createDriftFrames([...rotatedApps, network]);
    addCount('frames', frames.filter(({ isWarmUp }) => !isWarmUp).length);
    for (const name of COMPARED_METHODS) {
      const streams =
        isAnnounced && name === 'adaptive ensemble'
          ? [createDriftFrames(rotatedApps), createDriftFrames([network])]
          : [frames];
      for (const stream of streams) addCount(name, countAbove(scoreFrames(stream, METHODS[name]).benignScores, 0.5));
    }
  }
  return totals;
}

export function reportDrift(): void {
  const rows = SPLITS.flatMap((split) => {
    const { apps, network } = loadDriftCaptures(split);
    return [
      { side: split, stream: 'seven apps', ...evaluateDrift(apps) },
      { side: split, stream: 'then another network', ...evaluateDrift(apps, network, true) },
      { side: split, stream: 'then another network, unannounced', ...evaluateDrift(apps, network) },
    ];
  });
  printTable(
    "False alarms under benign drift, at each method's own limit, summed over the orders. SPLICED: captures in a row",
    [...rows, { side: 'both', stream: 'all fourteen apps', ...evaluateDrift(loadAllApps()) }],
  );
}

/** Mixes copies of `attack` from another address evenly into `background`, as POISON_FRACTION of the packets. */
function poisonStream(background: LabelledPacket[], attack: LabelledPacket[]): LabelledPacket[] {
  const startIndex = Math.floor(POISON_FRACTION * background.length);
  const count = Math.round((background.length * POISON_FRACTION) / (1 - POISON_FRACTION));
  const { source: attacker } = attack[0]!;
  const poisonPackets = Array.from({ length: count }, (_, index) => {
    const packet = attack[index % attack.length]!;
    const { time } = background[startIndex + Math.floor((index * (background.length - startIndex)) / count)]!;
    const remapAddress = (address: typeof attacker): typeof attacker =>
      address === attacker ? Number(address) + 1 : address;
    return copyPacket(packet, {
      time,
      source: remapAddress(packet.source),
      destination: remapAddress(packet.destination),
      isWarmUp: true,
    });
  });
  return mergeStreams(background, poisonPackets);
}

interface PoisoningResult {
  method: MethodName;
  cleanRecall: number;
  poisonedRecall: number;
}

/** Recall at each method's own limit, as the mean over attacks, when the attack follows a clean or a poisoned stream. */
export function evaluatePoisoning(split: DataSplit): PoisoningResult[] {
  const background = loadDesktopBackground(split);
  const createStreams = (isPoisoned: boolean): Frame[][] =>
    loadAttacks(split).map((attack) =>
      extractFrames([
        ...(isPoisoned ? poisonStream(background, attack) : background),
        ...concatenateCaptures([attack], background.at(-1)!.time),
      ]),
    );
  const [cleanStreams, poisonedStreams] = [createStreams(false), createStreams(true)];
  return [...COMPARED_METHODS, 'ensemble, told by the checks' as const].map((method): PoisoningResult => {
    const computeRecall = (frames: Frame[]): number => {
      const scores = [...scoreFrames(frames, METHODS[method]).scoresByAttack.values()].flat();
      return countAbove(scores, 0.5) / scores.length;
    };
    return {
      method,
      cleanRecall: computeMean(cleanStreams.map(computeRecall)),
      poisonedRecall: computeMean(poisonedStreams.map(computeRecall)),
    };
  });
}

export function reportPoisoning(): void {
  printTable(
    "Recall at each method's own limit, after a stream of which 20% is the same attack from another address. SPLICED",
    SPLITS.flatMap((split) =>
      evaluatePoisoning(split).map(({ method, cleanRecall, poisonedRecall }) => ({
        side: split,
        method,
        clean: formatPercent(cleanRecall, 1),
        poisoned: formatPercent(poisonedRecall, 1),
        'points lost': (100 * (cleanRecall - poisonedRecall)).toFixed(1),
      })),
    ),
  );
}

/** Inserts `ratio` of the `paddingPackets` after each attack packet, in one connection between the same two hosts. */
function padAttack(attack: LabelledPacket[], paddingPackets: LabelledPacket[], ratio: number): LabelledPacket[] {
  return attack.flatMap((packet, index) => [
    packet,
    ...Array.from({ length: ratio }, (_, copy) => {
      const { length, payload } = paddingPackets[(index * ratio + copy) % paddingPackets.length]!;
      const ports = Number(packet.source) < Number(packet.destination) ? [50_000, 443] : [443, 50_000];
      return copyPacket(packet, { length, payload, flags: ACK, sourcePort: ports[0], destinationPort: ports[1] });
    }),
  ]);
}

export function reportPadding(isAttackerReported: (stream: LabelledPacket[]) => boolean): void {
  const background = loadDesktopBackground('held out');
  const paddingPackets = background.filter(({ isWarmUp }) => !isWarmUp);
  printTable(
    'Held-out attacks, padded with benign packets between the same two hosts. SPLICED',
    loadAttacks('held out').flatMap((attack) =>
      [0, 1, 4, 16].map((ratio) => {
        const stream = spliceAttacks(background, [padAttack(attack, paddingPackets, ratio)]);
        const { scoresByAttack, threshold } = scoreFrames(extractFrames(stream), METHODS['adaptive ensemble']);
        const scores = [...scoresByAttack.values()].flat();
        return {
          attack: attack[0]!.attack!,
          'benign packets for each': ratio,
          'recall at 1%': formatPercent(countAbove(scores, threshold), scores.length),
          'the product names the attacker': isAttackerReported(stream) ? 'yes' : 'no',
        };
      }),
    ),
  );
}
