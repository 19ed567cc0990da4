import { hash } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { encodeModelText } from '../../electron/agent/scanner/pe/model-file.ts';
import type { PackSummary } from '../../electron/protocol/content.ts';
import { createTar } from '../../lab/fuzz/tar.ts';
import { serveFiles } from '../support/file-server.ts';
import { createInertPe, createLightGbmText } from '../support/samples.ts';
import { listChildPids, isLinux, parseLines, Sandbox } from '../support/sandbox.ts';
import { CliFixture, createDirectoryWithFiles, shippedResources } from '../support/scanning.ts';
import { createZip } from '../../lab/fuzz/zip.ts';

const RULES = `rule Marker : test {
  meta: author = "A. Tester" description = "Finds the marker."
  strings: $a = "harmless-marker"
  condition: $a
}
rule Doubtful { meta: score = 50 strings: $a = "doubtful-marker" condition: $a }
`;
const listPacks = async (cli: Pick<CliFixture, 'runCli'>) =>
  parseLines<PackSummary>((await cli.runCli('content', 'list', '--json')).stdout);

describe('picket content', () => {
  test('YARA rules and hashes match any file, also in an archive, until they are removed', async () => {
    const cli = new CliFixture();
    const directory = createDirectoryWithFiles({
      script: '#!/bin/sh\n# harmless-marker',
      'notes.txt': 'a doubtful-marker',
      program: Buffer.concat([createInertPe(), Buffer.from('harmless-marker')]),
      archive: createZip({ 'a.txt': 'harmless-marker' }),
      listed: 'listed',
      other: 'other',
      empty: '',
    });
    expect((await cli.addContent('My Rules.yar', `\ufeff${RULES.replaceAll('\n', '\r\n')}`)).stdout).toBe(
      'Added my-rules, with 2 YARA rules.\n',
    );
    await cli.addContent('feed.csv', `sha1,family\n${hash('sha1', 'listed')},Tester\n${hash('sha1', '')},Slip`);
    const results = await cli.scanPaths(directory);
    expect(
      Object.values(results)
        .map(({ file, picket }) => `${file.name} ${picket.verdict}`)
        .join(),
    ).toBe(
      'archive malicious,empty skipped,listed malicious,notes.txt suspicious,other skipped,program malicious,script malicious',
    );
    expect(results.script.picket).toMatchObject({
      yara: ['Marker'],
      reasons: ['It matches the YARA rule Marker, by A. Tester: Finds the marker.'],
    });
    expect(results.listed.picket.reasons).toEqual(['Its hash is on the threat list feed, as "Tester".']);

    await cli.runCli('content', 'remove', 'my-rules', 'feed');
    expect((await cli.runCli('scan', directory)).status).toBe(0);
  });

  const files = {
    'rules/a.yar': RULES,
    'rules/bad.yara': '\nrule Bad { condition: nothing }',
    'ips.txt': '192.0.2.1',
    'LICENSE.txt': 'Free.',
  };
  test.each([
    ['folder', () => createDirectoryWithFiles({ ...files, '.git/x.yar': RULES })],
    [
      'zip',
      () => join(createDirectoryWithFiles({ 'a.zip': createZip({ ...files, '__MACOSX/._a.yar': '\0' }) }), 'a.zip'),
    ],
    [
      'tar.gz',
      () =>
        join(
          createDirectoryWithFiles({
            'a.tar.gz': gzipSync(createTar(files)),
          }),
          'a.tar.gz',
        ),
    ],
  ])('a %s installs its valid content, and reports invalid rules with their line', async (_name, createSource) => {
    const cli = new CliFixture();
    const { status, stderr } = await cli.runCli('content', 'add', createSource());
    expect([status, stderr]).toEqual([
      0,
      'picket: rules/bad.yara:2: the rule Bad is left out: unknown identifier `nothing`.\n',
    ]);
    expect((await listPacks(cli))[0].counts).toEqual({ yara: 2, indicators: 1 });
  });

  test('the same path updates its pack, a bad update keeps the old one, and another path with the same name gets its own pack', async () => {
    const cli = new CliFixture();
    const path = join(createDirectoryWithFiles({ 'feed.txt': '192.0.2.1' }), 'feed.txt');
    const updatePack = (text: string) => (writeFileSync(path, text), cli.runCli('content', 'add', path));
    await updatePack('192.0.2.1');
    expect((await updatePack('192.0.2.1\n192.0.2.2')).stdout).toBe('Updated feed, with 2 indicators.\n');
    expect((await updatePack('<html>Not found</html>')).status).toBe(2);
    await cli.addContent('feed.txt', '192.0.2.9');
    expect((await listPacks(cli)).map(({ name, counts }) => [name, counts.indicators])).toEqual([
      ['feed', 2],
      ['feed-2', 1],
    ]);
  });

  test.each([
    ['wide.txt', Buffer.from('\ufeff192.0.2.1', 'utf16le'), 'UTF-16'],
    ['empty.txt', '', 'It holds no'],
    ['old.model', createLightGbmText(0, 2380), '2381 features'],
    ['cut.model.gz', gzipSync(createLightGbmText(0)).subarray(0, 40), 'unexpected end'],
    ['bomb.txt.gz', gzipSync(Buffer.alloc(130 * 2 ** 20)), 'more than 128 MB'],
  ])('%s is refused with its cause', async (name, content, expectedError) => {
    const { status, stderr } = await new CliFixture().addContent(name, content);
    expect([status, stderr]).toEqual([2, expect.stringContaining(expectedError)]);
  });

  test('models take effect: one of EMBER features, and a header stack in place of the shipped one', async () => {
    const [cli, directory] = [new CliFixture(), createDirectoryWithFiles({ program: createInertPe() })];
    await cli.addContent('any.model.gz', gzipSync(createLightGbmText(0)));
    expect(await cli.getVerdicts(directory)).toEqual({ program: 'suspicious' });
    const strictModel = {
      ...shippedResources.getStackModel(),
      thresholds: { suspicious: 0, malicious: 1 },
    };
    await cli.addContent('ours.stack', encodeModelText(strictModel));
    expect(await cli.getVerdicts(directory)).toEqual({ program: 'malicious' });
  });

  test.each([10, -10])(
    'a pack truncated at %i is reported, makes a scan exit 2, and can be removed',
    async (endOffset) => {
      const cli = new CliFixture();
      await cli.addContent('feed.txt', '192.0.2.1');
      const packPath = join(cli.dataDirectory, 'content', 'feed.pack');
      writeFileSync(packPath, readFileSync(packPath).subarray(0, endOffset));
      const { status, stderr } = await cli.runCli('scan', createDirectoryWithFiles({ a: createInertPe() }));
      expect([status, stderr]).toEqual([2, expect.stringContaining('feed is not in use')]);
      expect((await cli.runCli('content', 'remove', 'feed')).status).toBe(0);
      expect((await cli.runCli('content', 'remove', '../history')).stderr).toContain('No content pack');
    },
  );

  test.each([
    [{ 'EMBER2024_all.model': createLightGbmText(0) }, 'SHA-256'],
    [{}, '404'],
  ])('update installs nothing from a server with %j', async (servedFiles, expectedError) => {
    const cli = new CliFixture();
    const { status, stderr } = await cli.runCli(
      'content',
      'update',
      'ember2024-model',
      '--mirror',
      await serveFiles(servedFiles),
    );
    expect([status, stderr, await listPacks(cli)]).toEqual([2, expect.stringContaining(expectedError), []]);
  });
});

