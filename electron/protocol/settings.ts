// The settings by dotted key, as they are written in the configuration and the managed policy.

export interface WatchSetting {
  path: string;
  integrity?: boolean;
  /** If true, a missing path is not reported as a problem. */
  optional?: boolean;
}

export interface TlsSettings {
  ca_file?: string;
  cert_file?: string;
  key_file?: string;
}

/** Where records are forwarded to. Secrets are in the files that it names. */
export type Destination = { name?: string; events?: boolean | string } & (
  | ({
      type: 'opensearch' | 'elasticsearch';
      url: string;
      index?: string;
      username?: string;
      password_file?: string;
      api_key_file?: string;
    } & TlsSettings)
  | ({ type: 'syslog'; url: string; max_bytes?: number } & TlsSettings)
  | ({ type: 'webhook'; url?: string; url_file?: string; token_file?: string } & TlsSettings)
  | { type: 'file'; path: string; megabytes?: number; keep?: number }
);

/** `null` stands for a key that is not set and has no default. */
export interface SettingValues {
  'files.watch': WatchSetting[];
  'files.exclude': string[];
  'files.rescan_seconds': number;
  'files.baseline_megabytes': number;
  'scan.allow.hashes': string[];
  'scan.allow.publishers': string[];
  'scan.allow.paths': string[];
  'processes.enabled': boolean;
  'processes.under': number | null;
  'persistence.enabled': boolean;
  'network.enabled': boolean;
  'network.capture': boolean;
  'network.interfaces': string[];
  'logins.enabled': boolean;
  'logins.file': string | null;
  'sensors.portable': boolean;
  'learning.enabled': boolean;
  'learning.days': number;
  'learning.starts': number;
  'learning.alerts_per_day': number;
  'rules.placeholders': Record<string, string[]>;
  'rules.disabled': string[];
  'ransomware.enabled': boolean;
  'ransomware.decoys': string[];
  'retention.days': number;
  'retention.megabytes': number;
  'response.quarantine': boolean;
  'response.suspend': boolean;
  'updates.content': boolean;
  'updates.releases': boolean;
  'updates.packs': string[];
  'updates.hours': number;
  'updates.mirror': string | null;
  'updates.releases_url': string | null;
  'updates.ca_file': string | null;
  'proxy.url': string | null;
  'proxy.bypass': string[];
  'proxy.credentials_file': string | null;
  'forward.to': Destination[];
  'forward.flush_seconds': number;
  'forward.heartbeat_seconds': number;
}

export type SettingKey = keyof SettingValues;
/** `null` takes a key out of the file, so that its default applies. */
export type SettingChanges = { [K in SettingKey]?: SettingValues[K] | null };

/** What a policy lets users do. */
export interface PolicyPermissions {
  pause: boolean;
  exceptions: boolean;
}

export interface Settings {
  /** The effective values, including defaults. */
  values: SettingValues;
  /** The keys that the policy sets. */
  locked: SettingKey[];
  allow: PolicyPermissions;
  /** Why the configuration file is rejected. `values` are then the last good ones, and cannot be changed. */
  problem?: string;
}
