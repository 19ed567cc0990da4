import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { PLATFORM_DESCRIPTIONS } from '../../../electron/instance/host-platform.ts';
import { countBytes } from '../../../electron/agent/scanner/byte-counts.ts';
import { computeMurmur3 } from '../../../electron/agent/scanner/ember/feature-hashing.ts';
import { WEIGHT } from '../../../electron/agent/scanner/file-analysis.ts';
import { FileAnalyzer } from '../../../electron/agent/scanner/analyzer.ts';
import { isCloudPlaceholder } from '../../../electron/agent/core/file-access.ts';
import { detectFormatByMagic } from '../../../electron/agent/scanner/format.ts';
import { encodeModelText, decodeModelText } from '../../../electron/agent/scanner/pe/model-file.ts';
import { isValidModel } from '../../../electron/agent/scanner/pe/model.ts';
import { readPe } from '../../../electron/agent/scanner/pe/pe-file.ts';
import { computeVerdict } from '../../../electron/agent/scanner/verdict.ts';
import { parseLightGbm } from '../../../electron/ml/lightgbm.ts';
import { MINUTE_MS } from '../../../electron/common/time.ts';
import {
  EICAR,
  createInertElf,
  createInertPe,
  createLightGbmText,
  createMalwareLikePe,
  createNoise,
} from '../../support/samples.ts';
import { scanInProcess, shippedResources } from '../../support/scanning.ts';
import { createZip } from '../../../lab/fuzz/zip.ts';

const getVerdict = async (...args: Parameters<typeof scanInProcess>) => (await scanInProcess(...args)).verdict;
const DOWNLOAD_CONTEXT = { origin: 'https://example.com/a', age: 2 * MINUTE_MS };

describe('Windows programs', () => {
  test('the shipped model is valid, and survives its file format', () => {
    const model = shippedResources.getStackModel();
    expect(isValidModel(model)).toBe(true);
    const text = encodeModelText(model);
    expect(encodeModelText(decodeModelText(text)) === text).toBe(true);
    expect(() => decodeModelText(text.slice(0, -100))).toThrow('truncated header model');
  });

  test.each([true, false])('reads the fields whose offset depends on the word size (64-bit: %s)', async (is64Bit) => {
    const file = createInertPe({ wide: is64Bit });
    expect(readPe(file).image).toMatchObject({
      headers: {
        NumberOfSections: 6,
        ImageBase: is64Bit ? 0x140000000 : 0x400000,
        SizeOfHeapCommit: 0x1000,
        NumberOfRvaAndSizes: 16,
      },
      dataEnd: file.length,
    });
    expect(await getVerdict(file)).toBe('clean');
  });

  test('truncation at any offset is reported as an error', async () => {
    const file = createInertPe();
    for (const length of [...Array.from({ length: 1100 }, (_, index) => index + 2), file.length - 1]) {
      expect(await scanInProcess(file.subarray(0, length))).toMatchObject({
        verdict: 'error',
        reasons: [expect.stringContaining('truncated')],
      });
    }
  });

  test('truncating a flagged file does not lose the finding', async () => {
    expect([await getVerdict(createMalwareLikePe()), await getVerdict(createMalwareLikePe().subarray(0, -1))]).toEqual([
      'malicious',
      'malicious',
    ]);
  });

  test('a packer is known by its name or its shape, and dense data alone is none', async () => {
    const detectPacker = async (name: string, flags: number) => {
      const file = createInertPe({ headers: { NumberOfSections: 1 }, sections: [[name, 0x12000, flags]] });
      createNoise(0x12000).copy(file, 0x400);
      return (await scanInProcess(file)).analysis.packer;
    };
    expect([
      await detectPacker('UPX1', 0x60000020),
      await detectPacker('.text', 0xe0000020),
      await detectPacker('.text', 0x60000020),
    ]).toEqual(['UPX', 'unknown', undefined]);
  });

  test('weak signals add up: packed is clean and downloaded is clean, but not both', async () => {
    const packedFile = createInertPe();
    packedFile.write('UPX0\0', packedFile.indexOf('.text'));
    expect([await getVerdict(packedFile), await getVerdict(createInertPe(), DOWNLOAD_CONTEXT)]).toEqual([
      'clean',
      'clean',
    ]);
    const { verdict, reasons } = await scanInProcess(packedFile, DOWNLOAD_CONTEXT);
    expect([verdict, reasons[0]]).toEqual(['suspicious', 'It is unsigned, packed, and downloaded 2 minutes ago.']);
  });

  test.each([
    ['invoice.pdf.exe', 'suspicious'],
    ['photo\u202egpj.exe', 'suspicious'],
    ['Vendor.Pdf.exe', 'clean'],
  ])('one called %s is %s', async (path, verdict) => {
    expect(await getVerdict(createInertPe(), { path })).toBe(verdict);
  });

  test('EMBER adds to the verdict', async () => {
    const getEmberModel = () => parseLightGbm(createLightGbmText(100_000));
    const { verdict, analysis } = await scanInProcess(createInertPe(), {}, { ...shippedResources, getEmberModel });
    expect([verdict, analysis.models?.ember]).toEqual(['suspicious', 0.9997]);
  });
});

