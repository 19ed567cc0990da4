import type { PolicyPermissions, SettingKey, SettingValues } from '../../protocol/settings.ts';
import { PUBLIC_PACKS } from './public-packs.ts';
import type { ConfigContent } from './parse.ts';

/** Omits `files.watch`, whose default depends on the host. */
export const DEFAULTS: Omit<SettingValues, 'files.watch'> = {
  'files.exclude': [],
  'files.rescan_seconds': 900,
  'files.baseline_megabytes': 512,
  'scan.allow.hashes': [],
  'scan.allow.publishers': [],
  'scan.allow.paths': [],
  'processes.enabled': true,
  'processes.under': null,
  'persistence.enabled': true,
  'network.enabled': true,
  'network.capture': true,
  'network.interfaces': [],
  'logins.enabled': true,
  'logins.file': null,
  'sensors.portable': false,
  'learning.enabled': true,
  'learning.days': 3,
  'learning.starts': 400,
  'learning.alerts_per_day': 3,
  'rules.placeholders': {},
  'rules.disabled': [],
  'ransomware.enabled': true,
  'ransomware.decoys': [],
  'retention.days': 90,
  'retention.megabytes': 1024,
  'response.quarantine': false,
  'response.suspend': false,
  'updates.content': false,
  'updates.releases': false,
  'updates.packs': PUBLIC_PACKS.map(({ name }) => name),
  'updates.hours': 24,
  'updates.mirror': null,
  'updates.releases_url': null,
  'updates.ca_file': null,
  'proxy.url': null,
  'proxy.bypass': [],
  'proxy.credentials_file': null,
  'forward.to': [],
  'forward.flush_seconds': 5,
  'forward.heartbeat_seconds': 300,
};

export const SETTING_KEYS = ['files.watch', ...Object.keys(DEFAULTS)] as SettingKey[];

function getNestedValue(content: ConfigContent, key: string): unknown {
  return key
    .split('.')
    .reduce<unknown>((section, name) => (section as ConfigContent | null | undefined)?.[name], content);
}

/** The settings that `content` sets. A null value counts as unset. */
export function getSettingValues(content: ConfigContent): Partial<SettingValues> {
  const entries = SETTING_KEYS.map((key) => [key, getNestedValue(content, key) ?? undefined]);
  return JSON.parse(
    JSON.stringify(Object.fromEntries(entries), (_key, value: unknown) => value ?? undefined),
  ) as Partial<SettingValues>;
}

export function getPolicyPermissions(policy: ConfigContent): PolicyPermissions {
  return {
    pause: getNestedValue(policy, 'allow.pause') !== false,
    exceptions: getNestedValue(policy, 'allow.exceptions') !== false,
  };
}
