import { constants } from 'node:fs';
import { mkdir, open, rename, stat, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isNotFoundError } from '../../common/errors.ts';
import type { Destination } from '../../protocol/settings.ts';
import type { Document } from './documents.ts';
import { listOutputPaths } from '../config/sink-file-names.ts';
import type { Sink } from './sink.ts';

/** O_NOFOLLOW and O_NONBLOCK, because another user may be able to replace the file with a symbolic link or a FIFO. */
const APPEND_FLAGS =
  constants.O_RDWR | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const NEWLINE = 0x0a;

function ignoreMissingFile(error: unknown): undefined {
  if (!isNotFoundError(error)) throw error;
}

async function hasPartialLastLine(file: FileHandle, size: number): Promise<boolean> {
  return size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] !== NEWLINE;
}

/** JSON Lines. The file is opened for each batch, so that another program may move it away. */
export class FileSink implements Sink {
  readonly target: string;
  private readonly maxBytes: number;
  private readonly paths: string[];

  constructor(settings: Extract<Destination, { type: 'file' }>) {
    this.target = settings.path;
    this.maxBytes = (settings.megabytes ?? 100) * 2 ** 20;
    this.paths = listOutputPaths(settings);
  }

  async send(documents: Document[]): Promise<[]> {
    const lines = documents.map(({ json }) => `${json}\n`).join('');
    await mkdir(dirname(this.target), { recursive: true, mode: 0o700 });
    const previousStats = await stat(this.target).catch(ignoreMissingFile);
    if (
      previousStats?.isFile() &&
      previousStats.size > 0 &&
      previousStats.size + Buffer.byteLength(lines) > this.maxBytes
    )
      await this.rotateFiles();
    const file = await open(this.target, APPEND_FLAGS, 0o600);
    await this.appendLines(file, lines).finally(() => file.close());
    return [];
  }

  close(): void {}

  private async appendLines(file: FileHandle, lines: string): Promise<void> {
    const stats = await file.stat();
    if (!stats.isFile() || stats.nlink > 1)
      throw new Error('output path is not a regular file with exactly one hard link');
    // A partial line, left by a power failure or a full disk, must not corrupt the next line.
    await file.appendFile((await hasPartialLastLine(file, stats.size)) ? `\n${lines}` : lines);
    await file.datasync();
  }

  private async rotateFiles(): Promise<void> {
    const { paths } = this;
    // Up to the first free name, so that a rotation which failed halfway drops no more files when it is tried again.
    let freeIndex = 1;
    while (freeIndex < paths.length - 1 && (await stat(paths[freeIndex]!).catch(ignoreMissingFile))) freeIndex++;
    for (let index = freeIndex; index > 0; index--) await rename(paths[index - 1]!, paths[index]!);
  }
}
