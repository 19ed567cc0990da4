import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readHead, withOpenFile } from '../../electron/agent/core/file-access.ts';
import { detectFormatByMagic } from '../../electron/agent/scanner/format.ts';
import { readPe, type PeFile } from '../../electron/agent/scanner/pe/pe-file.ts';
import { tryOrUndefined, describeError, UserError } from '../../electron/common/errors.ts';

export interface PeFileEntry {
  path: string;
  sha256: string;
  pe: PeFile;
}

export function listFiles(directory: string): string[] {
  try {
    const entries = readdirSync(directory, { recursive: true, withFileTypes: true });
    return entries
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .sort();
  } catch (error) {
    throw new UserError(`Cannot read directory ${directory}: ${describeError(error)}.`);
  }
}

/** Yields the readable PE files under `directory`. None is executed. */
export function* iteratePeFiles(directory: string): Generator<PeFileEntry> {
  for (const path of listFiles(directory)) {
    const pe = tryOrUndefined(
      () => detectFormatByMagic(withOpenFile(path, false, readHead)) === 'pe' && readPe(readFileSync(path)),
    );
    if (pe) yield { path, sha256: hash('sha256', pe.image.bytes), pe };
  }
}
