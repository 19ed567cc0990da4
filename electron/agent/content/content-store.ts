import { EventEmitter } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Pack, PackSummary } from '../../protocol/content.ts';
import { describeError, isNotFoundError, UserError } from '../../common/errors.ts';
import { withOpenFile } from '../core/file-access.ts';
import { decodeFiles, decodeSummary, encodePack, verifyChecksum, type LoadedFile } from './pack-format.ts';

const PACK_SUFFIX = '.pack';
const MAX_SUMMARY_BYTES = 64 * 1024;

/** The installed packs, one file each. It emits `changed` after each addition and removal. */
export class ContentStore extends EventEmitter<{ changed: [] }> {
  packs: PackSummary[] = [];
  private readonly readErrors = new Map<string, string>();

  /** With `isOptional`, an inaccessible `directory` is treated as empty. */
  constructor(
    private readonly directory: string,
    private readonly isOptional = false,
  ) {
    super();
    this.reloadSummaries();
  }

  get problems(): string[] {
    return [...this.readErrors].map(
      ([name, cause]) => `The content pack ${name} is not in use, because it cannot be read (${cause}). Add it again.`,
    );
  }

  filterByKind(kinds: readonly string[]): PackSummary[] {
    return this.packs.filter(({ counts }) => kinds.some((kind) => kind in counts));
  }

  /** The intact packs that hold any of these kinds, the oldest first. */
  loadPacks(kinds: readonly string[]): (PackSummary & { bytes: Buffer })[] {
    return this.filterByKind(kinds)
      .toSorted((a, b) => (a.added < b.added ? -1 : 1))
      .flatMap((summary) =>
        this.tryReadPack(summary.name, () => [
          { ...summary, bytes: verifyChecksum(readFileSync(this.getPackPath(summary.name))) },
        ]),
      );
  }

  /** The files of one kind, from every pack that can be read. */
  loadFiles(kind: string): LoadedFile[] {
    return this.loadPacks([kind]).flatMap(({ bytes }) => decodeFiles(bytes).filter((file) => file.kind === kind));
  }

  /** Atomically replaces any pack of the same name, so that a failure leaves the old one usable. */
  add(pack: Pack): void {
    const temporaryPath = join(this.directory, `.${process.pid}.draft`);
    try {
      mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      writeFileSync(temporaryPath, encodePack(pack), { mode: 0o600, flush: true });
      // A service's pack directory is readable by all users, for their scans. The file inherits that mode.
      chmodSync(temporaryPath, statSync(this.directory).mode & 0o644);
      renameSync(temporaryPath, this.getPackPath(pack.name));
    } catch (error) {
      if (!isNotFoundError(error)) rmSync(temporaryPath, { force: true });
      throw new UserError(`Cannot write to ${this.directory}: ${describeError(error)}.`);
    }
    this.reloadSummaries();
  }

  remove(name: string): void {
    if (!this.readErrors.has(name) && !this.packs.some((pack) => pack.name === name))
      throw new UserError(`No content pack is called "${name}". See: picket content list`);
    rmSync(this.getPackPath(name));
    this.reloadSummaries();
  }

  private getPackPath(name: string): string {
    return join(this.directory, name + PACK_SUFFIX);
  }

  private tryReadPack<T>(name: string, decode: () => T[]): T[] {
    try {
      return decode();
    } catch (error) {
      this.readErrors.set(name, describeError(error));
      return [];
    }
  }

  private listPackNames(): string[] {
    try {
      const files = readdirSync(this.directory).filter((file) => file.endsWith(PACK_SUFFIX));
      return files.map((file) => file.slice(0, -PACK_SUFFIX.length)).sort();
    } catch (error) {
      if (isNotFoundError(error) || (this.isOptional && !existsSync(this.directory))) return [];
      throw new UserError(`Cannot read the content packs in ${this.directory}: ${describeError(error)}.`);
    }
  }

  private reloadSummaries(): void {
    const headerBuffer = Buffer.allocUnsafe(MAX_SUMMARY_BYTES);
    const readSummary = (descriptor: number): PackSummary =>
      decodeSummary(headerBuffer.subarray(0, readSync(descriptor, headerBuffer)));
    this.readErrors.clear();
    this.packs = this.listPackNames().flatMap((name) =>
      // The file name overrides the stored name, in case the file was renamed.
      this.tryReadPack(name, () => [{ ...withOpenFile(this.getPackPath(name), true, readSummary), name }]),
    );
    this.emit('changed');
  }
}
