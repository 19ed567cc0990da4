// Fits the shipped stack, and sets its thresholds from out-of-fold scores.
import type { Feature } from '../../electron/agent/robustness/measure.ts';
import { HEADER_VALUES } from '../../electron/agent/robustness/pe-target.ts';
import { PE_FEATURE_NAMES } from '../../electron/agent/scanner/pe/features.ts';
import { isDll, PE32_PLUS } from '../../electron/agent/scanner/pe/headers.ts';
import type { PeModel } from '../../electron/agent/scanner/pe/model.ts';
import { createMatrix } from '../../electron/ml/matrix.ts';
import { createSeededRandom } from '../../electron/ml/random.ts';
import { fitFolds, fitStack, FOLD_COUNT } from '../../electron/ml/stack.ts';
import { computeMean, getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import { createBaggingLearner, createBoostingLearner } from '../../electron/ml/tree-learners.ts';
import { getHashBucket, USER_DIRECTORY_TABLE, PRESENT_DAY_TABLE, type Sample } from './tables.ts';

const LEARNERS = {
  base: [
    createBaggingLearner({ treeCount: 12, minLeafWeight: 2, useRandomSplits: true }),
    createBaggingLearner({ treeCount: 16, minLeafWeight: 2 }),
    createBoostingLearner({ treeCount: 60, depth: 12, leaves: 64, learningRate: 0.18, columnSampleRatio: 0.4 }),
    createBoostingLearner({ treeCount: 70, depth: 6, learningRate: 0.2, columnSampleRatio: 0.4 }),
  ],
  meta: createBoostingLearner({ treeCount: 160, depth: 2, rising: true, learningRate: 0.06, columnSampleRatio: 0.5 }),
};

/** Returns the columns of the features that are raw header values with the given `freedom`. */
function getColumnsByFreedom(freedom: Feature['freedom']): number[] {
  const names = HEADER_VALUES.filter((value) => value.freedom === freedom).map(({ name }) => name);
  return PE_FEATURE_NAMES.flatMap((name, column) =>
    names.includes(name === 'usualBase' ? 'ImageBase' : name) ? column : [],
  );
}

const GUARD_LEARNER = createBoostingLearner({
  treeCount: 90,
  depth: 9,
  learningRate: 0.2,
  columnSampleRatio: 0.7,
  allowedColumns: [...getColumnsByFreedom('none'), ...getColumnsByFreedom('up')],
  monotone: getColumnsByFreedom('up'),
});
/**
 * The guard has too few features for group balancing. Its weights prioritize no false positives on current software.
 */
const GUARD_WEIGHTS = { malware: 0.5, older: 1, presentDay: 3 };

/** The maximum fraction of benign rows that each verdict may flag, with a separate limit for each source. */
const FALSE_ALARM_RATES = {
  unguarded: { current: 0.01, older: 0.04 },
  guard: { current: 0.0025, older: 0.02 },
  suspicious: { current: 0.01, older: 0.032 },
  malicious: { current: 0.0003, older: 0.001 },
};
/** The total weight of a publisher with n files is this value times sqrt(n). */
const PUBLISHER_WEIGHT = 40;
/** At 1, the rarer class of a group would weigh as much as the other. */
const BALANCE_EXPONENT = 0.65;
const MALWARE_WEIGHT_RANGE = { min: 0.3, max: 5 };

export function getGroupName({ headers }: Sample): string {
  return `${headers.Magic === PE32_PLUS ? 64 : 32}-bit ${isDll(headers) ? 'DLLs' : 'programs'}`;
}

function createGroupCounter(samples: Sample[], getKey: (sample: Sample) => string): (sample: Sample) => number {
  const sizes = new Map<string, number>();
  for (const sample of samples) sizes.set(getKey(sample), (sizes.get(getKey(sample)) ?? 0) + 1);
  return (sample) => sizes.get(getKey(sample)) ?? 0;
}

/**
 * Nearly all 64-bit files and DLLs are benign, and other fields correlate with both groups. Upweighting each group's
 * minority class keeps the model from using the group as a proxy for the label.
 */
function computeSampleWeights(samples: Sample[]): number[] {
  const getClassSize = createGroupCounter(samples, (sample) => `${getGroupName(sample)} ${sample.isMalware}`);
  const getPublisherSize = createGroupCounter(samples, (sample) => `${sample.publisher} ${getGroupName(sample)}`);
  const weights = samples.map((sample) => {
    if (sample.table === PRESENT_DAY_TABLE) return Math.max(1, PUBLISHER_WEIGHT / Math.sqrt(getPublisherSize(sample)));
    const rarity =
      (getClassSize({ ...sample, isMalware: !sample.isMalware }) / getClassSize(sample)) ** BALANCE_EXPONENT;
    return sample.isMalware
      ? Math.min(MALWARE_WEIGHT_RANGE.max, Math.max(MALWARE_WEIGHT_RANGE.min, rarity))
      : Math.max(1, rarity);
  });
  const meanWeight = computeMean(weights);
  return weights.map((weight) => weight / meanWeight);
}

/** `hasGuard` is false only for ablation measurements. */
export function trainStack(samples: Sample[], hasGuard = true): PeModel {
  const trainingSet = {
    data: createMatrix(samples.map(({ features }) => features)),
    labels: samples.map(({ isMalware }) => Number(isMalware)),
    weights: computeSampleWeights(samples),
    // A whole publisher in one fold, so that its scores are those of a publisher that the model has not seen.
    folds: samples.map(({ publisher, groupKey }) => getHashBucket(`fold ${publisher ?? groupKey}`, FOLD_COUNT)),
  };
  const computeCutoff = (outOfFold: number[], isCurrent: boolean, falseAlarmRate: number): number => {
    const isIncluded = ({ isMalware, table }: Sample): boolean =>
      !isMalware && [PRESENT_DAY_TABLE, USER_DIRECTORY_TABLE].includes(table) === isCurrent;
    const scores = outOfFold.filter((_, row) => isIncluded(samples[row]!));
    return scores.length > 0 ? getQuantile(sortAscending(scores), 1 - falseAlarmRate) : 0;
  };
  const computeThreshold = (outOfFold: number[], { current, older }: typeof FALSE_ALARM_RATES.guard): number =>
    Math.max(computeCutoff(outOfFold, true, current), computeCutoff(outOfFold, false, older));

  const random = createSeededRandom(1);
  const { stack, outOfFold } = fitStack(trainingSet, LEARNERS, random);
  const maliciousThreshold = computeThreshold(outOfFold, FALSE_ALARM_RATES.malicious);
  if (!hasGuard)
    return {
      stack,
      thresholds: {
        suspicious: computeThreshold(outOfFold, FALSE_ALARM_RATES.unguarded),
        malicious: maliciousThreshold,
      },
    };

  const weights = samples.map(({ isMalware, table }, row) =>
    table === PRESENT_DAY_TABLE
      ? GUARD_WEIGHTS.presentDay * trainingSet.weights[row]!
      : GUARD_WEIGHTS[isMalware ? 'malware' : 'older'],
  );
  const [guards] = fitFolds({ ...trainingSet, weights }, [GUARD_LEARNER], random);
  const guard = { models: guards!.models, threshold: computeThreshold(guards!.outOfFold, FALSE_ALARM_RATES.guard) };
  const combinedScores = outOfFold.map((score, row) =>
    guards!.outOfFold[row]! > guard.threshold ? Math.max(score, maliciousThreshold) : score,
  );
  return {
    stack,
    guard,
    thresholds: {
      suspicious: computeThreshold(combinedScores, FALSE_ALARM_RATES.suspicious),
      malicious: maliciousThreshold,
    },
  };
}
