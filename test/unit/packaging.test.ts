import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ContentStore } from '../../electron/agent/content/content-store.ts';
import { importShippedContent, serializeShippedPack } from '../../electron/agent/service/shipped-content.ts';
import { locateInstance } from '../../electron/instance/paths.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { runPackageScript } from '../support/packaging.ts';

test.runIf(process.platform === 'linux').each([
  ['deb', 'PICKET_GPG_KEY'],
  ['msi', 'PICKET_AUTHENTICODE_CERTIFICATE, PICKET_AUTHENTICODE_KEY, PICKET_TIMESTAMP_URL'],
  ['pkg', 'CSC_NAME, APPLE_API_KEY'],
])('a release %s without keys fails, and names them', async (format, variableNames) => {
  const outputDirectory = join(createTemporaryDirectory(), 'out');
  const result = await runPackageScript([format, '--release', '--out', outputDirectory]);
  expect(result).toEqual({
    status: 2,
    output: expect.stringContaining(`A release must be signed. Set ${variableNames}`),
  });
  expect(existsSync(outputDirectory)).toBe(false);
});

test("an installer's pack is imported and upgraded, unless it was replaced or removed since", () => {
  const instance = locateInstance({ data: createTemporaryDirectory() });
  const directory = join(createTemporaryDirectory(), 'shipped');
  const createPackParts = (ruleCount: number) => [{ kind: 'rules', count: ruleCount, files: [] }];
  const importPacks = (ruleCount: number) => {
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(directory);
    for (const name of ['kept', 'removed', 'replaced']) {
      const { file, text } = serializeShippedPack(name, createPackParts(ruleCount));
      writeFileSync(join(directory, file), text);
    }
    importShippedContent(instance, directory);
    return new ContentStore(instance.content).packs.map(({ name, counts }) => `${name} ${counts.rules}`);
  };
  expect(importPacks(1)).toEqual(['kept 1', 'removed 1', 'replaced 1']);
  const store = new ContentStore(instance.content);
  store.remove('removed');
  store.add({ name: 'replaced', source: 'a download', parts: createPackParts(9) });
  expect(importPacks(1)).toEqual(['kept 1', 'replaced 9']);
  expect(importPacks(2)).toEqual(['kept 2', 'replaced 9']);
});
