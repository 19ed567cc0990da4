// Fuzz targets for the inputs of `picket content add`, through to their first use, and for stored packs.
import assert from 'node:assert';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { ContentStore } from '../../electron/agent/content/content-store.ts';
import { encodePack, type LoadedFile } from '../../electron/agent/content/pack-format.ts';
import { preparePack } from '../../electron/agent/pack-import/prepare-pack.ts';
import { FileAnalyzer } from '../../electron/agent/scanner/analyzer.ts';
import { analyzeSample, readCommonText } from '../../electron/agent/scanner/families/fingerprint.ts';
import { FamilyMatcher } from '../../electron/agent/scanner/families/matcher.ts';
import {
  loadScannerResources,
  readBundledResources,
  type BundledResources,
} from '../../electron/agent/scanner/scanner-resources.ts';
import { decodeModel, encodeModel, STACK_MAGIC } from '../../electron/agent/scanner/pe/model-file.ts';
import { pickRandom, type Random } from '../../electron/ml/random.ts';
import { mutateBytes } from './bytes.ts';
import { createFullPe } from './full-pe.ts';
import { createLightGbmText } from './samples.ts';
import { assertNoRuntimeErrors, catchUserError, type FuzzTarget } from './target.ts';
import { mutateText } from './text.ts';
import { mutateJson } from './values.ts';
import { createTar } from './tar.ts';
import { createZip } from './zip.ts';

const MD5 = '0123456789abcdef'.repeat(2);
const sampleBytes = Buffer.concat([
  createFullPe(true),
  Buffer.from(Array.from({ length: 900 }, (_, n) => n ** 3).join(' ')),
]);
const SAMPLE_FILE = { bytes: sampleBytes, size: sampleBytes.length, hash: { sha256: MD5 + MD5, md5: MD5 } };
const SHIPPED_RESOURCES = readBundledResources(false);

async function scanSample(files: LoadedFile[], shippedResources: BundledResources): Promise<void> {
  const resources = loadScannerResources(shippedResources, files);
  for (const address of ['192.0.2.1', '2001:db8::1']) resources.indicators.findAddress(address);
  const { models, family, gap } = await new FileAnalyzer(resources).analyzeContent(SAMPLE_FILE, 'sample');
  // A NaN score would classify every file as clean.
  for (const score of [models?.stack, models?.ember ?? 0, family?.likeness ?? 0])
    assert(score! >= 0 && score! <= 1, `Score ${score} is not in [0, 1].`);
  assertNoRuntimeErrors([gap?.reason ?? '']);
}

function createPackCheck(name: string, shippedResources = SHIPPED_RESOURCES): FuzzTarget['check'] {
  return async (input) => {
    const pack = await catchUserError(() => preparePack(name, input));
    if (!pack) return false;
    assertNoRuntimeErrors(pack.problems);
    const loadedFiles = pack.parts.flatMap(({ kind, files }) => files.map((file) => ({ ...file, kind, pack: name })));
    await scanSample(loadedFiles, shippedResources);
    return true;
  };
}

function createTextTarget(
  name: string,
  seeds: string[],
  words: string[],
  shippedResources?: BundledResources,
): FuzzTarget {
  return {
    seeds: seeds.map((seed) => Buffer.from(seed)),
    mutate: (seed, random) => Buffer.from(mutateText(seed.toString(), random, words)),
    check: createPackCheck(name, shippedResources),
  };
}

/** Mutates a file that consists of a JSON header line and a binary body. */
function mutateJsonHeaderFile(seed: Buffer, random: Random): Buffer {
  if (random() < 0.4) return mutateBytes(seed, random);
  const headerEnd = seed.indexOf('\n');
  const header = mutateJson(seed.toString('utf8', 0, headerEnd), random);
  // Padding preserves the 4-byte alignment of the body.
  const spaces = ' '.repeat((headerEnd - Buffer.byteLength(header)) & 3);
  return Buffer.concat([Buffer.from(header + spaces), seed.subarray(headerEnd)]);
}

export function createListTarget(): FuzzTarget {
  const csvSeed = `Feed\n# first_seen,md5,imphash,ip,signature\n"2027-01-31","${MD5}",${MD5},192.0.2[.]1:80,"A, B"\n`;
  const textSeed = `; note\n${MD5}${MD5} *a.exe\n192.0.2.0/24 # scanner\n[2001:db8::1]:443\n::ffff:192.0.2.9/120\n`;
  return createTextTarget(
    'list.txt',
    [csvSeed, textSeed],
    [MD5, '::', '/8', '[.]', 'md5,', '1.', 'rule a\n', 'title: ', '\t'],
  );
}

