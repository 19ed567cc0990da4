import { hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { readPackSource } from '../../../agent/pack-import/pack-source.ts';
import {
  FAMILY_FILE_VERSION,
  isFamilyName,
  parseSamples,
  type FamilySample,
} from '../../../agent/scanner/families/family-sample.ts';
import { PACK_KINDS } from '../../../agent/scanner/pack-kinds.ts';
import { Scanner } from '../../../agent/scanner/scanner.ts';
import { canOpenData } from '../../../instance/ownership.ts';
import { locateInstance } from '../../../instance/paths.ts';
import type { Pack } from '../../../protocol/content.ts';
import { describeError, UserError } from '../../../common/errors.ts';
import { MAX_FAMILY_NAME_LENGTH, type FamilySummary } from '../../../protocol/family.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import { applyContentChange, openContentStore } from '../content/run.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  type CommonOptions,
} from '../../output.ts';

const MAX_SAMPLES = 2000;

type InstalledSample = FamilySample & { pack: string };

const normalizeFamilyName = (name: string): string => name.trim().normalize().toLowerCase();

/** Each family is a content pack, so that a change is announced and the watched files are scanned again. */
function toPackName(name: string): string {
  const words = normalizeFamilyName(name).match(/[a-z\d]+/g) ?? [];
  return ['family', ...words].join('-').slice(0, 48) + `.${hash('sha256', normalizeFamilyName(name)).slice(0, 8)}`;
}

function readInstalledSamples(options: CommonOptions): InstalledSample[] {
  if (!canOpenData(locateInstance(options)))
    throw new UserError('Only an administrator can manage families. Use sudo, or an elevated terminal.');
  const store = openContentStore(options);
  const files = store.loadFiles(PACK_KINDS.families);
  for (const problem of store.problems) console.error(`picket: ${escapeControlCharacters(problem)}`);
  if (store.problems.length > 0) process.exitCode = EXIT_CODE.error;
  return files.flatMap(({ text, pack }) => parseSamples(text).map((sample) => ({ ...sample, pack })));
}

/** Groups samples by family, deduplicated by SHA-256 and under the first spelling of the family's name. */
function groupByFamily(samples: FamilySample[]): FamilySample[][] {
  const families = new Map<string, FamilySample[]>();
  for (const sample of samples) {
    const family = families.get(normalizeFamilyName(sample.name)) ?? [];
    if (family.some(({ sha256 }) => sha256 === sample.sha256)) continue;
    families.set(normalizeFamilyName(sample.name), [...family, { ...sample, name: (family[0] ?? sample).name }]);
  }
  return [...families.values()];
}

function summarizeFamily(family: FamilySample[]): FamilySummary {
  return { name: family[0]!.name, samples: family.map(({ sha256 }) => sha256) };
}

function serializeSamples(samples: FamilySample[]): string {
  return formatJsonLines(samples.map((sample) => ({ ...sample, pack: undefined })));
}

function getFamilySamples(name: string, samples: InstalledSample[]): InstalledSample[] {
  const familySamples = samples.filter((sample) => normalizeFamilyName(sample.name) === normalizeFamilyName(name));
  if (familySamples.length === 0) throw new UserError(`No family is called "${name}". See: picket family list`);
  return familySamples;
}

async function enrolSamples(samples: FamilySample[], source: string, options: CommonOptions): Promise<void> {
  const installedSamples = readInstalledSamples(options);
  if (new Set([...installedSamples, ...samples].map(({ sha256 }) => sha256)).size > MAX_SAMPLES)
    throw new UserError(`Picket keeps at most ${formatCount(MAX_SAMPLES, 'sample')}. Remove a family first.`);
  for (const newSamples of groupByFamily(samples)) {
    const name = toPackName(newSamples[0]!.name);
    const family = groupByFamily([...installedSamples.filter(({ pack }) => pack === name), ...newSamples])[0]!;
    const files = [{ name: `${name}.family`, text: serializeSamples(family) }];
    // Not the bare path, or `content add` of that path would replace this pack.
    const pack: Pack = {
      name,
      source: `picket family (${source})`,
      parts: [{ kind: PACK_KINDS.families, count: family.length, files }],
    };
    await applyContentChange(
      options,
      (agent) => agent.call('addContent', pack),
      (store) => store.add(pack),
    );
    const summary = summarizeFamily(family);
    await writeOutput(
      options.json
        ? formatJsonLines([summary])
        : `Picket knows ${summary.name} from ${formatCount(family.length, 'sample')}.\n`,
    );
  }
}

