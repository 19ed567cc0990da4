import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { HOST_PLATFORM } from '../../electron/instance/host-platform.ts';

/** Sets `mode` explicitly, so that it depends on neither the source file nor the umask. */
export function installFile(target: string, content: string | { from: string }, mode = 0o644): void {
  const firstCreatedDirectory = mkdirSync(dirname(target), { recursive: true });
  if (firstCreatedDirectory && HOST_PLATFORM.hasPosixPermissions)
    for (let directory = dirname(target); directory.startsWith(firstCreatedDirectory); directory = dirname(directory))
      chmodSync(directory, 0o755);
  // A copy would keep the source's owner on macOS and its access list elsewhere.
  writeFileSync(target, typeof content === 'string' ? content : readFileSync(content.from), { mode });
  chmodSync(target, mode);
}
