import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getAgentPath, type Instance } from '../../instance/paths.ts';
import type { Pack, PackPart } from '../../protocol/content.ts';
import { tryOrUndefined, describeError } from '../../common/errors.ts';
import { ContentStore } from '../content/content-store.ts';
import { lockInstance } from '../store/instance-lock.ts';

/** Relative to the agent's directory. */
export const SHIPPED_CONTENT_DIRECTORY = 'shipped-content';
const INSTALLER_SOURCE = 'the installer';

/** The file name contains a content hash, so that start-up detects a new version without reading the file. */
export function serializeShippedPack(name: string, parts: PackPart[]): { file: string; text: string } {
  const text = JSON.stringify({ name, source: INSTALLER_SOURCE, parts } satisfies Pack);
  return { file: `${name}@${hash('sha256', text).slice(0, 16)}.json`, text };
}

/** Imports each version of an installer's pack once. A pack that was later removed or replaced is not restored. */
export function importShippedContent(instance: Instance, directory = getAgentPath(SHIPPED_CONTENT_DIRECTORY)): void {
  if (!existsSync(directory)) return;
  const releaseLock = lockInstance(instance);
  try {
    const importLogPath = join(instance.data, 'shipped-content.json');
    const importedFiles = new Map(
      tryOrUndefined(() => JSON.parse(readFileSync(importLogPath, 'utf8')) as [string, string][]),
    );
    const store = new ContentStore(instance.content);
    for (const file of readdirSync(directory)) {
      const name = file.split('@')[0]!;
      if (importedFiles.get(name) === file) continue;
      const installedPack = store.packs.find((pack) => pack.name === name);
      if (installedPack ? installedPack.source === INSTALLER_SOURCE : !importedFiles.has(name))
        store.add(JSON.parse(readFileSync(join(directory, file), 'utf8')) as Pack);
      writeFileSync(importLogPath, JSON.stringify([...importedFiles.set(name, file)]));
    }
  } catch (error) {
    // Continue without these packs. The next start retries the import.
    console.error(`Problem: The installer's content packs could not be added: ${describeError(error)}`);
  } finally {
    releaseLock();
  }
}
