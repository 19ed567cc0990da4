// The contract that each operating system implements. An optional member is absent where the system has no equivalent.
import type { Socket } from 'node:net';
import type { NetworkInterfaceInfo } from 'node:os';
import type { PlatformDescription } from '../electron/instance/host-platform.ts';
import type { Instance } from '../electron/instance/paths.ts';
import type { Caller } from '../electron/protocol/caller.ts';
import type { Capture, CaptureListener } from './capture.ts';
import type { ExtendedAttributes } from './common/extended-attributes.ts';
import type { FileAttributes } from './file-attributes.ts';
import type { DirectoryChannel, DirectoryListener } from './linux/directory-events.ts';
import type { ListedSocket, Trace, TraceEvent, TraceListener } from './trace-events.ts';

export type { ExtendedAttributes };
export type { DirectoryChannel, DirectoryEvent, FileChangePhase } from './linux/directory-events.ts';

/** Polls the process list. It needs no privileges. */
export interface ProcessLister {
  backend: string;
  intervalMs: number;
  /** The maximum error of its start times. */
  toleranceMs: number;
  /** Returns a function that reports the changes since its previous call. The first call reports every process. */
  open(): () => TraceEvent[] | Promise<TraceEvent[]>;
}

/** A source of kernel events. It needs privileges. */
export interface Tracer {
  backend: string;
  /** How to make it available. */
  remediation: string;
  /** The delay between a file write and its event. Absent if the tracer does not report writes. */
  writerDelayMs?: number;
  start(listener: TraceListener): Promise<Trace & { seesTcp?: boolean; seesUdp?: boolean }>;
}

export interface SocketLister {
  backend: string;
  intervalMs: number;
  /** May return the last array again if nothing has changed. */
  listSockets(): ListedSocket[] | Promise<ListedSocket[]>;
  /** For a back end that does not list owners: searches `pids` and sets `pid` on `sockets`. */
  findOwners?(sockets: ListedSocket[], pids: number[]): void;
  /** Whether sockets can belong to processes outside the agent's PID namespace. */
  isInChildPidNamespace?(): boolean;
}

export interface PacketSource {
  name: string;
  /** Remediation text for when a capture cannot be opened. */
  remediation: string;
  /** Whether one capture covers every non-loopback interface, including those added later. */
  capturesAllInterfaces: boolean;
  /** Whether each packet starts with its link header. See `CaptureListener.onPacket`. */
  includesLinkHeader: boolean;
  /** `device` may be undefined only if `capturesAllInterfaces` is true. */
  open(device: [name: string, addresses: NetworkInterfaceInfo[]] | undefined, listener: CaptureListener): Capture;
}

export interface DirectoryNotifier {
  /** Reports the writer's PID, and needs root. */
  openFanotify(listener: DirectoryListener): DirectoryChannel;
  openInotify(listener: DirectoryListener): DirectoryChannel;
}

export interface ProcessControl {
  /** PIDs up to this one belong to the kernel or to init. */
  maxSystemPid: number;
  /** Start times from two listings can differ by whole seconds up to this, after a clock correction. */
  maxBootTimeDriftMs: number;
  sendSignal(pid: number, verb: 'suspend' | 'resume' | 'end'): void;
  /** Returns the target of `/proc/PID/exe`. */
  readExecutableLink?(pid: number): string | undefined;
}

export interface FileAttributeAccess {
  /** Returns the download origin and the capabilities of the open file `descriptor`. Never throws. */
  readAttributes(path: string, descriptor: number): FileAttributes;
  readExtendedAttributes?(descriptor: number): ExtendedAttributes;
  /** Returns the names that could not be set. */
  writeExtendedAttributes?(descriptor: number, attributes: ExtendedAttributes): string[];
  readSecurityDescriptor?(path: string): Buffer | undefined;
  /** Returns the parts that could not be set. */
  writeSecurityDescriptor?(path: string, descriptor: Buffer): string[];
}

export interface FilePermissions {
  /** Describes how a non-administrator could have written or replaced the existing file `path`, if one could. */
  findPermissionProblem(path: string): string | undefined;
  /** Lets every user read the file `path`. */
  shareFile(path: string): void;
}

export interface SignerLookup {
  /** The executable format whose signatures the system verifies. */
  format: 'pe' | 'macho';
  /** Returns undefined unless the signature is valid and trusted. */
  getSigner(path: string): string | undefined;
  /** Returns the path of the catalog that lists one of `digests`, which are keyed by algorithm. */
  findCatalog?(digests: Record<string, string>): string | undefined;
}

export interface Accounts {
  /** Whether this process runs as root or elevated. */
  isAdministrator(): boolean;
  /** An imperative sentence, without its period, that says how to run a command as an administrator. */
  elevationAdvice: string;
  /** Returns the home directories of all users, or none unless this process is an administrator's. */
  listHomeDirectories(): string[];
  /** Returns the account name, or `uid` as a string if it has none. */
  getUserName(uid: number): string;
  /** Returns the identity of the client of `socket`. Throws if its credentials are unavailable. */
  identifyCaller(socket: Socket): Caller;
}

export interface Registry {
  listSubkeys(path: string): string[];
  readStringValues(path: string): Map<string, string>;
}

export interface HeapControl {
  /** Limits the free memory that the C allocator retains. */
  limitRetention(): void;
  /** Returns the C allocator's free memory to the OS. */
  trimHeaps(): void;
}

export interface ProxySettings {
  http?: string;
  https?: string;
  bypass: string[];
}

export interface ServiceStatusReporter {
  reportReady(): void;
  reportStopped(failure?: string): Promise<void>;
}

export interface ServiceManager {
  /** The installation directory of the service. Only administrators can modify it. */
  directory: string;
  /** Who registered the service, if anyone has. */
  getRegistrationSource(): 'installer' | 'command' | undefined;
  /** Why the service cannot be installed on this host. */
  unavailableReason?: string;
  /** Also starts it. */
  registerService(): void | Promise<void>;
  /** Also stops it. */
  unregisterService(): void | Promise<void>;
  /** Restricts the data directory of `instance` to administrators, and keeps its contents. */
  secureDataDirectory(instance: Instance): void;
  /** Resolves to undefined if this process was started from a terminal, or if its manager needs no report. */
  connectReporter(requestStop: () => void): Promise<ServiceStatusReporter | undefined>;
}

export interface Platform extends PlatformDescription {
  /** `isPortable` selects a back end that needs no native bindings, where the default needs them. */
  createProcessLister(isPortable: boolean): ProcessLister;
  /** `instanceId` must be the same at each start of one instance. */
  createTracer(instanceId: string, tracesConnections: boolean): Tracer;
  createSocketLister(isPortable: boolean): SocketLister;
  /** `isPortable` selects libpcap. */
  createPacketSource(isPortable: boolean): PacketSource;
  directoryNotifier?: DirectoryNotifier;
  processControl: ProcessControl;
  fileAttributes: FileAttributeAccess;
  filePermissions: FilePermissions;
  signerLookup?: SignerLookup;
  accounts: Accounts;
  registry?: Registry;
  heapControl?: HeapControl;
  loadServiceManager(): Promise<ServiceManager>;
  readSystemProxies(): Promise<ProxySettings>;
  /** Listens on a named pipe that every user can open. Returns the function that closes it. */
  serveServicePipe?(address: string, onConnection: (socket: Socket) => void): () => void;
  /** Terminates this process if its event loop is blocked for up to `timeoutSeconds`. */
  startHangWatchdog?(timeoutSeconds: number): void;
}