export function createYaraTarget(): FuzzTarget {
  const rules = `import "pe"\nprivate rule a { condition: uint16(0) == 0x5a4d }\nrule b : tag {\n meta: score = 60 author = "A"\n strings: $a = "Proc" wide ascii $b = { 4d 5a [2-9] ?? } $c = /ws\\d_+32/i\n condition: a and any of them and pe.is_pe\n}\n`;
  const words = [
    'rule c { condition: true }',
    'rule a\n',
    'global ',
    'include "a"\n',
    ' and ',
    'not ',
    '/*',
    '//',
    ' nocase',
  ];
  return createTextTarget('rules.yar', [rules], words, readBundledResources(true));
}

export function createLightGbmTarget(): FuzzTarget {
  const categoricalModel = createLightGbmText(0).replace(
    'decision_type=2',
    'decision_type=1\ncat_boundaries=0 1\ncat_threshold=5',
  );
  return createTextTarget(
    'a.model',
    [createLightGbmText(9), categoricalModel],
    [' 1', ' -3', 'e308', '\nTree=1', '\nleaf_value='],
  );
}

export function createStackTarget(): FuzzTarget {
  const { stack: fullStack, guard, thresholds } = decodeModel(SHIPPED_RESOURCES.stack);
  const reducedStack = { ...fullStack, base: fullStack.base.map((models) => models.slice(0, 1)) };
  return {
    seeds: [
      encodeModel({ thresholds, stack: reducedStack, guard: guard && { ...guard, models: guard.models.slice(0, 1) } }),
    ],
    mutate: (seed, random) => Buffer.from(STACK_MAGIC + mutateJsonHeaderFile(seed, random).toString('base64')),
    check: createPackCheck('a.stack'),
  };
}

export async function createFamilyTarget(): Promise<FuzzTarget> {
  const sample = { picket_family: 1, name: 'A', ...analyzeSample(SAMPLE_FILE, 'a', readCommonText()).sample!, sha256: 'f'.repeat(64) }; // prettier-ignore
  return {
    seeds: [Buffer.from(JSON.stringify(sample))],
    mutate(seed, random) {
      const field = pickRandom(['image', 'tlsh', 'text', undefined, undefined] as const, random);
      if (!field) return Buffer.from(mutateJson(seed.toString(), random));
      const mutatedValue = mutateBytes(Buffer.from(sample[field], 'base64'), random).toString('base64');
      return Buffer.from(JSON.stringify({ ...sample, [field]: mutatedValue }));
    },
    check: createPackCheck('a.family', { ...SHIPPED_RESOURCES, matcher: await FamilyMatcher.start() }),
  };
}

export function createBundleTarget(): FuzzTarget {
  const tar = createTar({ 'a.txt': MD5, 'b/c.csv': '192.0.2.1' });
  return {
    seeds: [tar.subarray(0, 3072), createZip({ 'a.txt': MD5, 'b.tgz': gzipSync(tar) }), gzipSync(tar)],
    mutate(seed, random) {
      if (random() < 0.7 || seed.length < 512) return mutateBytes(seed, random);
      // A tar file's sizes and types are text.
      const mutatedBytes = Buffer.from(seed);
      mutatedBytes.write(pickRandom(['-0000001000', '-0000000001', '77777777777', 'x', '0'], random), 124);
      mutatedBytes.write(pickRandom(['0', '5', 'x', 'g', 'L'], random), 156);
      return mutatedBytes;
    },
    check: createPackCheck('bundle'),
  };
}

export async function createPackTarget(): Promise<FuzzTarget> {
  const directory = mkdtempSync(join(tmpdir(), 'picket-fuzz-'));
  const { parts } = await preparePack('a.txt', Buffer.from(MD5));
  const encodedPack = encodePack({ name: 'a', source: '/a.txt', parts }).replace(/(?<="added":")[^"]+/, '2027-01-31');
  return {
    seeds: [Buffer.from(encodedPack)],
    mutate: mutateJsonHeaderFile,
    async check(input) {
      writeFileSync(join(directory, 'a.pack'), input);
      const store = new ContentStore(directory);
      const files = store.loadFiles(parts[0]!.kind);
      assertNoRuntimeErrors(store.problems);
      assert(
        store.packs.length > 0 || store.problems.length > 0,
        'ContentStore dropped the pack without reporting a problem.',
      );
      await scanSample(files, SHIPPED_RESOURCES);
      return files.length > 0;
    },
    close: async () => rmSync(directory, { recursive: true }),
  };
}
