// The model was trained on flags for the warnings of the pefile library. This raises the ones that the model uses or
// that ordinary files cause. Positions are those in the authors' list, from 0.
import { hasPermissions, MAX_SECTIONS } from '../pe/headers.ts';
import type { ParseFault, Section } from '../pe/image.ts';
import { listImportedFunctions } from '../pe/imports.ts';
import { hasLoaderImports } from '../pe/packing.ts';
import type { PeFile } from '../pe/pe-file.ts';
import { checkUnwindData, type TableFault } from './relocations.ts';

const WARNING_COUNT = 87;
const MAX_SECTION_BYTES = 0x10000000;
export const PEFILE_MAX_EXPORTS = 8192;
/** pefile counts each import twice, and stops at 8,192. */
const PEFILE_MAX_IMPORTS = 4096;

const WARNING_INDEXES: Record<ParseFault | TableFault, number> = {
  'import-table-empty': 4,
  'resource-data': 7,
  'export-directory': 8,
  'import-directory': 13,
  'import-name': 14,
  'import-table-outside': 17,
  'resource-count': 19,
  'unwind-shared': 33,
  'unwind-dangling': 37,
  'relocation-size': 49,
  'relocation-outside': 50,
  'resource-directory': 51,
  'version-block': 55,
  'relocation-overlap': 57,
  'export-name': 64,
  'import-errors': 73,
  'unwind-version': 76,
};

function isDriver({ imports }: PeFile): boolean {
  return imports.some(({ library }) => /^(ntoskrnl\.exe|hal\.dll|ndis\.sys|bootvid\.dll|kdcom\.dll)$/i.test(library));
}

/** Features 2480 to 2567. */
export function extractWarningFeatures(pe: PeFile, relocationFaults: TableFault[]): number[] {
  const { image } = pe;
  const { bytes, headers, sections, byteCounts } = image;
  const { AddressOfEntryPoint, FileAlignment } = headers;
  const entrySection = image.findSection(AddressOfEntryPoint);
  const hasSection = (predicate: (section: Section) => boolean): boolean => sections.some(predicate);
  const warningsByIndex: Record<number, boolean> = {
    0: !entrySection,
    2: byteCounts.some((count, byte) => count > bytes.length * (byte === 0 ? 0.5 : 0.15)),
    31: listImportedFunctions(pe.imports).length > PEFILE_MAX_IMPORTS,
    39: FileAlignment > 0x200 && (FileAlignment & (FileAlignment - 1)) !== 0,
    40: hasLoaderImports(pe),
    58: entrySection !== undefined && image.toFileOffset(AddressOfEntryPoint) > bytes.length,
    60: pe.resources.reduce((sum, { size }) => sum + size, 0) > bytes.length,
    66: AddressOfEntryPoint < headers.SizeOfHeaders,
    67: hasSection(
      (section) => hasPermissions(section, 'write', 'execute') && !(section.name === 'PAGE' && isDriver(pe)),
    ),
    68: headers.NumberOfRvaAndSizes > 16,
    69: hasSection(
      ({ VirtualSize, VirtualAddress }) => VirtualSize > MAX_SECTION_BYTES || VirtualAddress > MAX_SECTION_BYTES,
    ),
    74: headers.NumberOfSections > MAX_SECTIONS,
    79: hasSection(({ fileRange }) => fileRange[0] > bytes.length),
    80: hasSection(({ PointerToRawData }) => FileAlignment > 0 && PointerToRawData % FileAlignment !== 0),
    81: hasSection(({ fileRange }) => fileRange[1] > bytes.length),
    84: (pe.exports?.length ?? 0) > PEFILE_MAX_EXPORTS,
  };
  for (const fault of [...image.faults, ...relocationFaults, ...checkUnwindData(image)])
    warningsByIndex[WARNING_INDEXES[fault]] = true;
  const flags = Array.from({ length: WARNING_COUNT }, (_, index) => Number(warningsByIndex[index] ?? false));
  return [...flags, flags.filter(Boolean).length];
}
