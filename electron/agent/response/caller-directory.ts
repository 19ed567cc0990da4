import { join } from 'node:path';
import { canOpenData } from '../../instance/ownership.ts';
import type { Instance } from '../../instance/paths.ts';

/** Administrators share the service's directory `name`, and each other user has a separate one. */
export function getCallerDirectory(instance: Instance, name: 'quarantine' | 'actions'): string {
  return join(canOpenData(instance) ? instance.data : instance.userDirectory, name);
}
