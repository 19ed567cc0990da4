// The experiments of Cho, Ko, Yoo, Cho and Seo: feature sets against single classifiers, then the stack.
import { createIndices, createMatrix } from '../../electron/ml/matrix.ts';
import { drawIndices, createSeededRandom } from '../../electron/ml/random.ts';
import { computeMean } from '../../electron/ml/statistics.ts';
import { UserError } from '../../electron/common/errors.ts';
import { readTable } from '../data.ts';
import { formatPercent, printTable } from '../report.ts';
import { computeClampRow } from './clamp-features.ts';
import { countGrams, disassembleMnemonics } from './opcodes.ts';
import { BASE_LEARNERS, PAPER_STACK, SINGLE_CLASSIFIERS, type Classifier } from './paper-classifiers.ts';
import { iteratePeFiles } from './pe-files.ts';

const FOLD_COUNT = 5;
const TOP_GRAM_COUNT = 100;
const TOP_CORRELATION = 0.3;
const NON_HEADER_COLUMNS = ['packer_type', 'class', 'filename', 'MD5'];

interface Example {
  label: number;
  row: Record<string, string>;
  /** N-gram counts, keyed by n. */
  grams: Record<number, Map<string, number>>;
}

/** A feature set picks its columns from the training rows alone. */
type FeatureSet = (trainingExamples: Example[]) => (example: Example) => number[];

const getHeaderColumns = ({ row }: Example): string[] =>
  Object.keys(row).filter((name) => !NON_HEADER_COLUMNS.includes(name));

const selectHeaderFeatures: FeatureSet = ([firstExample]) => {
  const columns = getHeaderColumns(firstExample!).filter((name) => name !== 'packer');
  return ({ row }) => columns.map((name) => Number(row[name]));
};

const selectPackerFeatures: FeatureSet = (trainingExamples) => {
  const types = [...new Set(trainingExamples.map(({ row }) => row.packer_type))];
  return ({ row }) => [Number(row.packer), ...types.map((type) => Number(type === row.packer_type))];
};

function concatenateFeatureSets(...sets: FeatureSet[]): FeatureSet {
  return (trainingExamples) => {
    const extractors = sets.map((featureSet) => featureSet(trainingExamples));
    return (example) => extractors.flatMap((extract) => extract(example));
  };
}

function computeCorrelation(xs: number[], ys: number[]): number {
  const centerValues = (values: number[], center = computeMean(values)): number[] =>
    values.map((value) => value - center);
  const computeMeanProduct = (left: number[], right: number[]): number =>
    computeMean(left.map((value, index) => value * right[index]!));
  const [x, y] = [centerValues(xs), centerValues(ys)];
  return computeMeanProduct(x, y) / Math.sqrt(computeMeanProduct(x, x) * computeMeanProduct(y, y));
}

const selectHeaderAndPackerFeatures = concatenateFeatureSets(selectHeaderFeatures, selectPackerFeatures);

const selectTopFeatures: FeatureSet = (trainingExamples) => {
  const extract = selectHeaderAndPackerFeatures(trainingExamples);
  const [rows, labels] = [trainingExamples.map(extract), trainingExamples.map(({ label }) => label)];
  const columnMask = rows[0]!
    .map((_, column) =>
      computeCorrelation(
        rows.map((row) => row[column]!),
        labels,
      ),
    )
    .map((r) => r >= 0 && r <= TOP_CORRELATION);
  return (example) => extract(example).filter((_, column) => columnMask[column]);
};

function createGramFeatureSet(size: number): FeatureSet {
  return (trainingExamples) => {
    const totals = new Map<string, number>();
    for (const example of trainingExamples)
      for (const [gram, count] of example.grams[size]!) totals.set(gram, (totals.get(gram) ?? 0) + count);
    const topGrams = [...totals].sort((a, b) => b[1] - a[1]).slice(0, TOP_GRAM_COUNT);
    return (example) => topGrams.map(([gram]) => example.grams[size]!.get(gram) ?? 0);
  };
}

function createFeatureSets(sizes: number[]): [string, FeatureSet][] {
  return [
    ['pe_header', selectHeaderFeatures],
    ['pe_packer', selectHeaderAndPackerFeatures],
    ['pe_top', selectTopFeatures],
    ...sizes.map((size): [string, FeatureSet] => [`${size}-grams`, createGramFeatureSet(size)]),
    ...sizes.map((size): [string, FeatureSet] => [
      `pe_packer + ${size}-grams`,
      concatenateFeatureSets(selectHeaderAndPackerFeatures, createGramFeatureSet(size)),
    ]),
  ];
}

/** Keeps one row for each distinct set of header features, and shuffles the result. */
function deduplicateAndShuffle(examples: Example[]): Example[] {
  const getKey = (example: Example): string =>
    getHeaderColumns(example)
      .map((name) => example.row[name])
      .join();
  const distinctExamples = [...new Map(examples.map((example) => [getKey(example), example])).values()];
  return Array.from(
    drawIndices(createIndices(distinctExamples.length), distinctExamples.length, createSeededRandom(1)),
    (index) => distinctExamples[index]!,
  );
}

