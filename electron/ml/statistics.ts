import type { Matrix, Row } from './matrix.ts';

export function sortAscending(values: Row): Float64Array {
  return Float64Array.from(values).sort();
}

/** How many of the ascending `values` are below `value`. */
export function countBelow(values: Row, value: number): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle]! < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The smallest of the ascending `values` with at least `fraction` of them at or below it. */
export function getQuantile(values: Row, fraction: number): number {
  return values[Math.max(0, Math.ceil(fraction * values.length) - 1)]!;
}

export function computeMean(values: Row): number {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += values[index]!;
  return total / values.length;
}

/** The chance that a positive outscores a negative, with ties counting half. */
export function computeRocAuc(scores: Row, labels: Row): number {
  const allScores = Array.from(scores);
  const negatives = sortAscending(allScores.filter((_, index) => !labels[index]));
  const negatedNegatives = negatives.map((score) => -score).reverse();
  const positives = allScores.filter((_, index) => labels[index]);
  const rankMargins = positives.map((score) => countBelow(negatives, score) - countBelow(negatedNegatives, -score));
  return 0.5 + computeMean(rankMargins) / negatives.length / 2;
}

/** Gives each column a mean of 0 and, unless it is constant, a standard deviation of 1. */
export function standardizeColumns({ rows: rowCount, columns: columnCount, values }: Matrix): Matrix {
  const scaledValues = new Float64Array(values.length);
  for (let column = 0; column < columnCount; column++) {
    const series = Float64Array.from({ length: rowCount }, (_, row) => values[row * columnCount + column]!);
    const center = computeMean(series);
    const deviation = Math.sqrt(computeMean(series.map((value) => (value - center) ** 2))) || 1;
    series.forEach((value, row) => (scaledValues[row * columnCount + column] = (value - center) / deviation));
  }
  return { rows: rowCount, columns: columnCount, values: scaledValues };
}
