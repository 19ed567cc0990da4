// Grows one tree that lowers a second-order loss. With squared error on 0/1 labels, its gain is the Gini gain.
import { MAX_BINS, type BinnedColumn } from './binning.ts';
import { addTree, splitNode, type Forest } from './forest.ts';
import { partitionIndices } from './matrix.ts';
import { drawIndices, type Random } from './random.ts';

/** The loss's first and second derivative at each row. */
export interface Gradients {
  gradient: Float64Array;
  hessian: Float64Array;
}

export interface TreeOptions {
  depth: number;
  /** With a limit, the leaf that gains most is split first. */
  leaves?: number;
  leafPenalty: number;
  minLeafHessian: number;
  /** Number of non-constant columns that each node samples. The default is all columns. */
  columnsPerNode?: number;
  /** Tries one random cut of each column, as Extra Trees do. */
  useRandomSplits?: boolean;
  /** Allows only cuts whose upper side has the higher output. */
  rising?: boolean;
  /** Columns in which no output may ever fall, whatever the other columns hold. */
  monotone?: readonly number[];
  /** What outputs are multiplied by. */
  scale: number;
}

export interface Leaf {
  node: number;
  rows: Int32Array;
}

interface Split {
  column: number;
  bin: number;
  gain: number;
  /** Halfway between the outputs of its two sides. */
  midpoint: number;
}

/** Bounds on the outputs of a subtree. */
type Range = [min: number, max: number];

interface OpenNode extends Leaf {
  depth: number;
  range: Range;
  split: Split | undefined;
}

const MIN_GAIN = 1e-9;
const gradientHistogram = new Float64Array(MAX_BINS);
const hessianHistogram = new Float64Array(MAX_BINS);

function clampToRange([min, max]: Range, value: number): number {
  return Math.min(max, Math.max(min, value));
}

/** Adds to the two histograms, and returns the lowest and highest bin in use. */
function fillHistograms(bins: Uint8Array, rows: Int32Array, { gradient, hessian }: Gradients): [number, number] {
  let [low, high] = [MAX_BINS, 0];
  for (let position = 0; position < rows.length; position++) {
    const row = rows[position]!;
    const bin = bins[row]!;
    gradientHistogram[bin]! += gradient[row]!;
    hessianHistogram[bin]! += hessian[row]!;
    if (bin < low) low = bin;
    if (bin > high) high = bin;
  }
  return [low, high];
}

/** `columns` are those that the tree may use. It returns the leaves with their rows. */
export function growTree(
  forest: Forest,
  data: BinnedColumn[],
  gradients: Gradients,
  sample: { rows: Int32Array; columns: Int32Array },
  options: TreeOptions,
  random: Random,
): Leaf[] {
  const computeLeafOutput = (gradient: number, hessian: number): number => -gradient / (hessian + options.leafPenalty);
  const computeStructureScore = (gradient: number, hessian: number): number =>
    -gradient * computeLeafOutput(gradient, hessian);

  const findBestSplit = (rows: Int32Array, gradient: number, hessian: number): Split | undefined => {
    const { columns } = sample;
    let bestSplit: Split | undefined;
    for (let index = 0, triedCount = 0; index < columns.length && triedCount !== options.columnsPerNode; index++) {
      const column = options.columnsPerNode ? drawIndices(columns.subarray(index), 1, random)[0]! : columns[index]!;
      const [low, high] = fillHistograms(data[column]!.bins, rows, gradients);
      const mustIncrease = options.rising || options.monotone?.includes(column);
      const randomBin = options.useRandomSplits ? low + Math.floor(random() * (high - low)) : undefined;
      for (let bin = low, leftGradient = 0, leftHessian = 0; bin < high; bin++) {
        leftGradient += gradientHistogram[bin]!;
        leftHessian += hessianHistogram[bin]!;
        if (randomBin === undefined ? hessianHistogram[bin] === 0 : bin !== randomBin) continue;
        const [rightGradient, rightHessian] = [gradient - leftGradient, hessian - leftHessian];
        if (Math.min(leftHessian, rightHessian) < options.minLeafHessian) continue;
        const [left, right] = [
          computeLeafOutput(leftGradient, leftHessian),
          computeLeafOutput(rightGradient, rightHessian),
        ];
        if (mustIncrease && left > right) continue;
        const gain =
          computeStructureScore(leftGradient, leftHessian) +
          computeStructureScore(rightGradient, rightHessian) -
          computeStructureScore(gradient, hessian);
        if (gain > (bestSplit?.gain ?? MIN_GAIN)) bestSplit = { column, bin, gain, midpoint: (left + right) / 2 };
      }
      gradientHistogram.fill(0, low, high + 1);
      hessianHistogram.fill(0, low, high + 1);
      if (low < high) triedCount++;
    }
    return bestSplit;
  };

  const createOpenNode = (node: number, rows: Int32Array, depth: number, range: Range): OpenNode => {
    let [gradient, hessian] = [0, 0];
    for (const row of rows)
      [gradient, hessian] = [gradient + gradients.gradient[row]!, hessian + gradients.hessian[row]!];
    // In single precision, so that the saved model is exactly the one that was measured.
    forest.value[node] = Math.fround(options.scale * clampToRange(range, computeLeafOutput(gradient, hessian)));
    return {
      node,
      rows,
      depth,
      range,
      split: depth < options.depth ? findBestSplit(rows, gradient, hessian) : undefined,
    };
  };

  const openNodes = [createOpenNode(addTree(forest), sample.rows, 0, [-Infinity, Infinity])];
  const finishedLeaves: Leaf[] = [];
  while (openNodes.length > 0 && openNodes.length + finishedLeaves.length !== options.leaves) {
    if (options.leaves) openNodes.sort((a, b) => (a.split?.gain ?? 0) - (b.split?.gain ?? 0));
    const { node, rows, depth, range, split } = openNodes.pop()!;
    if (!split) {
      finishedLeaves.push({ node, rows });
      continue;
    }
    const { edges, bins } = data[split.column]!;
    const middle = partitionIndices(rows, 0, rows.length, (row) => bins[row]! <= split.bin);
    const left = splitNode(forest, node, split.column, edges[split.bin]!);
    const boundary = clampToRange(range, split.midpoint);
    const [lowerRange, upperRange]: [Range, Range] = options.monotone?.includes(split.column)
      ? [
          [range[0], boundary],
          [boundary, range[1]],
        ]
      : [range, range];
    openNodes.push(
      createOpenNode(left, rows.subarray(0, middle), depth + 1, lowerRange),
      createOpenNode(left + 1, rows.subarray(middle), depth + 1, upperRange),
    );
  }
  return [...finishedLeaves, ...openNodes];
}
