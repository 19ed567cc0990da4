// A packer compresses or encrypts a program's code, and unpacks it in memory when it starts.
import { hasPermissions } from './headers.ts';
import { listImportedFunctions } from './imports.ts';
import type { PeFile } from './pe-file.ts';

export const UNKNOWN_PACKER = 'unknown';
/** Entropy in bits per byte. Machine code is below it, and compressed data above. */
export const PACKED_ENTROPY = 7.2;
const MIN_PACKED_BYTES = 4096;
const LOADER_IMPORT_LIMIT = 20;

const SECTION_NAMES: Record<string, RegExp> = {
  UPX: /^\.?UPX[0-9!]$/i,
  ASPack: /^\.(aspack|adata)$/,
  MPRESS: /^\.MPRESS[12]$/,
  Themida: /^\.?(themida|winlice)$/i,
  VMProtect: /^\.vmp\d$/,
  Enigma: /^\.enigma\d$/,
  PECompact: /^PEC2(TO|MO)?$/i,
  Petite: /^\.petite$/,
  NsPack: /^\.?nsp\d$/,
  Upack: /^\.(Upack|ByDwing)$/,
  MEW: /^MEW$/,
  RLPack: /^\.RLPack$/,
};

/** Whether the imports are typical of a loader stub that resolves the real imports at run time. */
export function hasLoaderImports({ imports }: PeFile): boolean {
  const functions = listImportedFunctions(imports);
  const resolvers = functions.filter((name) => /^(LoadLibrary|GetProcAddress)/.test(String(name)));
  return resolvers.length === 2 && functions.length < LOADER_IMPORT_LIMIT;
}

/** Returns the packer's name, or UNKNOWN_PACKER if only the section layout or the imports indicate packing. */
export function detectPacker(pe: PeFile): string | undefined {
  const { sections, headers } = pe.image;
  const namedPacker = Object.entries(SECTION_NAMES).find(([, pattern]) =>
    sections.some(({ name }) => pattern.test(name)),
  );
  if (namedPacker) return namedPacker[0];

  const entrySection = pe.image.findSection(headers.AddressOfEntryPoint);
  const codeSections = sections.filter((section) => hasPermissions(section, 'execute'));
  // .NET keeps its resources, such as images, in the section of its code.
  const hasHighEntropyCode = codeSections.some(
    (section) => section.entropy > PACKED_ENTROPY && section.SizeOfRawData >= MIN_PACKED_BYTES,
  );
  if (!entrySection || !hasHighEntropyCode || pe.dotNetVersion !== undefined) return undefined;
  const signals = [
    codeSections.some((section) => hasPermissions(section, 'write')),
    codeSections.some((section) => section.SizeOfRawData === 0 && section.VirtualSize >= MIN_PACKED_BYTES),
    entrySection !== codeSections[0] && entrySection === sections.at(-1),
    hasLoaderImports(pe),
  ];
  return signals.includes(true) ? UNKNOWN_PACKER : undefined;
}
