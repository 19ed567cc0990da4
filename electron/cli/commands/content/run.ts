import { basename, resolve } from 'node:path';
import { ContentStore } from '../../../agent/content/content-store.ts';
import { CONTENT_KINDS } from '../../../agent/pack-import/kinds.ts';
import { preparePack } from '../../../agent/pack-import/prepare-pack.ts';
import { PUBLIC_PACKS } from '../../../agent/config/public-packs.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { PACK_NAME_PATTERN, type Pack, type PackSummary } from '../../../protocol/content.ts';
import { UserError } from '../../../common/errors.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  ProgressLine,
  type CommonOptions,
} from '../../output.ts';

const MAX_PRINTED_PROBLEMS = 20;

export function openContentStore(options: CommonOptions): ContentStore {
  return new ContentStore(locateInstance(options).content);
}

function formatPackCounts({ counts }: PackSummary): string {
  const getKindNoun = (kind: string): string => CONTENT_KINDS.find(({ name }) => name === kind)?.noun ?? kind;
  return Object.entries(counts)
    .map(([kind, count]) => formatCount(count, getKindNoun(kind)))
    .join(', ');
}

function printProblems(problems: string[]): void {
  for (const problem of problems.slice(0, MAX_PRINTED_PROBLEMS))
    console.error(`picket: ${escapeControlCharacters(problem)}`);
  if (problems.length > MAX_PRINTED_PROBLEMS)
    console.error(`picket: ${formatCount(problems.length, 'problem')} in all. Add --json to see each.`);
}

/** A running agent applies the change itself, so that it takes effect immediately and is recorded. */
export async function applyContentChange(
  options: CommonOptions,
  applyViaAgent: (agent: RpcClient) => Promise<unknown>,
  applyToStore: (store: ContentStore) => void,
): Promise<void> {
  const agent = await RpcClient.open(locateInstance(options));
  if (agent) await applyViaAgent(agent).finally(() => agent.close());
  else applyToStore(openContentStore(options));
}

function findInstalledPack(name: string, options: CommonOptions): PackSummary | undefined {
  return openContentStore(options).packs.find((summary) => summary.name === name);
}

function printInstallResult(
  previousSummary: PackSummary | undefined,
  summary: PackSummary,
  problems: string[],
  options: CommonOptions,
): Promise<void> {
  const outcome = !previousSummary
    ? 'Added'
    : previousSummary.sha256 === summary.sha256
      ? 'Already up to date:'
      : 'Updated';
  return writeOutput(
    options.json
      ? formatJsonLines([{ ...summary, problems }])
      : `${outcome} ${summary.name}, with ${formatPackCounts(summary)}.\n`,
  );
}

async function installPack(pack: Pack, problems: string[], options: CommonOptions): Promise<PackSummary> {
  const previousSummary = findInstalledPack(pack.name, options);
  await applyContentChange(
    options,
    (agent) => agent.call('addContent', pack),
    (store) => store.add(pack),
  );
  const summary = findInstalledPack(pack.name, options)!;
  printProblems(problems);
  await printInstallResult(previousSummary, summary, problems, options);
  return summary;
}

/** Reuses the name of the pack from the same `source`. Another source with the same base name gets a numeric suffix. */
function choosePackName(source: string, packs: PackSummary[]): string {
  const existingPack = packs.find((pack) => pack.source === source);
  if (existingPack) return existingPack.name;
  const words = basename(source)
    .toLowerCase()
    .replace(/(?<=.)(\.[a-z]\w{0,5}){1,2}$/, '')
    .match(/[a-z0-9_.]+/g);
  const stem =
    words
      ?.join('-')
      .replace(/^[^a-z0-9]+/, '')
      .slice(0, 56) || 'pack';
  let name = stem;
  for (let suffix = 2; packs.some((pack) => pack.name === name); suffix++) name = `${stem}-${suffix}`;
  return name;
}

