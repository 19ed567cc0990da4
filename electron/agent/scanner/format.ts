import { createHash } from 'node:crypto';
import type { ContentFormat } from '../../protocol/events/record.ts';

/** A digest, because other scanners would flag Picket if it held the string. */
const EICAR_SHA256 = '275a021bbfb6489e54d471899f7db9d1663fc695ec2fe2a2c4538aabf651fd0f';
const EICAR_LENGTH = 68;
const EICAR_MAX_FILE_SIZE = 128;
/** Most scripts have no magic number, and the system runs them by extension. */
const SCRIPT_NAME = /\.(ps1|psm1|bat|cmd|vbs|vbe|js|jse|wsf|hta|sh)$/i;
const ZIP_MAGIC = 0x504b0304;
const ELF_MAGIC = 0x7f454c46;
const MACH_O_MAGICS = [0xfeedface, 0xfeedfacf, 0xcefaedfe, 0xcffaedfe];
const UNIVERSAL_MAGICS = [0xcafebabe, 0xcafebabf];
/** Java classes share the universal magic, and have a version of 45 or more in place of a count. */
const FIRST_JAVA_VERSION = 45;

function isEicar(head: Buffer): boolean {
  if (head.length < EICAR_LENGTH || head.length > EICAR_MAX_FILE_SIZE) return false;
  // EICAR allows white space and Ctrl-Z after the string.
  const text = head.toString().replaceAll('\x1a', ' ').trim();
  return text.length === EICAR_LENGTH && createHash('sha256').update(text).digest('hex') === EICAR_SHA256;
}

/** Detects the executable or archive format from `head` alone, without the file name. */
export function detectFormatByMagic(head: Buffer): ContentFormat | undefined {
  if (head[0] === 0x4d && head[1] === 0x5a) return 'pe';
  if (head[0] === 0x23 && head[1] === 0x21) return 'script';
  if (head.length < 8) return undefined;
  const magic = head.readUInt32BE(0);
  if (magic === ELF_MAGIC) return 'elf';
  if (magic === ZIP_MAGIC) return 'zip';
  if (MACH_O_MAGICS.includes(magic)) return 'macho';
  if (UNIVERSAL_MAGICS.includes(magic) && head.readUInt32BE(4) < FIRST_JAVA_VERSION) return 'macho';
  return isEicar(head) ? 'eicar' : undefined;
}

export function isScriptName(name: string): boolean {
  return SCRIPT_NAME.test(name);
}

export function detectFormat(head: Buffer, name: string): ContentFormat | undefined {
  return detectFormatByMagic(head) ?? (isScriptName(name) ? 'script' : undefined);
}
