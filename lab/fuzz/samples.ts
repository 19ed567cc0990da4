// Harmless files for the fuzzer and the tests.
import { SECTION_HEADER, type PeHeaders } from '../../electron/agent/scanner/pe/headers.ts';
import { buildInertPe, writeFields } from '../pe/inert-pe.ts';

// In two parts, so that no scanner flags this file.
export const EICAR = ['X5O!P%@AP[4\\PZX54(P^)7CC)7}$EICAR-STANDARD', '-ANTIVIRUS-TEST-FILE!$H+H*'].join('');

const BENIGN_HEADERS = {
  e_cblp: 144, e_cp: 3, e_cparhdr: 4, e_maxalloc: 0xffff, e_sp: 184, e_lfarlc: 64, e_lfanew: 0x100, NumberOfSections: 6,
  MajorLinkerVersion: 14, MinorLinkerVersion: 42, SizeOfCode: 0x12000, SizeOfInitializedData: 0xd000,
  AddressOfEntryPoint: 0x11400, BaseOfCode: 0x1000, SectionAlignment: 0x1000, FileAlignment: 0x200,
  MajorOperatingSystemVersion: 6, MajorSubsystemVersion: 6, SizeOfImage: 0x20000, SizeOfHeaders: 0x400, CheckSum: 0x2a5f1,
  Subsystem: 3, DllCharacteristics: 0xc160, SizeOfStackReserve: 0x100000, SizeOfHeapReserve: 0x100000,
  SizeOfHeapCommit: 0x1000, NumberOfRvaAndSizes: 16,
}; // prettier-ignore

/** Header values typical of an old linker and a packer, which the model classifies as malware. */
const MALWARE_LIKE_HEADERS = {
  NumberOfSections: 3, MajorLinkerVersion: 6, MinorLinkerVersion: 0, MajorOperatingSystemVersion: 4, MajorSubsystemVersion: 4,
  MajorImageVersion: 1, e_lfanew: 0xb8, Characteristics: 0x10f, DllCharacteristics: 0, Subsystem: 2, CheckSum: 0,
  AddressOfEntryPoint: 0x1200, FileAlignment: 0x1000, SizeOfHeaders: 0x1000, SizeOfInitializedData: 0x2000, SizeOfImage: 0x15000,
}; // prettier-ignore

type SectionSpec = [name: string, size: number, flags: number];
const [CODE_FLAGS, DATA_FLAGS] = [0x60000020, 0x40000040];
const SECTIONS: SectionSpec[] = [['.text', 0x12000, CODE_FLAGS], ['.rdata', 0x9000, DATA_FLAGS], ['.data', 0x1000, DATA_FLAGS], ['.pdata', 0x1000, DATA_FLAGS], ['.rsrc', 0x1000, DATA_FLAGS], ['.reloc', 0x1000, DATA_FLAGS]]; // prettier-ignore

/** An inert PE with no code, laid out as a present-day linker would. */
export function createInertPe({ wide: is64Bit = true, padding = 0, headers = {}, sections = SECTIONS } = {}): Buffer {
  const architectureHeaders = is64Bit
    ? { Magic: 0x20b, SizeOfOptionalHeader: 240, Characteristics: 0x22, ImageBase: 0x140000000 }
    : { Magic: 0x10b, SizeOfOptionalHeader: 224, Characteristics: 0x102, ImageBase: 0x400000 };
  const mergedHeaders = { ...BENIGN_HEADERS, ...architectureHeaders, ...headers } as PeHeaders;
  const includedSections = sections.slice(0, mergedHeaders.NumberOfSections);
  const file = Buffer.alloc(
    mergedHeaders.SizeOfHeaders + includedSections.reduce((sum, [, size]) => sum + size, 0) + padding,
  );
  buildInertPe(mergedHeaders).copy(file);
  let offset = 0;
  includedSections.forEach(([name, size, Characteristics], index) => {
    const headerOffset = mergedHeaders.e_lfanew + 24 + mergedHeaders.SizeOfOptionalHeader + 40 * index;
    const addresses = { VirtualAddress: 0x1000 + offset, PointerToRawData: mergedHeaders.SizeOfHeaders + offset };
    file.write(name, headerOffset);
    writeFields(file, headerOffset, SECTION_HEADER, {
      ...addresses,
      VirtualSize: size,
      SizeOfRawData: size,
      Characteristics,
    });
    offset += size;
  });
  return file;
}

export const createMalwareLikePe = (padding = 0): Buffer =>
  createInertPe({ wide: false, headers: MALWARE_LIKE_HEADERS, padding });

/** An inert 64-bit ELF with one segment and no sections. */
export function createInertElf({ body = Buffer.alloc(8192), flags = 5 } = {}): Buffer {
  const header = Buffer.alloc(120);
  header.write('\x7fELF\x02\x01\x01');
  const size = header.length + body.length;
  const fields = [[16, 2, 2], [18, 2, 62], [24, 4, 0x400078], [32, 4, 64], [52, 2, 64], [54, 2, 56], [56, 2, 1], [64, 4, 1], [68, 4, flags], [80, 4, 0x400000], [96, 4, size], [104, 4, size]]; // prettier-ignore
  for (const [offset, width, value] of fields) header.writeUIntLE(value!, offset!, width!);
  return Buffer.concat([header, body]);
}

/** A one-tree LightGBM model. It scores files larger than `size` near 1, and others near 0. */
export function createLightGbmText(size: number, lastFeature = 2567): string {
  const tree = `num_leaves=2\nsplit_feature=0\nthreshold=${size}\ndecision_type=2\nleft_child=-1\nright_child=-2\nleaf_value=-8 8`;
  return `tree\nversion=v4\nmax_feature_idx=${lastFeature}\nobjective=binary sigmoid:1\n\nTree=0\n${tree}\n\nend of trees\n`;
}
