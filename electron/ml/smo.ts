// Sequential minimal optimisation with second-order working set selection (Fan, Chen and Lin 2005).
import { createIndices, getRow, selectRows, type Matrix, type Row } from './matrix.ts';
import { computeKernelRow } from './rbf-kernel.ts';

const TOLERANCE = 1e-3;
const MIN_CURVATURE = 1e-12;
const CACHE_BYTES = 32 * 1024 * 1024;
const MAX_STEPS_PER_ROW = 100;

/** Minimise ½ αᵀQα + pᵀα, with Q[i][j] = y[i] y[j] K(i, j), 0 ≤ α ≤ upperBound, and yᵀα as it is at the start. */
export interface SvmProblem {
  data: Matrix;
  gamma: number;
  /** y: 1 or -1 for each row. */
  labels: Row;
  /** p. */
  linear: Row;
  upperBound: number;
  initialAlphas: Row;
}

export interface SvmModel {
  supportVectors: Matrix;
  /** y α for each support vector. */
  coefficients: Float64Array;
  rho: number;
  gamma: number;
}

/** LRU cache of kernel rows. Its capacity is at least 2, so the two rows of one step never evict each other. */
function createKernelCache(data: Matrix, gamma: number): (row: number) => Float64Array {
  const capacity = Math.max(2, Math.floor(CACHE_BYTES / 8 / data.rows));
  const cache = new Map<number, Float64Array>();
  return (row) => {
    let values = cache.get(row);
    if (values) cache.delete(row);
    else {
      const evictedRow = cache.size < capacity ? -1 : cache.keys().next().value!;
      values = cache.get(evictedRow) ?? new Float64Array(data.rows);
      cache.delete(evictedRow);
      computeKernelRow(data, getRow(data, row), gamma, values);
    }
    cache.set(row, values);
    return values;
  };
}

/** In terms of β = y α, which lies between `low` and `high`, the labels cancel. `gradient` is with respect to β. */
interface Dual {
  beta: Float64Array;
  low: Float64Array;
  high: Float64Array;
  gradient: Float64Array;
}

function createInitialDual({ data, gamma, labels, linear, upperBound, initialAlphas }: SvmProblem): Dual {
  const beta = Float64Array.from(labels, (label, row) => label * initialAlphas[row]!);
  const initialModel = createSvmModel(data, beta, 0, gamma);
  return {
    beta,
    low: Float64Array.from(labels, (label) => Math.min(0, label * upperBound)),
    high: Float64Array.from(labels, (label) => Math.max(0, label * upperBound)),
    gradient: Float64Array.from(
      labels,
      (label, row) => label * linear[row]! + computeSvmDecision(initialModel, getRow(data, row)),
    ),
  };
}

/** The row whose β can rise and gains most by it, or -1. */
function selectIndexToIncrease({ beta, high, gradient }: Dual): number {
  let bestIndex = -1;
  let minGradient = Infinity;
  for (let row = 0; row < beta.length; row++) {
    if (gradient[row]! < minGradient && beta[row]! < high[row]!) minGradient = gradient[(bestIndex = row)]!;
  }
  return bestIndex;
}

function computeCurvature(similarity: number): number {
  return Math.max(MIN_CURVATURE, 2 - 2 * similarity);
}

/** The partner that lowers the objective most, or -1 once no pair breaks the optimality conditions. */
function selectIndexToDecrease({ beta, low, gradient }: Dual, increaseIndex: number, kernel: Float64Array): number {
  const minGradient = gradient[increaseIndex]!;
  let bestIndex = -1;
  let bestGain = 0;
  let maxGap = 0;
  for (let row = 0; row < beta.length; row++) {
    const gap = gradient[row]! - minGradient;
    if (gap <= 0 || beta[row]! <= low[row]!) continue;
    if (gap > maxGap) maxGap = gap;
    const curvature = computeCurvature(kernel[row]!);
    if (gap * gap <= bestGain * curvature) continue;
    bestGain = (gap * gap) / curvature;
    bestIndex = row;
  }
  return maxGap < TOLERANCE ? -1 : bestIndex;
}

