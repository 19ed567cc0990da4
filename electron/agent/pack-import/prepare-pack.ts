import type { PackFile, PackPart } from '../../protocol/content.ts';
import { UserError } from '../../common/errors.ts';
import type { ContentKind } from './content-kind.ts';
import { INDICATOR_LISTS } from './indicator-lists.ts';
import { CONTENT_KINDS } from './kinds.ts';
import { readPackSource } from './pack-source.ts';

function findKindByName(name: string): ContentKind | undefined {
  return CONTENT_KINDS.find(({ fileNamePattern }) => fileNamePattern.test(name));
}

function detectKind({ name, text }: PackFile, isSingleFile: boolean): ContentKind | undefined {
  if (!isSingleFile) return findKindByName(name);
  return CONTENT_KINDS.find((kind) => kind.matchesContent?.(text)) ?? findKindByName(name) ?? INDICATOR_LISTS;
}

/** Reads and checks content. It throws if nothing in the source can be used. */
export async function preparePack(source: string, bytes?: Buffer): Promise<{ parts: PackPart[]; problems: string[] }> {
  const { files, isSingleFile } = await readPackSource(source, bytes, (name) => findKindByName(name) !== undefined);
  const isText = ({ text }: PackFile): boolean => !text.includes('\0');
  let problems = files
    .filter((file) => !isText(file))
    .map(({ name }) => `${name} is not UTF-8 text. If it is UTF-16, save it again as UTF-8.`);
  const parts: PackPart[] = [];
  for (const kind of CONTENT_KINDS) {
    const kindFiles = files.filter((file) => isText(file) && detectKind(file, isSingleFile) === kind);
    if (kindFiles.length === 0) continue;
    const preparedContent = await kind.prepareFiles(kindFiles, isSingleFile);
    problems = problems.concat(preparedContent.problems);
    if (preparedContent.count > 0)
      parts.push({ kind: kind.name, count: preparedContent.count, files: preparedContent.files });
  }
  if (parts.length > 0) return { parts, problems };
  const nouns = CONTENT_KINDS.map(({ noun }) => noun).join(', no ');
  throw new UserError(`Nothing was added from ${source}. ${problems.slice(0, 5).join(' ') || `It holds no ${nouns}.`}`);
}
