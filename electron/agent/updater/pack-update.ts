// Downloads a public pack, and validates it before it replaces the installed one.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Instance } from '../../instance/paths.ts';
import { MAX_PACK_BYTES, type PackPart, type PackSummary } from '../../protocol/content.ts';
import { tryOrWarn, tryOrUndefined, UserError } from '../../common/errors.ts';
import { formatInteger } from '../../common/text.ts';
import type { Config } from '../config/config.ts';
import { readTextFile, replaceTextFile } from '../config/text-file.ts';
import { downloadFile, type DownloadOptions } from '../pack-import/download.ts';
import { preparePack } from '../pack-import/prepare-pack.ts';
import type { PublicPack } from '../config/public-packs.ts';
import { createLogger } from '../core/logger.ts';

const logger = createLogger('updater');

export interface PackUpdate {
  parts: PackPart[];
  problems: string[];
  etag?: string;
}

function getEtagPath({ data }: Instance, name: string): string {
  return join(data, `${name}.etag`);
}

/** Binds the ETag to one installation of the pack. */
function getInstallationKey({ source, added }: PackSummary): string {
  return `${source} ${added}\n`;
}

export function saveEtag(instance: Instance, installedPack: PackSummary, etag: string): void {
  tryOrWarn(logger, 'Cannot save the ETag of a pack', () =>
    replaceTextFile(getEtagPath(instance, installedPack.name), getInstallationKey(installedPack) + etag),
  );
}

function readEtag(instance: Instance, installedPack: PackSummary): string | undefined {
  const [installationKey, text] = [
    getInstallationKey(installedPack),
    tryOrUndefined(() => readTextFile(getEtagPath(instance, installedPack.name))),
  ];
  return text?.startsWith(installationKey) ? text.slice(installationKey.length) : undefined;
}

/**
 * Rejects a pack with under half the installed entry count, which indicates a publishing error or an unsupported
 * format.
 */
function checkEntryCounts(url: string, parts: PackPart[], { name, counts }: PackSummary): void {
  for (const [kind, previousCount] of Object.entries(counts)) {
    const count = parts.find((part) => part.kind === kind)?.count ?? 0;
    if (count < previousCount / 2)
      throw new UserError(
        `${url} has ${formatInteger(count)} usable entries where the installed pack has ${formatInteger(previousCount)}. To take it all the same, first run: picket content remove ${name}.`,
      );
  }
}

/** Resolves to undefined if the installed pack is current. */
export async function fetchPack(
  { url, sha256, kind }: PublicPack,
  installedPack: PackSummary | undefined,
  instance: Instance,
  config: Config,
  onProgress: DownloadOptions['onProgress'],
): Promise<PackUpdate | undefined> {
  const etag = installedPack?.source === url ? readEtag(instance, installedPack) : undefined;
  const response = await downloadFile(url, config, { maxBytes: MAX_PACK_BYTES, etag, onProgress });
  if (!response) return undefined;
  if (sha256 && hash('sha256', response.bytes) !== sha256)
    throw new UserError(`The SHA-256 of ${url} is not the one that Picket expects.`);
  const preparedPack = await preparePack(url, response.bytes);
  // Keep only parts of the expected `kind`: a rule publisher must not be able to add a model or a signing root.
  const parts = preparedPack.parts.filter((part) => part.kind === kind);
  if (parts.length === 0) throw new UserError(`${url} contains no pack content of kind "${kind}".`);
  if (installedPack) checkEntryCounts(url, parts, installedPack);
  return { parts, problems: preparedPack.problems, etag: response.etag };
}
