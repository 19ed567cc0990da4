// N-way one-shot tasks on the backdoor images, with whole families held out.
import { readFileSync } from 'node:fs';
import { decode } from 'fast-png';
import { computeAverageHash } from '../../electron/ml/byte-image.ts';
import type { Row } from '../../electron/ml/matrix.ts';
import { pickRandom, sampleItems, type Random } from '../../electron/ml/random.ts';
import type { SiameseNetwork } from '../../electron/ml/siamese.ts';
import { computeMean } from '../../electron/ml/statistics.ts';
import { getDataPath, readTable } from '../data.ts';
import type { Family } from './synthetic-families.ts';

const IMAGE_DIRECTORY = 'images/backdoors-105';
const FOLD_COUNT = 3;
const TASKS_PER_FAMILY = 400;

/** Returns a higher value for more similar images. */
export type SimilarityFunction = (first: Uint8Array, second: Uint8Array) => number;

/** `choices[0]` belongs to the family of `query`. */
export interface Task {
  query: Uint8Array;
  choices: Uint8Array[];
}

/** Assigns families round-robin by size, so that each fold has large and small ones. */
export function loadMalwareFolds(): Family[][] {
  const families = new Map<string, Family>();
  for (const { file, family } of readTable(`${IMAGE_DIRECTORY}/index.csv`)) {
    const pixels = Uint8Array.from(decode(readFileSync(getDataPath(`${IMAGE_DIRECTORY}/${file}`))).data);
    families.getOrInsert(family!, []).push(pixels);
  }
  const sortedFamilies = [...families.values()].sort((a, b) => b.length - a.length);
  return Array.from({ length: FOLD_COUNT }, (_, fold) =>
    sortedFamilies.filter((_, rank) => rank % FOLD_COUNT === fold),
  );
}

export const hasPair = (family: Family): boolean => family.length > 1;

/** Generates TASKS_PER_FAMILY tasks for each family with at least two images. Singletons serve only as negatives. */
export function generateTasks(families: Family[], ways: number, random: Random): Task[][] {
  return families.filter(hasPair).map((family) => {
    const otherFamilies = families.filter((otherFamily) => otherFamily !== family);
    return Array.from({ length: TASKS_PER_FAMILY }, () => {
      const [query, positiveSample] = sampleItems(family, 2, random);
      return {
        query: query!,
        choices: [
          positiveSample!,
          ...sampleItems(otherFamilies, ways - 1, random).map((otherFamily) => pickRandom(otherFamily, random)),
        ],
      };
    });
  });
}

/** A tie among k top scores that includes the correct choice counts as 1/k. */
export function computeAccuracy(tasks: Task[], similarity: SimilarityFunction): number {
  return computeMean(
    tasks.map(({ query, choices }) => {
      const scores = choices.map((choice) => similarity(query, choice));
      const maxScore = Math.max(...scores);
      return scores[0] === maxScore ? 1 / scores.filter((score) => score === maxScore).length : 0;
    }),
  );
}

function computeNegativeSquaredDistance(first: Row, second: Row): number {
  let total = 0;
  for (let index = 0; index < first.length; index++) total -= (first[index]! - second[index]!) ** 2;
  return total;
}

export const computePixelSimilarity: SimilarityFunction = computeNegativeSquaredDistance;

export function createHashSimilarity(families: Family[]): SimilarityFunction {
  const hashes = new Map(families.flat().map((image) => [image, computeAverageHash(image)]));
  return (first, second) => computeNegativeSquaredDistance(hashes.get(first)!, hashes.get(second)!);
}

export function createNetworkSimilarity(network: SiameseNetwork): SimilarityFunction {
  return (first, second) => network.compareImages(first, second);
}
