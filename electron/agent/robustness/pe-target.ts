// The header model as an attack's target. Attacks move header values, so that the features made from them stay consistent.
// It works on numbers alone, and writes no file.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { getPackagePath } from '../../instance/paths.ts';
import { toLogOdds } from '../../ml/logistic.ts';
import { countBelow, sortAscending } from '../../ml/statistics.ts';
import { memoizeFunction } from '../../common/bounded-map.ts';
import { extractPeFeatures } from '../scanner/pe/features.ts';
import type { PeHeaders } from '../scanner/pe/headers.ts';
import { classifyHeaders, computeGuardScore, type PeModel } from '../scanner/pe/model.ts';
import type { AttackCase, Feature, AttackTarget } from './measure.ts';

export const PROFILES_FILE = getPackagePath('resources', 'models', 'pe-profiles.json.gz');

/** Representative headers. Each aggregates a group of training rows, and belongs to no real file. */
export interface Profiles {
  harmless: PeHeaders[];
  malware: PeHeaders[];
}

export interface HeaderValue extends Feature {
  read(headers: PeHeaders): number;
  write(headers: PeHeaders, value: number): void;
}

function defineFields(freedom: Feature['freedom'], categorical: boolean, ...names: (keyof PeHeaders)[]): HeaderValue[] {
  return names.map((name) => ({
    name,
    categorical,
    freedom,
    read: (headers) => headers[name],
    write: (headers, value) => void (headers[name] = value),
  }));
}

function defineFlags(
  freedom: Feature['freedom'],
  field: keyof PeHeaders,
  masks: Record<string, number>,
): HeaderValue[] {
  return Object.entries(masks).map(([name, mask]) => ({
    name,
    categorical: true,
    freedom,
    read: (headers) => Number((headers[field] & mask) !== 0),
    write: (headers, value) => void (headers[field] = (headers[field] & ~mask) | (value * mask)),
  }));
}

/**
 * Mutable values are those that Windows ignores or that request optional features. Sections and memory can only
 * be increased. Changing any other value requires a different build of the program.
 */
export const HEADER_VALUES: HeaderValue[] = [
  ...defineFields('any', true, 'e_cblp', 'e_cp', 'e_cparhdr', 'e_minalloc', 'e_maxalloc', 'e_sp', 'e_lfarlc', 'e_ovno'),
  ...defineFields('any', true, 'MajorLinkerVersion', 'MinorLinkerVersion', 'MajorImageVersion', 'MinorImageVersion'),
  ...defineFields('any', true, 'MajorOperatingSystemVersion', 'MinorOperatingSystemVersion', 'LoaderFlags'),
  ...defineFields('any', true, 'SizeOfHeapReserve', 'SizeOfHeapCommit'),
  ...defineFields(
    'any',
    false,
    'SizeOfCode',
    'SizeOfInitializedData',
    'SizeOfUninitializedData',
    'BaseOfCode',
    'CheckSum',
  ),
  ...defineFlags('any', 'Characteristics', {
    lineNumbersStripped: 0x4,
    symbolsStripped: 0x8,
    bytesReversed: 0x80,
    debugStripped: 0x200,
    largeAddressAware: 0x20,
  }),
  ...defineFlags('any', 'DllCharacteristics', {
    terminalServerAware: 0x8000,
    highEntropyAddresses: 0x20,
    controlFlowGuard: 0x4000,
  }),
  ...defineFields('up', true, 'NumberOfSections', 'SizeOfStackReserve'),
  ...defineFields('up', false, 'SizeOfImage'),
  ...defineFields('none', false, 'AddressOfEntryPoint', 'e_lfanew', 'SizeOfHeaders'),
  ...defineFields('none', true, 'SectionAlignment', 'FileAlignment', 'ImageBase', 'Subsystem', 'NumberOfRvaAndSizes'),
  ...defineFields('none', true, 'MajorSubsystemVersion', 'MinorSubsystemVersion'),
  ...defineFlags('none', 'Characteristics', { relocationsStripped: 0x1 }),
  ...defineFlags('none', 'DllCharacteristics', {
    randomisedBase: 0x40,
    dataNotExecutable: 0x100,
    noExceptionHandlers: 0x400,
  }),
];

export function readProfiles(): Profiles {
  return JSON.parse(gunzipSync(readFileSync(PROFILES_FILE)).toString()) as Profiles;
}

/** Most steps of an attack are too small to change a rank. */
function memoizeByRanks(computeScore: (ranks: number[]) => number): (ranks: number[]) => number {
  const getScoreByKey = memoizeFunction((key) => computeScore(Array.from(key, (rank) => rank.charCodeAt(0))));
  return (ranks) => getScoreByKey(String.fromCharCode(...ranks));
}

/** A value becomes its rank among those in `profiles`, and a changed one is rounded to one of them. */
export function createPeTarget(model: PeModel, profiles: Profiles, attackedHeaders = profiles.malware): AttackTarget {
  const allHeaders = [...profiles.harmless, ...profiles.malware];
  const sortedValues = HEADER_VALUES.map((value) =>
    sortAscending([...new Set(allHeaders.map((headers) => value.read(headers)))]),
  );
  const getMaxRank = (column: number): number => sortedValues[column]!.length - 1;
  const threshold = toLogOdds(model.thresholds.suspicious);
  const toAttackCase = (headers: PeHeaders): AttackCase => {
    const ranks = HEADER_VALUES.map((value, column) =>
      Math.min(getMaxRank(column), countBelow(sortedValues[column]!, value.read(headers))),
    );
    const applyRanks = (newRanks: number[]): PeHeaders => {
      const modifiedHeaders = { ...headers };
      HEADER_VALUES.forEach((value, column) => {
        if (newRanks[column] !== ranks[column]) value.write(modifiedHeaders, sortedValues[column]![newRanks[column]!]!);
      });
      return modifiedHeaders;
    };
    const scoreWithGuard = memoizeByRanks((newRanks) =>
      computeGuardScore(model, extractPeFeatures(applyRanks(newRanks))),
    );
    const scoreWithModel = memoizeByRanks((newRanks) => classifyHeaders(model, applyRanks(newRanks)).score);
    const computeMargin = (row: number[]): number => {
      const newRanks = row.map((value, column) => Math.round(value * getMaxRank(column)));
      // The guard model reads no mutable value. If it flags the row, the full model is skipped.
      const guardProbability = scoreWithGuard(
        newRanks.map((rank, column) => (HEADER_VALUES[column]!.freedom === 'any' ? ranks[column]! : rank)),
      );
      return (
        toLogOdds(guardProbability > model.thresholds.suspicious ? guardProbability : scoreWithModel(newRanks)) -
        threshold
      );
    };
    return { row: ranks.map((rank, column) => rank / (getMaxRank(column) || 1)), computeMargin };
  };
  return {
    features: HEADER_VALUES,
    normal: profiles.harmless.map(toAttackCase),
    abnormal: attackedHeaders.map(toAttackCase),
  };
}
