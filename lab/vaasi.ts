// The VAASI paper's table, on BATADAL in place of WADI.
import {
  runCarliniWagner,
  subtractRows,
  computeNorm,
  NORMS,
  runPgd,
  type Norm,
  type AttackSample,
} from '../electron/ml/gradient-attacks.ts';
import { Perceptron } from '../electron/ml/perceptron.ts';
import { createSeededRandom } from '../electron/ml/random.ts';
import { computeMean } from '../electron/ml/statistics.ts';
import { Vaasi } from '../electron/ml/vaasi.ts';
import { startWasmBackend } from '../electron/ml/wasm-backend.ts';
import { DAY_MS } from '../electron/common/time.ts';
import { readTable } from './data.ts';
import { formatPercent, printTable } from './report.ts';

const RADII = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1];
const FOLD_COUNT = 3;
const TRAINING_STEP_COUNT = 1500;
const RADIUS_BISECTION_COUNT = 12;

export interface AttackOutcome {
  norm: Norm;
  attack: string;
  /** Fractions of the attacked rows. */
  evasionRate: number;
  validRate: number;
  abnormalRate: number;
  successRate: number;
  /** Means over all attacked rows: of the absolute change of a feature, and of the Euclidean distance. */
  meanError: number;
  meanDistance: number;
}

/**
 * The test file's attacks are of other kinds than the training file's, and a detector that misses them leaves little to
 * evade. So the files are pooled, and every third day is held out.
 */
function readBatadal(fold: number): { categorical: boolean[]; training: number[][][]; test: number[][][] } {
  const table = ['train-normal', 'train-attacks', 'test'].flatMap((name) =>
    readTable(`industrial/batadal/${name}.csv.gz`),
  );
  const isHeldOut = ({ DATETIME }: Record<string, string>): boolean =>
    Math.floor(Date.parse(DATETIME!.slice(0, 10)) / DAY_MS) % FOLD_COUNT === fold;
  const [training, test] = [table.filter((row) => !isHeldOut(row)), table.filter(isHeldOut)];
  const columns = Object.keys(table[0]!)
    .filter((name) => /^[LFPS]_/.test(name))
    .map((name) => {
      const values = training.map((row) => Number(row[name]));
      const low = name.startsWith('S_') ? 0 : Math.min(...values);
      return { name, low, span: Math.max(...values) - low || 1 };
    });
  const scaleRow = (row: Record<string, string>): number[] =>
    columns.map(({ name, low, span }) => Math.min(1, Math.max(0, (Number(row[name]) - low) / span)));
  const groupByClass = (rows: Record<string, string>[]): number[][][] =>
    [0, 1].map((label) => rows.filter((row) => Number(row.label) === label).map(scaleRow));
  return {
    categorical: columns.map(({ name }) => name.startsWith('S_')),
    training: groupByClass(training),
    test: groupByClass(test),
  };
}

export async function attackBatadal(fold: number): Promise<{ summary: string; outcomes: AttackOutcome[] }> {
  await startWasmBackend();
  const random = createSeededRandom(1);
  const { categorical, training, test } = readBatadal(fold);
  const examples = training.map((rows, target) => rows.map((row) => ({ row, target })));
  const detector = new Perceptron(categorical.length, random).fit(examples, TRAINING_STEP_COUNT);
  const evadesDetector = (row: number[]): boolean => detector.predictLogOdds(row) <= 0;
  const vaasi = new Vaasi(detector, { normal: training[0]!, abnormal: training[1]!, categorical }, random);
  const [falsePositives, truePositives] = test.map((rows) => rows.filter((row) => !evadesDetector(row))) as [
    number[][],
    number[][],
  ];
  const samples = truePositives
    .filter((row) => vaasi.check.isAbnormal(row))
    .map((row): AttackSample => ({ row, evadesDetector, low: row.map(() => 0), high: row.map(() => 1) }));

  const isValid = (row: number[]): boolean =>
    row.every((value, column) => !categorical[column] || value === 0 || value === 1);
  const computeOutcome = (norm: Norm, attack: string, rows: number[][]): AttackOutcome => {
    const computeFraction = (predicate: (row: number[]) => boolean): number =>
      rows.filter(predicate).length / rows.length;
    const computeMeanPerturbation = (distanceNorm: Norm): number =>
      computeMean(rows.map((row, index) => computeNorm(subtractRows(row, samples[index]!.row), distanceNorm)));
    return {
      norm,
      attack,
      evasionRate: computeFraction(evadesDetector),
      validRate: computeFraction(isValid),
      abnormalRate: computeFraction((row) => vaasi.check.isAbnormal(row)),
      successRate: computeFraction((row) => evadesDetector(row) && isValid(row) && vaasi.check.isAbnormal(row)),
      meanError: computeMeanPerturbation('L1') / categorical.length,
      meanDistance: computeMeanPerturbation('L2'),
    };
  };
  const evaluatePgd = (norm: Norm, radius: number, labelSuffix = ''): AttackOutcome =>
    computeOutcome(
      norm,
      `PGD, ε ${Number(radius.toFixed(3))}${labelSuffix}`,
      runPgd(detector, samples, { norm, radius }),
    );
  /** Evaluates PGD at the minimum radius that reaches `evasionRate`, found by bisection. */
  const evaluatePgdAtSameRate = ({ norm, evasionRate }: AttackOutcome): AttackOutcome => {
    let [low, high] = [0, 16];
    for (let round = 0; round < RADIUS_BISECTION_COUNT; round++) {
      const middle = (low + high) / 2;
      [low, high] = evaluatePgd(norm, middle).evasionRate >= evasionRate ? [low, middle] : [middle, high];
    }
    return evaluatePgd(norm, high, ", at VAASI's rate");
  };
  const outcomes = NORMS.flatMap((norm) => {
    const vaasiOutcome = computeOutcome(norm, 'VAASI', vaasi.runMinimalAttack(samples, norm));
    return [
      computeOutcome(norm, 'VAASI as published', vaasi.runPublishedAttack(samples, norm)),
      vaasiOutcome,
      evaluatePgdAtSameRate(vaasiOutcome),
      ...RADII.map((radius) => evaluatePgd(norm, radius)),
      computeOutcome(norm, 'Carlini-Wagner', runCarliniWagner(detector, samples, norm)),
    ];
  });
  const summary =
    `The detector flags ${truePositives.length} of ${test[1]!.length} attack rows and ${falsePositives.length} of ${test[0]!.length} normal ones. ` +
    `The ${samples.length} that the forest also calls abnormal are attacked.`;
  return { summary, outcomes };
}

export async function reportVaasi({ part }: { part: string }): Promise<void> {
  const { summary, outcomes } = await attackBatadal(Number(part));
  printTable(
    summary,
    outcomes.map(({ norm, attack, evasionRate, validRate, abnormalRate, successRate, meanError, meanDistance }) => ({
      norm,
      attack,
      evade: formatPercent(evasionRate, 1),
      'mean error': meanError.toFixed(4),
      'mean distance': meanDistance.toFixed(3),
      legal: formatPercent(validRate, 1, 0),
      'still abnormal': formatPercent(abnormalRate, 1, 0),
      'all three': formatPercent(successRate, 1),
    })),
  );
}
