// Two-class tree ensembles: bagged (Breiman 2001; Geurts et al. 2006) and boosted (Chen and Guestrin 2016; Ke et al. 2017).
import type { BinnedColumn } from './binning.ts';
import { createForest, evaluateForest, type Forest, type ReadonlyForest } from './forest.ts';
import { sigmoid } from './logistic.ts';
import { createIndices, type Row } from './matrix.ts';
import { drawIndices, type Random } from './random.ts';
import { growTree, type TreeOptions } from './tree-growing.ts';

const LEAF_PENALTY = 1;
const MIN_LEAF_HESSIAN = 0.5;

export interface TrainingSet {
  data: BinnedColumn[];
  labels: Row;
  weights: Row;
  /** The rows to learn from. */
  rows: Int32Array;
}

/** The outputs of its trees add up to a probability, or if `boosted` to log-odds. */
export interface Ensemble {
  forest: ReadonlyForest;
  boosted: boolean;
}

export type TreeLearner = (training: TrainingSet, random: Random) => Ensemble;

export function predictEnsemble({ forest, boosted }: Ensemble, row: Row): number {
  const output = evaluateForest(forest, row);
  return boosted ? sigmoid(output) : output;
}

/** A random forest, or with `useRandomSplits` Extra Trees, which do not resample the rows. */
export function createBaggingLearner({
  treeCount,
  minLeafWeight,
  depth = Infinity,
  useRandomSplits = false,
}: {
  treeCount: number;
  minLeafWeight: number;
  depth?: number;
  useRandomSplits?: boolean;
}): TreeLearner {
  return ({ data, labels, weights, rows }, random) => {
    const forest = createForest();
    const gradients = {
      gradient: Float64Array.from(weights, (weight, row) => -weight * labels[row]!),
      hessian: Float64Array.from(weights),
    };
    const options: TreeOptions = {
      depth,
      leafPenalty: 0,
      minLeafHessian: minLeafWeight,
      columnsPerNode: Math.ceil(Math.sqrt(data.length)),
      useRandomSplits,
      scale: 1 / treeCount,
    };
    for (let tree = 0; tree < treeCount; tree++) {
      const sample = rows.map((row) => (useRandomSplits ? row : rows[Math.floor(random() * rows.length)]!)).sort();
      growTree(forest, data, gradients, { rows: sample, columns: createIndices(data.length) }, options, random);
    }
    return { forest, boosted: false };
  };
}

export interface BoostingOptions extends Pick<TreeOptions, 'depth' | 'leaves' | 'rising' | 'monotone'> {
  treeCount: number;
  learningRate: number;
  /** The share of the columns that each tree may use. */
  columnSampleRatio: number;
  /** The only columns to use. */
  allowedColumns?: readonly number[];
}

/** Logistic loss. Trees grow level-wise as in XGBoost, or with `leaves` leaf-wise as in LightGBM. */
export function createBoostingLearner({
  treeCount,
  learningRate,
  columnSampleRatio,
  allowedColumns,
  ...limits
}: BoostingOptions): TreeLearner {
  return ({ data, labels, weights, rows }, random) => {
    const forest: Forest = createForest();
    const margins = new Float64Array(labels.length);
    const gradients = { gradient: new Float64Array(labels.length), hessian: new Float64Array(labels.length) };
    const options = { ...limits, leafPenalty: LEAF_PENALTY, minLeafHessian: MIN_LEAF_HESSIAN, scale: learningRate };
    for (let tree = 0; tree < treeCount; tree++) {
      for (const row of rows) {
        const probability = sigmoid(margins[row]!);
        gradients.gradient[row] = weights[row]! * (probability - labels[row]!);
        gradients.hessian[row] = weights[row]! * probability * (1 - probability);
      }
      const candidateColumns = allowedColumns ? Int32Array.from(allowedColumns) : createIndices(data.length);
      const columns = drawIndices(candidateColumns, Math.ceil(columnSampleRatio * candidateColumns.length), random);
      for (const leaf of growTree(forest, data, gradients, { rows: rows.slice(), columns }, options, random)) {
        for (const row of leaf.rows) margins[row]! += forest.value[leaf.node]!;
      }
    }
    return { forest, boosted: true };
  };
}
