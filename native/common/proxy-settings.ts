import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { SECOND_MS } from '../../electron/common/time.ts';
import type { ProxySettings } from '../platform-types.ts';

/** Desktops never send these to a proxy. */
export const LOOPBACK_HOSTS = ['localhost', '127.0.0.0/8', '::1'];

export function splitList(list: string): string[] {
  return list.split(/[\s,;]+/).filter(Boolean);
}

export function parseEnvironmentProxies(env: Record<string, string | undefined>): ProxySettings {
  const readSetting = (name: string): string | undefined =>
    env[`${name}_proxy`] || env[`${name.toUpperCase()}_PROXY`] || undefined;
  return {
    http: readSetting('http') ?? readSetting('all'),
    https: readSetting('https') ?? readSetting('all'),
    bypass: splitList(readSetting('no') ?? ''),
  };
}

export function hasProxy({ http, https }: ProxySettings): boolean {
  return Boolean(http ?? https);
}

/** Returns '' if `executable` is missing or fails, as it does where the desktop has no proxy settings. */
export async function readCommandOutput(executable: string, ...args: string[]): Promise<string> {
  const result = await promisify(execFile)(executable, args, { timeout: 5 * SECOND_MS }).catch(() => undefined);
  return result?.stdout ?? '';
}