describe('a running agent', () => {
  test('applies a pack at once, to files that were there and to new ones, and reports each finding once', async () => {
    const sandbox = new Sandbox();
    writeFileSync(join(sandbox.watchedDirectory, 'old.txt'), 'listed');
    await sandbox.start();
    const sourceDirectory = createDirectoryWithFiles({ 'feed.txt': hash('sha256', 'listed'), 'rules.yar': RULES });
    await sandbox.runCli('content', 'add', join(sourceDirectory, 'feed.txt'));
    expect((await sandbox.waitForAlert('detector:indicator')).file?.name).toBe('old.txt');

    await sandbox.runCli('content', 'add', join(sourceDirectory, 'rules.yar'));
    writeFileSync(join(sandbox.watchedDirectory, 'new.ps1'), '# harmless-marker');
    expect((await sandbox.waitForAlert('yara:Marker')).picket).toMatchObject({
      detector: 'scan',
      severity: 'high',
      format: 'script',
    });
    expect(await sandbox.listAlerts('detector:indicator')).toHaveLength(1);

    await sandbox.runCli('content', 'remove', 'feed');
    expect((await sandbox.waitForAlert('action:content-removed')).picket.severity).toBe('medium');
  });

  test.runIf(isLinux)('computes the verdict of a copy from its cache, without the scanner', async () => {
    const sandbox = await new Sandbox({ processes: { enabled: false } }).start();
    writeFileSync(join(sandbox.watchedDirectory, 'first'), createInertPe());
    await sandbox.waitForEvent('action:scan file:first');
    const [scannerPid] = listChildPids(sandbox.agent.pid!);
    process.kill(scannerPid, 'SIGSTOP');
    copyFileSync(join(sandbox.watchedDirectory, 'first'), join(sandbox.watchedDirectory, 'second.pdf.exe'));
    const scanEvent = await sandbox
      .waitForEvent('action:scan file:second')
      .finally(() => process.kill(scannerPid, 'SIGCONT'));
    expect(scanEvent.picket?.verdict).toBe('suspicious');
  });
});
