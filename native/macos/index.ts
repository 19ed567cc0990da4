import { SECOND_MS } from '../../electron/common/time.ts';
import { PLATFORM_DESCRIPTIONS } from '../../electron/instance/host-platform.ts';
import { readExtendedAttributes, writeExtendedAttributes } from '../common/extended-attributes.ts';
import { createUnixAccounts, unixFilePermissions, unixProcessControl } from '../common/unix.ts';
import { readMacAttributes } from '../file-attributes.ts';
import type { Platform } from '../platform-types.ts';
import { createLibpcapSource } from '../portable/packet-source.ts';
import { createPortableProcessLister } from '../portable/process-lister.ts';
import { portableSocketLister } from '../portable/socket-lister.ts';
import { getMacSigner } from './codesign.ts';

export function createMacPlatform(): Platform {
  return {
    ...PLATFORM_DESCRIPTIONS.macos,
    createProcessLister: () => createPortableProcessLister('ps'),
    createTracer: () => ({
      backend: 'eslogger',
      remediation:
        'Run the agent with sudo, from a terminal that has Full Disk Access (System Settings, Privacy & Security).',
      writerDelayMs: 0.2 * SECOND_MS,
      start: async (listener) => (await import('./eslogger.ts')).startEsloggerTrace(listener),
    }),
    createSocketLister: () => portableSocketLister,
    createPacketSource: () => createLibpcapSource('libpcap', 'Run the agent as root, or let this user read /dev/bpf*.'),
    processControl: unixProcessControl,
    fileAttributes: { readAttributes: readMacAttributes, readExtendedAttributes, writeExtendedAttributes },
    filePermissions: unixFilePermissions,
    signerLookup: { format: 'macho', getSigner: getMacSigner },
    loadServiceManager: async () => (await import('./launchd.ts')).createLaunchdManager(),
    readSystemProxies: async () => (await import('./proxy.ts')).readMacProxies(),
    accounts: createUnixAccounts('/Users'),
  };
}
