import { copyFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ContentStore } from '../../electron/agent/content/content-store.ts';
import { CachedScanner } from '../../electron/agent/scanner/cached-scanner.ts';
import { ExecutableScanner } from '../../electron/agent/sensors/process/executable-scanner.ts';
import { openInMemory } from '../../electron/agent/store/database.ts';
import { VerdictCache } from '../../electron/agent/scanner/verdict-cache.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { EICAR } from '../support/samples.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

function createFixture() {
  const directory = createTemporaryDirectory();
  const scanner = new CachedScanner(
    new ContentStore(join(directory, 'content')),
    { hashes: [], publishers: [], paths: [] },
    new VerdictCache(openInMemory()),
  );
  onTestFinished(() => scanner.close());
  const records: PicketRecord[] = [];
  const scans = new ExecutableScanner(scanner, {
    recordEvents: (events) => void records.push(...events),
    notifyStatusChange() {},
  });
  const getFacts = (name: string, user = userInfo().username) =>
    scans.getMetadata({ process: { pid: 0, executable: join(directory, name) }, user: { name: user } } as PicketRecord);
  mkdirSync(join(directory, 'private'));
  copyFileSync('/bin/true', join(directory, 'private/real'));
  return { directory, scanner, scans, records, getFacts };
}

describe.runIf(process.platform === 'linux')('a program that has ended', () => {
  test('is scanned, unless a link has replaced it or its directory', async () => {
    const { directory, getFacts } = createFixture();
    symlinkSync('private/real', join(directory, 'swapped'));
    symlinkSync('private', join(directory, 'bin'));
    expect([await getFacts('private/real'), await getFacts('swapped'), await getFacts('bin/real')]).toMatchObject([
      { hash: expect.any(Object) },
      undefined,
      undefined,
    ]);
  });

  test('is not read through a link that replaces it while its scan is queued', async () => {
    const { directory, scanner, scans, records, getFacts } = createFixture();
    copyFileSync('/bin/false', join(directory, 'program'));
    symlinkSync('private/real', join(directory, 'link'));
    const originalAnalyze = scanner.analyzeFile.bind(scanner);
    vi.spyOn(scanner, 'analyzeFile').mockImplementationOnce((...parameters) => {
      renameSync(join(directory, 'link'), join(directory, 'program'));
      return originalAnalyze(...parameters);
    });
    expect(await getFacts('program')).toBeUndefined();
    scans.stop();
    expect(records.map(({ event }) => event.action)).toEqual(['gap']);
  });

  test.runIf(process.getuid?.() === 0)('tells a user nothing of a private file at its path', async () => {
    const { records, getFacts } = createFixture();
    expect(await getFacts('private/real', 'alice')).toBeUndefined();
    expect(records.map(({ event, user }) => [event.category, user])).toEqual([['malware', undefined]]);
    expect(await getFacts('private/real', 'root')).toHaveProperty('hash');
    expect(await getFacts('private/real', 'alice')).toBeUndefined();
  });

  test('is reported to its user if it is malicious, even where only a group grants access', async () => {
    const { directory, records, getFacts } = createFixture();
    writeFileSync(join(directory, 'private/real'), EICAR);
    await getFacts('private/real', 'alice');
    expect(records).toMatchObject([{ user: { name: 'alice' }, picket: { verdict: 'malicious' } }]);
  });

  test('leaves a gap for its user if its file was deleted', async () => {
    const { directory, scans, records, getFacts } = createFixture();
    rmSync(join(directory, 'private/real'));
    await getFacts('private/real', 'alice');
    scans.stop();
    expect(records).toMatchObject([
      { user: { name: 'alice' }, picket: { lost: 1, reasons: [expect.stringContaining('private/real')] } },
    ]);
  });
});