describe('Linux programs', () => {
  test.each([
    ['a plain one', 'clean', createInertElf()],
    ['one packed with UPX', 'clean', createInertElf({ body: Buffer.concat([Buffer.from('UPX!'), createNoise(8192)]) })],
    ['one whose packer hides its name', 'suspicious', createInertElf({ body: createNoise(8192) })],
    ['a bare wrapper around writable code', 'suspicious', createInertElf({ body: Buffer.alloc(100), flags: 7 })],
    ['a truncated one', 'error', createInertElf().subarray(0, 500)],
    ['one that is truncated in its header', 'error', createInertElf().subarray(0, 30)],
  ])('%s is %s', async (_name, verdict, file) => {
    expect(await getVerdict(file)).toBe(verdict);
  });
});

describe('zip archives', () => {
  const createNestedZip = (depth: number): Buffer =>
    createZip({ inner: depth > 1 ? createNestedZip(depth - 1) : EICAR });

  test.each([
    ['harmless files', 'clean', createZip({ 'a.txt': 'text', 'b.exe': createInertPe(), 'c.sh': 'echo' })],
    ['a finding three deep', 'malicious', createNestedZip(3)],
    ['a finding four deep', 'skipped', createNestedZip(4)],
    ['a finding behind a hostile name', 'malicious', createZip({ '../../\\x': 'text', '/eicar': EICAR })],
    ['a masquerading executable', 'suspicious', createZip({ 'cv.pdf.exe': createInertPe() })],
    ['a locked file', 'skipped', createZip({ secret: { content: EICAR, isEncrypted: true } })],
    [
      'a finding after a locked file',
      'malicious',
      createZip({ secret: { content: 'x', isEncrypted: true }, eicar: EICAR }),
    ],
    ['a truncated program', 'skipped', createZip({ cut: createInertPe().subarray(0, 3000) })],
    ['bytes after its end', 'malicious', Buffer.concat([createNestedZip(1), Buffer.from('more')])],
    ['no index', 'error', createZip({ a: 'text' }).subarray(0, -10)],
  ])('one with %s is %s', async (_name, verdict, file) => {
    expect(await getVerdict(file)).toBe(verdict);
  });

  test('a file that the index hides or misstates is examined all the same', async () => {
    const zip = createZip({ 'a.com': { content: EICAR, stored: true } });
    const zeroField = (offset: number) => Buffer.from(zip).fill(0, offset, offset + 4);
    const [zeroCountZip, zeroSizeZip] = [zeroField(zip.length - 14), zeroField(zip.indexOf('PK\x01\x02') + 20)];
    for (const archive of [Buffer.concat([zip, createZip({})]), zeroCountZip, zeroSizeZip])
      expect((await scanInProcess(archive)).verdict).toBe('malicious');
    const scanHiddenEntry = (content: string) =>
      scanInProcess(Buffer.concat([createZip({ a: content }), createZip({})]));
    expect([(await scanHiddenEntry(EICAR)).verdict, (await scanHiddenEntry('text')).verdict]).toEqual([
      'malicious',
      'clean',
    ]);
  });

  test('data that unpacks to nothing counts towards the limit', async () => {
    const zip = createZip({
      a: { content: Buffer.alloc(2 ** 20).fill(Buffer.of(0, 0, 0, 255, 255)), stored: true, copyCount: 5000 },
    });
    // As deflated data, those bytes are empty blocks.
    for (let offset = 0; (offset = zip.indexOf('PK\x01\x02', offset + 1)) > 0;) zip[offset + 10] = 8;
    zip[8] = 8;
    let openedEntryCount = 0;
    await new FileAnalyzer(shippedResources, () => openedEntryCount++).analyzeContent(
      { bytes: zip, size: zip.length },
      'a.zip',
    );
    expect(openedEntryCount).toBeLessThan(1100);
  });

  test('a finding is named, however many harmless programs come first', async () => {
    const { reasons } = await scanInProcess(
      createZip({ 'a.pdf.exe': { content: createInertPe(), copyCount: 50 }, 'docs/z': EICAR }),
    );
    expect(reasons[0]).toBe('It holds a malicious file, docs/z.');
  });
});

