import { closeSync, constants, openSync, readlinkSync, realpathSync } from 'node:fs';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { decodePath, toSystemPath } from '../../instance/raw-path.ts';

/**
 * Runs `operation` with a path prefix that refers to `directory` even if that is renamed or replaced by a link.
 * `directory` is a real path. Outside Linux this changes the working directory, so it needs a dedicated process.
 */
export async function withPinnedDirectory<T>(directory: string, operation: (prefix: string) => Promise<T>): Promise<T> {
  const assertResolvedPath = (resolvedPath: string): void => {
    if (resolvedPath !== directory) throw new Error(`Directory ${directory} now resolves to ${resolvedPath}`);
  };
  if (HOST_PLATFORM.hasProcfs) {
    const descriptor = openSync(toSystemPath(directory), constants.O_RDONLY | constants.O_DIRECTORY);
    try {
      assertResolvedPath(decodePath(readlinkSync(`/proc/self/fd/${descriptor}`, 'buffer')));
      return await operation(`/proc/self/fd/${descriptor}/`);
    } finally {
      closeSync(descriptor);
    }
  }
  const previousDirectory = process.cwd();
  process.chdir(directory);
  try {
    assertResolvedPath(resolveDirectory('.'));
    return await operation('./');
  } finally {
    process.chdir(previousDirectory);
  }
}

export function resolveDirectory(directory: string): string {
  return decodePath(realpathSync.native(toSystemPath(directory), 'buffer'));
}
