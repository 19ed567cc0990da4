// Breunig, Kriegel, Ng and Sander 2000: an outlier has a lower local density than its neighbors.
import { deduplicateRows } from './distinct-rows.ts';
import { buildKdTree, NeighborSearch, type KdTree } from './kd-tree.ts';
import type { OutlierDetector } from './outlier-detector.ts';

const NEIGHBOR_COUNT = 20;

/** Duplicate rows share one point, which occupies one neighbor slot per duplicate. The property names are stored. */
export interface LofModel {
  tree: KdTree;
  neighbours: number;
  copies: Int32Array;
  kDistance: Float64Array;
  density: Float64Array;
}

/** `LofModel.neighbours` consecutive slots for each row. */
interface Neighborhoods {
  points: Int32Array;
  distances: Float64Array;
}

function allocateNeighborhoods(slotCount: number): Neighborhoods {
  return { points: new Int32Array(slotCount), distances: new Float64Array(slotCount) };
}

function createSearch({ tree, neighbours: neighborCount }: LofModel): NeighborSearch {
  return new NeighborSearch(tree, Math.min(neighborCount + 1, tree.points.rows));
}

/** One duplicate of `queryPoint` is the row itself, which is not its own neighbor. */
function fillNeighborhood(
  model: LofModel,
  search: NeighborSearch,
  queryPoint: number,
  output: Neighborhoods,
  start: number,
): void {
  const end = start + model.neighbours;
  for (let rank = 0, slot = start; slot < end; rank++) {
    const point = search.points[rank]!;
    const distance = Math.sqrt(search.squaredDistances[rank]!);
    for (
      let remainingCount = model.copies[point]! - +(point === queryPoint);
      remainingCount > 0 && slot < end;
      remainingCount--, slot++
    ) {
      output.points[slot] = point;
      output.distances[slot] = distance;
    }
  }
}

function computeMeanReachability(
  { kDistance, neighbours: neighborCount }: LofModel,
  { points, distances }: Neighborhoods,
  start: number,
): number {
  let totalReachability = 0;
  for (let slot = start; slot < start + neighborCount; slot++)
    totalReachability += Math.max(kDistance[points[slot]!]!, distances[slot]!);
  return totalReachability / neighborCount;
}

function computeMeanDensity(
  { density, neighbours: neighborCount }: LofModel,
  { points }: Neighborhoods,
  start: number,
): number {
  let total = 0;
  for (let slot = start; slot < start + neighborCount; slot++) total += density[points[slot]!]!;
  return total / neighborCount;
}

/**
 * More than 20 duplicates of a row have infinite density, so a nearby row would get an infinite score. `resolution`,
 * the smallest significant distance, is added to every reachability distance. The default is scikit-learn's.
 */
export function createLofDetector({ resolution = 1e-10 } = {}): OutlierDetector<LofModel> {
  return {
    fit(data) {
      const { distinct: distinctRows, positions, multiplicities } = deduplicateRows(data);
      const { tree, order } = buildKdTree(distinctRows);
      const count = distinctRows.rows;
      const neighborCount = Math.min(NEIGHBOR_COUNT, data.rows - 1);
      const model = {
        tree,
        neighbours: neighborCount,
        copies: order.map((row) => multiplicities[row]!),
        kDistance: new Float64Array(count),
        density: new Float64Array(count),
      };
      if (neighborCount === 0) return { model, scores: new Float64Array(data.rows).fill(1) };

      const neighborhoods = allocateNeighborhoods(count * neighborCount);
      const search = createSearch(model);
      for (let point = 0; point < count; point++) {
        search.findNearest(tree.points.values, point * data.columns);
        fillNeighborhood(model, search, point, neighborhoods, point * neighborCount);
        model.kDistance[point] = neighborhoods.distances[(point + 1) * neighborCount - 1]!;
      }
      model.density = model.density.map(
        (_, point) => 1 / (computeMeanReachability(model, neighborhoods, point * neighborCount) + resolution),
      );
      const factors = new Float64Array(count);
      order.forEach((row, point) => {
        factors[row] = computeMeanDensity(model, neighborhoods, point * neighborCount) / model.density[point]!;
      });
      return { model, scores: new Float64Array(data.rows).map((_, row) => factors[positions[row]!]!) };
    },

    score(model, row) {
      if (model.neighbours === 0) return 1;
      const search = createSearch(model);
      const neighborhoods = allocateNeighborhoods(model.neighbours);
      search.findNearest(row);
      fillNeighborhood(model, search, -1, neighborhoods, 0);
      return (
        computeMeanDensity(model, neighborhoods, 0) * (computeMeanReachability(model, neighborhoods, 0) + resolution)
      );
    },
  };
}
