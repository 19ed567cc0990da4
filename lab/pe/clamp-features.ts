// Computes ClaMP's integrated features (Kumar, Kuppusamy and Aghila) from a file, with Picket's packer detection.
import { computeEntropy } from '../../electron/agent/scanner/byte-counts.ts';
import { detectPacker } from '../../electron/agent/scanner/pe/packing.ts';
import type { PeFile } from '../../electron/agent/scanner/pe/pe-file.ts';

const COPIED_FIELDS = [
  'e_cblp', 'e_cp', 'e_cparhdr', 'e_maxalloc', 'e_sp', 'e_lfanew', 'NumberOfSections', 'MajorLinkerVersion',
  'MinorLinkerVersion', 'SizeOfCode', 'SizeOfInitializedData', 'SizeOfUninitializedData', 'AddressOfEntryPoint',
  'BaseOfCode', 'BaseOfData', 'MajorOperatingSystemVersion', 'MinorOperatingSystemVersion', 'MajorImageVersion',
  'MinorImageVersion', 'MajorSubsystemVersion', 'MinorSubsystemVersion', 'CheckSum', 'Subsystem', 'SizeOfStackReserve',
  'SizeOfStackCommit', 'SizeOfHeapReserve', 'SizeOfHeapCommit',
] as const; // prettier-ignore
const FILE_BITS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const DLL_MASKS = [0x40, 0x80, 0x100, 0x200, 0x400, 0x800, 0x2000, 0x8000, 0x20, 0x1000, 0x4000];
const STANDARD_SECTIONS = ['.text', '.data', '.rdata', '.idata', '.edata', '.rsrc', '.bss', '.crt', '.tls'];
const VERSION_KEYS = ['FileVersion', 'ProductVersion', 'ProductName', 'CompanyName'];

/** Returns the features in the format of a row of ClaMP's table. */
export function computeClampRow(pe: PeFile): Record<string, string> {
  const { headers, sections, bytes, byteCounts } = pe.image;
  const year = 1970 + Math.floor(headers.TimeDateStamp / 86_400 / 365);
  const standardSectionCount = STANDARD_SECTIONS.filter((name) =>
    sections.some((section) => section.name === name),
  ).length;
  const getSectionEntropy = (name: string): number =>
    sections.findLast((section) => section.name === name)?.entropy ?? 0;
  const packer = detectPacker(pe);
  const features = {
    ...Object.fromEntries(COPIED_FIELDS.map((name) => [name, headers[name]])),
    ...Object.fromEntries(FILE_BITS.map((bit, index) => [`FH_char${index}`, (headers.Characteristics >>> bit) & 1])),
    ...Object.fromEntries(
      DLL_MASKS.map((mask, index) => [`OH_DLLchar${index}`, (headers.DllCharacteristics & mask) !== 0]),
    ),
    CreationYear: year >= 1980 && year <= 2015,
    ImageBase: [0x10000, 0x400000, 0x10000000].includes(headers.ImageBase),
    SectionAlignment: headers.SectionAlignment >= headers.FileAlignment,
    FileAlignment:
      headers.SectionAlignment >= 512
        ? headers.FileAlignment % 2 === 0 && headers.FileAlignment >= 512 && headers.FileAlignment <= 65_536
        : headers.FileAlignment === headers.SectionAlignment,
    SizeOfImage: headers.SizeOfImage % headers.SectionAlignment === 0,
    SizeOfHeaders: headers.SizeOfHeaders % headers.FileAlignment === 0,
    LoaderFlags: headers.LoaderFlags === 0,
    sus_sections: sections.length - standardSectionCount,
    non_sus_sections: standardSectionCount,
    packer: packer !== undefined,
    E_text: getSectionEntropy('.text'),
    E_data: getSectionEntropy('.data'),
    filesize: bytes.length,
    E_file: computeEntropy(byteCounts),
    fileinfo: VERSION_KEYS.every((key) => pe.version.has(key)),
  };
  const entries = Object.entries(features).map(([name, value]): [string, string] => [name, String(Number(value))]);
  return { ...Object.fromEntries(entries), packer_type: packer ?? 'NoPacker' };
}
