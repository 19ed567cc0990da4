// Recognises, by content, the archives, disk images and installers that the scanner does not open.
import { countBytes, computeEntropy } from './byte-counts.ts';

/** `detectContainer` needs this many bytes from each end of a file. A zip comment can take 65,535. */
export const EDGE_BYTES = 66_000;
/** An overlay of at least this size and entropy, in bits per byte, is opaque even without a known signature. */
const [MIN_OPAQUE_BYTES, MIN_OPAQUE_ENTROPY] = [32 * 1024, 7.5];
const SEARCH_WINDOW_BYTES = 1024 * 1024;
const SEARCH_OVERLAP_BYTES = 64;
const ZIP_END_RECORD_BYTES = 22;
const PYINSTALLER_COOKIE = 'MEI\x0c\x0b\x0a\x0b\x0e';

export const ZIP_CONTAINER = 'a zip archive that follows other data';

/** `pattern` is matched against bytes decoded as Latin-1. A negative `offset` counts from the end of the file. */
type Signature = [description: string, pattern: RegExp, offset?: number];

/* oxlint-disable no-control-regex */
/** Each contains bytes that text does not and is long enough to be searched for at any offset of an overlay. */
const EMBEDDABLE_SIGNATURES: Signature[] = [
  ['an NSIS installer', /\xef\xbe\xad\xdeNullsoftInst/, 4],
  ['an Inno Setup installer', /idska32\x1a|Inno Setup Setup Data \([\d.]+\)( \(u\))?\0/],
  ['an InstallShield installer', /(InstallShield|ISSetupStream)\0/],
  ['a 7z archive', /7z\xbc\xaf\x27\x1c/],
  ['a RAR archive', /Rar!\x1a\x07[\0\x01]/],
  ['a cabinet archive', /MSCF\0\0\0\0/],
  ['a gzip archive', /\x1f\x8b\x08[\0-\x1f][^]{4}[\0\x02\x04][\0-\x13\xff]/],
  ['an xz archive', /\xfd7zXZ\0/],
  ['a bzip2 archive', /BZh[1-9]1AY&SY/],
  ['a zstd archive', /\x28\xb5\x2f\xfd/],
  ['a tar archive', /ustar(\x0000| {2}\0)/, 257],
  ['a SquashFS image', /hsqs[^]{24}\x04\0\0\0/],
  ['an OLE compound file, such as an MSI installer or an Office document', /\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1/],
  ['a Debian package', /!<arch>\ndebian-binary/],
  ['an RPM package', /\xed\xab\xee\xdb[\x03\x04]\0/],
];

