// Reads the headers of a PE32 or PE32+ file, following Microsoft's "PE Format". Fields keep the names used there.

const PE_SIGNATURE = 0x00004550;
const PE32 = 0x10b;
export const PE32_PLUS = 0x20b;
const DLL = 0x2000;
const FILE_HEADER_SIZE = 20;
export const SECTION_HEADER_SIZE = 40;
/** Windows allows 65,535, and real programs have a few dozen. */
export const MAX_SECTIONS = 2048;
const MAX_DIRECTORIES = 16;

export type Layout = Record<string, readonly [offset: number, width: 1 | 2 | 4 | 8]>;

export const DOS_HEADER = {
  e_magic: [0, 2], e_cblp: [2, 2], e_cp: [4, 2], e_crlc: [6, 2], e_cparhdr: [8, 2], e_minalloc: [10, 2],
  e_maxalloc: [12, 2], e_ss: [14, 2], e_sp: [16, 2], e_csum: [18, 2], e_ip: [20, 2], e_cs: [22, 2],
  e_lfarlc: [24, 2], e_ovno: [26, 2], e_oemid: [36, 2], e_oeminfo: [38, 2], e_lfanew: [60, 4],
} as const; // prettier-ignore

export const FILE_HEADER = {
  Machine: [0, 2], NumberOfSections: [2, 2], TimeDateStamp: [4, 4], PointerToSymbolTable: [8, 4],
  NumberOfSymbols: [12, 4], SizeOfOptionalHeader: [16, 2], Characteristics: [18, 2],
} as const; // prettier-ignore

export const OPTIONAL_HEADER = {
  Magic: [0, 2], MajorLinkerVersion: [2, 1], MinorLinkerVersion: [3, 1], SizeOfCode: [4, 4],
  SizeOfInitializedData: [8, 4], SizeOfUninitializedData: [12, 4], AddressOfEntryPoint: [16, 4], BaseOfCode: [20, 4],
  SectionAlignment: [32, 4], FileAlignment: [36, 4], MajorOperatingSystemVersion: [40, 2],
  MinorOperatingSystemVersion: [42, 2], MajorImageVersion: [44, 2], MinorImageVersion: [46, 2],
  MajorSubsystemVersion: [48, 2], MinorSubsystemVersion: [50, 2], SizeOfImage: [56, 4], SizeOfHeaders: [60, 4],
  CheckSum: [64, 4], Subsystem: [68, 2], DllCharacteristics: [70, 2],
} as const; // prettier-ignore

export const PE32_PLUS_FIELDS = {
  ImageBase: [24, 8], SizeOfStackReserve: [72, 8], SizeOfStackCommit: [80, 8], SizeOfHeapReserve: [88, 8],
  SizeOfHeapCommit: [96, 8], LoaderFlags: [104, 4], NumberOfRvaAndSizes: [108, 4],
} as const; // prettier-ignore

export const PE32_FIELDS = {
  BaseOfData: [24, 4], ImageBase: [28, 4], SizeOfStackReserve: [72, 4], SizeOfStackCommit: [76, 4],
  SizeOfHeapReserve: [80, 4], SizeOfHeapCommit: [84, 4], LoaderFlags: [88, 4], NumberOfRvaAndSizes: [92, 4],
} as const; // prettier-ignore

export const SECTION_HEADER = {
  VirtualSize: [8, 4], VirtualAddress: [12, 4], SizeOfRawData: [16, 4], PointerToRawData: [20, 4],
  Characteristics: [36, 4],
} as const; // prettier-ignore

const DATA_DIRECTORY = { VirtualAddress: [0, 4], Size: [4, 4] } as const;

export const DIRECTORY = {
  exports: 0, imports: 1, resources: 2, exceptions: 3, certificates: 4, relocations: 5, tls: 9, loadConfig: 10,
  delayImports: 13, dotNet: 14,
} as const; // prettier-ignore

const SECTION_FLAG = { execute: 0x20000000, read: 0x40000000, write: 0x80000000 };

