import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ContentStore } from '../../electron/agent/content/content-store.ts';
import { Scanner } from '../../electron/agent/scanner/scanner.ts';
import { computeVerdict } from '../../electron/agent/scanner/verdict.ts';
import type { ScanResult } from '../../electron/protocol/events/record.ts';
import { EICAR, createInertElf, createInertPe, createMalwareLikePe, createNoise } from '../support/samples.ts';
import { listChildPids, isLinux, parseLines, runPicket, WITHOUT_FILE_PRIVILEGES } from '../support/sandbox.ts';
import { CliFixture, createDirectoryWithFiles } from '../support/scanning.ts';
import { createZip } from '../../lab/fuzz/zip.ts';

describe('picket scan', () => {
  test('gives one result for each file, and exits 1 on a finding', async () => {
    const directory = createDirectoryWithFiles({
      a: createInertPe(),
      'b.exe': 'text',
      c: createInertPe().subarray(0, 300),
      empty: '',
      'sub/d.txt': EICAR,
      'sub/e': '#!/bin/sh\n',
    });
    const { status, stdout } = await new CliFixture().runCli('scan', '--json', directory);
    expect(parseLines<ScanResult>(stdout).map(({ file, picket }) => `${file.name} ${picket.verdict}`)).toEqual([
      'a clean',
      'b.exe skipped',
      'c error',
      'empty skipped',
      'd.txt malicious',
      'e clean',
    ]);
    expect(status).toBe(1);
  });

  test('gives three hashes, of all of a file that is larger than the part it examines', async () => {
    const script = Buffer.alloc(260 * 2 ** 20, '#!/bin/sh\n');
    const { big: largeFileResult } = await new CliFixture().scanPaths(createDirectoryWithFiles({ big: script }));
    const digests = ['sha256', 'sha1', 'md5'].map((name) => [name, createHash(name).update(script).digest('hex')]);
    expect(largeFileResult).toMatchObject({
      file: { hash: Object.fromEntries(digests) },
      picket: { verdict: 'skipped', reasons: [expect.stringContaining('first 256 MB')] },
    });
  });

  test.runIf(isLinux)('padding, up to any size, makes nothing clean', async () => {
    const directory = createDirectoryWithFiles({
      bad: createMalwareLikePe(),
      plain: createInertPe(),
      elf: createInertElf(),
      zip: createZip({ eicar: EICAR }),
    });
    for (const name of ['bad', 'plain', 'elf', 'zip']) truncateSync(join(directory, name), 5 * 2 ** 30);
    expect(await new CliFixture().getVerdicts(directory)).toEqual({
      bad: 'malicious',
      plain: 'suspicious',
      elf: 'suspicious',
      zip: 'malicious',
    });
  });

  test('a zip bomb is flagged, and a padded program in an archive is still found', async () => {
    const zipBomb = createZip({ 'a.js': { content: Buffer.alloc(50 * 2 ** 20), copyCount: 60_000 } });
    const results = await new CliFixture().scanPaths(
      createDirectoryWithFiles({ bomb: zipBomb, padded: createZip({ 'a.exe': createMalwareLikePe(300 * 2 ** 20) }) }),
    );
    expect(results.bomb.picket).toMatchObject({
      verdict: 'suspicious',
      reasons: [expect.stringContaining('choke scanners'), expect.stringContaining('more than 1 GB')],
    });
    expect(results.padded.picket.verdict).toBe('malicious');
  });

  test('allows by hash and by path, also inside an archive, and says so', async () => {
    const variantContent = `${EICAR}\n`;
    const directory = createDirectoryWithFiles({
      listed: EICAR,
      'tools/kept': variantContent,
      other: variantContent,
      archive: createZip({ listed: EICAR }),
    });
    const cli = new CliFixture();
    cli.writeSettings({
      scan: {
        allow: {
          hashes: [createHash('md5').update(EICAR).digest('hex').toUpperCase()],
          paths: [join(directory, 'tools')],
        },
      },
    });
    expect(await cli.getVerdicts(directory)).toEqual({
      listed: 'clean',
      kept: 'clean',
      other: 'malicious',
      archive: 'clean',
    });
    expect((await cli.runCli('scan', join(directory, 'listed'))).stdout).toMatch(
      /allow its hash.\n.*Otherwise it would be malicious/,
    );
  });

  test('keeps its order over many files', async () => {
    const names = Array.from({ length: 1500 }, (_, index) => String(10_000 + index));
    const directory = createDirectoryWithFiles(
      Object.fromEntries(names.map((name, index) => [name, index % 3 ? 'text' : EICAR])),
    );
    const results = parseLines<ScanResult>((await new CliFixture().runCli('scan', '--json', directory)).stdout);
    expect(results.map(({ file, picket }) => [file.name, picket.verdict])).toEqual(
      names.map((name, index) => [name, index % 3 ? 'skipped' : 'malicious']),
    );
  });

  test.runIf(isLinux)('says why a file is missing, unreadable or truncated, and exits 2', async () => {
    const directory = createDirectoryWithFiles({ cut: createInertPe().subarray(0, 2000) });
    writeFileSync(join(directory, 'locked'), '', { mode: 0 });
    const { status, stdout } = await runPicket(
      ['scan', '--data', new CliFixture().dataDirectory, directory, join(directory, 'absent')],
      WITHOUT_FILE_PRIVILEGES,
    );
    expect(stdout).toMatch(
      /cut\n.*truncated[^]*locked\n.*permission denied[^]*absent\n.*no such file[^]*3 files: 3 error/,
    );
    expect(status).toBe(2);
  });
});

