import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const createDirectory = (): string => mkdtempSync(join(tmpdir(), 'picket-lab-'));
const removeDirectory = (directory: string): void => rmSync(directory, { recursive: true, force: true });

/** Creates a temporary directory that is removed when the process exits. */
export function createProcessTemporaryDirectory(): string {
  const directory = createDirectory();
  process.once('exit', () => removeDirectory(directory));
  return directory;
}

export function withTemporaryDirectory<T>(operation: (directory: string) => T): T {
  const directory = createDirectory();
  try {
    return operation(directory);
  } finally {
    removeDirectory(directory);
  }
}
