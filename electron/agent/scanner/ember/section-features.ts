import { hasPermissions } from '../pe/headers.ts';
import type { PeImage, Section } from '../pe/image.ts';
import { hashFeatures } from './feature-hashing.ts';

const BUCKET_COUNT = 50;
const ALIGNMENT_MASK = 0xf00000;

/** Every name that winnt.h has had for a section's flags. Several share a bit. */
const FLAGS = Object.entries({
  TYPE_DSECT: 0x1, TYPE_NOLOAD: 0x2, TYPE_GROUP: 0x4, TYPE_NO_PAD: 0x8, TYPE_COPY: 0x10, CNT_CODE: 0x20,
  CNT_INITIALIZED_DATA: 0x40, CNT_UNINITIALIZED_DATA: 0x80, LNK_OTHER: 0x100, LNK_INFO: 0x200, LNK_OVER: 0x400,
  LNK_REMOVE: 0x800, LNK_COMDAT: 0x1000, MEM_PROTECTED: 0x4000, NO_DEFER_SPEC_EXC: 0x4000, GPREL: 0x8000,
  MEM_FARDATA: 0x8000, MEM_SYSHEAP: 0x10000, MEM_PURGEABLE: 0x20000, MEM_16BIT: 0x20000, MEM_LOCKED: 0x40000,
  MEM_PRELOAD: 0x80000, ALIGN_MASK: ALIGNMENT_MASK, LNK_NRELOC_OVFL: 0x1000000, MEM_DISCARDABLE: 0x2000000,
  MEM_NOT_CACHED: 0x4000000, MEM_NOT_PAGED: 0x8000000, MEM_SHARED: 0x10000000, MEM_EXECUTE: 0x20000000,
  MEM_READ: 0x40000000, MEM_WRITE: 0x80000000,
}).concat(Array.from({ length: 14 }, (_, power) => [`ALIGN_${2 ** power}BYTES`, (power + 1) << 20])); // prettier-ignore

function normalizeSectionName({ name }: Section): string {
  return name.replaceAll('\ufffd', '').replace(/^\0+/, '').toLowerCase();
}

/** Features 770 to 993. */
export function extractSectionFeatures({ sections, overlay, bytes, headers }: PeImage): number[] {
  const countSections = (predicate: (section: Section) => boolean): number => sections.filter(predicate).length;
  const hashBySectionName = (getValue: (section: Section) => number): number[] =>
    hashFeatures(
      sections.map((section) => [normalizeSectionName(section), getValue(section)]),
      BUCKET_COUNT,
    );
  // The authors' lists each include a zero, so that every minimum is zero.
  const getMaxAndMin = (getValue: (section: Section) => number, overlayValue = 0): number[] => [
    Math.max(overlayValue, ...sections.map(getValue)),
    0,
  ];
  const flags = sections.flatMap((section) =>
    FLAGS.filter(([, mask]) => section.Characteristics & mask).map(
      ([flag]) => `${normalizeSectionName(section)}:${flag}`,
    ),
  );
  const containsEntryPoint = ({ virtualRange: [start, end] }: Section): boolean =>
    start <= headers.AddressOfEntryPoint && headers.AddressOfEntryPoint < end;
  const entrySection =
    sections.findLast(containsEntryPoint) ?? sections.find((section) => hasPermissions(section, 'execute'));
  return [
    sections.length,
    countSections(({ SizeOfRawData }) => SizeOfRawData === 0),
    countSections((section) => normalizeSectionName(section) === ''),
    countSections((section) => hasPermissions(section, 'read', 'execute')),
    countSections((section) => hasPermissions(section, 'write')),
    ...getMaxAndMin(({ entropy }) => entropy, overlay.entropy),
    ...getMaxAndMin(({ SizeOfRawData }) => SizeOfRawData / bytes.length, overlay.size / bytes.length),
    ...getMaxAndMin(({ SizeOfRawData, VirtualSize }) => SizeOfRawData / Math.max(VirtualSize, 1)),
    ...hashBySectionName(({ SizeOfRawData }) => SizeOfRawData),
    ...hashBySectionName(({ VirtualSize }) => VirtualSize),
    ...hashBySectionName(({ entropy }) => entropy),
    ...hashFeatures(flags, BUCKET_COUNT),
    ...hashFeatures([entrySection ? normalizeSectionName(entrySection) : ''], 10),
    overlay.size,
    overlay.size / bytes.length,
    overlay.entropy,
  ];
}
