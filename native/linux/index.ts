import { SECOND_MS } from '../../electron/common/time.ts';
import { PLATFORM_DESCRIPTIONS } from '../../electron/instance/host-platform.ts';
import { readExtendedAttributes, writeExtendedAttributes } from '../common/extended-attributes.ts';
import { createUnixAccounts, unixFilePermissions, unixProcessControl } from '../common/unix.ts';
import { readLinuxAttributes } from '../file-attributes.ts';
import { startHangWatchdog } from './hang-watchdog.ts';
import type { PacketSource, Platform, ProcessLister } from '../platform-types.ts';
import { createLibpcapSource } from '../portable/packet-source.ts';
import { openFanotify, openInotify } from './directory-events.ts';
import { glibcHeapControl } from './heap.ts';
import { openPacketSocket } from './packet-socket.ts';
import { isInFirstPidNamespace, ProcfsPoller, readProcLink } from './procfs.ts';
import { createLinuxSocketLister, findSocketOwners } from './sockets.ts';

const CAPTURE_REMEDIATION = 'Run the agent as root, or with the capability CAP_NET_RAW.';

const procfsLister: ProcessLister = {
  backend: 'procfs',
  intervalMs: 100,
  toleranceMs: 0,
  open() {
    const poller = new ProcfsPoller();
    return () => poller.pollChanges();
  },
};

const packetSocketSource: PacketSource = {
  name: 'packet socket',
  remediation: CAPTURE_REMEDIATION,
  capturesAllInterfaces: true,
  includesLinkHeader: false,
  open: (device, listener) => openPacketSocket(device?.[0], listener),
};

export function createLinuxPlatform(): Platform {
  return {
    ...PLATFORM_DESCRIPTIONS.linux,
    createProcessLister: () => procfsLister,
    createTracer: (_instanceId, tracesConnections) => ({
      backend: 'ebpf',
      remediation:
        'Run the agent as root, on Linux 5.8 or later with BTF, with libbpf 1 installed (libbpf1 on Debian and Ubuntu).',
      start: async (listener) => ({
        ...(await import('./bpf-trace.ts')).startBpfTrace(listener, tracesConnections),
        seesTcp: tracesConnections,
      }),
    }),
    createSocketLister: () => ({
      backend: 'procfs',
      intervalMs: SECOND_MS,
      listSockets: createLinuxSocketLister(),
      findOwners: findSocketOwners,
      isInChildPidNamespace: () => !isInFirstPidNamespace(),
    }),
    createPacketSource: (isPortable) =>
      isPortable ? createLibpcapSource('libpcap', `Install libpcap. ${CAPTURE_REMEDIATION}`) : packetSocketSource,
    directoryNotifier: { openFanotify, openInotify },
    processControl: {
      ...unixProcessControl,
      // Start times are relative to a boot time in whole seconds, which moves when the clock is corrected.
      maxBootTimeDriftMs: 2 * SECOND_MS,
      readExecutableLink: (pid) => readProcLink(pid, 'exe'),
    },
    fileAttributes: { readAttributes: readLinuxAttributes, readExtendedAttributes, writeExtendedAttributes },
    filePermissions: unixFilePermissions,
    accounts: createUnixAccounts('/home'),
    loadServiceManager: async () => (await import('./systemd.ts')).createSystemdManager(),
    readSystemProxies: async () => (await import('./proxy.ts')).readLinuxProxies(),
    heapControl: glibcHeapControl,
    startHangWatchdog,
  };
}
