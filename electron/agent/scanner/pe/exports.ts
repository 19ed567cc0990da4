import type { PeImage } from './image.ts';

/** Ordinals have 16 bits. */
const MAX_EXPORTS = 65_536;
const EXPORT_DIRECTORY = {
  Base: [16, 4], NumberOfFunctions: [20, 4], NumberOfNames: [24, 4], AddressOfFunctions: [28, 4],
  AddressOfNames: [32, 4], AddressOfNameOrdinals: [36, 4],
} as const; // prettier-ignore

export interface Export {
  ordinal: number;
  address: number;
  /** RVA of the name, for `PeImage.readString`. Most callers only count exports, so it is not decoded. */
  nameRva?: number;
}

/** Lists named exports first. Returns undefined if the file has no export directory. */
export function readExports(image: PeImage): Export[] | undefined {
  const start = image.getDirectory('exports')?.VirtualAddress;
  const directory = start === undefined ? undefined : image.readFields(start, EXPORT_DIRECTORY);
  if (start !== undefined && !directory) image.faults.add('export-directory');
  if (!directory) return undefined;
  const readTable = (rva: number, count: number, width: number): Buffer =>
    image.readBytes(rva, width * Math.min(count, MAX_EXPORTS));
  const addresses = readTable(directory.AddressOfFunctions, directory.NumberOfFunctions, 4);
  const names = readTable(directory.AddressOfNames, directory.NumberOfNames, 4);
  const slots = readTable(directory.AddressOfNameOrdinals, directory.NumberOfNames, 2);

  const exports: Export[] = [];
  const isSlotListed = new Uint8Array(addresses.length >>> 2);
  const addExport = (slot: number, nameRva?: number): void => {
    const address = addresses.readUInt32LE(4 * slot);
    if (address !== 0) exports.push({ ordinal: directory.Base + slot, address, nameRva });
    isSlotListed[slot] = 1;
  };
  for (let index = 0; 4 * index + 4 <= names.length && 2 * index + 2 <= slots.length; index++) {
    const slot = slots.readUInt16LE(2 * index);
    if (slot < isSlotListed.length) addExport(slot, names.readUInt32LE(4 * index));
    else image.faults.add('export-name');
  }
  for (let slot = 0; slot < isSlotListed.length; slot++) if (!isSlotListed[slot]) addExport(slot);
  return exports;
}
