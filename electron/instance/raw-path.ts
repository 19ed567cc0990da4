// Unix file names are bytes. Those that are not UTF-8 are decoded with the lone surrogates U+DC80 to U+DCFF
// for their high bytes, and encode back to the same bytes.
import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';
import { sep } from 'node:path';

const RAW_BYTE = /([\udc80-\udcff])/u;
const RAW_BYTES = new RegExp(RAW_BYTE, 'gu');

export function decodePath(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const segments = bytes.toString('latin1').split('/');
  if (segments.length > 1) return segments.map((segment) => decodePath(Buffer.from(segment, 'latin1'))).join('/');
  return segments[0]!.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
}

export function encodePath(path: string): Buffer {
  if (!RAW_BYTE.test(path)) return Buffer.from(path);
  const segments = path.split(RAW_BYTE);
  return Buffer.concat(
    segments.map((segment, index) => (index % 2 ? Buffer.of(segment.charCodeAt(0)) : Buffer.from(segment))),
  );
}

/** Returns the form of `path` to pass to `node:fs`. */
export function toSystemPath(path: string): string | Buffer {
  return RAW_BYTE.test(path) ? encodePath(path) : path;
}

/** For SQLite, which takes only well-formed text. No path holds a NUL, so that marks each raw byte. */
export function toStoredPath(path: string): string {
  return path.replace(RAW_BYTES, (byte) => `\0${String.fromCharCode(byte.charCodeAt(0) & 0xff)}`);
}

export function fromStoredPath(text: string): string {
  const [prefix = '', ...escapedSegments] = text.split('\0');
  return escapedSegments.reduce(
    (path, segment) => path + String.fromCharCode(0xdc00 + segment.charCodeAt(0)) + segment.slice(1),
    prefix,
  );
}

export function listDirectory(path: string): string[] {
  const names = readdirSync(toSystemPath(path));
  if (!names.some((name) => name.includes('\ufffd'))) return names;
  return readdirSync(toSystemPath(path), 'buffer').map(decodePath);
}

/** A faster `path.join` for a `directory` that is already normalized. */
export function joinChildPath(directory: string, name: string): string {
  return directory.endsWith(sep) ? directory + name : directory + sep + name;
}

export function isWithinDirectory(directory: string, path: string): boolean {
  return path === directory || path.startsWith(joinChildPath(directory, ''));
}