const FIXED_OFFSET_SIGNATURES: Signature[] = [
  ['an ISO image', /[\0-\x03]CD001\x01|\0BEA01\x01/, 32_768],
  ['a DMG image', /koly\0\0\0\x04/, -512],
  ['a VHD image', /conectix/, -512],
  ['a VHD image', /conectix\0/],
  ['a DMG image', /encrcdsa\0/],
  ['a VHDX image', /vhdxfile/],
  ['a virtual disk image', /KDMV[\x01-\x03]\0|QFI\xfb|<<< [\w ]+ Disk Image >>>/],
  ['a disk image', /EFI PART/, 512],
  ['a disk image', /\xeb[^]\x90(NTFS {4}|EXFAT {3}|[^]{51}FAT1[26] {3}|[^]{79}FAT32 {3})/],
  ['a WIM image', /MSWIM\0\0\0/],
  ['an Inno Setup installer', /zlb\x1a/],
  ['an InstallShield cabinet', /ISc\([^]{3}[\x01-\x04]/],
  ['a macOS installer package', /xar!\0/],
  ['a cpio archive', /07070[127][\dA-Fa-f]{40}/],
  ['a gzip archive', /\x1f\x8b\x08/],
  ['a compressed archive', /\x04\x22\x4d\x18|LZIP\x01|\x1f\x9d[\x89-\x90]|\x5d\0\0[^]{2}\xff{8}|\x89LZO\0|SZDD\x88/],
  ['an LHA archive', /-lh[0-7d]-[^]{3}\0/, 2],
  ['an ARJ archive', /\x60\xea[^][\0-\x0a][\x1e-\x2e][^]{5}\x02/],
  ['an ACE archive', /\*\*ACE\*\*/, 7],
  ['a compiled help file', /ITSF\x03\0\0\0/],
  ['a OneNote file', /\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d/],
  ['an Electron archive', /\x04\0\0\0[^]{12}\{"files":/],
  ['a split zip archive', /PK\x07\x08PK\x03\x04/],
];
const EMBEDDED_PROGRAM: Signature = ['another program', /\x7fELF[\x01\x02]{2}\x01|\xcd\x21This program cannot be run/];
/* oxlint-enable no-control-regex */

const MAX_SIGNATURE_BYTES = 96;
const MAX_BASE64_LINE_LENGTH = 78;
/** Bounds the cost of a script that is crafted to have many. */
const MAX_BASE64_BLOCKS_PER_WINDOW = 1000;
/** The start of a line of base64. */
const BASE64_LINE = /^[A-Za-z\d+/]{60}/gm;
const ANCHORED_SIGNATURES = [...EMBEDDABLE_SIGNATURES, ...FIXED_OFFSET_SIGNATURES].map(
  ([description, pattern, offset = 0]) => ({ description, pattern: new RegExp(pattern, 'y'), offset }),
);
const SEARCHED_SIGNATURES = [...EMBEDDABLE_SIGNATURES, EMBEDDED_PROGRAM];
const SEARCH_PATTERN = new RegExp(
  SEARCHED_SIGNATURES.map(([, { source }], index) => `(?<s${index}>${source})`).join('|'),
);

function matchSignature(head: Buffer, tail: Buffer = Buffer.alloc(0)): string | undefined {
  const start = head.toString('latin1', 0, MAX_SIGNATURE_BYTES);
  return ANCHORED_SIGNATURES.find(({ pattern, offset }) => {
    const bytes = offset === 0 ? undefined : (offset < 0 ? tail : head).subarray(offset);
    pattern.lastIndex = 0;
    return pattern.test(bytes?.toString('latin1', 0, MAX_SIGNATURE_BYTES) ?? start);
  })?.description;
}

/** Libraries contain the end record's signature as a constant, so its other fields must be consistent too. */
function endsWithZipIndex(tail: Buffer): boolean {
  const offset = tail.lastIndexOf('PK\x05\x06\0\0\0\0');
  if (offset < 0 || offset + ZIP_END_RECORD_BYTES > tail.length) return false;
  const entryCount = tail.readUInt16LE(offset + 8);
  const end = offset + ZIP_END_RECORD_BYTES + tail.readUInt16LE(offset + 20);
  return entryCount > 0 && entryCount === tail.readUInt16LE(offset + 10) && end <= tail.length;
}

/** Describes the container whose first and last `EDGE_BYTES` are `head` and `tail`, if it is one. */
export function detectContainer(head: Buffer, tail: Buffer): string | undefined {
  const description = matchSignature(head, tail);
  if (description) return description;
  if (tail.includes(PYINSTALLER_COOKIE, 0, 'latin1') && tail.includes('python')) return 'a PyInstaller archive';
  return endsWithZipIndex(tail) ? ZIP_CONTAINER : undefined;
}

/** `bytes` is a whole file, or a whole resource of a program. */
export function detectContainerInBuffer(bytes: Buffer): string | undefined {
  return detectContainer(bytes.subarray(0, EDGE_BYTES), bytes.subarray(-EDGE_BYTES));
}

function searchWindows(bytes: Buffer, searchWindow: (window: Buffer) => string | undefined): string | undefined {
  for (let offset = 0; offset < bytes.length; offset += SEARCH_WINDOW_BYTES) {
    const window = bytes.subarray(offset, offset + SEARCH_WINDOW_BYTES + SEARCH_OVERLAP_BYTES);
    const isPadding = window.subarray(1).equals(window.subarray(0, -1));
    const description = isPadding ? undefined : searchWindow(window);
    if (description) return description;
  }
  return undefined;
}

function searchBinaryPayload(window: Buffer): string | undefined {
  const groups = SEARCH_PATTERN.exec(window.toString('latin1'))?.groups;
  if (!groups) return detectOpaqueData(window);
  return SEARCHED_SIGNATURES.find((_, index) => groups[`s${index}`] !== undefined)![0];
}

function searchBase64(window: Buffer): string | undefined {
  const text = window.toString('latin1');
  let previousOffset = -Infinity;
  let blockCount = 0;
  for (const { index: offset } of text.matchAll(BASE64_LINE)) {
    const continuesBlock = offset - previousOffset <= MAX_BASE64_LINE_LENGTH;
    previousOffset = offset;
    if (continuesBlock) continue;
    if (++blockCount > MAX_BASE64_BLOCKS_PER_WINDOW) break;
    const head = Buffer.from(text.slice(offset, offset + 1024), 'base64');
    const description = head.indexOf('PK\x03\x04') === 0 ? 'a zip archive' : matchSignature(head);
    if (description) return `${description} in base64`;
  }
  return undefined;
}

function detectOpaqueData(bytes: Buffer): string | undefined {
  const isOpaque =
    bytes.length >= MIN_OPAQUE_BYTES && computeEntropy(countBytes(bytes, [[0, bytes.length]])[0]!) > MIN_OPAQUE_ENTROPY;
  return isOpaque ? 'compressed or encrypted data' : undefined;
}

/** Describes the payload in `overlay`, the bytes that follow a program's image or a zip archive's end record. */
export function detectOverlayPayload(overlay: Buffer): string | undefined {
  return detectContainerInBuffer(overlay) ?? searchWindows(overlay, searchBinaryPayload);
}

/** Describes the payload of a self-extracting script, such as makeself writes. */
export function detectScriptPayload(script: Buffer): string | undefined {
  return searchWindows(script, script.includes(0) ? searchBinaryPayload : searchBase64);
}