export type Fields<L extends Layout> = Record<keyof L, number>;
export type PeHeaders = Fields<typeof DOS_HEADER & typeof FILE_HEADER & typeof OPTIONAL_HEADER & typeof PE32_FIELDS>;
export type SectionHeader = Fields<typeof SECTION_HEADER> & { name: string };
export type DataDirectory = Fields<typeof DATA_DIRECTORY>;

export interface PeTables {
  headers: PeHeaders;
  directories: DataDirectory[];
  /** In the order of the file. */
  sections: SectionHeader[];
  optionalHeaderOffset: number;
  directoriesOffset: number;
}

/** The input ends inside the structure that `message` names. */
export class TruncatedPeError extends Error {}
/** The file starts with MZ but holds no PE image: a DOS program, or text. */
export class NotPeError extends Error {}

export function isDll({ Characteristics }: Pick<PeHeaders, 'Characteristics'>): boolean {
  return (Characteristics & DLL) !== 0;
}

export function hasPermissions(
  { Characteristics }: SectionHeader,
  ...permissions: (keyof typeof SECTION_FLAG)[]
): boolean {
  return permissions.every((permission) => (Characteristics & SECTION_FLAG[permission]) !== 0);
}

/** Returns undefined if a field lies beyond the end of `bytes`. */
export function readFields<L extends Layout>(bytes: Buffer, base: number, layout: L): Fields<L> | undefined {
  const fields: Record<string, number> = {};
  for (const name in layout) {
    const [offset, width] = layout[name]!;
    const fieldOffset = base + offset;
    if (fieldOffset + width > bytes.length) return undefined;
    fields[name] = width === 8 ? Number(bytes.readBigUInt64LE(fieldOffset)) : bytes.readUIntLE(fieldOffset, width);
  }
  return fields as Fields<L>;
}

export function readTables(bytes: Buffer): PeTables {
  const readStructure = <L extends Layout>(base: number, layout: L, structure: string): Fields<L> => {
    const fields = readFields(bytes, base, layout);
    if (!fields) throw new TruncatedPeError(structure);
    return fields;
  };
  const dosHeader = readStructure(0, DOS_HEADER, 'DOS header');
  if (readStructure(dosHeader.e_lfanew, { value: [0, 4] }, 'PE signature').value !== PE_SIGNATURE)
    throw new NotPeError();

  const fileHeader = readStructure(dosHeader.e_lfanew + 4, FILE_HEADER, 'file header');
  const optionalHeaderOffset = dosHeader.e_lfanew + 4 + FILE_HEADER_SIZE;
  const optionalHeader = readStructure(optionalHeaderOffset, OPTIONAL_HEADER, 'optional header');
  if (optionalHeader.Magic !== PE32 && optionalHeader.Magic !== PE32_PLUS) throw new NotPeError();
  const layout = optionalHeader.Magic === PE32 ? PE32_FIELDS : PE32_PLUS_FIELDS;
  const wordSizeFields = readStructure(optionalHeaderOffset, layout, 'optional header');

  const directoriesOffset = optionalHeaderOffset + layout.NumberOfRvaAndSizes[0] + 4;
  const directories = Array.from(
    { length: Math.min(wordSizeFields.NumberOfRvaAndSizes, MAX_DIRECTORIES) },
    (_, index) => readStructure(directoriesOffset + 8 * index, DATA_DIRECTORY, 'data directories'),
  );
  const sections = Array.from({ length: Math.min(fileHeader.NumberOfSections, MAX_SECTIONS) }, (_, index) => {
    const offset = optionalHeaderOffset + fileHeader.SizeOfOptionalHeader + index * SECTION_HEADER_SIZE;
    const name = bytes.toString('utf8', offset, offset + 8).replace(/\0+$/, '');
    return { ...readStructure(offset, SECTION_HEADER, 'section table'), name };
  });
  const headers = { ...dosHeader, ...fileHeader, ...optionalHeader, BaseOfData: 0, ...wordSizeFields };
  return { headers, directories, sections, optionalHeaderOffset, directoriesOffset };
}
