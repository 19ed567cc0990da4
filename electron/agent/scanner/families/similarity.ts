// Combines three similarity measures of two files: shared text, TLSH distance and the Siamese network's score.
import { readFileSync } from 'node:fs';
import { getPackagePath } from '../../../instance/paths.ts';
import { SiameseNetwork } from '../../../ml/siamese.ts';
import { estimateTextSimilarity } from '../../../ml/text-sketch.ts';
import { computeTlshDistance } from '../../../ml/tlsh.ts';
import type { Fingerprint } from './fingerprint.ts';

export const NETWORK_FILE = getPackagePath('resources', 'models', 'families.bin');
/** Files that share less text are not compared further, so most files need no byte image or TLSH. */
export const MIN_SHARED_TEXT = 0.2;
/** Lower bound of the network's log-odds. Lower values carry no further information. */
const MIN_LOG_ODDS = -10;

export function readNetwork(file = NETWORK_FILE): SiameseNetwork {
  return new SiameseNetwork(new Float32Array(new Uint8Array(readFileSync(file)).buffer));
}

/** Each measure is higher for more similar files. */
export function computeSimilarityMeasures(network: SiameseNetwork, first: Fingerprint, second: Fingerprint): number[] {
  return [
    estimateTextSimilarity(first.text, second.text),
    -Math.log(10 + computeTlshDistance(first.tlsh, second.tlsh)),
    Math.max(MIN_LOG_ODDS, network.compareImages(first.image, second.image)),
  ];
}

/**
 * Fitted by `npm run lab -- families-calibrate`: similarity is 1 for the same file, `MATCH_SIMILARITY` at the
 * threshold.
 */
export interface Calibration {
  weights: number[];
  bias: number;
}

export const MATCH_SIMILARITY = 0.5;
export const NEAR_COPY_SIMILARITY = 0.85;

export function computeSimilarity({ weights, bias }: Calibration, measures: number[]): number {
  return measures.reduce((sum, measure, index) => sum + measure * weights[index]!, bias);
}