interface ConfusionCounts {
  correctCount: number;
  truePositiveCount: number;
  falsePositiveCount: number;
  malwareCount: number;
  benignCount: number;
}

/** Each of the first `foldCount` folds is the test set once. A `foldCount` of 1 is the paper's 80/20 split. */
function crossValidate(
  examples: Example[],
  featureSet: FeatureSet,
  classifier: Classifier,
  foldCount: number,
): ConfusionCounts {
  const outcomes = Array.from(createIndices(foldCount)).flatMap((fold) => {
    const trainingExamples = examples.filter((_, index) => index % FOLD_COUNT !== fold);
    const extract = featureSet(trainingExamples);
    const predict = classifier(
      createMatrix(trainingExamples.map(extract)),
      trainingExamples.map(({ label }) => label),
    );
    return examples
      .filter((_, index) => index % FOLD_COUNT === fold)
      .map((example) => `${example.label}${Number(predict(extract(example)) > 0.5)}`);
  });
  const countOutcomes = (...expectedOutcomes: string[]): number =>
    outcomes.filter((outcome) => expectedOutcomes.includes(outcome)).length;
  return {
    correctCount: countOutcomes('00', '11'),
    truePositiveCount: countOutcomes('11'),
    falsePositiveCount: countOutcomes('01'),
    malwareCount: countOutcomes('10', '11'),
    benignCount: countOutcomes('00', '01'),
  };
}

function formatMetrics({
  correctCount,
  truePositiveCount,
  falsePositiveCount,
  malwareCount,
  benignCount,
}: ConfusionCounts): Record<string, string> {
  return {
    accuracy: formatPercent(correctCount, malwareCount + benignCount, 2),
    detection: formatPercent(truePositiveCount, malwareCount, 2),
    'false positives': formatPercent(falsePositiveCount, benignCount, 2),
  };
}

function reportDataset(name: string, examples: Example[]): void {
  const title = `${name}, ${examples.length} distinct rows`;
  printTable(
    `${title}: accuracy on an 80/20 split`,
    createFeatureSets(Object.keys(examples[0]!.grams).map(Number)).map(([features, featureSet]) => {
      const formatAccuracy = (classifier: Classifier): string =>
        formatMetrics(crossValidate(examples, featureSet, classifier, 1)).accuracy!;
      return {
        features,
        ...Object.fromEntries(
          Object.entries(SINGLE_CLASSIFIERS).map(([key, classifier]) => [key, formatAccuracy(classifier)]),
        ),
      };
    }),
  );
  const createRow = (model: string, classifier: Classifier, foldCount: number): Record<string, string> => ({
    model,
    ...formatMetrics(crossValidate(examples, selectHeaderAndPackerFeatures, classifier, foldCount)),
  });
  printTable(`${title}: base learners and the 7-fold stack on pe_packer, on an 80/20 split`, [
    ...Object.entries(BASE_LEARNERS).map(([model, classifier]) => createRow(model, classifier, 1)),
    createRow('stack', PAPER_STACK, 1),
    createRow('stack, each fifth tested in turn', PAPER_STACK, FOLD_COUNT),
  ]);
}

function loadClampExamples(): Example[] {
  return deduplicateAndShuffle(
    readTable('pe/clamp/clamp_integrated.csv.gz').map((row) => ({ label: Number(row.class), row, grams: {} })),
  );
}

function loadOpcodeExamples(): Example[] {
  const counts = new Map(
    readTable('pe/clamp-opcode-2021/opcode_4gram.csv.gz').map((row) => [
      row.MD5,
      new Map(
        Object.entries(row).flatMap(([gram, count]): [string, number][] =>
          gram.includes(' ') ? [[gram, Number(count)]] : [],
        ),
      ),
    ]),
  );
  // In this table `fileinfo` is an artefact that leaks the label.
  const rows = readTable('pe/clamp-opcode-2021/pe_header.csv.gz').map(({ fileinfo: _leak, ...row }) => row);
  return deduplicateAndShuffle(
    rows.map((row) => ({ label: Number(row.class), row, grams: { 4: counts.get(row.MD5)! } })),
  );
}

function loadDirectoryExamples(directory: string, label: number): Example[] {
  const examples = Array.from(iteratePeFiles(directory), ({ pe }) => {
    const mnemonics = disassembleMnemonics(pe.image);
    return { label, row: computeClampRow(pe), grams: { 3: countGrams(mnemonics, 3), 4: countGrams(mnemonics, 4) } };
  });
  if (examples.length < 2 * FOLD_COUNT) throw new UserError(`${directory} has fewer than ${2 * FOLD_COUNT} PE files.`);
  return examples;
}

export function reportPaper({ benign, malware }: { benign?: string; malware?: string }): void {
  if (benign && malware)
    return reportDataset(
      'Your folders',
      deduplicateAndShuffle([...loadDirectoryExamples(benign, 0), ...loadDirectoryExamples(malware, 1)]),
    );
  if (benign || malware) throw new UserError('Give both --benign and --malware.');
  reportDataset('ClaMP', loadClampExamples());
  reportDataset('ClaMP features with opcode 4-grams (2021)', loadOpcodeExamples());
  console.log(
    '\nNo public table has labelled 3-grams. For those rows, give your own folders with --benign and --malware.',
  );
}
