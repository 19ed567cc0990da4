// The compared detectors. Each scores a frame before training on it. A score above 0.5 is anomalous.
import { getHostPairKey } from '../../electron/agent/detectors/traffic/conversations.ts';
import { FrameEncoder, type FeatureWeights } from '../../electron/agent/detectors/traffic/encoding.ts';
import { ENSEMBLE_SETTINGS, FrameScorer, WEIGHT_VECTORS } from '../../electron/agent/detectors/traffic/frame-scorer.ts';
import { createEnsembleState } from '../../electron/ml/pca-ensemble.ts';
import { fitPca, computePcaScore } from '../../electron/ml/pca.ts';
import { sampleItems, createSeededRandom } from '../../electron/ml/random.ts';
import { computeMean, getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import type { Frame } from './frames.ts';

export type ScoringMethod = (frames: Frame[]) => number[];
type Scorer = (row: Float64Array) => number;

/** The paper's three features, folded into one number. */
const PUBLISHED_VECTOR: FeatureWeights[] = [{ length: 0.1, protocol: 0.1, gap: 0.1, opens: 0, closes: 0, churn: 0 }];
const CLUSTER_COUNT = 10;
const KMEANS_ITERATION_COUNT = 20;

/** With `usesCheckLabels`, the findings of the heuristic checks label the frames, as in the product. */
function createAdaptiveMethod(vectors = WEIGHT_VECTORS, usesCheckLabels = false): ScoringMethod {
  return (frames) => {
    const encoder = new FrameEncoder(vectors);
    const reportedPairs = new Set<number>();
    const frameScorer = new FrameScorer(createEnsembleState(), (endpoints) =>
      reportedPairs.has(getHostPairKey(endpoints)) ? 'incident' : undefined,
    );
    return frames.map((frame) => {
      if (usesCheckLabels && frame.hasReportedAttack) reportedPairs.add(getHostPairKey(frame));
      const row = encoder.encodeFrame(frame.features);
      const score = frameScorer.scoreRow(row);
      if (frame.isTrainingSample) frameScorer.offerFrame(frame, row, score, frame.time);
      return score;
    });
  };
}

/** Trains on the warm-up frames, then retrains on the latest frames after every `period` training frames. */
function createBatchMethod(fit: (rows: Float64Array[]) => Scorer, period = Infinity): ScoringMethod {
  return (frames) => {
    const encoder = new FrameEncoder(WEIGHT_VECTORS);
    const rows: Float64Array[] = [];
    let scorer: Scorer | undefined;
    let lastTrainingRowCount = 0;
    return frames.map(({ features, isWarmUp, isTrainingSample }) => {
      if (scorer ? rows.length - lastTrainingRowCount >= period : !isWarmUp) {
        scorer = fit(scorer ? rows.slice(-ENSEMBLE_SETTINGS.reservoirSize) : rows);
        lastTrainingRowCount = rows.length;
      }
      const row = encoder.encodeFrame(features);
      if (isTrainingSample) rows.push(row.slice());
      return scorer?.(row) ?? 0;
    });
  };
}

function fitPcaScorer(rows: Float64Array[]): Scorer {
  const model = fitPca(rows, ENSEMBLE_SETTINGS, createSeededRandom(0));
  return (row) => computePcaScore(model, row);
}

/** Whisper: k-means, and the distance to the nearest centre. */
function fitKMeansScorer(rows: Float64Array[]): Scorer {
  let centers = sampleItems(rows, CLUSTER_COUNT, createSeededRandom(0));
  const computeDistances = (row: Float64Array): number[] =>
    centers.map((center) => center.reduce((sum, value, index) => sum + (value - row[index]!) ** 2, 0));
  for (let round = 0; round < KMEANS_ITERATION_COUNT; round++) {
    const assignments = rows
      .map(computeDistances)
      .map((rowDistances) => rowDistances.indexOf(Math.min(...rowDistances)));
    centers = centers.map((center, cluster) => {
      const members = rows.filter((_, index) => assignments[index] === cluster);
      return members.length > 0 ? center.map((_, column) => computeMean(members.map((row) => row[column]!))) : center;
    });
  }
  const computeError = (row: Float64Array): number => Math.min(...computeDistances(row));
  const limit = Math.max(
    ENSEMBLE_SETTINGS.minLimit,
    ENSEMBLE_SETTINGS.margin * getQuantile(sortAscending(rows.map(computeError)), ENSEMBLE_SETTINGS.normalQuantile),
  );
  return (row) => computeError(row) / (computeError(row) + limit);
}

export const METHODS = {
  'adaptive ensemble': createAdaptiveMethod(),
  'fixed PCA': createBatchMethod(fitPcaScorer),
  'periodic retraining': createBatchMethod(fitPcaScorer, ENSEMBLE_SETTINGS.maxBlockSize),
  'Whisper-style clusters': createBatchMethod(fitKMeansScorer),
  'ensemble, published features': createAdaptiveMethod(PUBLISHED_VECTOR),
  'ensemble, told by the checks': createAdaptiveMethod(WEIGHT_VECTORS, true),
} satisfies Record<string, ScoringMethod>;
