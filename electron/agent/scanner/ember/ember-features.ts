// The 2,568 features of EMBER version 3 (Joyce et al., KDD 2025), for PE files. Quirks of the reference code are kept.
import { SECOND_MS } from '../../../common/time.ts';
import { DOS_HEADER, type PeHeaders } from '../pe/headers.ts';
import { listImportedFunctions } from '../pe/imports.ts';
import type { PeFile } from '../pe/pe-file.ts';
import type { CertificateTable } from '../signature/certificate-table.ts';
import { TAG } from '../signature/der.ts';
import type { SignedData } from '../signature/signed-data.ts';
import { readTimestamp } from '../signature/timestamp.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { extractByteFeatures } from './byte-features.ts';
import { hashFeatures } from './feature-hashing.ts';
import { checkRelocations, hasDynamicRelocations } from './relocations.ts';
import { extractSectionFeatures } from './section-features.ts';
import { extractStringFeatures } from './string-features.ts';
import { PEFILE_MAX_EXPORTS, extractWarningFeatures } from './warning-features.ts';

export const EMBER_FEATURE_COUNT = 2568;
const OPUS_INFO = '1.3.6.1.4.1.311.2.1.12';
const EXPORT_BUCKET_COUNT = 128;

const MACHINES = [
  0, 0x14c, 0x162, 0x166, 0x168, 0x169, 0x184, 0x1a2, 0x1a3, 0x1a4, 0x1a6, 0x1a8, 0x1c0, 0x1c2, 0x1c4, 0x1d3, 0x1f0,
  0x1f1, 0x200, 0x266, 0x284, 0x284, 0x366, 0x466, 0x520, 0xcef, 0xebc, 0x5032, 0x5064, 0x5128, 0x6232, 0x6264,
  0x8664, 0x9041, 0xaa64, 0xc0ee,
]; // prettier-ignore
const SUBSYSTEMS = [0, 1, 2, 3, 5, 7, 8, 9, 10, 11, 12, 13, 14, 16];

function extractHeaderFeatures(headers: PeHeaders): number[] {
  const toBits = (value: number, firstBit: number): number[] =>
    Array.from({ length: 16 - firstBit }, (_, bit) => (value >>> (firstBit + bit)) & 1);
  return [
    headers.TimeDateStamp, headers.NumberOfSections, headers.NumberOfSymbols, headers.SizeOfOptionalHeader, headers.PointerToSymbolTable,
    Math.max(0, MACHINES.indexOf(headers.Machine)), Math.max(0, SUBSYSTEMS.indexOf(headers.Subsystem)),
    headers.MajorImageVersion, headers.MinorImageVersion, headers.MajorLinkerVersion, headers.MinorLinkerVersion,
    headers.MajorOperatingSystemVersion, headers.MinorOperatingSystemVersion, headers.MajorSubsystemVersion, headers.MinorSubsystemVersion,
    headers.SizeOfCode, headers.SizeOfHeaders, headers.SizeOfImage, headers.SizeOfInitializedData, headers.SizeOfUninitializedData,
    headers.SizeOfStackReserve, headers.SizeOfStackCommit, headers.SizeOfHeapReserve, headers.SizeOfHeapCommit,
    headers.AddressOfEntryPoint, headers.BaseOfCode, headers.ImageBase, headers.SectionAlignment, headers.CheckSum, headers.NumberOfRvaAndSizes,
    ...toBits(headers.Characteristics, 0), ...toBits(headers.DllCharacteristics, 5),
    ...Object.keys(DOS_HEADER).map((field) => headers[field as keyof typeof DOS_HEADER]),
  ]; // prettier-ignore
}

function extractImportFeatures(pe: PeFile): number[] {
  const imports = [...new Map(pe.imports.map((entry) => [entry.library, entry])).values()];
  const libraries = new Set(imports.map(({ library }) => library.toLowerCase()));
  const names = imports.flatMap(({ library, functions }) =>
    functions.map(
      (entry) => `${library.toLowerCase()}:${typeof entry === 'number' ? `${library}:ordinal` : ''}${entry}`,
    ),
  );
  return [
    listImportedFunctions(imports).length,
    libraries.size,
    ...hashFeatures(libraries, 256, false),
    ...hashFeatures(names, 1024, false),
  ];
}

function extractExportFeatures({ exports = [], image }: PeFile): number[] {
  const names = exports
    .slice(0, PEFILE_MAX_EXPORTS)
    .map(({ nameRva, ordinal }) => (nameRva === undefined ? `ordinal${ordinal}` : image.readString(nameRva)));
  return [names.length > 0 ? EXPORT_BUCKET_COUNT : 0, ...hashFeatures(names, EXPORT_BUCKET_COUNT)];
}

function extractDirectoryFeatures({ image }: PeFile): number[] {
  const directories = image.tables.directories.slice(0, -1);
  return Array.from({ length: 16 }, (_, index) => [
    directories[index]?.Size ?? 0,
    directories[index]?.VirtualAddress ?? 0,
  ]).flat();
}

function hasProgramName({ signer }: SignedData): boolean {
  return tryOrUndefined(() => signer.signedAttributes.get(OPUS_INFO)?.[0]?.children[0]?.tag) === TAG.context0;
}

function extractSignatureFeatures(table: CertificateTable | undefined, linkTime: number): number[] {
  const signatures = table?.signatures ?? [];
  const times = signatures.map((signedData) => readTimestamp(signedData)?.time).filter((time) => time !== undefined);
  return [
    signatures.length,
    signatures.some(({ certificates }) => certificates.slice(0, -1).some(({ isSelfIssued }) => isSelfIssued)),
    !signatures.every(hasProgramName),
    times.length < signatures.length,
    table?.signatures.length === 0,
    Math.max(0, ...signatures.map(({ certificates }) => certificates.length)),
    Math.max(0, ...times) / SECOND_MS,
    times.length > 0 ? times.at(-1)! / SECOND_MS - linkTime : 0,
  ].map(Number);
}

export function extractEmberFeatures(pe: PeFile, table: CertificateTable | undefined): Float32Array {
  const { image, richEntries } = pe;
  const relocations = checkRelocations(image);
  return Float32Array.from([
    ...extractByteFeatures(image.bytes, image.byteCounts),
    ...extractStringFeatures(image.bytes),
    ...extractHeaderFeatures(image.headers),
    ...extractSectionFeatures(image),
    ...extractImportFeatures(pe),
    ...extractExportFeatures(pe),
    ...extractDirectoryFeatures(pe),
    Number(relocations.isPresent),
    Number(hasDynamicRelocations(image)),
    richEntries.length,
    ...hashFeatures(
      richEntries.map(([tool, count]) => [String(tool), count]),
      32,
    ),
    ...extractSignatureFeatures(table, image.headers.TimeDateStamp),
    ...extractWarningFeatures(pe, relocations.faults),
  ]);
}
