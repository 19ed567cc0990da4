import { gzipSync, zstdCompressSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createTar } from '../../../lab/fuzz/tar.ts';
import { EICAR, createInertElf, createInertPe, createNoise } from '../../support/samples.ts';
import { scanInProcess } from '../../support/scanning.ts';
import { createZip } from '../../support/zip.ts';

const concatBytes = (...chunks: (string | Uint8Array)[]) =>
  Buffer.concat(chunks.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk, 'latin1') : chunk)));
const fromHex = (hex: string) => concatBytes(Buffer.from(hex, 'hex'), Buffer.alloc(600));

const SEVEN_ZIP = fromHex('377abcaf271c0004');
const ISO = concatBytes(Buffer.alloc(32_768), '\x01CD001\x01', Buffer.alloc(4096));
const STREAMS = {
  '7z': SEVEN_ZIP,
  RAR: fromHex('526172211a070100'),
  gzip: gzipSync(EICAR),
  xz: fromHex('fd377a585a000004'),
  bzip2: concatBytes('BZh91AY&SY', Buffer.alloc(40)),
  zstd: zstdCompressSync(EICAR),
  cabinet: fromHex('4d5343460000000000100000'),
  SquashFS: concatBytes('hsqs', Buffer.alloc(24), '\x04\0\0\0', Buffer.alloc(90)),
};
const CONTAINERS = {
  ...STREAMS,
  tar: createTar({ 'a.com': EICAR }),
  ISO,
  MSI: fromHex('d0cf11e0a1b11ae1'),
  Debian: concatBytes('!<arch>\ndebian-binary   ', Buffer.alloc(90)),
  RPM: fromHex('edabeedb0300'),
  DMG: concatBytes(createNoise(300_000), 'koly\0\0\0\x04\0\0\x02\0', Buffer.alloc(500)),
  VHD: concatBytes(Buffer.alloc(300_000), 'conectix', Buffer.alloc(504)),
  VHDX: concatBytes('vhdxfile', Buffer.alloc(90)),
  zip: concatBytes('\xff\xd8\xff\xe0', createNoise(5000), createZip({ a: EICAR })),
};

const matchSkipped = (reason: string) => ({ verdict: 'skipped', reasons: [expect.stringMatching(reason)] });

describe('a container that the scanner does not open', () => {
  test.each(Object.entries(CONTAINERS))('%s is named, alone and in a zip archive', async (name, content) => {
    expect(await scanInProcess(content)).toMatchObject(matchSkipped(name));
    expect(await scanInProcess(createZip({ 'a.exe': createInertPe(), 'docs/readme.txt': content }))).toMatchObject(
      matchSkipped(`docs/readme.txt.*${name}`),
    );
  });

  test.each(Object.entries(STREAMS))('%s is named when appended to another file', async (name, content) => {
    for (const host of [createInertPe(), createInertElf(), '#!/bin/sh\nexit\n', createZip({ a: 'text' })])
      expect(await scanInProcess(concatBytes(host, Buffer.alloc(100), content))).toMatchObject(matchSkipped(name));
  });

  test.each([
    ['NSIS', concatBytes(createInertPe(), '\0\0\0\0\xef\xbe\xad\xdeNullsoftInst')],
    ['Inno Setup', concatBytes(createInertPe(), 'zlb\x1a', createNoise(100))],
    [
      'PyInstaller',
      concatBytes(createInertElf(), 'MEI\x0c\x0b\x0a\x0b\x0e', Buffer.alloc(16), 'libpython3.13.so', Buffer.alloc(48)),
    ],
    ['zip', concatBytes(createInertPe(), createZip({ a: EICAR }))],
    ['tar', concatBytes('#!/bin/sh\nexit\n', CONTAINERS.tar)],
    ['gzip', concatBytes('#!/bin/sh\nexit\n', gzipSync(createNoise(500)).toString('base64'))],
    ['compressed or encrypted', concatBytes(createInertPe(), createNoise(100_000))],
    ['ISO', Buffer.from(ISO).fill('#!/bin/sh\n', 0, 10)],
  ])('a self-extractor with a payload of %s is skipped', async (name, content) => {
    expect(await scanInProcess(content)).toMatchObject(matchSkipped(name));
  });

  test('every unexamined entry is named with its full inner path, or counted', async () => {
    const innerArchive = createZip({ 'x.iso': ISO, secret: { content: 'x', isEncrypted: true } });
    const extraEntries = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`${index}.7z`, SEVEN_ZIP]));
    const { reasons } = await scanInProcess(createZip({ 'sub/inner.zip': innerArchive, ...extraEntries }));
    expect(reasons.slice(0, 2)).toEqual([
      expect.stringMatching('sub/inner.zip/x.iso .*ISO'),
      expect.stringMatching('sub/inner.zip/secret .*password'),
    ]);
    expect([reasons.length, reasons.at(-1)]).toEqual([21, expect.stringContaining('12 more files')]);
  });

  test('a finding stands, and its reasons name what was not examined', async () => {
    const { verdict, reasons } = await scanInProcess(createZip({ 'a.7z': SEVEN_ZIP, eicar: EICAR }));
    expect([verdict, reasons.at(-1)]).toEqual(['malicious', expect.stringContaining('a.7z')]);
  });
});

test('text appended to a program, and data in a zip archive, leave them clean', async () => {
  await fc.assert(
    fc.asyncProperty(fc.string({ maxLength: 2000 }), fc.uint8Array({ maxLength: 2000 }), async (text, data) => {
      for (const content of [concatBytes(createInertElf(), text), createZip({ 'a.dat': concatBytes('data', data) })])
        expect((await scanInProcess(content)).verdict).toBe('clean');
    }),
    { seed: 14, numRuns: 50 },
  );
  expect((await scanInProcess(concatBytes('#!/bin/sh\ngrep -e ustar -e MSCF -e BZh9 -e NullsoftInst\n'))).verdict).toBe(
    'clean',
  );
});
