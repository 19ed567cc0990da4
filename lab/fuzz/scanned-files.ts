// Fuzz targets for the scanner's inputs: executables, signatures and archives.
import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { FileAnalyzer } from '../../electron/agent/scanner/analyzer.ts';
import { loadScannerResources, readBundledResources } from '../../electron/agent/scanner/scanner-resources.ts';
import { PACK_KINDS } from '../../electron/agent/scanner/pack-kinds.ts';
import { DIRECTORY, readTables } from '../../electron/agent/scanner/pe/headers.ts';
import { computeVerdict, type Assessment } from '../../electron/agent/scanner/verdict.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { pickRandom } from '../../electron/ml/random.ts';
import { mutateBytes } from './bytes.ts';
import { mutateDer } from './der.ts';
import { createFullPe } from './full-pe.ts';
import { EICAR, createInertElf, createLightGbmText } from './samples.ts';
import { assertNoRuntimeErrors, type FuzzTarget } from './target.ts';
import { createZip } from './zip.ts';

/** `createFullPe(true)`, signed twice and timestamped by osslsigncode, under a root whose key was discarded. */
const [SIGNED_PE, ROOT_CERTIFICATE] = ['signed.bin', 'root.der'].map((name) => readFileSync(getPackagePath('lab', 'fuzz', name))) as [Buffer, Buffer]; // prettier-ignore

const resources = loadScannerResources(readBundledResources(false), [
  { pack: 'fuzz', name: 'model', kind: PACK_KINDS.ember, text: createLightGbmText(2 ** 30) },
  { pack: 'fuzz', name: 'root', kind: PACK_KINDS.authorities, text: ROOT_CERTIFICATE.toString('base64') },
]);

async function assessBytes(bytes: Buffer): Promise<Assessment> {
  const analysis = await new FileAnalyzer(resources).analyzeContent({ bytes, size: bytes.length }, 'sample');
  const assessment = computeVerdict(analysis, { path: 'sample' }, () => undefined);
  const { verdict, score = 0, reasons } = assessment;
  const expectedVerdict = score >= 0.9 ? /malicious/ : score >= 0.5 ? /suspicious/ : /clean|skipped|error/;
  assert(
    expectedVerdict.test(verdict) && score >= 0 && score <= 1,
    `Verdict ${verdict} is inconsistent with score ${score}.`,
  );
  assert(reasons.length > 0, `Verdict ${verdict} has no reasons.`);
  assertNoRuntimeErrors(reasons);
  return assessment;
}

const hasScore = async (bytes: Buffer): Promise<boolean> => (await assessBytes(bytes)).score !== undefined;

export function createPeTarget(): FuzzTarget {
  return { seeds: [createFullPe(true), createFullPe(false)], mutate: mutateBytes, check: hasScore };
}

export function createElfTarget(): FuzzTarget {
  const minimalElf = createInertElf({ body: Buffer.alloc(512) });
  // The same, with a loader and a table of two sections.
  const fullElf = Buffer.from(minimalElf);
  for (const [offset, value] of [[56, 2], [120, 3], [128, 200], [152, 16], [40, 256], [58, 64], [60, 2], [328, 6], [352, 64]])
    fullElf.writeUInt16LE(value!, offset); // prettier-ignore
  return { seeds: [minimalElf, fullElf], mutate: mutateBytes, check: hasScore };
}

export function createSignatureTarget(): FuzzTarget {
  const entryOffset = readTables(SIGNED_PE).directoriesOffset + 8 * DIRECTORY.certificates;
  const tableOffset = SIGNED_PE.readUInt32LE(entryOffset);
  const { optionalHeaderOffset } = readTables(SIGNED_PE);
  /** Zeroes the checksum and the certificate directory entry, which Authenticode does not hash. */
  const getSignedBytes = (file: Buffer): Buffer =>
    Buffer.from(file.subarray(0, tableOffset))
      .fill(0, optionalHeaderOffset + 64, optionalHeaderOffset + 68)
      .fill(0, entryOffset, entryOffset + 8);
  return {
    seeds: [SIGNED_PE],
    mutate(_seed, random) {
      if (random() < 0.3) return mutateBytes(SIGNED_PE, random);
      const file = Buffer.concat([
        SIGNED_PE.subarray(0, tableOffset + 8),
        mutateDer(SIGNED_PE.subarray(tableOffset + 8), random),
      ]);
      file.writeUInt32LE(file.length - tableOffset, entryOffset + 4);
      // No mutation of a signature may make it valid for a modified executable.
      if (random() < 0.3) file[tableOffset - 1]!++;
      return file;
    },
    async check(input) {
      const { signature } = (await assessBytes(input)).analysis;
      assert(
        !signature?.valid || getSignedBytes(input).equals(getSignedBytes(SIGNED_PE)),
        'A modified executable has a valid signature.',
      );
      return Boolean(signature?.trusted);
    },
  };
}

export function createArchiveTarget(): FuzzTarget {
  const eicarArchives = [{ 'a.com': EICAR }, { 'a.com': { content: EICAR, stored: true } }].map(createZip);
  // Streaming extractors need only an entry's local header and data.
  const localEntries = eicarArchives.map((zip) => zip.subarray(0, zip.indexOf('PK\x01\x02')));
  const mixedArchive = createZip({
    'a.txt': 'text',
    'b.exe': createFullPe(true),
    'c.zip': { content: eicarArchives[0]!, stored: true },
  });
  return {
    seeds: [
      ...eicarArchives,
      mixedArchive,
      createZip({ 'a.zip': createZip({ 'b.zip': mixedArchive }), 'c.sh': { content: '#!', copyCount: 3 } }),
    ],
    mutate: (seed, random) =>
      random() < 0.1
        ? Buffer.concat([seed, pickRandom([createZip({}), createZip({ a: 'text' })], random)])
        : mutateBytes(seed, random),
    async check(input) {
      const { verdict, score } = await assessBytes(input);
      const containsEicar = localEntries.some((localEntry) => input.subarray(0, localEntry.length).equals(localEntry));
      assert(
        !containsEicar || verdict !== 'clean',
        'Verdict is clean for an archive that contains the EICAR test file.',
      );
      return score !== undefined;
    },
  };
}
