// Collects the files of a pack from a file, a directory or an archive.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { MAX_PACK_BYTES, type PackFile } from '../../protocol/content.ts';
import { describeError, getErrorCode, UserError } from '../../common/errors.ts';
import { iterateZipEntries } from '../scanner/zip-entries.ts';

const ARCHIVE_EXTENSION = /\.(zip|tar|tgz)$/i;
const GZIP_EXTENSION = /\.gz$/i;
/** Dot files such as .git, and the __MACOSX metadata that macOS adds to archives. */
const HIDDEN_PATH = /(^|\/)(\.[^./]|__MACOSX)/;
const TAR_FILE_TYPES = ['File', 'OldFile', 'ContiguousFile'];
const MAX_ARCHIVE_DEPTH = 2;
const MAX_ENTRIES = 200_000;
const SIZE_LIMIT_MESSAGE = `content is more than ${MAX_PACK_BYTES / 2 ** 20} MB`;

export interface PackSource {
  files: PackFile[];
  /** Whether the source was one file, not a directory or archive. */
  isSingleFile: boolean;
}

class PackFileCollector implements PackSource {
  readonly files: PackFile[] = [];
  isSingleFile = true;
  private remainingBytes = MAX_PACK_BYTES;
  private entryCount = 0;

  constructor(private readonly isSupportedName: (name: string) => boolean) {}

  async addPath(path: string, name: string): Promise<void> {
    const stats = statSync(path);
    if (stats.isFile()) {
      if (stats.size > this.remainingBytes) throw new Error(SIZE_LIMIT_MESSAGE);
      return this.addBytes(name, readFileSync(path), 0);
    }
    if (!stats.isDirectory()) throw new Error(`${name} is not a regular file`);
    const prefix = this.isSingleFile ? '' : `${name}/`;
    this.isSingleFile = false;
    for (const entry of readdirSync(path, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (this.acceptEntry(entry.name) || (entry.isDirectory() && !HIDDEN_PATH.test(entry.name)))
        await this.addPath(join(path, entry.name), prefix + entry.name);
    }
  }

  async addBytes(name: string, bytes: Buffer, depth: number): Promise<void> {
    if (bytes[0] === 0x1f && bytes[1] === 0x8b) {
      bytes = gunzipSync(bytes, { maxOutputLength: Math.max(1, this.remainingBytes) });
      name = name.replace(GZIP_EXTENSION, '');
    }
    const isZip = bytes.toString('latin1', 0, 4) === 'PK\x03\x04';
    if (!isZip && bytes.toString('latin1', 257, 262) !== 'ustar') {
      this.consumeBudget(bytes.length);
      this.files.push({ name, text: new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n') });
      return;
    }
    if (depth === MAX_ARCHIVE_DEPTH) throw new Error(`archives are nested more than ${MAX_ARCHIVE_DEPTH} deep`);
    if (depth > 0) this.consumeBudget(bytes.length);
    this.isSingleFile = false;
    await (isZip ? this.addZipEntries(bytes, depth + 1) : this.addTarEntries(bytes, depth + 1));
  }

  private async addZipEntries(bytes: Buffer, depth: number): Promise<void> {
    for await (const entry of iterateZipEntries(bytes)) {
      if (entry.isUnlisted || !this.acceptEntry(entry.name)) continue;
      if (entry.unreadableReason)
        throw new Error(`${entry.name} cannot be unpacked, because ${entry.unreadableReason}`);
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of entry.readChunks()) {
        if ((size += chunk.length) > this.remainingBytes) throw new Error(SIZE_LIMIT_MESSAGE);
        chunks.push(chunk);
      }
      await this.addBytes(entry.name, Buffer.concat(chunks), depth);
    }
  }

  private async addTarEntries(bytes: Buffer, depth: number): Promise<void> {
    const { entriesSync } = await import('tar');
    for (const entry of entriesSync(bytes, { strict: true })) {
      if (!TAR_FILE_TYPES.includes(entry.type) || entry.size === 0 || !this.acceptEntry(entry.path)) continue;
      // `entry.size` is untrusted, so nothing is allocated from it.
      await this.addBytes(entry.path, Buffer.concat([...entry.body]), depth);
    }
  }

  private acceptEntry(name: string): boolean {
    if (++this.entryCount > MAX_ENTRIES) throw new Error(`source has more than ${MAX_ENTRIES} files`);
    const uncompressedName = name.replace(GZIP_EXTENSION, '');
    return (
      !HIDDEN_PATH.test(name) && (ARCHIVE_EXTENSION.test(uncompressedName) || this.isSupportedName(uncompressedName))
    );
  }

  private consumeBudget(bytes: number): void {
    if ((this.remainingBytes -= bytes) < 0) throw new Error(SIZE_LIMIT_MESSAGE);
  }
}

function describeReadError(error: unknown): string {
  const code = getErrorCode(error);
  if (code === 'ERR_BUFFER_TOO_LARGE') return SIZE_LIMIT_MESSAGE;
  return code.startsWith('TAR_') ? 'tar archive is damaged or cut short' : describeError(error);
}

/** `source` is a path, or with `bytes` the address that they were downloaded from. */
export async function readPackSource(
  source: string,
  bytes: Buffer | undefined,
  isSupportedName: (name: string) => boolean,
): Promise<PackSource> {
  const collector = new PackFileCollector(isSupportedName);
  try {
    await (bytes ? collector.addBytes(basename(source), bytes, 0) : collector.addPath(source, basename(source)));
  } catch (error) {
    throw new UserError(`Cannot read ${source}: ${describeReadError(error)}.`);
  }
  return collector;
}
