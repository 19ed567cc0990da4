// The kinds of content that the scanner uses, and how each is checked before it is installed.
import { X509Certificate } from 'node:crypto';
import { parseLightGbm } from '../../ml/lightgbm.ts';
import type { PackFile } from '../../protocol/content.ts';
import { describeError } from '../../common/errors.ts';
import { EMBER_FEATURE_COUNT } from '../scanner/ember/ember-features.ts';
import { parseSamples } from '../scanner/families/family-sample.ts';
import { PACK_KINDS } from '../scanner/pack-kinds.ts';
import { checkModelText, STACK_MAGIC } from '../scanner/pe/model-file.ts';
import type { ContentKind, PreparedContent } from './content-kind.ts';
import { INDICATOR_LISTS } from './indicator-lists.ts';
import { YARA_RULES } from './yara-rules.ts';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** `validate` returns the texts to store for a file, and their item count. An error that it throws skips the file. */
function validateFiles(
  files: PackFile[],
  validate: (text: string) => { texts: string[]; count?: number },
): PreparedContent {
  const preparedContent: PreparedContent = { files: [], count: 0, problems: [] };
  for (const { name, text } of files) {
    try {
      const { texts, count = texts.length } = validate(text);
      preparedContent.files.push(...texts.map((storedText) => ({ name, text: storedText })));
      preparedContent.count += count;
    } catch (error) {
      preparedContent.problems.push(`${name} is left out: ${describeError(error)}.`);
    }
  }
  return preparedContent;
}

/** The scanner uses one model of each kind. */
function validateModelFiles(files: PackFile[], validate: (text: string) => void): PreparedContent {
  let hasModel = false;
  return validateFiles(files, (text) => {
    if (hasModel) throw new Error('only one model of this kind is allowed per pack');
    validate(text);
    hasModel = true;
    return { texts: [text] };
  });
}

const EMBER_MODEL: ContentKind = {
  name: PACK_KINDS.ember,
  noun: 'EMBER model',
  fileNamePattern: /\.model$/i,
  matchesContent: (text) => text.startsWith('tree\nversion='),
  prepareFiles: (files) =>
    validateModelFiles(files, (text) => {
      const { featureCount } = parseLightGbm(text);
      if (featureCount !== EMBER_FEATURE_COUNT)
        throw new Error(`model takes ${featureCount} features; expected ${EMBER_FEATURE_COUNT} (EMBER2024)`);
    }),
};

const HEADER_MODEL: ContentKind = {
  name: PACK_KINDS.stack,
  noun: 'header model',
  fileNamePattern: /\.stack$/i,
  matchesContent: (text) => text.startsWith(STACK_MAGIC),
  prepareFiles: (files) => validateModelFiles(files, checkModelText),
};

const SIGNING_ROOTS: ContentKind = {
  name: PACK_KINDS.authorities,
  noun: 'signing root',
  // Matches no name: a certificate is trusted only as a single-file source, never as part of a directory or archive.
  fileNamePattern: /(?!)/,
  matchesContent: (text) => text.search(PEM_CERTIFICATE) >= 0 && !YARA_RULES.matchesContent!(text),
  prepareFiles: (files) =>
    validateFiles(files, (text) => ({
      texts: text.match(PEM_CERTIFICATE)!.map((pem) => new X509Certificate(pem).raw.toString('base64')),
    })),
};

const FAMILIES: ContentKind = {
  name: PACK_KINDS.families,
  noun: 'family sample',
  fileNamePattern: /\.family$/i,
  matchesContent: (text) => text.startsWith('{"picket_family":'),
  prepareFiles: (files) => validateFiles(files, (text) => ({ texts: [text], count: parseSamples(text).length })),
};

export const SCANNER_KINDS: readonly ContentKind[] = [
  FAMILIES,
  YARA_RULES,
  EMBER_MODEL,
  HEADER_MODEL,
  SIGNING_ROOTS,
  INDICATOR_LISTS,
];
