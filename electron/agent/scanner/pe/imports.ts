import { hash } from 'node:crypto';
import { createLazyGetter } from '../../../common/lazy.ts';
import type { PeImage } from './image.ts';
import ordinals from './ordinals.json';

const MAX_LIBRARIES = 1024;
const MAX_FUNCTIONS = 32_768;
const MAX_INVALID_DESCRIPTORS = 6;
const DESCRIPTOR = { size: 20, lookup: 0, name: 12, addresses: 16 };
const DELAY_DESCRIPTOR = { size: 32, name: 4, addresses: 12, lookup: 16 };
const LIBRARY_NAME = /^[\w!#$%&'()\-@^`{}~+,.;=[\]\\/]*$/;
const FUNCTION_NAME = /^[\w.?@$()<>]+$/;

export interface Import {
  library: string;
  /** A name, or the ordinal of a function that has none. */
  functions: (string | number)[];
}

/** The definition of imphash names the ordinals of these libraries. */
const getOrdinalNames = createLazyGetter(() => {
  const parseOrdinalTable = (pairs: string): Map<number, string> =>
    new Map(pairs.split(' ').map((pair) => [parseInt(pair), pair.slice(pair.indexOf('=') + 1)]));
  const winsockNames = parseOrdinalTable(ordinals.ws2_32);
  return new Map([['ws2_32.dll', winsockNames], ['wsock32.dll', winsockNames], ['oleaut32.dll', parseOrdinalTable(ordinals.oleaut32)]]); // prettier-ignore
});

function resolveOrdinal(library: string, ordinal: number): string | number {
  const names = getOrdinalNames().get(library.toLowerCase());
  return names ? (names.get(ordinal) ?? `ord${ordinal}`) : ordinal;
}

/** `base` is subtracted from the table's addresses. `budget` is shared by the whole directory. */
function readThunks(
  image: PeImage,
  rva: number,
  base: number,
  library: string,
  budget: { remainingCount: number },
): Import['functions'] {
  const table = image.readBytes(rva);
  const functions: Import['functions'] = [];
  for (let offset = 0; budget.remainingCount-- > 0; offset += image.pointerSize) {
    if (offset + image.pointerSize > table.length) {
      image.faults.add('import-table-outside');
      return [];
    }
    const value = table.readUInt32LE(offset);
    if (table[offset + image.pointerSize - 1]! & 0x80) functions.push(resolveOrdinal(library, value & 0xffff));
    else if (value === 0) break;
    else if (image.toFileOffset(value - base) >= image.bytes.length) {
      image.faults.add('import-name');
      return [];
    } else {
      // Two bytes of hint come before the name.
      const name = image.readString(value - base + 2);
      if (FUNCTION_NAME.test(name)) functions.push(name);
    }
  }
  return functions;
}

export function readImports(image: PeImage, directory: 'imports' | 'delayImports' = 'imports'): Import[] {
  const start = image.getDirectory(directory)?.VirtualAddress;
  if (start === undefined) return [];
  const layout = directory === 'imports' ? DESCRIPTOR : DELAY_DESCRIPTOR;
  const imports: Import[] = [];
  const budget = { remainingCount: MAX_FUNCTIONS };
  for (let index = 0, invalidCount = 0; index < MAX_LIBRARIES; index++) {
    const descriptor = image.readBytes(start + index * layout.size, layout.size);
    if (descriptor.length < layout.size) image.faults.add('import-directory');
    if (descriptor.length < layout.size || !descriptor.some(Boolean)) break;
    // Visual C++ 6 wrote delayed imports with absolute addresses, and left the first field zero.
    const base = directory === 'delayImports' && descriptor.readUInt32LE() === 0 ? image.headers.ImageBase : 0;
    const name = image.readString(descriptor.readUInt32LE(layout.name) - base);
    const library = LIBRARY_NAME.test(name) ? name : '*invalid*';
    const readFunctions = (fieldOffset: number): Import['functions'] => {
      const address = descriptor.readUInt32LE(fieldOffset);
      return address === 0 ? [] : readThunks(image, address - base, base, library, budget);
    };
    let functions = readFunctions(layout.lookup);
    if (functions.length === 0) functions = readFunctions(layout.addresses);
    if (functions.length > 0 && library) imports.push({ library, functions });
    if (functions.length > 0 || budget.remainingCount <= 0) continue;
    image.faults.add('import-table-empty');
    if (++invalidCount <= MAX_INVALID_DESCRIPTORS) continue;
    image.faults.add('import-errors');
    break;
  }
  return imports;
}

export function listImportedFunctions(imports: Import[]): Import['functions'] {
  return imports.flatMap(({ functions }) => functions);
}

/** Mandiant's import hash. */
export function computeImphash(imports: Import[]): string | undefined {
  const entries = imports.map(({ library, functions }) => {
    const stem = library.replace(/\.(dll|ocx|sys)$/i, '');
    return functions.map((entry) => `${stem}.${typeof entry === 'number' ? 'ord' : ''}${entry}`).join();
  });
  return imports.length > 0 ? hash('md5', entries.join().toLowerCase()) : undefined;
}
