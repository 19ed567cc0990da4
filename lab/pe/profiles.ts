// Summarizes the training rows as representative headers, which `picket robustness` attacks without the data sets.
import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { HEADER_VALUES, PROFILES_FILE, type Profiles } from '../../electron/agent/robustness/pe-target.ts';
import {
  DOS_HEADER,
  FILE_HEADER,
  OPTIONAL_HEADER,
  PE32_PLUS_FIELDS,
  type PeHeaders,
} from '../../electron/agent/scanner/pe/headers.ts';
import { computeMean } from '../../electron/ml/statistics.ts';
import type { Sample } from './tables.ts';

const SPLIT_DEPTH = 9;
const FIELDS = Object.keys({
  ...DOS_HEADER,
  ...FILE_HEADER,
  ...OPTIONAL_HEADER,
  ...PE32_PLUS_FIELDS,
}) as (keyof PeHeaders)[];
/** These fields use the geometric mean, rounded to the given multiple. Other fields use the mode. */
const GRANULARITY_BYTES: Partial<Record<keyof PeHeaders, number>> = {
  SizeOfCode: 512,
  SizeOfInitializedData: 512,
  SizeOfUninitializedData: 512,
  SizeOfImage: 4096,
  AddressOfEntryPoint: 16,
  CheckSum: 16,
};

/** Recursively splits `rows` at the median of the feature with the largest spread, to `depth` levels. */
function partitionRows(rows: PeHeaders[], depth: number): PeHeaders[][] {
  if (depth === 0) return [rows];
  const spreads = HEADER_VALUES.map((value) => {
    const logs = rows.map((headers) => Math.log1p(value.read(headers)));
    const center = computeMean(logs);
    const spread = computeMean(logs.map((log) => Math.abs(log - center)));
    return value.categorical
      ? computeMean(logs.map((log) => Number(log > center))) * computeMean(logs.map((log) => Number(log < center)))
      : spread / 16;
  });
  const splitFeature = HEADER_VALUES[spreads.indexOf(Math.max(...spreads))]!;
  const sortedRows = rows.toSorted((a, b) => splitFeature.read(a) - splitFeature.read(b));
  return [sortedRows.slice(0, rows.length >> 1), sortedRows.slice(rows.length >> 1)].flatMap((half) =>
    partitionRows(half, depth - 1),
  );
}

function getRepresentativeValue(values: number[], granularity: number | undefined): number {
  const counts = values.map((value) => values.filter((otherValue) => otherValue === value).length);
  const nonZeroValues = values.filter((value) => value > 0);
  if (!granularity) return values[counts.indexOf(Math.max(...counts))] || 0;
  return nonZeroValues.length < values.length / 2
    ? 0
    : granularity * Math.round(Math.exp(computeMean(nonZeroValues.map(Math.log))) / granularity);
}

function computeProfiles(samples: Sample[]): Profiles {
  const summarizeClass = (isMalware: boolean): PeHeaders[] =>
    partitionRows(
      samples.filter(({ isMalware: malware }) => malware === isMalware).map(({ headers }) => headers),
      SPLIT_DEPTH,
    ).map(
      (group) =>
        Object.fromEntries(
          FIELDS.filter((name) => name !== 'TimeDateStamp').map((name) => [
            name,
            getRepresentativeValue(
              group.map((headers) => headers[name]),
              GRANULARITY_BYTES[name],
            ),
          ]),
        ) as PeHeaders,
    );
  return { harmless: summarizeClass(false), malware: summarizeClass(true) };
}

export function writeProfiles(samples: Sample[]): void {
  writeFileSync(PROFILES_FILE, gzipSync(JSON.stringify(computeProfiles(samples)), { level: 9 }));
}
