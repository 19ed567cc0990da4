// What differs between the operating systems, as plain data. `Platform` in native/platform.ts adds the system calls.
// Code that needs only a flag imports this file, which does no I/O and loads no back end.
import { posix, win32 } from 'node:path';
import type { OperatingSystem } from '../protocol/events/operating-system.ts';

export interface PlatformCapabilities {
  /** `/proc/PID/exe`, `/proc/self/fd` and `O_PATH` are available. */
  hasProcfs: boolean;
  /** Files have a uid, a mode and extended attributes. Otherwise they have a security descriptor and data streams. */
  hasPosixPermissions: boolean;
  /** Paths have drive letters and backslashes, and ignore case. */
  usesWindowsPaths: boolean;
  /** The RPC endpoint is a named pipe, not a Unix socket. */
  usesNamedPipes: boolean;
  /** A file with no allocated blocks can be stored only in the cloud. */
  hasCloudPlaceholders: boolean;
  /** `open` accepts `O_NOFOLLOW_ANY`. */
  hasNoFollowAnyFlag: boolean;
  /** Even root gets EPERM in private directories unless the program has Full Disk Access. */
  requiresFullDiskAccess: boolean;
  /** The tracer reports a write by its real path, which can differ from the watched path. */
  tracesRealPaths: boolean;
  /** A directory can be opened and passed to `fsync`. */
  canSyncDirectories: boolean;
  /** The executable of a running process cannot be deleted. */
  locksRunningExecutables: boolean;
  /** System files are signed by catalog, not by an embedded signature. */
  hasSignatureCatalogs: boolean;
  /** A dpkg or rpm database may record the digests of system files. */
  hasPackageDatabase: boolean;
  /** Logins are recorded in the journal or in syslog files. */
  hasLoginLog: boolean;
}

export interface DefaultPaths {
  /** The data directory of a per-user instance. */
  userData: string;
  serviceData: string;
  policy: string;
}

export interface PlatformDescription extends PlatformCapabilities {
  os: OperatingSystem;
  /** Node's name for the system, as in the names of prebuilt native modules. */
  nodePlatform: 'linux' | 'win32' | 'darwin';
  /** The file name of Node's executable. */
  nodeExecutable: string;
  getDefaultPaths(env: NodeJS.ProcessEnv, homeDirectory: string): DefaultPaths;
}

const NO_CAPABILITIES: PlatformCapabilities = {
  hasProcfs: false,
  hasPosixPermissions: false,
  usesWindowsPaths: false,
  usesNamedPipes: false,
  hasCloudPlaceholders: false,
  hasNoFollowAnyFlag: false,
  requiresFullDiskAccess: false,
  tracesRealPaths: false,
  canSyncDirectories: false,
  locksRunningExecutables: false,
  hasSignatureCatalogs: false,
  hasPackageDatabase: false,
  hasLoginLog: false,
};

export const PLATFORM_DESCRIPTIONS: Record<OperatingSystem, PlatformDescription> = {
  linux: {
    os: 'linux',
    nodePlatform: 'linux',
    nodeExecutable: 'node',
    ...NO_CAPABILITIES,
    hasProcfs: true,
    hasPosixPermissions: true,
    canSyncDirectories: true,
    hasPackageDatabase: true,
    hasLoginLog: true,
    getDefaultPaths: (env, homeDirectory) => ({
      userData: posix.join(env.XDG_DATA_HOME || posix.join(homeDirectory, '.local', 'share'), 'picket'),
      serviceData: '/var/lib/picket',
      policy: '/etc/picket/policy.yaml',
    }),
  },
  windows: {
    os: 'windows',
    nodePlatform: 'win32',
    nodeExecutable: 'node.exe',
    ...NO_CAPABILITIES,
    usesWindowsPaths: true,
    usesNamedPipes: true,
    hasCloudPlaceholders: true,
    tracesRealPaths: true,
    locksRunningExecutables: true,
    hasSignatureCatalogs: true,
    getDefaultPaths(env, homeDirectory) {
      // Under Wine, a service's ProgramData variable points to the public profile.
      const programData = env.ProgramData?.replace(/\\users\\Public$/, '\\ProgramData') || 'C:\\ProgramData';
      return {
        userData: win32.join(env.LOCALAPPDATA || win32.join(homeDirectory, 'AppData', 'Local'), 'Picket'),
        serviceData: win32.join(programData, 'Picket', 'Service'),
        policy: win32.join(programData, 'Picket', 'policy.yaml'),
      };
    },
  },
  macos: {
    os: 'macos',
    nodePlatform: 'darwin',
    nodeExecutable: 'node',
    ...NO_CAPABILITIES,
    hasPosixPermissions: true,
    hasCloudPlaceholders: true,
    hasNoFollowAnyFlag: true,
    requiresFullDiskAccess: true,
    tracesRealPaths: true,
    canSyncDirectories: true,
    getDefaultPaths: (_env, homeDirectory) => ({
      userData: posix.join(homeDirectory, 'Library', 'Application Support', 'Picket'),
      serviceData: '/Library/Application Support/Picket/Service',
      policy: '/Library/Application Support/Picket/policy.yaml',
    }),
  },
};

export function getPlatformDescription(nodePlatform: string): PlatformDescription {
  const description = Object.values(PLATFORM_DESCRIPTIONS).find((entry) => entry.nodePlatform === nodePlatform);
  if (!description) throw new Error(`Unsupported platform "${nodePlatform}": expected linux, win32 or darwin`);
  return description;
}

/** The system that this process runs on. */
export const HOST_PLATFORM = getPlatformDescription(process.platform);
