// Trains the shipped network, and one for each fold with that fold's malware held out.
import { writeFileSync } from 'node:fs';
import { NETWORK_FILE } from '../../electron/agent/scanner/families/similarity.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { createSeededRandom } from '../../electron/ml/random.ts';
import { readCorpus } from '../pe/benign-corpus.ts';
import { generateFamilies } from './synthetic-families.ts';
import { hasPair, loadMalwareFolds } from './one-shot.ts';
import { createInitialWeights, trainNetwork, startNativeBackend, type Schedule } from './training.ts';

const PRETRAINING_SCHEDULE: Schedule = { stepCount: 700, learningRate: 0.003 };
const FINE_TUNING_SCHEDULE: Schedule = { stepCount: 200, learningRate: 0.001 };

export function getFoldPath(fold: number): string {
  return getPackagePath('lab', 'families', `fold-${fold}.bin`);
}

export function trainNetworks(corpus: string): void {
  startNativeBackend();
  const folds = loadMalwareFolds();
  const benignFiles = readCorpus(corpus).filter(({ split }) => split === 'train');
  const syntheticFamilies = generateFamilies(benignFiles, createSeededRandom(1));
  console.log(`Made ${syntheticFamilies.length} families from harmless programs.`);
  const random = createSeededRandom(2);
  const pretrainedWeights = trainNetwork(
    createInitialWeights(random),
    [syntheticFamilies],
    PRETRAINING_SCHEDULE,
    random,
  );
  const fineTuneNetwork = (file: string, heldOutFold?: number): void => {
    const malware = folds.filter((_, fold) => fold !== heldOutFold).flat();
    writeFileSync(
      file,
      trainNetwork(pretrainedWeights, [syntheticFamilies, malware.filter(hasPair)], FINE_TUNING_SCHEDULE, random),
    );
    console.log(`Wrote ${file}`);
  };
  folds.forEach((_, fold) => fineTuneNetwork(getFoldPath(fold), fold));
  fineTuneNetwork(NETWORK_FILE);
}
