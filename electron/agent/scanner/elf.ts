// Structural checks of Linux programs, by the System V ABI's description of ELF.
import { formatCount } from '../../common/text.ts';
import { countBytes, computeEntropy, type Range } from './byte-counts.ts';
import { detectOverlayPayload } from './containers.ts';
import { createPayloadGap, WEIGHT, type FileAnalysis, type Signal } from './file-analysis.ts';
import { getPaddingSignals } from './padding.ts';
import { PACKED_ENTROPY, UNKNOWN_PACKER } from './pe/packing.ts';

const [PT_LOAD, PT_DYNAMIC, PT_INTERP] = [1, 2, 3];
const [PF_X, PF_W] = [1, 2];
const SHF_EXECINSTR = 4;
const SHT_NOBITS = 8;
const MAX_ENTRIES = 4096;
const PAGE_BYTES = 4096;
const TEMPORARY_DIRECTORY = /^\/(tmp|var\/tmp|dev\/shm)\//;

/** Offsets by word size. */
const LAYOUTS = {
  4: { entry: 24, tables: 28, counts: 42, segment: { flags: 24, offset: 4, address: 8, size: 16, span: 20 } },
  8: { entry: 24, tables: 32, counts: 54, segment: { flags: 4, offset: 8, address: 16, size: 32, span: 40 } },
};

interface Segment {
  type: number;
  flags: number;
  offset: number;
  address: number;
  size: number;
  span: number;
}

interface Elf {
  entry: number;
  segments: Segment[];
  /** Address ranges of the executable sections. Undefined without a readable section header table. */
  codeRanges: Range[] | undefined;
  sectionsEnd: number;
  /** Where the data of the last section ends. Go's linker writes it after the table of sections. */
  sectionDataEnd: number;
}

/** Throws a RangeError if `bytes` ends inside the headers. */
function readElf(bytes: Buffer): Elf {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  // Linux ignores EI_CLASS and EI_DATA, and malware falsifies them, so both are derived from e_ehsize.
  const wordSize = [bytes[52], bytes[53]].includes(64) && bytes[40] !== 52 ? 8 : bytes[4] === 2 ? 8 : 4;
  const layout = LAYOUTS[wordSize];
  const isLittleEndian = bytes[layout.counts - 2] !== 0;
  const [readUint16, readUint32] = [
    (offset: number): number => view.getUint16(offset, isLittleEndian),
    (offset: number): number => view.getUint32(offset, isLittleEndian),
  ];
  const readNativeWord = (offset: number): number =>
    wordSize === 4 ? readUint32(offset) : Number(view.getBigUint64(offset, isLittleEndian));
  const listEntryOffsets = (index: number): number[] => {
    const [start, stride] = [readNativeWord(layout.tables + index * wordSize), readUint16(layout.counts + 4 * index)];
    return Array.from(
      { length: Math.min(readUint16(layout.counts + 4 * index + 2), MAX_ENTRIES) },
      (_, row) => start + row * stride,
    );
  };
  const { flags, offset: offsetField, address, size, span } = layout.segment;
  const segments = listEntryOffsets(0).map((offset) => ({
    type: readUint32(offset),
    flags: readUint32(offset + flags),
    offset: readNativeWord(offset + offsetField),
    address: readNativeWord(offset + address),
    size: readNativeWord(offset + size),
    span: readNativeWord(offset + span),
  }));
  const sections = listEntryOffsets(1);
  const sectionsEnd = sections.length > 0 ? Math.max(...sections) + 8 + 4 * wordSize : 0;
  const codeRanges =
    sections.length > 0 && sectionsEnd <= bytes.length
      ? sections
          .filter((offset) => readNativeWord(offset + 8) & SHF_EXECINSTR)
          .map((offset): Range => [
            readNativeWord(offset + 8 + wordSize),
            readNativeWord(offset + 8 + wordSize) + readNativeWord(offset + 8 + 3 * wordSize),
          ])
      : undefined;
  const sectionDataEnds = (codeRanges ? sections : [])
    .filter((offset) => readUint32(offset + 4) !== SHT_NOBITS)
    .map((offset) => readNativeWord(offset + 8 + 2 * wordSize) + readNativeWord(offset + 8 + 3 * wordSize))
    .filter((end) => end <= bytes.length);
  return {
    entry: readNativeWord(layout.entry),
    segments,
    codeRanges,
    sectionsEnd,
    sectionDataEnd: Math.max(0, ...sectionDataEnds),
  };
}

