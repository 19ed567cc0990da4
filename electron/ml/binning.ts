import type { Matrix } from './matrix.ts';
import { countBelow, getQuantile, sortAscending } from './statistics.ts';

export const MAX_BINS = 256;

export interface BinnedColumn {
  /** Upper edges of all bins but the last. */
  edges: number[];
  bins: Uint8Array;
}

/** Cuts each column at its quantiles, so that a tree can try every cut from one histogram. */
export function binColumns({ rows: rowCount, columns: columnCount, values }: Matrix): BinnedColumn[] {
  return Array.from({ length: columnCount }, (_, column) => {
    const series = Float64Array.from({ length: rowCount }, (_, row) => values[row * columnCount + column]!);
    const sortedValues = sortAscending(series);
    const distinctValues = [...new Set(sortedValues)];
    const computeQuantiles = (population: ArrayLike<number>, count: number): number[] =>
      Array.from({ length: count }, (_, cut) => getQuantile(population, (cut + 1) / (count + 1)));
    // Half of the cuts follow the distinct values, or one value that most rows share would leave the rest a few bins.
    const cuts =
      distinctValues.length <= MAX_BINS
        ? distinctValues.slice(0, -1)
        : [...computeQuantiles(sortedValues, MAX_BINS / 2), ...computeQuantiles(distinctValues, MAX_BINS / 2 - 1)];
    const edges = [...sortAscending([...new Set(cuts)])];
    return { edges, bins: Uint8Array.from(series, (value) => countBelow(edges, value)) };
  });
}
