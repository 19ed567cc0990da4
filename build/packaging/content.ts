import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { preparePack } from '../../electron/agent/pack-import/prepare-pack.ts';
import { serializeShippedPack } from '../../electron/agent/service/shipped-content.ts';
import { PACK_NAME_PATTERN } from '../../electron/protocol/content.ts';
import { tryOrUndefined, UserError } from '../../electron/common/errors.ts';

export interface ShippedPack {
  name: string;
  file: string;
  text: string;
  licence: string;
}

/** A pack's name is the base name of its source file or directory, without the extension. */
export async function prepareContent(sources: string[], licences: string[]): Promise<ShippedPack[]> {
  if (sources.length !== licences.length) throw new UserError('Give one --licence FILE for each --content PATH.');
  const packs: ShippedPack[] = [];
  for (const [index, source] of sources.entries()) {
    const name = basename(source).toLowerCase().split('.')[0]!;
    if (!PACK_NAME_PATTERN.test(name) || packs.some((pack) => pack.name === name))
      throw new UserError(`Rename ${source}: each pack needs a name of its own, of letters, digits and hyphens.`);
    const licence = tryOrUndefined(() => readFileSync(licences[index]!, 'utf8').trim());
    if (!licence) throw new UserError(`The licence ${licences[index]} is empty or cannot be read.`);
    const { parts, problems } = await preparePack(source);
    for (const problem of problems) console.error(`${name}: ${problem}`);
    packs.push({ name, licence, ...serializeShippedPack(name, parts) });
  }
  return packs;
}