function detectPacker(bytes: Buffer, { segments, codeRanges }: Elf, entropies: number[]): string | undefined {
  if (codeRanges || segments.some(({ type }) => type === PT_DYNAMIC)) return undefined;
  if (bytes.subarray(0, PAGE_BYTES).includes('UPX!')) return 'UPX';
  const isHighEntropyCode = ({ flags, size }: Segment, index: number): boolean =>
    (flags & PF_X) !== 0 && size >= PAGE_BYTES && entropies[index]! > PACKED_ENTROPY;
  return segments.some(isHighEntropyCode) ? UNKNOWN_PACKER : undefined;
}

function getStructuralSignals(
  bytes: Buffer,
  { entry, segments, codeRanges }: Elf,
  packer: string | undefined,
): Signal[] {
  const loadSegments = segments.filter(({ type }) => type === PT_LOAD);
  const entrySegment = loadSegments.find(({ address, span }) => address <= entry && entry < address + span);
  const loader = segments.find(({ type }) => type === PT_INTERP);
  const loaderPath = loader ? bytes.toString('latin1', loader.offset, loader.offset + Math.min(loader.size, 256)) : '';
  // The entry point of a library is unused, so it is checked only if the file has an interpreter.
  const isEntryOutsideCode =
    loader &&
    entrySegment &&
    entrySegment.flags & PF_X &&
    codeRanges?.length &&
    !codeRanges.some(([start, end]) => start <= entry && entry < end);
  const signals: [unknown, Signal][] = [
    [
      packer === 'UPX',
      { weight: WEIGHT.weak, label: 'packed', reason: 'It is compressed with UPX, which also hides its code.' },
    ],
    [
      packer === UNKNOWN_PACKER,
      {
        weight: WEIGHT.strong,
        label: 'packed',
        reason: 'Its code is compressed or encrypted by a tool that hides its own name.',
      },
    ],
    [
      isEntryOutsideCode,
      { weight: WEIGHT.strong, reason: 'It starts outside its own code, as a program does once it has been infected.' },
    ],
    [
      TEMPORARY_DIRECTORY.test(loaderPath),
      { weight: WEIGHT.weak, reason: 'It is started by a loader in a temporary folder.' },
    ],
    [
      !packer && loader && loadSegments.some(({ flags }) => flags & PF_X && flags & PF_W),
      { weight: WEIGHT.weak, reason: 'It can rewrite its own code as it runs.' },
    ],
    [
      loadSegments.length === 1 &&
        !codeRanges &&
        entrySegment &&
        entrySegment.flags & PF_W &&
        entrySegment.flags & PF_X &&
        bytes.length < PAGE_BYTES,
      {
        weight: WEIGHT.strong,
        reason: 'It is a few bytes of self-changing code in the barest wrapper, as attack tools make them.',
      },
    ],
  ];
  return signals.filter(([isPresent]) => isPresent).map(([, signal]) => signal);
}

/** `bytes` may be only the start of a file of `size` bytes. */
export function analyzeElf(bytes: Buffer, size: number): FileAnalysis {
  const createTruncationReason = (reason: string): FileAnalysis['gap'] => ({
    verdict: 'error',
    cutShort: true,
    reason,
  });
  let elf: Elf;
  try {
    elf = readElf(bytes);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return {
      signs: [],
      gap: createTruncationReason(
        `This Linux program is truncated: it ends after ${formatCount(size, 'byte')}, inside its headers.`,
      ),
    };
  }
  const fileRanges = elf.segments.map(({ offset, size: length }): Range => [offset, offset + length]);
  const requiredBytes = Math.max(
    0,
    ...fileRanges
      .filter((range, index) => elf.segments[index]!.type === PT_LOAD && range[1] > range[0])
      .map(([, end]) => end),
  );
  const end = Math.max(requiredBytes, elf.sectionsEnd);
  // Counting bytes is the costly part, and only a program with no sections can be packed.
  const [overlayEntropy, ...entropies] = countBytes(bytes, [
    [end, bytes.length],
    ...(elf.codeRanges ? [] : fileRanges),
  ]).map(computeEntropy);
  const packer = detectPacker(bytes, elf, entropies);
  const paddingSignals = end < bytes.length ? getPaddingSignals([{ size: size - end, entropy: overlayEntropy! }]) : [];
  // A section header table that lies outside the file must not hide the overlay.
  const overlayOffset = Math.max(elf.codeRanges ? end : requiredBytes, elf.sectionDataEnd);
  const payload = detectOverlayPayload(bytes.subarray(overlayOffset));
  return {
    signs: [...getStructuralSignals(bytes, elf, packer), ...paddingSignals],
    packer,
    gap:
      requiredBytes > size
        ? createTruncationReason(`This Linux program is truncated: it needs ${formatCount(requiredBytes, 'byte')}.`)
        : createPayloadGap(payload),
  };
}
