import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { isNotFoundError, UserError } from '../../electron/common/errors.ts';

/** Returns the standard output of `executable`. Throws if its exit status is not 0. */
export function runTool(executable: string, args: string[], options: SpawnSyncOptions = {}): string {
  const { status, stdout, stderr, error } = spawnSync(executable, args, {
    maxBuffer: 2 ** 28,
    ...options,
    encoding: 'utf8',
  });
  if (isNotFoundError(error))
    throw new UserError(`This needs the program ${executable}. See docs/developer/releasing.md.`);
  if (status !== 0)
    throw new UserError(`${executable} failed: ${error?.message ?? (stderr + stdout).trim().slice(-2000)}`);
  return stdout;
}

/** Returns the path of a file under build/packaging. */
export function getAssetPath(...segments: string[]): string {
  return getPackagePath('build', 'packaging', ...segments);
}

export function readAsset(...segments: string[]): string {
  return readFileSync(getAssetPath(...segments), 'utf8');
}
