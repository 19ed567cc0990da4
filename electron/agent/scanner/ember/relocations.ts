// Checks of relocations and unwind data. Only the EMBER features use them.
import type { PeImage } from '../pe/image.ts';

const BLOCK_HEADER_SIZE = 8;
const AMD64 = 0x8664;
const FUNCTION_ENTRY_SIZE = 12;
const CHAIN_INFO_FLAG = 4;
/** In the load configuration, by pointer size: the offset and the section of the dynamic relocation table. */
const DYNAMIC_TABLE = {
  4: { size: [0, 4], offset: [136, 4], section: [140, 2] },
  8: { size: [0, 4], offset: [224, 4], section: [228, 2] },
} as const;

export type TableFault =
  | 'relocation-overlap'
  | 'relocation-outside'
  | 'relocation-size'
  | 'unwind-version'
  | 'unwind-dangling'
  | 'unwind-shared';

export function checkRelocations(image: PeImage): { isPresent: boolean; faults: TableFault[] } {
  const directory = image.getDirectory('relocations');
  const table = directory ? image.readBytes(directory.VirtualAddress, directory.Size) : Buffer.alloc(0);
  const result = { isPresent: false, faults: [] as TableFault[] };
  /** For each 16-bit entry value, 1 + the offset of the last block that contained it. */
  const lastBlockByEntry = new Int32Array(table.length > 0 ? 0x10000 : 0);
  let hasOverlap = false;
  for (let offset = 0, size = 1; size > 0 && offset + BLOCK_HEADER_SIZE <= table.length; offset += size) {
    size = table.readUInt32LE(offset + 4);
    if (table.readUInt32LE(offset) > image.headers.SizeOfImage) result.faults.push('relocation-outside');
    else if (size > image.headers.SizeOfImage) result.faults.push('relocation-size');
    if (result.faults.length > 0) break;
    result.isPresent = true;
    for (
      let entryOffset = offset + BLOCK_HEADER_SIZE;
      entryOffset + 2 <= Math.min(offset + size, table.length);
      entryOffset += 2
    ) {
      const value = table.readUInt16LE(entryOffset);
      hasOverlap ||= lastBlockByEntry[value] === offset + 1;
      lastBlockByEntry[value] = offset + 1;
    }
  }
  if (hasOverlap) result.faults.push('relocation-overlap');
  return result;
}

export function hasDynamicRelocations(image: PeImage): boolean {
  const directory = image.getDirectory('loadConfig');
  const layout = DYNAMIC_TABLE[image.pointerSize];
  const config = directory && image.readFields(directory.VirtualAddress, layout);
  const section = config?.offset && config.size >= layout.section[0] + 2 && image.sections[config.section - 1];
  const table = section && image.readFields(section.VirtualAddress + config.offset, { version: [0, 4], size: [4, 4] });
  return Boolean(table && table.version === 1 && table.size > 0);
}

export function checkUnwindData(image: PeImage): TableFault[] {
  const directory = image.getDirectory('exceptions');
  if (!directory || image.headers.Machine !== AMD64) return [];
  const { bytes } = image;
  const table = image.readBytes(directory.VirtualAddress, directory.Size);
  const faults = new Set<TableFault>();
  const functionStarts = new Uint32Array(Math.floor(table.length / FUNCTION_ENTRY_SIZE));
  /** Maps the address of each chained unwind record to the function that it continues. */
  const chainTargets = new Map<number, number>();
  for (let index = 0; index < functionStarts.length; index++) {
    functionStarts[index] = table.readUInt32LE(FUNCTION_ENTRY_SIZE * index);
    const address = table.readUInt32LE(FUNCTION_ENTRY_SIZE * index + 8);
    const offset = image.toFileOffset(address);
    if (address & 1 || offset + 4 > bytes.length) continue;
    const version = bytes[offset]! & 7;
    if (version !== 1 && version !== 2) {
      faults.add('unwind-version');
      break;
    }
    const targetOffset = offset + 4 + 2 * ((bytes[offset + 2]! + 1) & ~1);
    if (((bytes[offset]! >>> 3) & CHAIN_INFO_FLAG) === 0 || targetOffset + 4 > bytes.length) continue;
    if (chainTargets.has(address)) faults.add('unwind-shared');
    if (chainTargets.size < 1_000_000) chainTargets.set(address, bytes.readUInt32LE(targetOffset));
  }
  const unmatchedTargets = new Set(chainTargets.values());
  if (unmatchedTargets.size > 0) for (const start of functionStarts) unmatchedTargets.delete(start);
  if (unmatchedTargets.size > 0) faults.add('unwind-dangling');
  return [...faults];
}
