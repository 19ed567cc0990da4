import { existsSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Instance } from '../../../electron/instance/paths.ts';
import { assertDedicatedDirectory } from '../../common/service-setup.ts';
import { createSecuredDirectory, hasTrustedOwner, setAccess, type AccessProfile } from '../security/access.ts';

/** Any user can create directories and files under ProgramData, and would keep control of them as their owner. */
function renameIfUntrusted(path: string): void {
  if (existsSync(path) && !hasTrustedOwner(path)) renameSync(path, `${path}.untrusted-${Date.now()}`);
}

function createTrustedDirectory(path: string, access: AccessProfile): void {
  renameIfUntrusted(path);
  createSecuredDirectory(path, access);
  if (!hasTrustedOwner(path)) throw new Error(`an ordinary user owns ${path}`);
  setAccess(path, access);
}

export function secureWindowsDirectory(instance: Instance): void {
  const { data, content, policy } = instance;
  if (dirname(data) === dirname(policy)) createTrustedDirectory(dirname(policy), 'shared');
  else assertDedicatedDirectory(instance);
  createTrustedDirectory(data, 'passable');
  for (const name of readdirSync(data)) if (!name.includes('.untrusted-')) renameIfUntrusted(join(data, name));
  createTrustedDirectory(content, 'shared');
}
