// Compares the scanner with independent tools on real files.
import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { extractEmberFeatures } from '../../electron/agent/scanner/ember/ember-features.ts';
import { ROOTS_FILE, type TrustedRoot } from '../../electron/agent/scanner/signature/trust-store.ts';
import { readCertificateTable } from '../../electron/agent/scanner/signature/certificate-table.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { predictLightGbm, parseLightGbm } from '../../electron/ml/lightgbm.ts';
import { getDataPath, readLines } from '../data.ts';
import { formatPercent, printTable } from '../report.ts';
import { withTemporaryDirectory } from '../temporary-directory.ts';
import { iteratePeFiles } from './pe-files.ts';
import { runScan } from './run-scan.ts';

const SCORE_TOLERANCE = 0.02;
const FILES_PER_SIGNER = 10;

interface Reference {
  file: string;
  sha256: string;
  score: number;
  vector: number[];
}

export interface EmberComparison {
  file: string;
  scoreDifference: number;
  differingFeatures: number[];
}

/** Compares each file under `directories` that has a reference vector. */
export function compareEmber(directories: string[]): EmberComparison[] {
  const lines = readLines('pe/modern-benign/ember_v3_vectors.jsonl.gz');
  const references = new Map(
    lines.map((line) => JSON.parse(line) as Reference).map((reference) => [reference.sha256, reference]),
  );
  const model = parseLightGbm(
    gunzipSync(readFileSync(getDataPath('pe/ember2024-model/EMBER2024_all.model.gz'))).toString(),
  );
  const comparisons: EmberComparison[] = [];
  for (const directory of directories) {
    for (const { sha256, pe } of iteratePeFiles(directory)) {
      const reference = references.get(sha256);
      if (!reference) continue;
      references.delete(sha256);
      const features = extractEmberFeatures(pe, readCertificateTable(pe.image));
      const isDifferent = (value: number, index: number): boolean =>
        Math.abs(value - features[index]!) > 1e-4 * Math.max(0.01, Math.abs(value));
      comparisons.push({
        file: reference.file,
        scoreDifference: Math.abs(predictLightGbm(model, features) - reference.score),
        differingFeatures: reference.vector.flatMap((value, index) => (isDifferent(value, index) ? [index] : [])),
      });
    }
  }
  return comparisons;
}

function reportEmber(corpus: string): void {
  const comparisons = compareEmber([corpus]);
  const formatFraction = (predicate: (comparison: EmberComparison) => boolean): string =>
    `${comparisons.filter(predicate).length} (${formatPercent(comparisons.filter(predicate).length, comparisons.length)})`;
  printTable('EMBER2024 against the reference vectors', [
    {
      files: comparisons.length,
      [`score within ${SCORE_TOLERANCE}`]: formatFraction(({ scoreDifference }) => scoreDifference <= SCORE_TOLERANCE),
      'all features equal': formatFraction(({ differingFeatures }) => differingFeatures.length === 0),
      'largest gap': Math.max(...comparisons.map(({ scoreDifference }) => scoreDifference)).toFixed(4),
    },
  ]);
  for (const { file, scoreDifference, differingFeatures } of comparisons.filter(
    (comparison) => comparison.differingFeatures.length > 0,
  ))
    console.log(`${file}: gap ${scoreDifference.toFixed(4)}, features ${differingFeatures.slice(0, 12).join(' ')}`);
}

function reportSignatures(corpus: string): void {
  const pathsBySigner = new Map<string, string[]>();
  for (const { path, pe } of iteratePeFiles(corpus)) {
    const table = readCertificateTable(pe.image);
    const key = table && hash('sha256', table.signatures[0]?.signer.certificate.der.encoding ?? '');
    if (key) pathsBySigner.set(key, [...(pathsBySigner.get(key) ?? []), path].slice(0, FILES_PER_SIGNER));
  }
  const counts = new Map<string, number>();
  withTemporaryDirectory((directory) => {
    const roots = JSON.parse(readFileSync(getPackagePath(...ROOTS_FILE), 'utf8')) as TrustedRoot[];
    const bundlePath = join(directory, 'roots.pem');
    const toPem = ({ certificate }: TrustedRoot): string =>
      `-----BEGIN CERTIFICATE-----\n${certificate.replace(/.{64}(?!$)/g, '$&\n')}\n-----END CERTIFICATE-----\n`;
    writeFileSync(bundlePath, roots.map(toPem).join(''));
    for (const { file } of runScan([...pathsBySigner.values()].flat(), [])) {
      // With no network, so that it fetches no revocation list from the addresses in the certificates.
      const command = [
        '-rn',
        'osslsigncode',
        'verify',
        '-ignore-cdp',
        '-ignore-crl',
        '-CAfile',
        bundlePath,
        '-TSA-CAfile',
        bundlePath,
        '-in',
        file.path,
      ];
      const { status, stdout } = spawnSync('unshare', command, { encoding: 'utf8' });
      const referenceStatus = status === 0 ? 'succeeded' : /MISMATCH/.test(stdout) ? 'digest mismatch' : 'failed';
      const key = `${file.code_signature?.status}|${referenceStatus}`;
      counts.set(key, (counts.get(key) ?? 0) + 1);
      if ((file.code_signature?.trusted ?? false) !== (status === 0))
        console.log(`${key} ${file.code_signature?.subject_name} ${file.path}`);
    }
  });
  printTable(
    `Signed files of ${pathsBySigner.size} certificates, against osslsigncode with the same roots`,
    [...counts].map(([key, fileCount]) => ({
      Picket: key.split('|')[0]!,
      osslsigncode: key.split('|')[1]!,
      files: fileCount,
    })),
  );
}

export function reportReferences(corpus: string): void {
  reportEmber(corpus);
  reportSignatures(corpus);
}