describe.runIf(isLinux)('the scanner process', () => {
  async function startScanner(timeoutMs?: number) {
    const path = join(createDirectoryWithFiles({ eicar: EICAR }), 'eicar');
    const scanner = new Scanner(new ContentStore(new CliFixture().dataDirectory), timeoutMs);
    onTestFinished(() => scanner.close());
    const scanFile = async () =>
      computeVerdict(await scanner.analyzeFile({ path, followLink: false }), { path }, () => undefined);
    const previousPids = listChildPids(process.pid);
    await scanFile();
    return { scanFile, pid: listChildPids(process.pid).find((pid) => !previousPids.includes(pid))! };
  }

  test('is not root and has no capabilities', async () => {
    const status = readFileSync(`/proc/${(await startScanner()).pid}/status`, 'utf8');
    expect(status).toMatch(/^Uid:\s+[1-9]/m);
    expect(status).toMatch(/^CapEff:\s+0+$/m);
  });

  test('runs with options that deny it the network, files and programs', async () => {
    const args = readFileSync(`/proc/${(await startScanner()).pid}/cmdline`, 'utf8').split('\0');
    const options = args.filter((argument) => argument.startsWith('--'));
    const permissionExpression =
      "['net', 'fs.read', 'fs.write', 'child'].filter((scope) => process.permission.has(scope)).length";
    expect(
      execFileSync(process.execPath, [...options, '-p', `String(${permissionExpression})`], { encoding: 'utf8' }),
    ).toBe('0\n');
  });

  test('fails only one scan when it is killed', async () => {
    const { scanFile, pid } = await startScanner();
    process.kill(pid, 'SIGSTOP');
    const results = Promise.all([scanFile(), scanFile(), scanFile()]);
    setTimeout(() => process.kill(pid, 'SIGKILL'), 300);
    expect((await results).map(({ verdict }) => verdict).sort()).toEqual(['error', 'malicious', 'malicious']);
  });

  test('is replaced when it hangs', async () => {
    const { scanFile, pid } = await startScanner(2000);
    process.kill(pid, 'SIGSTOP');
    expect(await scanFile()).toMatchObject({ verdict: 'error', reasons: [expect.stringContaining('ran out of time')] });
    expect((await scanFile()).verdict).toBe('malicious');
  });
});

test('a file in an archive is hashed and examined whole, however often its buffer grows', async () => {
  const [cli, program] = [new CliFixture(), Buffer.concat([createMalwareLikePe(), createNoise(3 * 2 ** 20)])];
  const archive = join(
    createDirectoryWithFiles({ 'a.zip': createZip({ 'a.txt': 'small', 'b.exe': program }) }),
    'a.zip',
  );
  const { picket } = (await cli.scanPaths(archive))['a.zip'];
  expect(picket.reasons[0]).toMatch(/^It holds a \w+ file, b\.exe/);
  await cli.addContent('list.txt', createHash('sha256').update(program).digest('hex'));
  expect((await cli.scanPaths(archive))['a.zip'].picket.indicator).toBe('list');
});
