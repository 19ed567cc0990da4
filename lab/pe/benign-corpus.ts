// The distinct PE files of the benign packages, and the table of their headers that training reads.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import type { PeHeaders } from '../../electron/agent/scanner/pe/headers.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { printTable } from '../report.ts';
import { fetchPackages, getPackageDirectory, type Split } from './benign-packages.ts';
import { iteratePeFiles } from './pe-files.ts';

const TABLE_PATH = getPackagePath('lab', 'pe', 'benign-headers.csv.gz');

export interface BenignFile {
  split: Split;
  publisher: string;
  path: string;
  headers: PeHeaders;
}

/** Packages bundle third-party libraries. These are dropped from the test split, which must not overlap training. */
export function readCorpus(corpus: string): BenignFile[] {
  const files: BenignFile[] = [];
  const digests = new Set<string>();
  const splitByName = new Map<string, Split>();
  for (const entry of fetchPackages(corpus)) {
    const { split, publisher } = entry;
    for (const { path, sha256, pe } of iteratePeFiles(getPackageDirectory(corpus, entry))) {
      // Mono and .NET give their own libraries the same names.
      const name =
        pe.dotNetVersion === undefined
          ? basename(path)
              .toLowerCase()
              .replace(/^lib|[-_.\d]+(x64)?\.dll$|\.dll$/g, '')
          : path;
      const isThirdParty =
        (splitByName.get(name) ?? split) !== split ||
        (split !== 'train' && /microsoft/i.test(pe.version.get('CompanyName') ?? ''));
      if (digests.has(sha256) || isThirdParty) continue;
      digests.add(sha256);
      splitByName.set(name, split);
      files.push({ split, publisher, path, headers: pe.image.headers });
    }
  }
  return files;
}

export function writeBenignTable(corpus: string): void {
  const files = readCorpus(corpus);
  const rows = files.map(({ split, publisher, path, headers }) => ({
    split,
    publisher,
    file: basename(path),
    ...headers,
  }));
  writeFileSync(TABLE_PATH, gzipSync(stringify(rows, { header: true }), { level: 9 }));
  printTable(
    'Distinct PE files',
    (['train', 'test'] as const).map((split) => {
      const splitFiles = files.filter((file) => file.split === split);
      return {
        split,
        publishers: new Set(splitFiles.map(({ publisher }) => publisher)).size,
        files: splitFiles.length,
      };
    }),
  );
}

export function readBenignTable(): Record<string, string>[] {
  return parse(gunzipSync(readFileSync(TABLE_PATH)), { columns: true });
}
