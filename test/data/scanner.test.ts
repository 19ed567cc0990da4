import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { encodeModel } from '../../electron/agent/scanner/pe/model-file.ts';
import { classifyHeaders } from '../../electron/agent/scanner/pe/model.ts';
import { getDataPath, hasData } from '../../lab/data.ts';
import { buildInertPe } from '../../lab/pe/inert-pe.ts';
import { compareEmber } from '../../lab/pe/references.ts';
import { trainStack } from '../../lab/pe/stack-training.ts';
import { deduplicateSamples, loadPresentDaySamples, loadPublicSamples } from '../../lab/pe/tables.ts';
import { serveFiles } from '../support/file-server.ts';
import { createInertPe } from '../support/samples.ts';
import { CliFixture, createDirectoryWithFiles, shippedResources } from '../support/scanning.ts';

if (!hasData) console.warn('Skipped: the public data sets are not in PICKET_DATA.');

describe.runIf(hasData)('on the public data sets', { timeout: 600_000 }, () => {
  const loadSplit = (name: string) =>
    deduplicateSamples([...loadPresentDaySamples(), ...loadPublicSamples()]).filter(({ split }) => split === name);

  test('training gives the shipped stack', () => {
    expect(encodeModel(trainStack(loadSplit('train'))).equals(encodeModel(shippedResources.getStackModel()))).toBe(
      true,
    );
  });

  test('inert files built from held-out rows get the verdicts of their rows', async () => {
    const rows = loadSplit('test');
    const directory = createDirectoryWithFiles(
      Object.fromEntries(rows.map(({ headers }, index) => [index, buildInertPe(headers)])),
    );
    const verdicts = await new CliFixture().getVerdicts(directory);
    const expected = rows.map(({ headers }) => classifyHeaders(shippedResources.getStackModel(), headers).verdict);
    expect(rows.map((_, index) => verdicts[index])).toEqual(expected);
    const malware = expected.filter((_, index) => rows[index].isMalware);
    expect(malware.filter((verdict) => verdict !== 'clean').length / malware.length).toBeGreaterThan(0.85);
  });

  test("EMBER's features and scores are the reference's, for Wine's and NSIS's files", () => {
    const comparisons = compareEmber(['/usr/lib/x86_64-linux-gnu/wine/x86_64-windows', '/usr/share/nsis']);
    expect(comparisons.length).toBeGreaterThan(50);
    expect(
      comparisons.filter(
        ({ scoreDifference, differingFeatures }) => scoreDifference > 1e-4 || differingFeatures.length > 0,
      ),
    ).toEqual([]);
  });

  test('the EMBER pack installs from its directory, and from a server', async () => {
    const model = gunzipSync(readFileSync(getDataPath('pe/ember2024-model/EMBER2024_all.model.gz')));
    const cli = new CliFixture();
    const mirrorUrl = await serveFiles({ 'EMBER2024_all.model': model });
    const updatePack = () => cli.runCli('content', 'update', 'ember2024-model', '--mirror', mirrorUrl);
    expect(await updatePack()).toEqual({
      status: 0,
      stdout: 'Added ember2024-model, with 1 EMBER model.\n',
      stderr: '',
    });
    expect((await updatePack()).stdout).toContain('Already up to date');
    const addResult = await new CliFixture().runCli('content', 'add', getDataPath('pe/ember2024-model'));
    expect(addResult).toEqual({ status: 0, stdout: 'Added ember2024-model, with 1 EMBER model.\n', stderr: '' });
    expect(
      (await cli.scanPaths(createDirectoryWithFiles({ program: createInertPe() }))).program.picket.models?.ember,
    ).toBeGreaterThan(0);
  });
});
