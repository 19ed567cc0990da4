import type { PeImage } from './image.ts';

const MAX_ENTRIES = 32_768;
const MAX_DIRECTORY_ENTRIES = 4096;
const MAX_DEPTH = 3;
const HIGH_BIT = 0x80000000;
const DIRECTORY_HEADER = { named: [12, 2], numbered: [14, 2] } as const;
const DATA_ENTRY = { rva: [0, 4], size: [4, 4] } as const;

export interface Resource {
  /** Type, name and language. Each is a number or a name. */
  path: (number | string)[];
  rva: number;
  size: number;
}

export function readResources(image: PeImage): Resource[] {
  const base = image.getDirectory('resources')?.VirtualAddress;
  if (base === undefined) return [];
  const resources: Resource[] = [];
  // Directories can form cycles, so the traversal is bounded by an entry count.
  let remainingEntryCount = MAX_ENTRIES;

  const readName = (offset: number): string => {
    const length = image.readFields(base + offset, { characters: [0, 2] })?.characters ?? 0;
    return image.readBytes(base + offset + 2, 2 * Math.min(length, 256)).toString('utf16le');
  };
  const traverseDirectory = (offset: number, parentPath: Resource['path']): void => {
    const header = image.readFields(base + offset, DIRECTORY_HEADER);
    const count = header ? header.named + header.numbered : 0;
    if (!header || count > Math.min(MAX_DIRECTORY_ENTRIES, remainingEntryCount)) {
      image.faults.add(header ? 'resource-count' : 'resource-directory');
      return;
    }
    remainingEntryCount -= count;
    const entries = image.readBytes(base + offset + 16, 8 * count);
    for (let entryOffset = 0; entryOffset + 8 <= entries.length; entryOffset += 8) {
      const [name, target] = [entries.readUInt32LE(entryOffset), entries.readUInt32LE(entryOffset + 4)];
      const path = [...parentPath, name >= HIGH_BIT ? readName(name - HIGH_BIT) : name];
      if (target >= HIGH_BIT) {
        if (path.length < MAX_DEPTH) traverseDirectory(target - HIGH_BIT, path);
        continue;
      }
      const data = image.readFields(base + target, DATA_ENTRY);
      if (data) resources.push({ path, ...data });
      else image.faults.add('resource-data');
    }
  };
  traverseDirectory(0, []);
  return resources;
}
