// Stacked generalization (Wolpert 1992): a meta-learner is trained on the base learners' out-of-fold predictions.
import { binColumns } from './binning.ts';
import { createIndices, createMatrix, getRow, type Matrix, type Row } from './matrix.ts';
import type { Random } from './random.ts';
import { computeMean } from './statistics.ts';
import { predictEnsemble, type Ensemble, type TreeLearner } from './tree-learners.ts';

export const FOLD_COUNT = 7;

export interface Stack {
  /** For each base learner, its model from each fold. */
  base: Ensemble[][];
  meta: Ensemble;
}

export interface StackTraining {
  data: Matrix;
  labels: Row;
  weights: Row;
  /** Each row's fold, below FOLD_COUNT. Near-duplicates must share a fold. */
  folds: Row;
}

/** For each learner, its model from each fold, and each row's score from the model that did not train on it. */
export function fitFolds(
  { data, labels, weights, folds }: StackTraining,
  learners: TreeLearner[],
  random: Random,
): { models: Ensemble[]; outOfFold: number[] }[] {
  const rowIndices = createIndices(data.rows);
  const binnedColumns = binColumns(data);
  return learners.map((fitModel) => {
    const models = Array.from(createIndices(FOLD_COUNT), (fold) =>
      fitModel({ data: binnedColumns, labels, weights, rows: rowIndices.filter((row) => folds[row] !== fold) }, random),
    );
    return {
      models,
      outOfFold: Array.from(rowIndices, (row) => predictEnsemble(models[folds[row]!]!, getRow(data, row))),
    };
  });
}

/** `outOfFold` is the stack's score for each training row, from base models that did not train on it. */
export function fitStack(
  training: StackTraining,
  learners: { base: TreeLearner[]; meta: TreeLearner },
  random: Random,
): { stack: Stack; outOfFold: number[] } {
  const rows = createIndices(training.data.rows);
  const foldResults = fitFolds(training, learners.base, random);
  const basePredictions = Array.from(rows, (row) => foldResults.map(({ outOfFold }) => Math.fround(outOfFold[row]!)));
  const meta = learners.meta({ ...training, data: binColumns(createMatrix(basePredictions)), rows }, random);
  const base = foldResults.map(({ models }) => models);
  return { stack: { base, meta }, outOfFold: basePredictions.map((row) => predictEnsemble(meta, row)) };
}

/** Returns each base learner's probability, averaged over its folds. */
function predictBaseLearners({ base }: Stack, row: Row): number[] {
  return base.map((models) => computeMean(models.map((model) => predictEnsemble(model, row))));
}

export function predictStack(stack: Stack, row: Row): number {
  return predictEnsemble(stack.meta, predictBaseLearners(stack, row));
}
