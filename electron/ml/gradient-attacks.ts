// Moves feature rows until a detector misses them: PGD (Madry et al. 2018) and Carlini and Wagner's attack (2017).
import type { Differentiable } from './perceptron.ts';

export const NORMS = ['L1', 'L2', 'L∞'] as const;
export type Norm = (typeof NORMS)[number];

const PGD_SETTINGS = { stepCount: 50, stepSize: 0.05 };
const CARLINI_WAGNER_SETTINGS = { searchCount: 8, iterationCount: 10, learningRate: 0.05, initialWeight: 0.1 };
const BISECTION_COUNT = 6;

/** One row under attack. Its features run from 0 to 1. */
export interface AttackSample {
  row: number[];
  /** The range that each feature may take. */
  low: number[];
  high: number[];
  /** Whether the detector misses this version of the row. */
  evadesDetector: (row: number[]) => boolean;
}

export function computeNorm(vector: number[], norm: Norm): number {
  if (norm === 'L2') return Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  return vector.reduce((sum, value) => (norm === 'L1' ? sum + Math.abs(value) : Math.max(sum, Math.abs(value))), 0);
}

export function subtractRows(row: number[], origin: number[]): number[] {
  return row.map((value, column) => value - origin[column]!);
}

function stepWithinBounds(
  { low, high }: AttackSample,
  origin: number[],
  direction: number[],
  stepSize: number,
): number[] {
  return origin.map((value, column) =>
    Math.min(high[column]!, Math.max(low[column]!, value + stepSize * direction[column]!)),
  );
}

function projectOntoBall(sample: AttackSample, row: number[], norm: Norm, radius: number): number[] {
  const perturbation = subtractRows(row, sample.row);
  const length = computeNorm(perturbation, norm);
  if (length <= radius) return row;
  const clippedPerturbation = perturbation.map((value) => Math.max(-radius, Math.min(radius, value)));
  return norm === 'L∞'
    ? stepWithinBounds(sample, sample.row, clippedPerturbation, 1)
    : stepWithinBounds(sample, sample.row, perturbation, radius / length);
}

/** Bisects between `failingRow` and `satisfyingRow`, and returns a point near the boundary that satisfies `predicate`. */
export function bisectBoundary(
  predicate: (row: number[]) => boolean,
  failingRow: number[],
  satisfyingRow: number[],
): number[] {
  for (let round = 0; round < BISECTION_COUNT; round++) {
    const middle = failingRow.map((value, column) => (value + satisfyingRow[column]!) / 2);
    if (predicate(middle)) satisfyingRow = middle;
    else failingRow = middle;
  }
  return satisfyingRow;
}

/** With `stopsEarly`, each row stops at the first point that evades the detector. */
export function runPgd(
  model: Differentiable,
  samples: AttackSample[],
  { norm, radius = Infinity, stopsEarly = false }: { norm: Norm; radius?: number; stopsEarly?: boolean },
): number[][] {
  const rows = samples.map(({ row }) => row);
  let activeIndices = [...rows.keys()].filter((index) => !stopsEarly || !samples[index]!.evadesDetector(rows[index]!));
  for (let step = 0; step < PGD_SETTINGS.stepCount; step++) {
    const gradients = model.computeGradients(activeIndices.map((index) => rows[index]!));
    activeIndices = activeIndices.filter((index, activeIndex) => {
      const [sample, row] = [samples[index]!, rows[index]!];
      const descentDirection = row.map((value, column) => {
        const negativeGradient = -gradients[activeIndex]!.gradient[column]!;
        const isBlocked = negativeGradient > 0 ? value >= sample.high[column]! : value <= sample.low[column]!;
        return isBlocked ? 0 : norm === 'L∞' ? Math.sign(negativeGradient) : negativeGradient;
      });
      const length = computeNorm(descentDirection, norm);
      if (length === 0) return false;
      const nextRow = projectOntoBall(
        sample,
        stepWithinBounds(sample, row, descentDirection, PGD_SETTINGS.stepSize / length),
        norm,
        radius,
      );
      const isDone = stopsEarly && sample.evadesDetector(nextRow);
      rows[index] = isDone ? bisectBoundary(sample.evadesDetector, row, nextRow) : nextRow;
      return !isDone;
    });
  }
  return rows;
}

function computeDistanceGradient(perturbation: number[], norm: Norm): number[] {
  if (norm === 'L2') return perturbation.map((value) => 2 * value);
  // Under L∞, all features near the largest perturbation are penalized, or the descent would oscillate between them.
  const minMagnitude = norm === 'L1' ? 0 : 0.9 * computeNorm(perturbation, norm);
  return perturbation.map((value) =>
    Math.abs(value) >= minMagnitude ? Math.sign(value) / Math.sqrt(perturbation.length) : 0,
  );
}

/** Minimizes distance + weight × log-odds, with confidence 0, and searches for the minimum weight that evades. */
export function runCarliniWagner(model: Differentiable, samples: AttackSample[], norm: Norm): number[][] {
  const { searchCount, iterationCount, learningRate, initialWeight } = CARLINI_WAGNER_SETTINGS;
  const states = samples.map((sample) => ({
    quarry: sample,
    best: sample.row,
    distance: Infinity,
    weight: initialWeight,
    tooLow: 0,
    enough: Infinity,
  }));
  for (let search = 0; search < searchCount; search++) {
    const rows = samples.map(({ row }) => row);
    const evasionFlags = rows.map(() => false);
    const evadedIndices = new Set<number>();
    for (let iteration = 0; iteration < iterationCount; iteration++) {
      model.computeGradients(rows).forEach(({ gradient }, index) => {
        const state = states[index]!;
        const { quarry: sample } = state;
        const distanceGradient = computeDistanceGradient(subtractRows(rows[index]!, sample.row), norm);
        const lossGradient = distanceGradient.map(
          (value, column) => value + (evasionFlags[index] ? 0 : state.weight * gradient[column]!),
        );
        const row = (rows[index] = stepWithinBounds(sample, rows[index]!, lossGradient, -learningRate));
        if (!(evasionFlags[index] = sample.evadesDetector(row))) return;
        evadedIndices.add(index);
        const distance = computeNorm(subtractRows(row, sample.row), norm);
        if (distance < state.distance) Object.assign(state, { best: row, distance });
      });
    }
    states.forEach((state, index) => {
      state[evadedIndices.has(index) ? 'enough' : 'tooLow'] = state.weight;
      state.weight = Math.min(3 * state.weight, (state.tooLow + state.enough) / 2);
    });
  }
  return states.map(({ best }) => best);
}
