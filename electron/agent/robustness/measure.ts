// Attacks one of Picket's models through a differentiable surrogate. Evasion is verified on the real model.
import {
  runCarliniWagner,
  subtractRows,
  computeNorm,
  NORMS,
  runPgd,
  type AttackSample,
} from '../../ml/gradient-attacks.ts';
import { sigmoid } from '../../ml/logistic.ts';
import { Perceptron, type Example } from '../../ml/perceptron.ts';
import { pickRandom, sampleItems, createSeededRandom, type Random } from '../../ml/random.ts';
import { computeMean } from '../../ml/statistics.ts';
import { Vaasi } from '../../ml/vaasi.ts';
import type { AttackOutcome, ModelRobustness } from '../../protocol/robustness.ts';

const SURROGATE_SETTINGS = { trainingCount: 10_000, validationCount: 500, stepCount: 1500 };
const PGD_RADIUS = 1;
const MAX_REPORTED_FEATURES = 8;

export interface Feature {
  name: string;
  categorical: boolean;
  /** How an attacker can change the feature without breaking the attack. */
  freedom: 'any' | 'up' | 'none';
}

export interface AttackCase {
  /** Each feature from 0 to 1. */
  row: number[];
  /** The real model's log-odds for a perturbed row, minus the log-odds of its threshold. Above 0 is flagged. */
  computeMargin: (row: number[]) => number;
}

export interface AttackTarget {
  features: Feature[];
  normal: AttackCase[];
  abnormal: AttackCase[];
}

export type RobustnessMeasurement = Omit<ModelRobustness, 'model' | 'title'>;

function toAttackSample({ row, computeMargin }: AttackCase, features: Feature[]): AttackSample {
  return {
    row,
    low: row.map((value, column) => (features[column]!.freedom === 'any' ? 0 : value)),
    high: row.map((value, column) => (features[column]!.freedom === 'none' ? value : Math.max(1, value))),
    evadesDetector: (perturbedRow) => computeMargin(perturbedRow) <= 0,
  };
}

/** Rows like those that attacks will pass through, labelled by the real model. */
function generateExamples({ features, normal, abnormal }: AttackTarget, count: number, random: Random): Example[] {
  return Array.from({ length: count }, () => {
    const baseCase = pickRandom(random() < 0.2 ? normal : abnormal, random);
    const { low, high } = toAttackSample(baseCase, features);
    const [referenceRow, mutationRate, interpolation, noise] = [
      pickRandom(normal, random).row,
      random(),
      Math.min(1, 2 * random()),
      random() ** 3,
    ];
    const row = baseCase.row.map((value, column) => {
      const perturbedValue = value + interpolation * (referenceRow[column]! - value) + noise * (random() - 0.5);
      return random() < mutationRate ? Math.min(high[column]!, Math.max(low[column]!, perturbedValue)) : value;
    });
    return { row, target: sigmoid(baseCase.computeMargin(row)) };
  });
}

/** Reverts each change that the evasion does not need, and returns the columns that remain changed. */
function findRequiredColumns({ row, evadesDetector }: AttackSample, evadingRow: number[]): number[] {
  let minimalRow = evadingRow;
  return [...row.keys()].filter((column) => {
    if (minimalRow[column] === row[column]) return false;
    const revertedRow = minimalRow.with(column, row[column]!);
    if (!evadesDetector(revertedRow)) return true;
    minimalRow = revertedRow;
    return false;
  });
}

/** Attacks up to `count` of the abnormal rows that the model flags. The WebAssembly back end must have started. */
export function measureRobustness(
  target: AttackTarget,
  count: number,
  onProgress: (fraction: number) => void = () => {},
): RobustnessMeasurement {
  const { features, normal, abnormal } = target;
  const random = createSeededRandom(1);
  const surrogate = new Perceptron(features.length, random).fit(
    [generateExamples(target, SURROGATE_SETTINGS.trainingCount, random)],
    SURROGATE_SETTINGS.stepCount,
  );
  const scoreAgreement = ({ row, target }: Example): number =>
    Number(surrogate.predictLogOdds(row) > 0 === target > 0.5);
  const agreement = computeMean(
    generateExamples(target, SURROGATE_SETTINGS.validationCount, random).map(scoreAgreement),
  );
  const getRows = (cases: AttackCase[]): number[][] => cases.map(({ row }) => row);
  const categoricalMask = features.map((feature) => feature.categorical);
  const vaasi = new Vaasi(
    surrogate,
    { normal: getRows(normal), abnormal: getRows(abnormal), categorical: categoricalMask },
    random,
  );
  const flaggedCases = abnormal.filter(({ row, computeMargin }) => computeMargin(row) > 0);
  const samples = sampleItems(flaggedCases, count, random).map((attackCase) => toAttackSample(attackCase, features));

  const evasions = new Map<AttackSample, number[]>();
  const attacks = NORMS.flatMap((norm, normIndex) => {
    onProgress((normIndex + 1) / (NORMS.length + 1));
    return Object.entries({
      VAASI: vaasi.runMinimalAttack(samples, norm),
      PGD: runPgd(surrogate, samples, { norm, radius: PGD_RADIUS, stopsEarly: true }),
      'Carlini-Wagner': runCarliniWagner(surrogate, samples, norm),
    }).map(([attack, rows]) => {
      const distances = samples.flatMap((sample, index) => {
        const row = rows[index]!;
        if (!sample.evadesDetector(row)) return [];
        if (!evasions.has(sample)) evasions.set(sample, row);
        return computeNorm(subtractRows(row, sample.row), 'L2');
      });
      return {
        attack,
        norm,
        evaded: distances.length / (samples.length || 1),
        error: computeMean(distances) || 0,
      } as AttackOutcome;
    });
  });
  const requiredColumns = [...evasions].flatMap(([sample, row]) => findRequiredColumns(sample, row));
  return {
    rows: samples.length,
    evaded: evasions.size / (samples.length || 1),
    agreement,
    attacks,
    features: features
      .map(({ name }, column) => ({
        name,
        share: requiredColumns.filter((requiredColumn) => requiredColumn === column).length / evasions.size,
      }))
      .filter(({ share }) => share > 0)
      .sort((a, b) => b.share - a.share)
      .slice(0, MAX_REPORTED_FEATURES),
  };
}
