import { hash } from 'node:crypto';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { Instance } from '../../instance/paths.ts';
import { describeError, isNotFoundError, UserError } from '../../common/errors.ts';
import type { PolicyPermissions, Destination, SettingKey, Settings } from '../../protocol/settings.ts';
import type { RetentionPolicy } from '../../protocol/retention.ts';
import { DEFAULT_EXCLUDES, getDefaultWatchRoots } from './default-watch-roots.ts';
import { createWatchRoots, getHostInfo, type HostInfo, type WatchRoot } from './host-info.ts';
import { parseConfig, type ConfigContent } from './parse.ts';
import { loadPolicy } from './policy.ts';
import { getPersistenceWatchRoots } from './persistence-watch-roots.ts';
import { readTextFile } from './text-file.ts';
import { getPolicyPermissions, DEFAULTS, getSettingValues } from './values.ts';

/** Sorts first, since ransomware tends to process a directory in name order. */
const DECOY_NAME = '!accounts (Picket decoy).txt';
const HOME_PREFIX = /^~(?=$|[\\/])/;
export const DEFAULT_LEARNING = {
  days: DEFAULTS['learning.days'],
  starts: DEFAULTS['learning.starts'],
  alertsPerDay: DEFAULTS['learning.alerts_per_day'],
};

export interface Config {
  files: { watch: WatchRoot[]; exclude: string[]; rescanSeconds: number; baselineMegabytes: number };
  scan: { allow: { hashes: string[]; publishers: string[]; paths: string[] } };
  processes: { enabled: boolean; under?: number };
  persistence: { enabled: boolean };
  network: { enabled: boolean; capture: boolean; interfaces?: string[] };
  logins: { enabled: boolean; file?: string };
  /** Whether to use the portable back ends instead of the native ones. */
  portable: boolean;
  learning: { enabled: boolean; days: number; starts: number; alertsPerDay: number };
  rules: { placeholders: Record<string, string[]>; disabled: string[] };
  /** `decoys` are the files' paths. */
  ransomware: { enabled: boolean; decoys: string[] };
  retention: RetentionPolicy;
  response: { quarantine: boolean; suspend: boolean };
  updates: {
    content: boolean;
    releases: boolean;
    packs: string[];
    hours: number;
    mirror?: string;
    releasesUrl?: string;
    caFile?: string;
  };
  proxy: { url?: string; bypass: string[]; credentialsFile?: string };
  forward: { to: Destination[]; flushSeconds: number; heartbeatSeconds: number };
  allow: PolicyPermissions;
  /** SHA-256 of the policy. Absent if there is no policy. */
  policyDigest?: string;
  /** Changes when the configuration's settings do, and not when only comments, layout or the policy do. */
  digest: string;
}

/** Precedence: `policy`, then `userConfig`, then the defaults. */
export function computeEffectiveSettings(
  userConfig: ConfigContent,
  policy: ConfigContent,
  hostInfo: HostInfo,
): Settings {
  const managedValues = getSettingValues(policy);
  const values = { ...DEFAULTS, ...getSettingValues(userConfig), ...managedValues };
  const watchRoots = values['files.watch'];
  return {
    values: {
      ...values,
      'files.watch': watchRoots ?? getDefaultWatchRoots(hostInfo),
      'files.exclude': [...new Set([...(watchRoots ? [] : DEFAULT_EXCLUDES), ...values['files.exclude']])],
    },
    locked: Object.keys(managedValues) as SettingKey[],
    allow: getPolicyPermissions(policy),
  };
}

