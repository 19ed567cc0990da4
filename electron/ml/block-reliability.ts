// Ni, Chen, Tong and Li: a block of samples is reliable if random subsets of the ensemble classify it alike.
import { createIndices } from './matrix.ts';
import { drawIndices, type Random } from './random.ts';
import { computeMean } from './statistics.ts';

/** S: how many committees are drawn. Each has half of the models. */
const COMMITTEE_COUNT = 8;
/** μ: the weight of accuracy against stability. */
const ACCURACY_WEIGHT = 0.5;

export interface VotedSample {
  /** Whether each model classifies the sample as abnormal. */
  votes: boolean[];
  /** The pseudo-label: the supplied label if there is one, otherwise the majority vote. */
  isAbnormal: boolean;
}

export function computeMajorityVote(
  votes: boolean[],
  weights: number[],
  voters: Iterable<number> = weights.keys(),
): boolean {
  let voteMargin = 0;
  for (const voter of voters) voteMargin += votes[voter] ? weights[voter]! : -weights[voter]!;
  return voteMargin > 0;
}

export function computeAccuracy(
  block: VotedSample[],
  predict: (sample: VotedSample, index: number) => boolean,
): number {
  return computeMean(block.map((sample, index) => Number(predict(sample, index) === sample.isAbnormal)));
}

/** 0 if every committee is right about every sample. */
export function computeFluctuation(block: VotedSample[], weights: number[], random: Random): number {
  const predictions = Array.from({ length: COMMITTEE_COUNT }, () => {
    const committee = drawIndices(createIndices(weights.length), Math.ceil(weights.length / 2), random);
    return block.map(({ votes }) => computeMajorityVote(votes, weights, committee));
  });
  const errors = predictions.map(
    (committeePredictions) => 1 - computeAccuracy(block, (_, index) => committeePredictions[index]!),
  );
  const abnormalRatios = block.map((_, index) =>
    computeMean(predictions.map((committeePredictions) => Number(committeePredictions[index]))),
  );
  const inaccuracy = Math.sqrt(computeMean(errors.map((error) => error ** 2)));
  const instability = computeMean(abnormalRatios.map((ratio) => 4 * ratio * (1 - ratio)));
  return ACCURACY_WEIGHT * inaccuracy + (1 - ACCURACY_WEIGHT) * instability;
}
