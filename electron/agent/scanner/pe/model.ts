// The stacked ensemble that classifies PE headers.
import { LEAF } from '../../../ml/forest.ts';
import { toLogOdds, sigmoid } from '../../../ml/logistic.ts';
import { predictStack, type Stack } from '../../../ml/stack.ts';
import { computeMean } from '../../../ml/statistics.ts';
import { predictEnsemble, type Ensemble } from '../../../ml/tree-learners.ts';
import { PE_FEATURE_NAMES, extractPeFeatures } from './features.ts';
import type { PeHeaders } from './headers.ts';

export interface Guard {
  /** One from each fold. */
  models: Ensemble[];
  threshold: number;
}

export interface PeModel {
  thresholds: { suspicious: number; malicious: number };
  stack: Stack;
  /** A second model whose score header edits cannot lower. Absent from older model files. */
  guard?: Guard;
}

export type ModelVerdict = 'clean' | 'suspicious' | 'malicious';

/** On the stack's scale, capped at `thresholds.malicious`: the guard alone is not accurate enough for that verdict. */
export function computeGuardScore({ guard, thresholds }: PeModel, features: number[]): number {
  if (!guard) return 0;
  const probability = computeMean(guard.models.map((model) => predictEnsemble(model, features)));
  return Math.min(
    thresholds.malicious,
    sigmoid(toLogOdds(probability) - toLogOdds(guard.threshold) + toLogOdds(thresholds.suspicious)),
  );
}

export function classifyHeaders(model: PeModel, headers: PeHeaders): { verdict: ModelVerdict; score: number } {
  const features = extractPeFeatures(headers);
  const score = Math.max(predictStack(model.stack, features), computeGuardScore(model, features));
  const { suspicious, malicious } = model.thresholds;
  return { verdict: score > malicious ? 'malicious' : score > suspicious ? 'suspicious' : 'clean', score };
}

function isProbability(value: unknown): boolean {
  return typeof value === 'number' && value >= 0 && value <= 1;
}

/**
 * Whether every tree path ends at a leaf and every score is a probability. A NaN score would be classified as
 * clean.
 */
export function isValidModel({ stack, guard, thresholds }: PeModel): boolean {
  const isValidEnsemble = (
    { boosted, forest: { roots, column, value, left } }: Ensemble,
    inputCount: number,
  ): boolean =>
    roots.length > 0 &&
    [...roots].every((root) => root < column.length) &&
    [...column].every(
      (featureIndex, node) =>
        Number.isFinite(value[node]) &&
        (featureIndex === LEAF
          ? boosted || isProbability(value[node])
          : featureIndex >= 0 && featureIndex < inputCount && left[node]! > node && left[node]! + 1 < column.length),
    );
  return (
    [thresholds.suspicious, thresholds.malicious, guard ? guard.threshold : 0].every(isProbability) &&
    thresholds.suspicious <= thresholds.malicious &&
    isValidEnsemble(stack.meta, stack.base.length) &&
    [...stack.base, ...(guard ? [guard.models] : [])].every(
      (models) => models.length > 0 && models.every((model) => isValidEnsemble(model, PE_FEATURE_NAMES.length)),
    )
  );
}
