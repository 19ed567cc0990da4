// What the service managers of several systems share.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findUserWritablePath } from '../../electron/instance/ownership.ts';
import type { Instance } from '../../electron/instance/paths.ts';

export function runCommand(program: string, ...args: string[]): void {
  execFileSync(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
}

/** Rejects a directory with unrelated files, such as /srv, because users are about to lose access to its contents. */
export function assertDedicatedDirectory({ data, lock, serviceMarker, config, content }: Instance): void {
  if (!existsSync(data) || existsSync(lock) || existsSync(serviceMarker)) return;
  const unrelatedEntry = readdirSync(data).find(
    (name) => ![config, content].includes(join(data, name)) && name !== 'lost+found',
  );
  if (unrelatedEntry) throw new Error(`a dedicated directory is required, but ${data} contains ${unrelatedEntry}`);
}

/** Users can traverse the directory to the socket, the packs and the shared allow list, and can open nothing else. */
export function secureUnixDirectory(instance: Instance): void {
  const { data, content, endpoint, sharedAllowList } = instance;
  assertDedicatedDirectory(instance);
  mkdirSync(data, { recursive: true, mode: 0o755 });
  const writablePath = findUserWritablePath(data);
  if (writablePath) throw new Error(`users other than root can change ${writablePath}`);
  mkdirSync(content, { recursive: true });
  for (const path of readdirSync(data).map((name) => join(data, name))) {
    const stats = lstatSync(path);
    if ((stats.isFile() || stats.isDirectory()) && ![content, endpoint, sharedAllowList].includes(path))
      chmodSync(path, stats.mode & 0o700);
  }
  for (const pack of readdirSync(content)) chmodSync(join(content, pack), 0o644);
  chmodSync(content, 0o755);
  chmodSync(data, 0o711);
}