test('trust lowers a verdict by one step, and never outweighs a certain signal', () => {
  const signature = { exists: true, trusted: true, status: 'trusted', subject_name: 'A' } as const;
  const verdicts = [WEIGHT.strong, WEIGHT.malicious, WEIGHT.certain].map(
    (weight) => computeVerdict({ signs: [{ weight, reason: '' }], signature }, { path: 'a' }, () => undefined).verdict,
  );
  expect(verdicts).toEqual(['clean', 'suspicious', 'malicious']);
});

test('bytes are counted correctly in any ranges', async () => {
  const ranges = fc.array(fc.tuple(fc.nat(300), fc.nat(300)), { maxLength: 6 });
  await fc.assert(
    fc.property(fc.uint8Array({ maxLength: 260, size: 'max' }), ranges, (bytes, requestedRanges) => {
      const expectedCounts = requestedRanges.map(([start, end]) => {
        const counts = new Int32Array(256);
        for (const byte of bytes.subarray(start, end)) counts[byte]++;
        return counts;
      });
      expect(countBytes(bytes, requestedRanges)).toEqual(expectedCounts);
    }),
  );
});

test('MurmurHash3 gives its known values', () => {
  expect(
    ['', 'foo', 'hello', 'The quick brown fox jumps over the lazy dog'].map((text) =>
      computeMurmur3(Buffer.from(text)),
    ),
  ).toEqual([0, -156908512, 613153351, 0x2e4ff723]);
});

test.each(['', '\n', '\r\n', ' \r\n\x1a'])(
  'EICAR followed by %j is malicious, with or without a BOM',
  async (ending) => {
    expect([await getVerdict(EICAR + ending), await getVerdict(`\ufeff${EICAR}${ending}`)]).toEqual([
      'malicious',
      'malicious',
    ]);
  },
);

test('text that mentions EICAR or starts with MZ is not flagged', async () => {
  expect(await getVerdict(`See ${EICAR}`)).toBe('skipped');
  expect(await getVerdict('MZ is the code for Mozambique.\n'.repeat(5))).toBe('skipped');
});

test.each([
  ['7f454c4602010100', 'elf'],
  ['cffaedfe0c000001', 'macho'],
  ['cafebabe00000002', 'macho'],
  ['cafebabe00000041', undefined],
  ['23212f62696e2f73', 'script'],
  ['504b030414000000', 'zip'],
  ['', undefined],
])('the bytes %s are %s', (hex, format) => {
  expect(detectFormatByMagic(Buffer.from(hex, 'hex'))).toBe(format);
});

test('a file with a size and no blocks is a cloud placeholder on Windows and macOS', () => {
  expect(isCloudPlaceholder({ size: 1e6, blocks: 0 }, PLATFORM_DESCRIPTIONS.windows)).toBe(true);
  expect(isCloudPlaceholder({ size: 1e6, blocks: 0 }, PLATFORM_DESCRIPTIONS.macos)).toBe(true);
  expect(isCloudPlaceholder({ size: 68, blocks: 0 }, PLATFORM_DESCRIPTIONS.windows)).toBe(false);
  expect(isCloudPlaceholder({ size: 1e6, blocks: 0 }, PLATFORM_DESCRIPTIONS.linux)).toBe(false);
});
