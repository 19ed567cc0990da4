import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { HOST_PLATFORM } from './host-platform.ts';

// This source file and every bundle in dist/ are two directories below the package root.
const PACKAGE_ROOT = resolve(dirname(fileURLToPath(import.meta.url)), '..', '..');

export function getPackagePath(...segments: string[]): string {
  return join(PACKAGE_ROOT, ...segments);
}

/** Identifies the installed app to Windows and macOS. */
export const APP_ID = 'app.picket.desktop';
export const SERVICE_DESCRIPTION = 'Picket host intrusion detection';

/** The agent's directory in an installed app, beside the asar archive that only Electron can read. */
export const AGENT_DIRECTORY = 'agent';

export function getAgentPath(...segments: string[]): string {
  return PACKAGE_ROOT.endsWith('.asar')
    ? getPackagePath('..', AGENT_DIRECTORY, ...segments)
    : getPackagePath(...segments);
}

/** Where an installer puts Node, within the package. */
export const BUNDLED_NODE = HOST_PLATFORM.nodeExecutable;

/** A bundle that Node runs as a process or a worker. */
export function getEntryPoint(name: 'picket' | 'scanner' | 'inspector' | 'trainer' | 'compactor' | 'etw'): string {
  return getAgentPath('dist', 'node', `${name}.cjs`);
}

export interface InstanceOptions {
  data?: string;
  config?: string;
  /** Selects the service instance even if none has been set up yet. */
  service?: boolean;
}

/** The paths of one self-contained Picket instance. */
export interface Instance {
  data: string;
  config: string;
  /** A configuration named with --config must exist. The one in the data directory need not. */
  isConfigRequired: boolean;
  database: string;
  lock: string;
  /** The directory of content packs. */
  content: string;
  /** Holds the address of the running agent. */
  endpoint: string;
  /** Whether the agent is the system service, which every user may call and only the service manager starts. */
  service: boolean;
  /** The calling user's data directory. Equal to `data` unless the instance is a service. */
  userDirectory: string;
  /** The managed policy, which need not exist. */
  policy: string;
  /** Marker file that identifies a service's data directory, even while the service is stopped. */
  serviceMarker: string;
  /** A service's allow list, for users who cannot read its settings. */
  sharedAllowList: string;
}

export const SERVICE_MARKER = 'agent.service';

export function locateInstance(options: InstanceOptions): Instance {
  const { policy, serviceData, userData } = HOST_PLATFORM.getDefaultPaths(process.env, homedir());
  const service = options.service === true || existsSync(resolve(options.data ?? serviceData, SERVICE_MARKER));
  const data = resolve(options.data ?? (service ? serviceData : userData));
  return {
    data,
    config: resolve(options.config ?? join(data, 'config.yaml')),
    isConfigRequired: options.config !== undefined,
    database: join(data, 'history.db'),
    lock: join(data, 'agent.lock'),
    content: join(data, 'content'),
    endpoint: join(data, 'agent.endpoint'),
    service,
    userDirectory: service ? userData : data,
    policy,
    serviceMarker: join(data, SERVICE_MARKER),
    sharedAllowList: join(data, 'allowed.json'),
  };
}
