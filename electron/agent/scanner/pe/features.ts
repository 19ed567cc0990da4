// The header features of the PE model. Training and scanning both use this one list.
//
// It has only what all the public malware tables have. Link time is left out because it tells those tables apart, and
// so are the DLL flag and the word size, because nearly all DLLs and 64-bit files in them are benign.
import { PE32_PLUS, type PeHeaders } from './headers.ts';

type FeatureExtractor = (headers: PeHeaders) => number;

const DEFAULT_IMAGE_BASES = [0x400000, 0x10000000, 0x140000000, 0x180000000];

const createFlagExtractor =
  (field: 'Characteristics' | 'DllCharacteristics', mask: number): FeatureExtractor =>
  (headers) =>
    Number((headers[field] & mask) !== 0);
const computeRatio = (numerator: number, denominator: number): number =>
  Math.round((1000 * numerator) / (denominator || 1)) / 1000;
const getDeclaredSize: FeatureExtractor = (headers) =>
  headers.SizeOfCode + headers.SizeOfInitializedData + headers.SizeOfUninitializedData;

const COPIED_FIELDS = [
  'e_cblp', 'e_cp', 'e_cparhdr', 'e_minalloc', 'e_maxalloc', 'e_sp', 'e_lfarlc', 'e_lfanew', 'NumberOfSections',
  'MajorLinkerVersion', 'MinorLinkerVersion', 'SizeOfCode', 'SizeOfInitializedData', 'SizeOfUninitializedData',
  'AddressOfEntryPoint', 'BaseOfCode', 'SectionAlignment', 'FileAlignment', 'MajorOperatingSystemVersion',
  'MinorOperatingSystemVersion', 'MajorImageVersion', 'MinorImageVersion', 'MajorSubsystemVersion',
  'MinorSubsystemVersion', 'SizeOfImage', 'SizeOfHeaders', 'Subsystem', 'SizeOfStackReserve', 'SizeOfHeapReserve',
  'SizeOfHeapCommit', 'LoaderFlags', 'NumberOfRvaAndSizes',
] as const; // prettier-ignore

const FEATURES: Record<string, FeatureExtractor> = {
  ...Object.fromEntries(COPIED_FIELDS.map((name): [string, FeatureExtractor] => [name, (headers) => headers[name]])),
  dosFieldsInUse: (headers) =>
    [
      headers.e_crlc,
      headers.e_ss,
      headers.e_csum,
      headers.e_ip,
      headers.e_cs,
      headers.e_ovno,
      headers.e_oemid,
      headers.e_oeminfo,
    ].filter(Boolean).length,
  hasSymbols: (headers) => Number(headers.PointerToSymbolTable !== 0 || headers.NumberOfSymbols !== 0),
  // A valid checksum is within 65,535 of the file size.
  checksumToImage: (headers) =>
    Math.round(10 * Math.min(100, computeRatio(headers.CheckSum, headers.SizeOfImage))) / 10,
  usualBase: (headers) => Number(DEFAULT_IMAGE_BASES.includes(headers.ImageBase)),
  oddOptionalHeaderSize: (headers) =>
    Number(headers.SizeOfOptionalHeader !== (headers.Magic === PE32_PLUS ? 240 : 224)),
  unalignedImage: (headers) => Number(headers.SizeOfImage % (headers.SectionAlignment || 1) !== 0),
  unalignedHeaders: (headers) => Number(headers.SizeOfHeaders % (headers.FileAlignment || 1) !== 0),
  unalignedCode: (headers) => Number(headers.SizeOfCode % (headers.FileAlignment || 1) !== 0),
  codeShare: (headers) => computeRatio(headers.SizeOfCode, headers.SizeOfImage),
  dataShare: (headers) => computeRatio(headers.SizeOfInitializedData, headers.SizeOfImage),
  uninitialisedShare: (headers) => computeRatio(headers.SizeOfUninitializedData, headers.SizeOfImage),
  declaredShare: (headers) => computeRatio(getDeclaredSize(headers), headers.SizeOfImage),
  undeclaredSize: (headers) => headers.SizeOfImage - getDeclaredSize(headers),
  entryInImage: (headers) => computeRatio(headers.AddressOfEntryPoint, headers.SizeOfImage),
  entryInCode: (headers) => computeRatio(headers.AddressOfEntryPoint - headers.BaseOfCode, headers.SizeOfCode),
  codeAfterEntry: (headers) => headers.BaseOfCode + headers.SizeOfCode - headers.AddressOfEntryPoint,
  relocationsStripped: createFlagExtractor('Characteristics', 0x1),
  lineNumbersStripped: createFlagExtractor('Characteristics', 0x4),
  symbolsStripped: createFlagExtractor('Characteristics', 0x8),
  largeAddressAware: createFlagExtractor('Characteristics', 0x20),
  bytesReversed: createFlagExtractor('Characteristics', 0x80),
  debugStripped: createFlagExtractor('Characteristics', 0x200),
  highEntropyAddresses: createFlagExtractor('DllCharacteristics', 0x20),
  randomisedBase: createFlagExtractor('DllCharacteristics', 0x40),
  dataNotExecutable: createFlagExtractor('DllCharacteristics', 0x100),
  noExceptionHandlers: createFlagExtractor('DllCharacteristics', 0x400),
  controlFlowGuard: createFlagExtractor('DllCharacteristics', 0x4000),
  terminalServerAware: createFlagExtractor('DllCharacteristics', 0x8000),
};

export const PE_FEATURE_NAMES: readonly string[] = Object.keys(FEATURES);
const EXTRACTORS = Object.values(FEATURES);

/** Rounded to single precision, like the thresholds in the model file. */
export function extractPeFeatures(headers: PeHeaders): number[] {
  return EXTRACTORS.map((extractFeature) => Math.fround(extractFeature(headers)));
}
