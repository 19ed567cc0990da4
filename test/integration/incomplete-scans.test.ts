import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { EICAR, createInertPe } from '../support/samples.ts';
import { CliFixture, createDirectoryWithFiles } from '../support/scanning.ts';
import { createZip } from '../support/zip.ts';

const BENIGN_FILES = { 'a.exe': createInertPe(), 'notes.txt': 'text' };

test('picket scan lists and counts what it did not examine, and exits 2', async () => {
  const directory = createDirectoryWithFiles({
    ...BENIGN_FILES,
    'b.dat': gzipSync(EICAR),
    'c.zip': createZip({ secret: { content: EICAR, isEncrypted: true } }),
  });
  const { status, stdout } = await new CliFixture().runCli('scan', directory);
  expect(stdout).toMatch(/b\.dat\n.*gzip[^]*c\.zip\n.*secret.*password[^]*2 files were not fully examined/);
  expect(status).toBe(2);
  const results = Object.values(await new CliFixture().scanPaths(directory));
  expect(results.filter(({ picket }) => picket.incomplete).map(({ file }) => file.name)).toEqual(['b.dat', 'c.zip']);
});

test('picket scan exits 0 if it skipped only files that hold no program', async () => {
  expect((await new CliFixture().runCli('scan', createDirectoryWithFiles(BENIGN_FILES))).status).toBe(0);
});