export async function addContent(paths: string[], options: CommonOptions & { name?: string }): Promise<void> {
  exitWhenOutputFails();
  if (options.name !== undefined && paths.length > 1) throw new UserError('--name takes one path at a time.');
  if (options.name !== undefined && !PACK_NAME_PATTERN.test(options.name))
    throw new UserError('A name has up to 64 lower-case letters, digits, dots and hyphens.');
  for (const path of paths) {
    const source = resolve(path);
    const { parts, problems } = await preparePack(source);
    await installPack(
      { name: options.name ?? choosePackName(source, openContentStore(options).packs), source, parts },
      problems,
      options,
    );
  }
}

export async function listContent(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const { packs, problems } = openContentStore(options);
  printProblems(problems);
  if (problems.length > 0) process.exitCode = EXIT_CODE.error;
  if (options.json) return writeOutput(formatJsonLines(packs));
  const width = Math.max(...packs.map(({ name }) => name.length));
  const lines = packs.map((pack) => {
    const origin = applyColor('dim', `added ${pack.added.slice(0, 10)} from ${escapeControlCharacters(pack.source)}`);
    return `${applyColor('bold', pack.name.padEnd(width))}  ${formatPackCounts(pack)}\n${' '.repeat(width)}  ${origin}\n`;
  });
  await writeOutput(
    lines.join('') || 'No content packs are installed. To get the public ones, run: picket content update\n',
  );
}

export async function removeContent(names: string[], options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  for (const name of names) {
    await applyContentChange(
      options,
      (agent) => agent.call('removeContent', { name }),
      (store) => store.remove(name),
    );
    await writeOutput(options.json ? formatJsonLines([{ name, removed: true }]) : `Removed ${name}.\n`);
  }
}

/** A failure of one pack does not prevent the update of the others. */
export async function updateContent(names: string[], options: CommonOptions & { mirror?: string }): Promise<void> {
  exitWhenOutputFails();
  const publicNames = PUBLIC_PACKS.map(({ name }) => name);
  const unknownName = names.find((name) => !publicNames.includes(name));
  if (unknownName)
    throw new UserError(`No public pack is called "${unknownName}". There are: ${publicNames.join(', ')}.`);
  const [{ loadConfig }, { fetchPack, saveEtag }, { reportPackFailure }] = await Promise.all([
    import('../../../agent/config/config.ts'),
    import('../../../agent/updater/pack-update.ts'),
    import('../../../agent/updater/update-process.ts'),
  ]);
  const instance = locateInstance(options);
  const config = loadConfig(instance);
  const mirror = options.mirror ?? config.updates.mirror;
  if (mirror && !/^https?:\/\/[^@]+$/i.test(mirror))
    throw new UserError('--mirror takes an HTTP or HTTPS address with no password in it.');
  const requestedNames = names.length > 0 ? names : config.updates.packs;
  const progress = new ProgressLine(!options.json);
  const formatMegabytes = (bytes: number): string => (bytes / 2 ** 20).toFixed(1);

  for (const pack of PUBLIC_PACKS.filter(({ name }) => requestedNames.includes(name))) {
    const url = mirror ? `${mirror.replace(/\/$/, '')}/${basename(pack.url)}` : pack.url;
    try {
      const previousSummary = findInstalledPack(pack.name, options);
      const update = await fetchPack({ ...pack, url }, previousSummary, instance, config, (receivedBytes, totalBytes) =>
        progress.showText(
          `Downloading ${pack.name}… ${formatMegabytes(receivedBytes)}${totalBytes ? ` of ${formatMegabytes(totalBytes)}` : ''} MB`,
        ),
      ).finally(() => progress.clear());
      if (!update) {
        await printInstallResult(previousSummary, previousSummary!, [], options);
        continue;
      }
      const summary = await installPack(
        { name: pack.name, source: url, parts: update.parts },
        update.problems,
        options,
      );
      if (update.etag) saveEtag(instance, summary, update.etag);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const message = `${error.message} Nothing was changed in ${pack.name}.`;
      printProblems([message]);
      await reportPackFailure(message);
      process.exitCode = EXIT_CODE.error;
    }
  }
}
