// Isolation Forest, LOF and a One-Class SVM on one scale, for rows whose columns run from 0 to about 1.
import { isolationForest } from './isolation-forest.ts';
import { createLofDetector } from './local-outlier-factor.ts';
import { createMatrix, type Row } from './matrix.ts';
import { createOneClassSvm } from './one-class-svm.ts';
import type { OutlierDetector } from './outlier-detector.ts';
import type { EnsembleMember } from './reliability-gate.ts';
import type { SvmModel } from './smo.ts';
import { getQuantile, sortAscending } from './statistics.ts';

/** A model scores 0 at the median of its training rows, and 1 at this quantile. */
const CALIBRATION_QUANTILE = 0.95;

interface Algorithm {
  detector: OutlierDetector<unknown>;
  /** Maps a raw score to a scale that is roughly linear in the degree of abnormality. */
  normalizeScore(score: number, model: never): number;
  /** Lower bound of the spread, so that identical training rows do not inflate the score of a small difference. */
  minSpread: number;
}

const ALGORITHMS: Algorithm[] = [
  { detector: isolationForest, normalizeScore: (score) => score, minSpread: 0.1 },
  { detector: createLofDetector({ resolution: 0.25 }), normalizeScore: (score) => score, minSpread: 1 },
  {
    detector: createOneClassSvm({ nu: 0.5, gamma: 0.1 }),
    normalizeScore: (score, { rho }: SvmModel) => score / rho,
    minSpread: 0.05,
  },
];

export const ALGORITHM_COUNT = ALGORITHMS.length;

export interface OutlierModel {
  algorithm: number;
  fitted: unknown;
  median: number;
  spread: number;
}

export function fitOutlierEnsemble(rows: Row[], seed: number): OutlierModel[] {
  const data = createMatrix(rows);
  return ALGORITHMS.map((definition, algorithm) => {
    const { model, scores } = definition.detector.fit(data, seed);
    const sortedScores = sortAscending(scores.map((score) => definition.normalizeScore(score, model as never)));
    const median = getQuantile(sortedScores, 0.5);
    return {
      algorithm,
      fitted: model,
      median,
      spread: Math.max(definition.minSpread, getQuantile(sortedScores, CALIBRATION_QUANTILE) - median),
    };
  });
}

/** `score` runs from 0 to 1, and passes a half where the models begin to vote that the row is abnormal. */
export function predictOutlierEnsemble(
  members: EnsembleMember<OutlierModel>[],
  row: Row,
): { score: number; votes: boolean[] } {
  let total = 0;
  let totalWeight = 0;
  const votes = members.map(({ model: { algorithm, fitted: fittedModel, median, spread }, weight }) => {
    const definition = ALGORITHMS[algorithm]!;
    const outlierScore =
      Math.max(
        0,
        definition.normalizeScore(definition.detector.score(fittedModel, row), fittedModel as never) - median,
      ) / spread;
    total += weight * outlierScore;
    totalWeight += weight;
    return outlierScore > 1;
  });
  return { score: total / (total + totalWeight), votes };
}
