// The fingerprint that is stored and compared for a sample. The program cannot be reconstructed from it.
import { readFileSync } from 'node:fs';
import { getPackagePath } from '../../../instance/paths.ts';
import { createByteImage } from '../../../ml/byte-image.ts';
import { computeTextSketch } from '../../../ml/text-sketch.ts';
import { computeTlsh } from '../../../ml/tlsh.ts';
import type { ContentFormat } from '../../../protocol/events/record.ts';
import { createIncompleteAnalysis, type FileAnalysis } from '../file-analysis.ts';
import { HEAD_BYTES } from '../../core/file-access.ts';
import { detectFormat } from '../format.ts';
import type { FileContent } from '../hashing-buffer.ts';
import { MAX_HASHED_BYTES, formatSize } from '../limits.ts';

export const FAMILY_FORMATS = ['pe', 'elf', 'macho', 'script'] as const satisfies ContentFormat[];
/** The image of a smaller file would hold all of its bytes. */
export const MIN_SAMPLE_BYTES = 4096;
/** Stored text sketches depend on this file, so it is part of their format and must never change. */
export const COMMON_TEXT_FILE = getPackagePath('resources', 'models', 'common-text.bin');
/** Shorter trailing runs are ordinary alignment padding. */
const MIN_PADDING_BYTES = 4096;
/** Limits the input of the byte image and TLSH, which would otherwise use much of the scanner's timeout. */
const MAX_IMAGE_INPUT_BYTES = 32 * 1024 * 1024;

export interface Fingerprint {
  image: Uint8Array;
  tlsh: Uint8Array;
  text: Uint32Array;
}

export function readCommonText(): Buffer {
  return readFileSync(COMMON_TEXT_FILE);
}

/** Removes a trailing run of one byte value, the cheapest way to change a file's byte image. */
function stripPadding(bytes: Uint8Array): Uint8Array {
  const lastByte = bytes.at(-1);
  let end = bytes.length;
  while (end > MIN_SAMPLE_BYTES && bytes[end - 1] === lastByte) end--;
  return bytes.length - end < MIN_PADDING_BYTES ? bytes : bytes.subarray(0, end);
}

/** `image` and `computeTlsh` cost several times as much as `text`, so they are computed lazily. */
export function computeFingerprint(fileBytes: Uint8Array, commonText: Uint8Array): Fingerprint {
  const bytes = stripPadding(fileBytes);
  const prefix = bytes.subarray(0, MAX_IMAGE_INPUT_BYTES);
  const cache: Partial<Fingerprint> = {};
  return {
    text: computeTextSketch(bytes, commonText),
    get image() {
      return (cache.image ??= createByteImage(prefix));
    },
    get tlsh() {
      return (cache.tlsh ??= computeTlsh(prefix));
    },
  };
}

/** Computes only the fingerprint. The file's structure is not parsed and no signals are produced. */
export function analyzeSample({ bytes, hash }: FileContent, name: string, commonText: Uint8Array): FileAnalysis {
  const detectedFormat = detectFormat(bytes.subarray(0, HEAD_BYTES), name);
  const format = FAMILY_FORMATS.find((familyFormat) => familyFormat === detectedFormat);
  if (detectedFormat === 'zip')
    return createIncompleteAnalysis('skipped', 'It is an archive. Unpack it, and teach the program inside.');
  if (!format) return createIncompleteAnalysis('skipped', 'It is not a program or a script.');
  if (!hash) return createIncompleteAnalysis('skipped', `It has over ${formatSize(MAX_HASHED_BYTES)}.`);
  if (bytes.length < MIN_SAMPLE_BYTES)
    return createIncompleteAnalysis(
      'skipped',
      `It has under ${MIN_SAMPLE_BYTES / 1024} KB. Put its hash in a threat list instead.`,
    );
  const { image, tlsh, text } = computeFingerprint(bytes, commonText);
  const toBase64 = ({ buffer }: ArrayBufferView): string => Buffer.from(buffer).toString('base64');
  return {
    signs: [],
    sample: { sha256: hash.sha256, format, image: toBase64(image), tlsh: toBase64(tlsh), text: toBase64(text) },
  };
}

export function unpackFingerprint({ image, tlsh, text }: Record<keyof Fingerprint, string>): Fingerprint {
  const decodeBase64 = (base64: string): Uint8Array => new Uint8Array(Buffer.from(base64, 'base64'));
  return { image: decodeBase64(image), tlsh: decodeBase64(tlsh), text: new Uint32Array(decodeBase64(text).buffer) };
}
