// Reads the autostart entries in the Windows registry.
import type { Registry } from '../../../../native/platform-types.ts';
import type { LocatedFact } from '../../../protocol/events/persistence.ts';

const SERVICES_KEY = 'HKLM\\SYSTEM\\CurrentControlSet\\Services';
const CURRENT_VERSION = 'Microsoft\\Windows\\CurrentVersion';

function readRunKeyEntries(registry: Registry, softwareKey: string): LocatedFact[] {
  return ['Run', 'RunOnce', 'Policies\\Explorer\\Run'].flatMap((subkey) => {
    const key = `${softwareKey}\\${CURRENT_VERSION}\\${subkey}`;
    const isRunOnce = subkey === 'RunOnce';
    return Array.from(registry.readStringValues(key), ([name, command]): LocatedFact => ({
      kind: 'run-key',
      location: `${key}\\${name}`,
      type: 'command',
      trigger: isRunOnce ? 'next-login' : 'login',
      command,
      // Updaters create RunOnce values routinely.
      weight: isRunOnce ? 'routine' : undefined,
    }));
  });
}

export function readMachineEntries(registry: Registry): LocatedFact[] {
  return ['HKLM\\Software', 'HKLM\\Software\\WOW6432Node'].flatMap((key) => readRunKeyEntries(registry, key));
}

/** By SID: the current user's, and for an administrator those of everyone who is logged in. */
export function readUserEntries(registry: Registry): [string, LocatedFact[]][] {
  const users = registry
    .listSubkeys('HKU')
    .filter((sid) => !sid.endsWith('_Classes'))
    .map((sid): [string, LocatedFact[]] => [sid, readRunKeyEntries(registry, `HKU\\${sid}\\Software`)]);
  // The keys of a user who has just logged out look empty.
  const loadedSids = registry.listSubkeys('HKU');
  return users.filter(([sid]) => loadedSids.includes(sid));
}

export function readServiceEntries(registry: Registry): LocatedFact[] {
  return registry.listSubkeys(SERVICES_KEY).flatMap((name) => {
    const key = `${SERVICES_KEY}\\${name}`;
    const imagePath = registry.readStringValues(key).get('ImagePath');
    const library = /svchost/i.test(imagePath ?? '')
      ? registry.readStringValues(`${key}\\Parameters`).get('ServiceDll')
      : undefined;
    // Each login makes copies of the per-user services, under a new suffix.
    const location = key.replace(/_[\da-f]{4,8}$/, '');
    return [imagePath, library].flatMap((command): LocatedFact[] =>
      command ? [{ kind: 'service', location, type: 'command', trigger: 'service', command }] : [],
    );
  });
}
