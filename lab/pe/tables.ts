// Pools header tables into one de-duplicated set with fixed splits.
import { hash } from 'node:crypto';
import { extractPeFeatures } from '../../electron/agent/scanner/pe/features.ts';
import type { PeHeaders } from '../../electron/agent/scanner/pe/headers.ts';
import { readTable } from '../data.ts';
import { readBenignTable } from './benign-corpus.ts';
import type { Split } from './benign-packages.ts';
import { iteratePeFiles } from './pe-files.ts';

export const PRESENT_DAY_TABLE = 'present-day';
export const USER_DIRECTORY_TABLE = 'your folders';

export interface Sample {
  table: string;
  headers: PeHeaders;
  features: number[];
  isMalware: boolean;
  split: Split;
  /** Rows with the same key are assigned to the same fold. */
  groupKey: string;
  publisher?: string;
}

const TABLES = [
  { table: 'ClaMP', file: 'pe/clamp/clamp_raw.csv.gz', label: 'class' },
  { table: 'Kaggle', file: 'pe/kaggle-pe-headers/pe_headers.csv.gz', label: 'Malware' },
  { table: 'Yousuf', file: 'pe/yousuf-2022/pe_header.csv.gz', label: 'Type' },
];

export function getHashBucket(key: string, bucketCount: number): number {
  return hash('sha256', key, 'buffer').readUInt32BE() % bucketCount;
}

function parseHeaders(row: Record<string, string>): PeHeaders {
  return Object.fromEntries(Object.entries(row).map(([name, text]) => [name, Number(text)])) as PeHeaders;
}

/** Builds of one program differ in resources but share code, so the code size and entry point determine the split. */
function createSample(table: string, headers: PeHeaders, isMalware: boolean): Sample {
  const features = extractPeFeatures(headers);
  if (!features.every(Number.isFinite))
    throw new Error(`Table ${table} has a non-finite feature: a required header column is missing.`);
  const groupKey = `${headers.SizeOfCode} ${headers.AddressOfEntryPoint}`;
  return { table, headers, features, isMalware, groupKey, split: getHashBucket(groupKey, 5) === 0 ? 'test' : 'train' };
}

export function loadPublicSamples(): Sample[] {
  return TABLES.flatMap(({ table, file, label }) =>
    readTable(file)
      // ClaMP's extractor left the optional header of 64-bit files empty.
      .filter((row) => row.Magic !== '0')
      .map((row) => createSample(table, parseHeaders(row), row[label] !== '0')),
  );
}

export function loadPresentDaySamples(): Sample[] {
  return readBenignTable().map(({ split, publisher, ...row }) => ({
    ...createSample(PRESENT_DAY_TABLE, parseHeaders(row), false),
    split: split as Split,
    publisher,
  }));
}

export function loadDirectorySamples(directory: string, isMalware: boolean): Sample[] {
  return Array.from(iteratePeFiles(directory), ({ pe }) =>
    createSample(USER_DIRECTORY_TABLE, pe.image.headers, isMalware),
  );
}

/**
 * Keeps the first of the rows with identical features, and none if the tables disagree on the label.
 * Present-day files of the test split are all kept, because false alarms are counted in files.
 */
export function deduplicateSamples(samples: Sample[]): Sample[] {
  const isPresentDayTestSample = ({ table, split }: Sample): boolean =>
    table === PRESENT_DAY_TABLE && split !== 'train';
  const samplesByFeatures = new Map<string, Sample | 'conflict'>();
  for (const sample of samples.filter((candidate) => !isPresentDayTestSample(candidate))) {
    const key = sample.features.join();
    const previousSample = samplesByFeatures.get(key);
    if (previousSample === undefined) samplesByFeatures.set(key, sample);
    else if (previousSample !== 'conflict' && previousSample.isMalware !== sample.isMalware)
      samplesByFeatures.set(key, 'conflict');
  }
  return [
    ...[...samplesByFeatures.values()].filter((sample) => sample !== 'conflict'),
    ...samples.filter(isPresentDayTestSample),
  ];
}