function updatePair(
  dual: Dual,
  increaseIndex: number,
  decreaseIndex: number,
  increaseKernel: Float64Array,
  decreaseKernel: Float64Array,
): void {
  const { beta, low, high, gradient } = dual;
  const maxIncrease = high[increaseIndex]! - beta[increaseIndex]!;
  const maxDecrease = beta[decreaseIndex]! - low[decreaseIndex]!;
  const step = Math.min(
    (gradient[decreaseIndex]! - gradient[increaseIndex]!) / computeCurvature(increaseKernel[decreaseIndex]!),
    maxIncrease,
    maxDecrease,
  );
  beta[increaseIndex] = step === maxIncrease ? high[increaseIndex]! : beta[increaseIndex]! + step;
  beta[decreaseIndex] = step === maxDecrease ? low[decreaseIndex]! : beta[decreaseIndex]! - step;
  for (let row = 0; row < gradient.length; row++)
    gradient[row]! += step * (increaseKernel[row]! - decreaseKernel[row]!);
}

/** Returns the mean gradient of the free rows or, if there are none, the midpoint of the feasible interval. */
function computeRho({ beta, low, high, gradient }: Dual): number {
  let [freeCount, total, lowerLimit, upperLimit] = [0, 0, -Infinity, Infinity];
  gradient.forEach((value, row) => {
    if (beta[row]! >= high[row]!) lowerLimit = Math.max(lowerLimit, value);
    else if (beta[row]! <= low[row]!) upperLimit = Math.min(upperLimit, value);
    else [freeCount, total] = [freeCount + 1, total + value];
  });
  const limits = [lowerLimit, upperLimit].filter(Number.isFinite);
  return freeCount > 0 ? total / freeCount : (limits[0]! + limits.at(-1)!) / 2;
}

function createSvmModel(data: Matrix, beta: Float64Array, rho: number, gamma: number): SvmModel {
  const supportIndices = createIndices(data.rows).filter((row) => beta[row] !== 0);
  return {
    supportVectors: selectRows(data, supportIndices),
    coefficients: Float64Array.from(supportIndices, (row) => beta[row]!),
    rho,
    gamma,
  };
}

/** `decisions` has the `computeSvmDecision` value of each training row, derived from the final gradient. */
export function solveSvm(problem: SvmProblem): { model: SvmModel; decisions: Float64Array } {
  const { data, gamma, labels, linear } = problem;
  const dual = createInitialDual(problem);
  const getKernelRow = createKernelCache(data, gamma);
  for (let stepCount = 0; stepCount < MAX_STEPS_PER_ROW * Math.max(data.rows, 1000); stepCount++) {
    const increaseIndex = selectIndexToIncrease(dual);
    const decreaseIndex =
      increaseIndex < 0 ? -1 : selectIndexToDecrease(dual, increaseIndex, getKernelRow(increaseIndex));
    if (decreaseIndex < 0) break;
    updatePair(dual, increaseIndex, decreaseIndex, getKernelRow(increaseIndex), getKernelRow(decreaseIndex));
  }
  const rho = computeRho(dual);
  return {
    model: createSvmModel(data, dual.beta, rho, gamma),
    decisions: dual.gradient.map((gradient, row) => gradient - labels[row]! * linear[row]! - rho),
  };
}

let kernelBuffer = new Float64Array(0);

/** Positive on the side of the label 1. */
export function computeSvmDecision({ supportVectors, coefficients, rho, gamma }: SvmModel, row: Row): number {
  if (kernelBuffer.length < coefficients.length) kernelBuffer = new Float64Array(coefficients.length);
  const kernel = kernelBuffer;
  computeKernelRow(supportVectors, row, gamma, kernel);
  let total = -rho;
  for (let vector = 0; vector < coefficients.length; vector++) total += coefficients[vector]! * kernel[vector]!;
  return total;
}
