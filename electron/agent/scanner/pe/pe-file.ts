import { readExports, type Export } from './exports.ts';
import { PeImage } from './image.ts';
import { readImports, type Import } from './imports.ts';
import { readResources, type Resource } from './resources.ts';
import { readVersion } from './version.ts';

const RICH_OFFSET = 0x80;
const DANS_MAGIC = 0x536e6144;
const METADATA_SIGNATURE = 0x424a5342;
const MAX_TLS_CALLBACKS = 256;
const MAX_RICH_BYTES = 4096;

/** A Microsoft tool's product id and build number, and the number of object files that it produced. */
export type RichEntry = [tool: number, count: number];

export interface PeFile {
  image: PeImage;
  imports: Import[];
  delayImports: Import[];
  exports: Export[] | undefined;
  resources: Resource[];
  version: Map<string, string>;
  richEntries: RichEntry[];
  /** Functions that run before the entry point, by address. */
  tlsCallbacks: number[];
  /** The runtime's version, or '' if the metadata cannot be read. It is absent from native code. */
  dotNetVersion: string | undefined;
}

/** The linker's record of its inputs: "DanS", three zeros and pairs, each XORed with the key that follows "Rich". */
function readRich({ bytes, headers }: PeImage): RichEntry[] {
  const richBytes = bytes.subarray(RICH_OFFSET, Math.min(headers.e_lfanew, MAX_RICH_BYTES));
  const end = richBytes.indexOf('Rich');
  if (end < 16 || end % 8 !== 0 || end + 8 > richBytes.length) return [];
  const readMaskedWord = (offset: number): number =>
    (richBytes.readUInt32LE(offset) ^ richBytes.readUInt32LE(end + 4)) >>> 0;
  if (readMaskedWord(0) !== DANS_MAGIC) return [];
  return Array.from({ length: end / 8 - 2 }, (_, index) => [
    readMaskedWord(16 + 8 * index),
    readMaskedWord(20 + 8 * index),
  ]);
}

function readTlsCallbacks(image: PeImage): number[] {
  const readPointer = (rva: number): number => image.readFields(rva, { value: [0, image.pointerSize] })?.value ?? 0;
  const directory = image.getDirectory('tls');
  const listAddress = directory ? readPointer(directory.VirtualAddress + 3 * image.pointerSize) : 0;
  const callbacks: number[] = [];
  while (listAddress !== 0 && callbacks.length < MAX_TLS_CALLBACKS) {
    const callback = readPointer(listAddress - image.headers.ImageBase + callbacks.length * image.pointerSize);
    if (callback === 0) break;
    callbacks.push(callback);
  }
  return callbacks;
}

function readDotNet(image: PeImage): string | undefined {
  const directory = image.getDirectory('dotNet');
  const header = directory && image.readFields(directory.VirtualAddress, { metadata: [8, 4] });
  if (!header) return undefined;
  const root = image.readFields(header.metadata, { signature: [0, 4] });
  return root?.signature === METADATA_SIGNATURE ? image.readString(header.metadata + 16) : '';
}

/** Throws only if the headers are unreadable. Other corruption is recorded in `image.faults`. */
export function readPe(bytes: Buffer): PeFile {
  const image = new PeImage(bytes);
  const resources = readResources(image);
  return {
    image,
    imports: readImports(image),
    delayImports: readImports(image, 'delayImports'),
    exports: readExports(image),
    resources,
    version: readVersion(image, resources),
    richEntries: readRich(image),
    tlsCallbacks: readTlsCallbacks(image),
    dotNetVersion: readDotNet(image),
  };
}
