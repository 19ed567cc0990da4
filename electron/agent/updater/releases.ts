import * as z from 'zod/mini';
import manifest from '../../../package.json';
import { tryOrUndefined, UserError } from '../../common/errors.ts';
import type { Release } from '../../protocol/outbound-status.ts';
import type { Config } from '../config/config.ts';

const MAX_RESPONSE_BYTES = 2 ** 20;
const VERSION_PATTERN = /^v?(\d{1,9}\.\d{1,9}\.\d{1,9})$/;

const releaseSchema = z.object({
  tag_name: z.string().check(z.regex(VERSION_PATTERN)),
  html_url: z.optional(z.string().check(z.regex(/^https?:\/\/[!-~]{1,500}$/))),
});

/** `version` is a release. It is newer than the previews and development builds that lead up to it. */
export function isNewer(version: string, currentVersion = manifest.version): boolean {
  const [coreVersion = '', prerelease] = currentVersion.split('+')[0]!.split('-');
  const order = version.localeCompare(coreVersion, 'en', { numeric: true });
  return order > 0 || (order === 0 && prerelease !== undefined);
}

/** The request discloses nothing about the host except Picket's version. */
export async function fetchLatestRelease(config: Config): Promise<Release> {
  // A release build has `releasesUrl` in its package.json.
  const url = config.updates.releasesUrl ?? (manifest as { releasesUrl?: string }).releasesUrl;
  if (!url) throw new UserError('This build does not know where releases are published. Set updates.releases_url.');
  const { downloadFile } = await import('../pack-import/download.ts');
  const text = new TextDecoder().decode((await downloadFile(url, config, { maxBytes: MAX_RESPONSE_BYTES }))?.bytes);
  const release = tryOrUndefined(() => releaseSchema.parse(JSON.parse(text)));
  if (!release) throw new UserError(`${url} does not describe a release.`);
  return { version: release.tag_name.replace(/^v/, ''), url: release.html_url };
}
