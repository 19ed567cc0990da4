import { dirname } from 'node:path';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { PLATFORM_DESCRIPTIONS } from '../../electron/instance/host-platform.ts';
import { ProcessListDiffer } from '../common/process-list-differ.ts';
import { readWindowsAttributes } from '../file-attributes.ts';
import type { Platform, ProcessLister } from '../platform-types.ts';
import { createLibpcapSource } from '../portable/packet-source.ts';
import { createPortableProcessLister } from '../portable/process-lister.ts';
import { portableSocketLister } from '../portable/socket-lister.ts';
import { setAccess } from './security/access.ts';
import { findWindowsCatalog } from './security/catalogs.ts';
import { findUnprivilegedWriter, readSecurityDescriptor, writeSecurityDescriptor } from './security/file-security.ts';
import { listWindowsProcesses } from './processes.ts';
import { listProfileDirectories } from './profiles.ts';
import { listSubkeys, readStringValues } from './registry.ts';
import { getPipeCaller, serveServicePipe } from './service/pipe.ts';
import { getWindowsSigner } from './security/signer.ts';
import { listWindowsSockets } from './sockets.ts';
import { setSuspended } from './suspension.ts';
import { isElevated } from './security/token.ts';

const ntApiLister: ProcessLister = {
  backend: 'ntapi',
  intervalMs: 500,
  toleranceMs: 0,
  open() {
    const differ = new ProcessListDiffer(0);
    return () => differ.diffList(listWindowsProcesses());
  },
};

function findPermissionProblem(path: string): string | undefined {
  for (const [checkedPath, kind] of [
    [path, 'file'],
    [dirname(path), 'directory'],
  ] as const) {
    const writer = findUnprivilegedWriter(checkedPath, kind);
    if (writer) return `${writer} can change ${checkedPath}`;
  }
  return undefined;
}

export function createWindowsPlatform(): Platform {
  return {
    ...PLATFORM_DESCRIPTIONS.windows,
    createProcessLister: (isPortable) => (isPortable ? createPortableProcessLister('powershell') : ntApiLister),
    createTracer: (instanceId) => ({
      backend: 'etw',
      remediation: 'Run the agent as an administrator.',
      writerDelayMs: 1.2 * SECOND_MS,
      start: async (listener) => (await import('./etw/trace.ts')).startEtwTrace(listener, `Picket-${instanceId}`),
    }),
    createSocketLister: (isPortable) =>
      isPortable
        ? portableSocketLister
        : { backend: 'iphlpapi', intervalMs: SECOND_MS, listSockets: listWindowsSockets },
    createPacketSource: () => createLibpcapSource('Npcap', 'Install Npcap, and let this user capture with it.'),
    processControl: {
      maxSystemPid: 4,
      maxBootTimeDriftMs: 0,
      sendSignal: (pid, verb) =>
        verb === 'end' ? void process.kill(pid, 'SIGKILL') : setSuspended(pid, verb === 'suspend'),
    },
    fileAttributes: { readAttributes: readWindowsAttributes, readSecurityDescriptor, writeSecurityDescriptor },
    filePermissions: { findPermissionProblem, shareFile: (path) => setAccess(path, 'shared') },
    signerLookup: { format: 'pe', getSigner: getWindowsSigner, findCatalog: findWindowsCatalog },
    accounts: {
      isAdministrator: () => isElevated(),
      elevationAdvice: 'Use an elevated terminal',
      listHomeDirectories: () => tryOrUndefined(() => (isElevated() ? listProfileDirectories() : [])) ?? [],
      getUserName: String,
      identifyCaller: getPipeCaller,
    },
    loadServiceManager: async () => (await import('./service/manager.ts')).createWindowsServiceManager(),
    readSystemProxies: async () => (await import('./proxy.ts')).readWindowsProxies(),
    registry: { listSubkeys, readStringValues },
    serveServicePipe,
  };
}
