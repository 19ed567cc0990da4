// Liu, Ting and Zhou 2008: random splits isolate an outlier in few steps.
import { getColumnRange, createIndices, createMatrix, partitionIndices, type Matrix } from './matrix.ts';
import type { OutlierDetector } from './outlier-detector.ts';
import { drawIndices, createSeededRandom, type Random } from './random.ts';

const TREE_COUNT = 100;
const SAMPLE_SIZE = 256;
const EULER_GAMMA = 0.5772156649015329;
/** This many rows fit in the CPU cache while every tree visits them. */
const BLOCK_ROWS = 256;

/**
 * Complete trees of one depth, so that scoring has no branch to mispredict. A tree has 2^depth slots in each array.
 * Its root is node 1, and node n has the children 2n and 2n + 1. Below an early leaf, every row goes left.
 */
export interface IsolationModel {
  depth: number;
  sampleSize: number;
  columns: Uint16Array;
  thresholds: Float32Array;
  pathLengths: Float32Array;
}

/** c(m): the mean depth at which a search fails in a binary tree of `size` rows. */
export function computeExpectedDepth(size: number): number {
  if (size <= 2) return size === 2 ? 1 : 0;
  return 2 * (Math.log(size - 1) + EULER_GAMMA) - (2 * (size - 1)) / size;
}

function growTree(model: IsolationModel, tree: number, data: Matrix, sample: Int32Array, random: Random): void {
  const width = 1 << model.depth;
  const columns = createIndices(data.columns);

  const growNode = (node: number, start: number, end: number, depth: number): void => {
    for (const column of depth < model.depth && end - start > 1 ? drawIndices(columns, data.columns, random) : []) {
      const [low, high] = getColumnRange(data, column, sample, start, end);
      if (low === high) continue;
      const threshold = Math.fround(low + random() * (high - low));
      const middle = partitionIndices(
        sample,
        start,
        end,
        (row) => data.values[row * data.columns + column]! <= threshold,
      );
      model.columns[tree * width + node] = column;
      model.thresholds[tree * width + node] = threshold;
      growNode(2 * node, start, middle, depth + 1);
      growNode(2 * node + 1, middle, end, depth + 1);
      return;
    }
    model.pathLengths[tree * width + (node << (model.depth - depth)) - width] =
      depth + computeExpectedDepth(end - start);
  };
  growNode(1, 0, sample.length, 0);
}

const nodes = new Int32Array(BLOCK_ROWS);

/** Takes a block of rows down each tree a level at a time, since the steps of different rows can overlap. */
function addPathLengths(model: IsolationModel, data: Matrix, firstRow: number, totals: Float64Array): void {
  const { depth, columns, thresholds, pathLengths } = model;
  const { values, columns: stride } = data;
  const count = Math.min(BLOCK_ROWS, data.rows - firstRow);
  const width = 1 << depth;
  for (let tree = 0; tree < pathLengths.length; tree += width) {
    for (let row = 0; row < count; row++) nodes[row] = 1;
    for (let level = 0; level < depth; level++) {
      for (let row = 0, offset = firstRow * stride; row < count; row++, offset += stride) {
        const node = nodes[row]!;
        nodes[row] = 2 * node + +(values[offset + columns[tree + node]!]! > thresholds[tree + node]!);
      }
    }
    for (let row = 0; row < count; row++) totals[firstRow + row]! += pathLengths[tree + nodes[row]! - width]!;
  }
}

function scoreRows(model: IsolationModel, data: Matrix): Float64Array {
  const totals = new Float64Array(data.rows);
  for (let firstRow = 0; firstRow < data.rows; firstRow += BLOCK_ROWS) addPathLengths(model, data, firstRow, totals);
  const expectedTotal = TREE_COUNT * (computeExpectedDepth(model.sampleSize) || 1);
  return totals.map((total) => 2 ** (-total / expectedTotal));
}

export const isolationForest: OutlierDetector<IsolationModel> = {
  fit(data, seed) {
    const random = createSeededRandom(seed);
    const sampleSize = Math.min(SAMPLE_SIZE, data.rows);
    const depth = Math.ceil(Math.log2(sampleSize));
    const model = {
      depth,
      sampleSize,
      columns: new Uint16Array(TREE_COUNT << depth),
      thresholds: new Float32Array(TREE_COUNT << depth).fill(Infinity),
      pathLengths: new Float32Array(TREE_COUNT << depth),
    };
    const pool = createIndices(data.rows);
    for (let tree = 0; tree < TREE_COUNT; tree++)
      growTree(model, tree, data, drawIndices(pool, sampleSize, random), random);
    return { model, scores: scoreRows(model, data) };
  },
  score: (model, row) => scoreRows(model, createMatrix([row]))[0]!,
};