export function resolveConfig(userConfig: ConfigContent, policy: ConfigContent, instance: Instance): Config {
  const hostInfo = getHostInfo();
  const { values, locked: lockedKeys, allow } = computeEffectiveSettings(userConfig, policy, hostInfo);
  const resolvePath = (key: SettingKey, path: string): string =>
    resolve(
      dirname(lockedKeys.includes(key) ? instance.policy : instance.config),
      path.replace(HOME_PREFIX, () => homedir()),
    );
  const resolveFileSetting = (key: 'logins.file' | 'updates.ca_file' | 'proxy.credentials_file'): string | undefined =>
    values[key] === null ? undefined : resolvePath(key, values[key]);
  // In a policy, `~` expands to the home directory of every user.
  const expandHomePrefix = (key: SettingKey, path: string): string[] =>
    HOME_PREFIX.test(path)
      ? (lockedKeys.includes(key) ? hostInfo.homes : [homedir()]).map((home) => home + path.slice(1))
      : [path];

  const persistence = { enabled: values['persistence.enabled'] };
  const isRansomwareEnabled = values['ransomware.enabled'];
  const decoys = (isRansomwareEnabled ? values['ransomware.decoys'] : []).map((expandedPath) =>
    resolve(resolvePath('ransomware.decoys', expandedPath), DECOY_NAME),
  );
  const configuredRoots = values['files.watch'].flatMap(({ path, integrity = false, optional = false }) =>
    expandHomePrefix('files.watch', path).map((expandedPath, _index, expandedPaths) => ({
      path: resolvePath('files.watch', expandedPath),
      integrity,
      optional: optional || expandedPaths.length > 1,
    })),
  );
  const resolveDestinationPaths = (destination: Destination): Destination =>
    Object.fromEntries(
      Object.entries(destination).map(([key, value]) => [
        key,
        /^path$|_file$/.test(key) ? resolvePath('forward.to', value as string) : value,
      ]),
    ) as Destination;

  return {
    files: {
      watch: [
        ...configuredRoots,
        ...(persistence.enabled ? getPersistenceWatchRoots(hostInfo) : []),
        ...createWatchRoots(hostInfo, decoys, { integrity: false }),
      ],
      exclude: values['files.exclude'].flatMap((pattern) => expandHomePrefix('files.exclude', pattern)),
      rescanSeconds: values['files.rescan_seconds'],
      baselineMegabytes: values['files.baseline_megabytes'],
    },
    scan: {
      allow: {
        hashes: values['scan.allow.hashes'],
        publishers: values['scan.allow.publishers'],
        paths: values['scan.allow.paths'].flatMap((pattern) => expandHomePrefix('scan.allow.paths', pattern)),
      },
    },
    processes: { enabled: values['processes.enabled'], under: values['processes.under'] ?? undefined },
    persistence,
    network: {
      enabled: values['network.enabled'],
      capture: values['network.capture'],
      interfaces: values['network.interfaces'].length > 0 ? values['network.interfaces'] : undefined,
    },
    logins: { enabled: values['logins.enabled'], file: resolveFileSetting('logins.file') },
    portable: values['sensors.portable'],
    learning: {
      enabled: values['learning.enabled'],
      days: values['learning.days'],
      starts: values['learning.starts'],
      alertsPerDay: values['learning.alerts_per_day'],
    },
    rules: { placeholders: values['rules.placeholders'], disabled: values['rules.disabled'] },
    ransomware: { enabled: isRansomwareEnabled, decoys },
    retention: { days: values['retention.days'], megabytes: values['retention.megabytes'] },
    response: { quarantine: values['response.quarantine'], suspend: values['response.suspend'] },
    updates: {
      content: values['updates.content'],
      releases: values['updates.releases'],
      packs: values['updates.packs'],
      hours: values['updates.hours'],
      mirror: values['updates.mirror'] ?? undefined,
      releasesUrl: values['updates.releases_url'] ?? undefined,
      caFile: resolveFileSetting('updates.ca_file'),
    },
    proxy: {
      url: values['proxy.url'] ?? undefined,
      bypass: values['proxy.bypass'],
      credentialsFile: resolveFileSetting('proxy.credentials_file'),
    },
    forward: {
      to: values['forward.to'].map(resolveDestinationPaths),
      flushSeconds: values['forward.flush_seconds'],
      heartbeatSeconds: values['forward.heartbeat_seconds'],
    },
    allow,
    policyDigest: Object.keys(policy).length > 0 ? hash('sha256', JSON.stringify(policy)) : undefined,
    digest: hash('sha256', JSON.stringify(userConfig)),
  };
}

export function readConfigText({ config, isConfigRequired }: Instance): string {
  try {
    return readTextFile(config);
  } catch (error) {
    if (isNotFoundError(error) && !isConfigRequired) return '';
    throw new UserError(`Cannot read the configuration ${config}: ${describeError(error)}.`);
  }
}

export function readConfig(instance: Instance): ConfigContent {
  return parseConfig(readConfigText(instance), instance.config);
}

export function loadConfig(instance: Instance): Config {
  return resolveConfig(readConfig(instance), loadPolicy(instance).content, instance);
}
