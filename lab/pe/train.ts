// Trains the PE stack and prints the figures of its model card.
import { writeFileSync } from 'node:fs';
import { decodeModel, encodeModel, encodeModelText, STACK_FILE } from '../../electron/agent/scanner/pe/model-file.ts';
import { classifyHeaders, type PeModel } from '../../electron/agent/scanner/pe/model.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { computeRocAuc } from '../../electron/ml/statistics.ts';
import { UserError } from '../../electron/common/errors.ts';
import { isFinding } from '../../electron/protocol/events/record.ts';
import { hasData } from '../data.ts';
import { formatPercent, printTable } from '../report.ts';
import { writeProfiles } from './profiles.ts';
import { getGroupName, trainStack } from './stack-training.ts';
import {
  deduplicateSamples,
  loadDirectorySamples,
  PRESENT_DAY_TABLE,
  loadPresentDaySamples,
  loadPublicSamples,
  type Sample,
} from './tables.ts';

const MIN_MALWARE_COUNT = 50;
const YEAR_2020 = Date.UTC(2020, 0) / 1000;
const YEAR_2024 = Date.UTC(2024, 0) / 1000;

interface TrainOptions {
  benign?: string;
  malware?: string;
  out?: string;
  holdOutTables?: boolean;
}

function evaluateModel(groupName: string, model: PeModel, samples: Sample[]): Record<string, string | number> {
  const results = samples.map(({ headers, isMalware }) => ({ malware: isMalware, ...classifyHeaders(model, headers) }));
  const formatRates = (isMalwareClass: boolean): string => {
    const verdicts = results.filter(({ malware }) => malware === isMalwareClass).map(({ verdict }) => verdict);
    if (verdicts.length === 0) return 'none';
    const maliciousCount = verdicts.filter((verdict) => verdict === 'malicious').length;
    return `${formatPercent(verdicts.filter(isFinding).length, verdicts.length)} / ${formatPercent(maliciousCount, verdicts.length)} of ${verdicts.length}`;
  };
  const auc = computeRocAuc(
    results.map(({ score }) => score),
    results.map(({ malware }) => Number(malware)),
  );
  return {
    rows: groupName,
    malware: formatRates(true),
    benign: formatRates(false),
    'ROC-AUC': Number.isNaN(auc) ? 'n/a' : auc.toFixed(3),
  };
}

function createGroupFilters(samples: Sample[]): [string, (sample: Sample) => boolean][] {
  const tables = [...new Set(samples.map(({ table }) => table))];
  return [
    ['all', () => true],
    ['64-bit', (sample) => getGroupName(sample).startsWith('64')],
    ['DLLs', (sample) => getGroupName(sample).endsWith('DLLs')],
    ['64-bit DLLs', (sample) => getGroupName(sample) === '64-bit DLLs'],
    ['linker 14 (Visual Studio 2015 on)', ({ headers }) => headers.MajorLinkerVersion === 14],
    ['linked 2020 to 2023', ({ headers }) => headers.TimeDateStamp >= YEAR_2020 && headers.TimeDateStamp < YEAR_2024],
    ...tables.map((name): [string, (sample: Sample) => boolean] => [name, ({ table }) => table === name]),
  ];
}

function loadSamples({ benign, malware, out }: TrainOptions): Sample[] {
  if ((benign || malware) && !out) throw new UserError('With your own folders, name the new model with --out.');
  const userSamples = [
    ...(benign ? loadDirectorySamples(benign, false) : []),
    ...(malware ? loadDirectorySamples(malware, true) : []),
  ];
  if (!hasData && malware) console.log('The public tables are not in PICKET_DATA, so only your malware is learned.');
  const samples = deduplicateSamples([
    ...userSamples,
    ...loadPresentDaySamples(),
    ...(hasData || !malware ? loadPublicSamples() : []),
  ]);
  if (samples.filter((sample) => sample.isMalware).length < MIN_MALWARE_COUNT)
    throw new UserError(`Training needs at least ${MIN_MALWARE_COUNT} distinct malware files.`);
  return samples;
}

export function trainPe(options: TrainOptions): void {
  const samples = loadSamples(options);
  const [trainingSamples, testSamples] = ['train', 'test'].map((name) =>
    samples.filter(({ split }) => split === name),
  ) as [Sample[], Sample[]];
  // Round-trips the model to evaluate it as the scanner loads it, which is also several times faster.
  const model = decodeModel(encodeModel(trainStack(trainingSamples)));
  writeFileSync(
    options.out ?? getPackagePath(...STACK_FILE),
    options.out ? encodeModelText(model) : encodeModel(model),
  );
  if (!options.out) writeProfiles(trainingSamples);
  console.log(
    `Distinct rows: ${trainingSamples.length} train, ${testSamples.length} test. Thresholds: ${JSON.stringify({ ...model.thresholds, guard: model.guard?.threshold })}`,
  );
  printTable(
    'The test split: flagged at all / as malicious',
    createGroupFilters(testSamples).map(([name, isInGroup]) =>
      evaluateModel(name, model, testSamples.filter(isInGroup)),
    ),
  );
  if (!options.holdOutTables) return;
  const tables = [...new Set(samples.map(({ table }) => table))].filter((name) => name !== PRESENT_DAY_TABLE);
  printTable(
    'A whole table held out, with no guard: flagged at all / as malicious',
    tables.map((name) =>
      evaluateModel(
        name,
        trainStack(
          trainingSamples.filter(({ table }) => table !== name),
          false,
        ),
        samples.filter(({ table }) => table === name),
      ),
    ),
  );
}
