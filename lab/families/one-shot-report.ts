import { readNetwork } from '../../electron/agent/scanner/families/similarity.ts';
import { pickRandom, createSeededRandom } from '../../electron/ml/random.ts';
import { computeMean, getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import { startWasmBackend } from '../../electron/ml/wasm-backend.ts';
import { printTable } from '../report.ts';
import { getFoldPath } from './networks.ts';
import {
  computeAccuracy,
  createHashSimilarity,
  createNetworkSimilarity,
  computePixelSimilarity,
  loadMalwareFolds,
  generateTasks,
} from './one-shot.ts';

const RESAMPLE_COUNT = 4000;
const HEADLINE_WAYS = 5;

/** The accuracy of each method on one unseen family. */
export interface FamilyResult {
  ways: number;
  fold: number;
  network: number;
  pixels: number;
  hash: number;
}

export async function evaluateOneShot(): Promise<FamilyResult[]> {
  await startWasmBackend();
  const folds = loadMalwareFolds();
  const maxWays = Math.min(...folds.map(({ length }) => length));
  return folds.flatMap((families, fold) => {
    const [network, pixels, hash] = [
      createNetworkSimilarity(readNetwork(getFoldPath(fold))),
      computePixelSimilarity,
      createHashSimilarity(families),
    ];
    return Array.from({ length: maxWays - 1 }, (_, index) => index + 2).flatMap((ways) =>
      generateTasks(families, ways, createSeededRandom(ways)).map((tasks) => ({
        ways,
        fold,
        network: computeAccuracy(tasks, network),
        pixels: computeAccuracy(tasks, pixels),
        hash: computeAccuracy(tasks, hash),
      })),
    );
  });
}

/** Bootstraps over families, not tasks, because the uncertainty is about unseen families. */
function formatWithInterval(values: number[]): string {
  const random = createSeededRandom(1);
  const means = sortAscending(
    Array.from({ length: RESAMPLE_COUNT }, () => computeMean(values.map(() => pickRandom(values, random)))),
  );
  const formatPoints = (fraction: number, digits = 0): string => (100 * fraction).toFixed(digits);
  return `${formatPoints(computeMean(values), 1)} (${formatPoints(getQuantile(means, 0.025))} to ${formatPoints(getQuantile(means, 0.975))})`;
}

function printAccuracyTable(title: string, results: FamilyResult[], groupKey: 'ways' | 'fold'): void {
  const rows = [...new Set(results.map((result) => result[groupKey]))].map((key) => {
    const formatColumn = (getValue: (result: FamilyResult) => number): string =>
      formatWithInterval(results.filter((result) => result[groupKey] === key).map(getValue));
    return {
      [groupKey]: key,
      network: formatColumn(({ network }) => network),
      'nearest neighbour': formatColumn(({ pixels }) => pixels),
      'average hash': formatColumn(({ hash }) => hash),
      "network's lead": formatColumn(({ network, pixels }) => network - pixels),
    };
  });
  printTable(title, rows);
}

export async function reportOneShot(): Promise<void> {
  const results = await evaluateOneShot();
  printAccuracyTable('One-shot accuracy on unseen families, in percent, with 95% intervals', results, 'ways');
  printAccuracyTable(
    `${HEADLINE_WAYS}-way, by fold. Fold 0 was used for tuning`,
    results.filter(({ ways }) => ways === HEADLINE_WAYS),
    'fold',
  );
}