export async function addFamily(inputName: string, file: string, options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const [name, path] = [inputName.trim(), resolve(file)];
  if (!isFamilyName(name))
    throw new UserError(`A family's name has 1 to ${MAX_FAMILY_NAME_LENGTH} characters, and no control characters.`);
  const scanner = new Scanner('samples');
  const { sample, gap } = await scanner.analyzeFile({ path, followLink: true }).finally(() => scanner.close());
  if (!sample) throw new UserError(`Cannot learn from ${path}. ${gap!.reason}`);
  await enrolSamples([{ picket_family: FAMILY_FILE_VERSION, name, ...sample }], path, options);
}

export async function listFamilies(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const summaries = groupByFamily(readInstalledSamples(options))
    .map(summarizeFamily)
    .sort((a, b) => a.name.localeCompare(b.name));
  if (options.json) return writeOutput(formatJsonLines(summaries));
  const lines = summaries.flatMap(({ name, samples }) => [
    `${applyColor('bold', name)}, from ${formatCount(samples.length, 'sample')}\n`,
    ...samples.map((sha256) => `  ${applyColor('dim', sha256)}\n`),
  ]);
  await writeOutput(lines.join('') || 'No family has been taught. To teach one, run: picket family add NAME FILE\n');
}

export async function removeFamilies(names: string[], options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  for (const inputName of names) {
    const samples = getFamilySamples(inputName, readInstalledSamples(options));
    const [name, family] = [toPackName(inputName), samples[0]!.name];
    if (samples.some(({ pack }) => pack === name)) {
      await applyContentChange(
        options,
        (agent) => agent.call('removeContent', { name }),
        (store) => store.remove(name),
      );
    }
    const otherPack = samples.find(({ pack }) => pack !== name)?.pack;
    if (otherPack)
      throw new UserError(
        `${family} is still in the content pack ${otherPack}. Run: picket content remove ${otherPack}`,
      );
    await writeOutput(options.json ? formatJsonLines([{ name: family, removed: true }]) : `Removed ${family}.\n`);
  }
}

export async function exportFamilies(names: string[], options: CommonOptions & { out?: string }): Promise<void> {
  exitWhenOutputFails();
  const installedSamples = readInstalledSamples(options);
  const families = groupByFamily(
    names.length > 0 ? names.flatMap((name) => getFamilySamples(name, installedSamples)) : installedSamples,
  );
  if (families.length === 0) throw new UserError('No family has been taught, so there is nothing to export.');
  const { out } = options;
  if (out === undefined) return writeOutput(serializeSamples(families.flat()));
  try {
    writeFileSync(out, serializeSamples(families.flat()), { flag: 'wx' });
  } catch (error) {
    throw new UserError(`Cannot write ${out}: ${describeError(error)}.`);
  }
  await writeOutput(
    options.json
      ? formatJsonLines(families.map(summarizeFamily))
      : `Wrote ${formatCount(families.flat().length, 'sample')} to ${out}.\n`,
  );
}

async function readExport(path: string): Promise<FamilySample[]> {
  const { files } = await readPackSource(path, undefined, (name) => /\.family$/i.test(name));
  try {
    if (files.some(({ text }) => text.includes('\0')))
      throw new Error('expected UTF-8 text, found a NUL byte. If the file is UTF-16, export it again with --out');
    const samples = files.flatMap(({ text }) => parseSamples(text));
    if (samples.length === 0) throw new Error('no family samples found');
    return samples;
  } catch (error) {
    throw new UserError(`Nothing was imported from ${path}: ${describeError(error)}.`);
  }
}

export async function importFamilies(files: string[], options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  for (const path of files.map((file) => resolve(file))) await enrolSamples(await readExport(path), path, options);
}
