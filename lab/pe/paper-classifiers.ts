// The classifiers that the paper compares, each as a function from training rows to a probability.
import { binColumns } from '../../electron/ml/binning.ts';
import { sigmoid } from '../../electron/ml/logistic.ts';
import { createIndices, getRow, type Matrix, type Row } from '../../electron/ml/matrix.ts';
import { createSeededRandom } from '../../electron/ml/random.ts';
import { solveSvm, computeSvmDecision } from '../../electron/ml/smo.ts';
import { fitStack, FOLD_COUNT, predictStack } from '../../electron/ml/stack.ts';
import {
  createBaggingLearner,
  createBoostingLearner,
  predictEnsemble,
  type TreeLearner,
} from '../../electron/ml/tree-learners.ts';

export type Classifier = (data: Matrix, labels: number[]) => (row: Row) => number;

const TREE_LEARNERS = {
  'Extra Trees': createBaggingLearner({ treeCount: 100, minLeafWeight: 1, useRandomSplits: true }),
  'random forest': createBaggingLearner({ treeCount: 100, minLeafWeight: 1 }),
  'leaf-wise boosting': createBoostingLearner({
    treeCount: 150,
    depth: Infinity,
    leaves: 31,
    learningRate: 0.1,
    columnSampleRatio: 0.5,
  }),
  'depth-wise boosting': createBoostingLearner({ treeCount: 150, depth: 6, learningRate: 0.1, columnSampleRatio: 0.5 }),
};
const META_LEARNER = createBoostingLearner({ treeCount: 100, depth: 2, learningRate: 0.05, columnSampleRatio: 0.5 });

function createTreeClassifier(learner: TreeLearner): Classifier {
  return (data, labels) => {
    const trainingSet = {
      data: binColumns(data),
      labels,
      weights: labels.map(() => 1),
      rows: createIndices(data.rows),
    };
    const ensemble = learner(trainingSet, createSeededRandom(1));
    return (row) => predictEnsemble(ensemble, row);
  };
}

/** Sizes and counts span many orders of magnitude, so each column is put on a log scale from 0 to 1. */
function withLogScaling(classifier: Classifier): Classifier {
  return (data, labels) => {
    const { columns } = data;
    const columnMaxima = new Float64Array(columns);
    data.values.forEach(
      (value, index) => (columnMaxima[index % columns] = Math.max(columnMaxima[index % columns]!, Math.log1p(value))),
    );
    const scaleValue = (value: number, index: number): number =>
      Math.log1p(value) / (columnMaxima[index % columns] || 1);
    const predict = classifier({ ...data, values: data.values.map(scaleValue) }, labels);
    return (row) => predict(Float64Array.from(row, scaleValue));
  };
}

/** L2-penalised with C = 1, by Newton steps on one weight at a time. The bias comes last. */
export function fitLogisticWeights(data: Matrix, labels: number[]): Float64Array {
  const { rows, columns, values } = data;
  const [weights, margins] = [new Float64Array(columns + 1), new Float64Array(rows)];
  const getInput = (row: number, column: number): number => (column < columns ? values[row * columns + column]! : 1);
  for (let pass = 0; pass < 100; pass++) {
    for (let column = 0; column <= columns; column++) {
      let [gradient, hessian] = [column < columns ? weights[column]! : 0, 1];
      for (let row = 0; row < rows; row++) {
        const x = getInput(row, column);
        if (x === 0) continue;
        const probability = sigmoid(margins[row]!);
        gradient += x * (probability - labels[row]!);
        hessian += x * x * probability * (1 - probability);
      }
      const step = Math.max(-1, Math.min(1, -gradient / hessian));
      weights[column]! += step;
      for (let row = 0; row < rows; row++) margins[row]! += step * getInput(row, column);
    }
  }
  return weights;
}

const fitLogisticRegression: Classifier = (data, labels) => {
  const weights = fitLogisticWeights(data, labels);
  return (row) => sigmoid(weights.reduce((margin, weight, column) => margin + weight * (row[column] ?? 1), 0));
};

/** RBF kernel, with C = 1 and a width of one over the columns' total variance. */
const fitSupportVectorMachine: Classifier = (data, labels) => {
  const center = new Float64Array(data.columns);
  for (const row of createIndices(data.rows))
    getRow(data, row).forEach((value, column) => (center[column]! += value / data.rows));
  const totalVariance =
    data.values.reduce((sum, value, index) => sum + (value - center[index % data.columns]!) ** 2, 0) / data.rows;
  const { model } = solveSvm({
    data,
    gamma: 1 / totalVariance,
    labels: labels.map((label) => 2 * label - 1),
    linear: labels.map(() => -1),
    upperBound: 1,
    initialAlphas: labels.map(() => 0),
  });
  return (row) => sigmoid(computeSvmDecision(model, row));
};

export const SINGLE_CLASSIFIERS: Record<string, Classifier> = {
  'logistic regression': withLogScaling(fitLogisticRegression),
  SVM: withLogScaling(fitSupportVectorMachine),
  'random forest': createTreeClassifier(TREE_LEARNERS['random forest']),
  'depth-wise boosting': createTreeClassifier(TREE_LEARNERS['depth-wise boosting']),
};

export const BASE_LEARNERS: Record<string, Classifier> = Object.fromEntries(
  Object.entries(TREE_LEARNERS).map(([name, learner]) => [name, createTreeClassifier(learner)]),
);

export const PAPER_STACK: Classifier = (data, labels) => {
  const trainingSet = { data, labels, weights: labels.map(() => 1), folds: labels.map((_, row) => row % FOLD_COUNT) };
  const { stack } = fitStack(
    trainingSet,
    { base: Object.values(TREE_LEARNERS), meta: META_LEARNER },
    createSeededRandom(1),
  );
  return (row) => predictStack(stack, row);
};
