import { hash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decode } from 'fast-png';
import { describe, expect, test } from 'vitest';
import { createByteImage } from '../../electron/ml/byte-image.ts';
import { createZip } from '../../lab/fuzz/zip.ts';
import { createSyntheticExecutable } from '../support/synthetic-executable.ts';
import { createInertElf, createNoise } from '../support/samples.ts';
import { parseLines, Sandbox } from '../support/sandbox.ts';
import { CliFixture, createDirectoryWithFiles } from '../support/scanning.ts';

const sample = createSyntheticExecutable(1);
const nearCopy = createSyntheticExecutable(1, { release: 1 });
const distantVariant = createSyntheticExecutable(1, { release: 2, newText: 0.25 });
const createFile = (content: string | Buffer, name = 'file') =>
  join(createDirectoryWithFiles({ [name]: content }), name);

async function createCliWithFamily(name = 'Kin') {
  const cli = new CliFixture();
  expect(await cli.runCli('family', 'add', name, createFile(sample))).toMatchObject({ status: 0, stderr: '' });
  return cli;
}

async function classifyFiles(cli: CliFixture, files: Record<string, Buffer>) {
  const results = Object.entries(await cli.scanPaths(createDirectoryWithFiles(files)));
  return Object.fromEntries(
    results.map(([name, { picket }]) => [name, `${picket.verdict} ${picket.family?.name ?? 'none'}`]),
  );
}

describe('picket family', { timeout: 60_000 }, () => {
  test('names variants, and only a near copy is a finding by itself', async () => {
    const files = {
      sample,
      nearCopy,
      cousin: distantVariant,
      zeros: Buffer.concat([nearCopy, Buffer.alloc(5_000_000)]),
      stranger: createSyntheticExecutable(2),
      blank: createInertElf(),
      'near.zip': createZip({ nearCopy }),
      'cousin.zip': createZip({ cousin: distantVariant }),
    };
    const cli = await createCliWithFamily();
    expect(await classifyFiles(cli, files)).toEqual({
      sample: 'suspicious Kin',
      nearCopy: 'suspicious Kin',
      cousin: 'clean Kin',
      zeros: 'suspicious Kin',
      stranger: 'clean none',
      blank: 'clean none',
      'near.zip': 'suspicious Kin',
      'cousin.zip': 'clean Kin',
    });
    const { family } = (await cli.scanPaths(createFile(distantVariant))).file.picket;
    const pixels = [family!.image, family!.sample_image].map((png) => decode(Buffer.from(png, 'base64')).data);
    expect(pixels).toEqual([createByteImage(distantVariant), createByteImage(sample)]);
    expect((await cli.runCli('scan', createDirectoryWithFiles({ cousin: distantVariant }))).stdout).toContain(
      'It resembles a sample of the family Kin.',
    );
  });

  test('an allowed file gets no family', async () => {
    const cli = await createCliWithFamily();
    cli.writeSettings({
      scan: { allow: { hashes: [nearCopy, distantVariant].map((bytes) => hash('sha256', bytes)) } },
    });
    expect(await classifyFiles(cli, { nearCopy, cousin: distantVariant })).toEqual({
      nearCopy: 'clean none',
      cousin: 'clean none',
    });
  });

  test('the same name adds a sample, in any letter case, and removing the family deletes all samples', async () => {
    const cli = await createCliWithFamily('Троян/Kin');
    const otherSample = createSyntheticExecutable(2);
    for (const bytes of [otherSample, otherSample]) await cli.runCli('family', 'add', 'троян/KIN', createFile(bytes));
    const sampleHashes = [sample, otherSample].map((bytes) => hash('sha256', bytes));
    expect(parseLines((await cli.runCli('family', 'list', '--json')).stdout)).toEqual([
      { name: 'Троян/Kin', samples: sampleHashes },
    ]);
    expect(await classifyFiles(cli, { other: otherSample })).toEqual({ other: 'suspicious Троян/Kin' });
    expect((await cli.runCli('family', 'remove', 'ТРОЯН/kin')).stdout).toBe('Removed Троян/Kin.\n');
    expect(await classifyFiles(cli, { other: otherSample, sample })).toEqual({
      other: 'clean none',
      sample: 'clean none',
    });
  });

  test("an export has none of the sample's text, and works on another machine", async () => {
    const exportPath = join(createDirectoryWithFiles({}), 'ours.family');
    const cli = await createCliWithFamily();
    await cli.runCli('family', 'export', '--out', exportPath);
    const text = readFileSync(exportPath, 'utf8');
    expect((await cli.runCli('family', 'export', 'kin')).stdout).toBe(text);
    expect((await cli.runCli('family', 'export', '--out', exportPath)).stderr).toContain(
      'a file of that name is in the way',
    );
    const decodedFields = Object.values<string>(JSON.parse(text)).map((value) => Buffer.from(String(value), 'base64'));
    expect(decodedFields.some((field) => field.includes(sample.subarray(-9, -1)))).toBe(false);

    const [importCli, contentPackCli] = [new CliFixture(), new CliFixture()];
    await importCli.runCli('family', 'import', createFile(`\ufeff${text.replace('\n', '\r\n')}`));
    await contentPackCli.runCli('content', 'add', exportPath);
    for (const otherCli of [importCli, contentPackCli])
      expect(await classifyFiles(otherCli, { nearCopy })).toEqual({ nearCopy: 'suspicious Kin' });
    expect((await contentPackCli.runCli('family', 'remove', 'Kin')).stderr).toContain('picket content remove ours');
  });

  test.each([
    [() => ['add', 'X', '/no/such/file'], 'no such file'],
    [() => ['add', 'X', createDirectoryWithFiles({})], 'not a regular file'],
    [() => ['add', 'X', createFile(createNoise(9000))], 'not a program or a script'],
    [() => ['add', 'X', createFile('#!/bin/sh\n')], 'under 4 KB'],
    [() => ['add', 'X', createFile(createZip({ sample }))], 'Unpack it'],
    [() => ['add', 'a\x1b[2J', createFile(sample)], 'no control characters'],
    [() => ['remove', 'X'], 'No family is called'],
    [() => ['export'], 'nothing to export'],
    [() => ['import', createFile('rule a {}')], 'line 1 is not one that picket family export writes'],
  ])('refuses bad input, case %#', async (createArguments, expectedError) => {
    const cli = new CliFixture();
    expect(await cli.runCli('family', ...createArguments())).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(expectedError),
    });
    expect((await cli.runCli('family', 'list', '--json')).stdout).toBe('');
  });

  test('a running agent classifies existing files and new files', async () => {
    const sandbox = new Sandbox();
    writeFileSync(join(sandbox.watchedDirectory, 'old'), distantVariant);
    await sandbox.start();
    await sandbox.runCli('family', 'add', 'Kin', createFile(sample));
    writeFileSync(join(sandbox.watchedDirectory, 'new'), nearCopy);
    const listAlertSummaries = async () =>
      (await sandbox.listAlerts()).map(({ picket, message }) => `${picket.severity}: ${message}`).sort();
    await expect
      .poll(listAlertSummaries, { timeout: 30_000 })
      .toEqual([
        'info: A file was found: old, which resembles Kin',
        expect.stringMatching(/^info: The content pack family-kin\.\w+ was added/),
        'low: A suspicious file was found: new, which resembles Kin',
      ]);
    expect(
      (await sandbox.listAlerts('new')).find(({ file }) => file?.name === 'new')!.picket.family!.likeness,
    ).toBeGreaterThan(0.85);
  });
});
