// A PE file as Windows would map it, so that its tables can be read by relative virtual address (RVA).
import { countBelow } from '../../../ml/statistics.ts';
import { countBytes, computeEntropy, type Range } from '../byte-counts.ts';
import {
  DIRECTORY,
  PE32_PLUS,
  readFields,
  readTables,
  type DataDirectory,
  type Fields,
  type Layout,
  type PeHeaders,
  type PeTables,
  type SectionHeader,
} from './headers.ts';

const SECTOR_BYTES = 0x200;
const PAGE_BYTES = 0x1000;
const MAX_NAME_LENGTH = 512;

export interface Section extends SectionHeader {
  /** Ranges of file offsets and of RVAs. The loader rounds both starts down. */
  fileRange: Range;
  virtualRange: Range;
  entropy: number;
}

/** Corruption that a parser detected and skipped. */
export type ParseFault =
  | 'import-directory'
  | 'import-table-empty'
  | 'import-table-outside'
  | 'import-name'
  | 'import-errors'
  | 'export-directory'
  | 'export-name'
  | 'resource-directory'
  | 'resource-count'
  | 'resource-data'
  | 'version-block';

function roundDown(value: number, alignment: number): number {
  return alignment > 0 ? value - (value % alignment) : value;
}

export class PeImage {
  readonly tables: PeTables;
  readonly headers: PeHeaders;
  /** Sorted by virtual address. */
  readonly sections: Section[];
  /** The bytes after the image, including any certificate table. */
  readonly overlay: { start: number; size: number; entropy: number };
  readonly byteCounts: Int32Array;
  /** End offset of the last section's data. A shorter file is truncated. */
  readonly dataEnd: number;
  readonly pointerSize: 4 | 8;
  readonly faults = new Set<ParseFault>();
  private readonly sectionStarts: number[];

  constructor(readonly bytes: Buffer) {
    this.tables = readTables(bytes);
    this.headers = this.tables.headers;
    this.pointerSize = this.headers.Magic === PE32_PLUS ? 8 : 4;
    this.sections = this.tables.sections
      .toSorted((a, b) => a.VirtualAddress - b.VirtualAddress)
      .map((section, index, sortedSections) => this.mapSection(section, sortedSections[index + 1]));
    this.sectionStarts = this.sections.map(({ virtualRange }) => virtualRange[0]);
    const sectionsWithData = this.sections.filter(
      (section) => section.SizeOfRawData > 0 && section.PointerToRawData > 0,
    );
    this.dataEnd = Math.max(0, ...sectionsWithData.map(({ fileRange }) => fileRange[1]));

    const start = this.computeImageEnd();
    const ranges: Range[] = [
      [0, bytes.length],
      [start, bytes.length],
      ...this.sections.map(({ fileRange }) => fileRange),
    ];
    const [fileCounts, overlayCounts, ...sectionCounts] = countBytes(bytes, ranges);
    this.byteCounts = fileCounts!;
    this.overlay = { start, size: bytes.length - start, entropy: computeEntropy(overlayCounts!) };
    this.sections.forEach((section, index) => (section.entropy = computeEntropy(sectionCounts[index]!)));
  }

  getDirectory(name: keyof typeof DIRECTORY): DataDirectory | undefined {
    const directory = this.tables.directories[DIRECTORY[name]];
    return directory?.VirtualAddress ? directory : undefined;
  }

  findSection(rva: number): Section | undefined {
    const section = this.sections[countBelow(this.sectionStarts, rva + 1) - 1];
    return section && rva < section.virtualRange[1] ? section : undefined;
  }

  /** An RVA outside every section is used as a file offset, as in the headers. */
  toFileOffset(rva: number, section = this.findSection(rva)): number {
    return section ? rva - section.virtualRange[0] + section.fileRange[0] : rva;
  }

  /** Returns up to `length` bytes, limited to the section's data. */
  readBytes(rva: number, length = Infinity): Buffer {
    const section = this.findSection(rva);
    const start = rva < 0 ? Infinity : this.toFileOffset(rva, section);
    return this.bytes.subarray(start, Math.min(start + length, section?.fileRange[1] ?? Infinity));
  }

  readFields<L extends Layout>(rva: number, layout: L): Fields<L> | undefined {
    return readFields(this.readBytes(rva), 0, layout);
  }

  /** Reads a NUL-terminated string. */
  readString(rva: number): string {
    const bytes = this.readBytes(rva, MAX_NAME_LENGTH);
    const end = bytes.indexOf(0);
    return bytes.toString('latin1', 0, end < 0 ? undefined : end);
  }

  private mapSection(section: SectionHeader, nextSection: SectionHeader | undefined): Section {
    const { FileAlignment, SectionAlignment } = this.headers;
    const { PointerToRawData, SizeOfRawData, VirtualAddress, VirtualSize } = section;
    const offset = FileAlignment < SECTOR_BYTES ? PointerToRawData : roundDown(PointerToRawData, SECTOR_BYTES);
    const address = roundDown(VirtualAddress, SectionAlignment < PAGE_BYTES ? FileAlignment : SectionAlignment);
    const size = offset + SizeOfRawData > this.bytes.length ? VirtualSize : Math.max(SizeOfRawData, VirtualSize);
    const limit = nextSection && nextSection.VirtualAddress > VirtualAddress ? nextSection.VirtualAddress : Infinity;
    return {
      ...section,
      fileRange: [offset, PointerToRawData + SizeOfRawData],
      virtualRange: [address, Math.min(address + size, limit)],
      entropy: 0,
    };
  }

  private computeImageEnd(): number {
    const { directories, optionalHeaderOffset } = this.tables;
    const ends = [
      optionalHeaderOffset + this.headers.SizeOfOptionalHeader,
      ...this.sections.map(({ fileRange }) => fileRange[1]),
      ...directories.map(({ VirtualAddress, Size }, index) =>
        index === DIRECTORY.certificates ? 0 : this.toFileOffset(VirtualAddress) + Size,
      ),
    ];
    return Math.max(0, ...ends.filter((end) => end <= this.bytes.length));
  }
}
