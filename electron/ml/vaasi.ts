// VAASI (Perales Gómez et al. 2023): adversarial rows that have legal categories and are still abnormal.
import { AbnormalityCheck } from './abnormality-check.ts';
import { subtractRows, bisectBoundary, computeNorm, runPgd, type Norm, type AttackSample } from './gradient-attacks.ts';
import type { Differentiable } from './perceptron.ts';
import { sampleItems, type Random } from './random.ts';
import { computeShapValues } from './shap.ts';

const BACKGROUND_ROWS = 100;
const SELECTED_FEATURE_RATIO = 0.1;
const BIN_COUNT = 10;
const MAX_REPAIR_ROUNDS = 4;

export interface VaasiData {
  normal: number[][];
  abnormal: number[][];
  categorical: boolean[];
}

const toBins = (row: number[]): Uint8Array =>
  Uint8Array.from(row, (value) => Math.min(BIN_COUNT - 1, value * BIN_COUNT));

export class Vaasi {
  readonly check: AbnormalityCheck;
  private readonly background: number[][];
  private readonly binnedNormalRows: Uint8Array[];
  private readonly selectionCache = new WeakMap<AttackSample, number[]>();

  constructor(
    private readonly model: Differentiable,
    private readonly data: VaasiData,
    random: Random,
  ) {
    this.check = new AbnormalityCheck(data.normal, data.abnormal, random);
    this.background = [data.normal, data.abnormal].flatMap((rows) => sampleItems(rows, BACKGROUND_ROWS, random));
    this.binnedNormalRows = data.normal.map(toBins);
  }

  /** The five steps in the paper's order, with all 50 steps of PGD. A row that cannot be kept abnormal comes back unchanged. */
  runPublishedAttack(samples: AttackSample[], norm: Norm): number[][] {
    const constrainedSamples = samples.map((sample) => this.constrainSample(sample, this.selectFeatures(sample)));
    return runPgd(this.model, constrainedSamples, { norm }).map((row, index) => {
      const sample = samples[index]!;
      return (this.check.repairSample({ ...sample, row: this.copyCategories(sample, row) }) ?? sample).row;
    });
  }

  /** The same steps, minimizing the perturbation. A row that cannot evade the detector is returned unchanged. */
  runMinimalAttack(samples: AttackSample[], norm: Norm): number[][] {
    // Categories are copied first or not at all, so that PGD can stop where a row passes.
    const initialRows = [
      samples.map(({ row }) => row),
      samples.map((sample) => this.copyCategories(sample, sample.row)),
    ];
    const attempts = [
      ...initialRows.map((rows) => this.runDescent(samples, rows, norm)),
      this.runPublishedAttack(samples, norm),
    ];
    return samples.map((sample, index) => {
      const computeCost = (row: number[]): number => computeNorm(subtractRows(row, sample.row), 'L1');
      const evadingRows = attempts.flatMap((rows) => this.minimizePerturbation(sample, rows[index]!));
      return evadingRows.sort((a, b) => computeCost(a) - computeCost(b))[0] ?? sample.row;
    });
  }

  /** If a repair undoes what PGD gained, PGD goes on within the repair's paths. */
  private runDescent(samples: AttackSample[], initialRows: number[][], norm: Norm): number[][] {
    const results = [...initialRows];
    let pendingSamples = samples.map((sample, index) => ({ index, current: { ...sample, row: initialRows[index]! } }));
    for (let round = 0; round < MAX_REPAIR_ROUNDS; round++) {
      const constrainedSamples = pendingSamples.map(({ index, current }) =>
        this.constrainSample(current, this.selectFeatures(samples[index]!)),
      );
      const rows = runPgd(this.model, constrainedSamples, { norm, stopsEarly: true });
      pendingSamples = pendingSamples.flatMap(({ index, current }, pendingIndex) => {
        const repairedSample = this.check.repairSample({ ...current, row: rows[pendingIndex]! });
        if (!repairedSample) return [];
        results[index] = repairedSample.row;
        return repairedSample.row === rows[pendingIndex] || repairedSample.evadesDetector(repairedSample.row)
          ? []
          : { index, current: repairedSample };
      });
    }
    return results;
  }

  /** Reverts as much of each change as keeps the row evading and abnormal. Returns [] if `perturbedRow` is not both. */
  private minimizePerturbation(sample: AttackSample, perturbedRow: number[]): number[][] {
    const isValidEvasion = (row: number[]): boolean => this.check.isAbnormal(row) && sample.evadesDetector(row);
    if (!isValidEvasion(perturbedRow)) return [];
    const { gradient } = this.model.computeGradients([perturbedRow])[0]!;
    const columnsByGradient = [...perturbedRow.keys()].sort((a, b) => Math.abs(gradient[a]!) - Math.abs(gradient[b]!));
    const minimizedRow = columnsByGradient.reduce((row, column) => {
      const originalValue = sample.row[column]!;
      if (row[column] === originalValue) return row;
      const revertedRow = row.with(column, originalValue);
      if (isValidEvasion(revertedRow)) return revertedRow;
      return this.data.categorical[column] ? row : bisectBoundary(isValidEvasion, revertedRow, row);
    }, perturbedRow);
    return [minimizedRow];
  }

  /** Returns the mutable features with the highest SHAP values, up to SELECTED_FEATURE_RATIO of all features. */
  private selectFeatures(sample: AttackSample): number[] {
    const { row, low, high } = sample;
    let selectedColumns = this.selectionCache.get(sample);
    if (selectedColumns) return selectedColumns;
    const values = computeShapValues(this.model, row, this.background);
    selectedColumns = [...row.keys()]
      .filter((column) => low[column]! < high[column]!)
      .sort((a, b) => values[b]! - values[a]!)
      .slice(0, Math.ceil(SELECTED_FEATURE_RATIO * row.length));
    this.selectionCache.set(sample, selectedColumns);
    return selectedColumns;
  }

  private constrainSample(sample: AttackSample, selectedColumns: number[]): AttackSample {
    const constrainBounds = (range: number[]): number[] =>
      sample.row.map((value, column) =>
        selectedColumns.includes(column) && !this.data.categorical[column] ? range[column]! : value,
      );
    return { ...sample, low: constrainBounds(sample.low), high: constrainBounds(sample.high) };
  }

  private copyCategories(sample: AttackSample, row: number[]): number[] {
    const columns = this.selectFeatures(sample).filter((column) => this.data.categorical[column]);
    if (columns.length === 0) return row;
    const rowBins = toBins(row);
    let [nearestIndex, minDistance] = [0, Infinity];
    this.binnedNormalRows.forEach((otherBins, index) => {
      let distance = 0;
      for (let column = 0; column < rowBins.length; column++)
        distance += Math.abs(rowBins[column]! - otherBins[column]!);
      if (distance < minDistance) [nearestIndex, minDistance] = [index, distance];
    });
    const nearestRow = this.data.normal[nearestIndex]!;
    const isInRange = (column: number): boolean =>
      nearestRow[column]! >= sample.low[column]! && nearestRow[column]! <= sample.high[column]!;
    return row.map((value, column) => (columns.includes(column) && isInRange(column) ? nearestRow[column]! : value));
  }
}
