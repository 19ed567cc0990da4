// Compares the three outlier detectors with scikit-learn's results on the ADBench sets, under the same protocol.
import { isolationForest } from '../electron/ml/isolation-forest.ts';
import { createLofDetector } from '../electron/ml/local-outlier-factor.ts';
import { createIndices, createMatrix, getRow, selectRows, type Matrix } from '../electron/ml/matrix.ts';
import { createOneClassSvm } from '../electron/ml/one-class-svm.ts';
import { computeMean, computeRocAuc, standardizeColumns } from '../electron/ml/statistics.ts';
import { readTable } from './data.ts';
import { printTable } from './report.ts';

const SVM_FIT_ROWS = 5000;

function computeSvmScores(data: Matrix, nu: number): Float64Array {
  const stride = Math.ceil(data.rows / SVM_FIT_ROWS);
  const detector = createOneClassSvm({ nu });
  const trainingIndices = createIndices(data.rows).filter((row) => row % stride === 0);
  const { model } = detector.fit(selectRows(data, trainingIndices), 0);
  return new Float64Array(data.rows).map((_, row) => detector.score(model, getRow(data, row)));
}

/** `run` fits a model and scores every row. `column` names the algorithm's column in reference.csv. */
export const ALGORITHMS = {
  'Isolation Forest': {
    column: 'iforest_auc_mean',
    seeds: [0, 1, 2, 3, 4],
    run: (data: Matrix, seed: number) => isolationForest.fit(data, seed).scores,
  },
  LOF: { column: 'lof_k20_auc', seeds: [0], run: (data: Matrix) => createLofDetector().fit(data, 0).scores },
  'SVM, nu 0.5': { column: 'ocsvm_nu05_auc', seeds: [0], run: (data: Matrix) => computeSvmScores(data, 0.5) },
  'SVM, nu 0.1': { column: 'ocsvm_nu01_auc', seeds: [0], run: (data: Matrix) => computeSvmScores(data, 0.1) },
};

export function readOutlierSet(name: string): { data: Matrix; labels: number[] } {
  const rows = readTable(`outliers/adbench/${name}.csv.gz`).map((row) => Object.values(row).map(Number));
  const labels = rows.map((row) => row.pop()!);
  return { data: standardizeColumns(createMatrix(rows)), labels };
}

export interface OutlierResult {
  dataset: string;
  algorithm: string;
  auc: number;
  reference: number;
}

export function evaluateOutliers(): OutlierResult[] {
  return readTable('outliers/adbench/reference.csv').flatMap((references) => {
    const dataset = references.dataset!;
    const { data, labels } = readOutlierSet(dataset);
    return Object.entries(ALGORITHMS).map(([algorithm, { column, seeds, run }]): OutlierResult => ({
      dataset,
      algorithm,
      auc: computeMean(seeds.map((seed) => computeRocAuc(run(data, seed), labels))),
      reference: Number(references[column]),
    }));
  });
}

export function computeReferenceDistances(results: OutlierResult[], algorithm: string): number[] {
  return results
    .filter((result) => result.algorithm === algorithm)
    .map(({ auc, reference }) => Math.abs(auc - reference));
}

export function reportOutliers(): void {
  const results = evaluateOutliers();
  const rows = new Map<string, Record<string, string>>();
  for (const { dataset, algorithm, auc, reference } of results)
    rows.set(dataset, {
      set: dataset,
      ...rows.get(dataset),
      [algorithm]: `${auc.toFixed(4)} (${reference.toFixed(4)})`,
    });
  printTable("ROC-AUC (scikit-learn's)", [...rows.values()]);
  printTable(
    'Distance from the reference',
    Object.keys(ALGORITHMS).map((algorithm) => {
      const distances = computeReferenceDistances(results, algorithm);
      return { algorithm, mean: computeMean(distances).toFixed(4), largest: Math.max(...distances).toFixed(4) };
    }),
  );
}
