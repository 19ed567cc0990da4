// Open-set family classification: fits the weights and threshold, and evaluates each similarity feature alone.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import {
  computeFingerprint,
  MIN_SAMPLE_BYTES,
  readCommonText,
  type Fingerprint,
} from '../../electron/agent/scanner/families/fingerprint.ts';
import {
  MIN_SHARED_TEXT,
  computeSimilarity,
  MATCH_SIMILARITY,
  NEAR_COPY_SIMILARITY,
  readNetwork,
  computeSimilarityMeasures,
  type Calibration,
} from '../../electron/agent/scanner/families/similarity.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { createMatrix } from '../../electron/ml/matrix.ts';
import { pickRandom, sampleItems, createSeededRandom } from '../../electron/ml/random.ts';
import { computeMean, getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import { startWasmBackend } from '../../electron/ml/wasm-backend.ts';
import { readCorpus, type BenignFile } from '../pe/benign-corpus.ts';
import { fitLogisticWeights } from '../pe/paper-classifiers.ts';
import { formatPercent, printTable } from '../report.ts';
import { applyMutations } from './synthetic-families.ts';
import { readPrograms } from './releases.ts';

/**
 * Per pair: a tenth of what a 0.1% rate per file allows with 20 families, as the common text was fitted on these
 * publishers.
 */
const FALSE_MATCH_RATE = 0.000005;
const FILES_PER_PUBLISHER = 40;
const MAX_FILE_BYTES = 32 * 2 ** 20;
const MUTATED_COPIES = { count: 300, maxBytes: 2 ** 21 };
/** The regression uses this many unrelated pairs per feature, those with the highest similarity. */
const HARD_NEGATIVE_COUNT = 3000;

const COMBINATIONS: Record<string, number[]> = {
  network: [2],
  TLSH: [1],
  'network and TLSH': [1, 2],
  text: [0],
  'text and TLSH': [0, 1],
  'all three': [0, 1, 2],
};

/** The similarity features of each pair of files. */
export interface PairFeatures {
  releases: number[][];
  copies: number[][];
  unrelated: number[][];
  identical: number[];
}

/** Packages bundle each other's libraries, which must not count as unrelated. The name stem identifies most of them. */
function getNameStem({ path }: BenignFile): string {
  return /(?:lib|_)?([a-z\d]{0,2}[a-z]{0,3})[^/\\]*$/.exec(path.toLowerCase().split(/[/\\]/).at(-1)!)![1]!;
}

function computePairFeatures(corpus: string, corpusFiles: BenignFile[], split: BenignFile['split']): PairFeatures {
  const [network, commonText, random] = [readNetwork(), readCommonText(), createSeededRandom(1)];
  const createFingerprint = (bytes: Buffer): Fingerprint => ({ ...computeFingerprint(bytes, commonText) });
  const fingerprintFile = (path: string): Fingerprint => createFingerprint(readFileSync(path));
  const getFileSize = ({ path }: BenignFile): number => statSync(path).size;
  const eligibleFiles = corpusFiles.filter(
    (file) => file.split === split && getFileSize(file) >= MIN_SAMPLE_BYTES && getFileSize(file) <= MAX_FILE_BYTES,
  );
  const files = [...new Set(eligibleFiles.map(({ publisher }) => publisher))]
    .flatMap((name) =>
      sampleItems(
        eligibleFiles.filter(({ publisher }) => publisher === name),
        FILES_PER_PUBLISHER,
        random,
      ),
    )
    .map((file) => ({ ...file, stem: getNameStem(file), fingerprint: fingerprintFile(file.path) }));
  const smallFiles = files.filter((file) => getFileSize(file) <= MUTATED_COPIES.maxBytes);
  const readOtherFile = (): Buffer => readFileSync(pickRandom(smallFiles, random).path);
  return {
    releases: readPrograms(corpus, split).flatMap(({ enrolledPath, adjacentPaths }) => {
      const sample = fingerprintFile(enrolledPath);
      return adjacentPaths.map((path) => computeSimilarityMeasures(network, sample, fingerprintFile(path)));
    }),
    copies: sampleItems(smallFiles, MUTATED_COPIES.count, random).map((file) =>
      computeSimilarityMeasures(
        network,
        file.fingerprint,
        createFingerprint(applyMutations(readFileSync(file.path), 1, readOtherFile, random)),
      ),
    ),
    unrelated: files.flatMap((file, index) =>
      files
        .slice(0, index)
        .filter(({ publisher, stem }) => publisher !== file.publisher && stem !== file.stem)
        .map((otherFile) => computeSimilarityMeasures(network, file.fingerprint, otherFile.fingerprint)),
    ),
    identical: computeSimilarityMeasures(network, files[0]!.fingerprint, files[0]!.fingerprint),
  };
}

function scorePair(calibration: Calibration, features: number[]): number {
  return calibration.weights[0] !== 0 && features[0]! < MIN_SHARED_TEXT
    ? -Infinity
    : computeSimilarity(calibration, features);
}

function fitCalibration(
  { releases, copies, unrelated, identical }: PairFeatures,
  featureIndices: number[],
): Calibration {
  // Oversamples the few real releases, so that their total weight equals that of the mutated copies.
  const positivePairs = [...copies, ...copies.map((_, index) => releases[index % releases.length]!)];
  const negativePairs = featureIndices.flatMap((featureIndex) =>
    unrelated.toSorted((a, b) => b[featureIndex]! - a[featureIndex]!).slice(0, HARD_NEGATIVE_COUNT),
  );
  const rows = [...positivePairs, ...negativePairs];
  const centers = identical.map((_, featureIndex) => computeMean(rows.map((features) => features[featureIndex]!)));
  const data = createMatrix(
    rows.map((features) =>
      features.map((value, featureIndex) =>
        featureIndices.includes(featureIndex) ? value - centers[featureIndex]! : 0,
      ),
    ),
  );
  const fittedWeights = fitLogisticWeights(
    data,
    rows.map((_, row) => Number(row < positivePairs.length)),
  );
  const rawCalibration = {
    weights:
      featureIndices.length === 1
        ? identical.map((_, featureIndex) => Number(featureIndex === featureIndices[0]))
        : [...fittedWeights.subarray(0, -1)],
    bias: 0,
  };
  const threshold =
    getQuantile(sortAscending(unrelated.map((features) => scorePair(rawCalibration, features))), 1 - FALSE_MATCH_RATE) +
    1e-6;
  const scale = (1 - MATCH_SIMILARITY) / (computeSimilarity(rawCalibration, identical) - threshold);
  return {
    weights: rawCalibration.weights.map((weight) => weight * scale),
    bias: MATCH_SIMILARITY - threshold * scale,
  };
}

function printFeatureTable(
  title: string,
  trainingPairs: PairFeatures,
  { releases, copies, unrelated }: PairFeatures,
): void {
  const rows = Object.entries(COMBINATIONS).map(([name, featureIndices]) => {
    const calibration = fitCalibration(trainingPairs, featureIndices);
    const countMatches = (pairs: number[][], minScore = MATCH_SIMILARITY): number =>
      pairs.filter((features) => scorePair(calibration, features) >= minScore).length;
    return {
      'judged by': name,
      [`${releases.length} neighbouring releases`]: formatPercent(countMatches(releases), releases.length, 0),
      [`${copies.length} changed copies`]: formatPercent(countMatches(copies), copies.length, 0),
      [`${unrelated.length} unrelated pairs`]: countMatches(unrelated),
      'of those, as near copies': countMatches(unrelated, NEAR_COPY_SIMILARITY),
    };
  });
  printTable(title, rows);
}

function writeCalibration(trainingPairs: PairFeatures): void {
  const calibration = fitCalibration(trainingPairs, COMBINATIONS['all three']!);
  writeFileSync(
    getPackagePath('resources', 'models', 'families.json'),
    `${JSON.stringify(calibration, undefined, 2)}\n`,
  );
}

export async function calibrateFamilies(corpus: string): Promise<void> {
  await startWasmBackend();
  const files = readCorpus(corpus);
  const trainingPairs = computePairFeatures(corpus, files, 'train');
  writeCalibration(trainingPairs);
  printFeatureTable('Named among the training publishers', trainingPairs, trainingPairs);
  printFeatureTable('Named among the test publishers', trainingPairs, computePairFeatures(corpus, files, 'test'));
}
