import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { readPackSource } from '../../electron/agent/pack-import/pack-source.ts';
import { MAX_PACK_BYTES } from '../../electron/protocol/content.ts';
import { createTar } from '../../lab/fuzz/tar.ts';

const readFiles = async (bytes: Buffer) =>
  (await readPackSource('a.tar', bytes, (name) => name.endsWith('.txt'))).files;

function createHeader(fields: ConstructorParameters<typeof Header>[0]) {
  const header = new Header(fields);
  header.encode();
  return Buffer.from(header.block!);
}

test('tar entries keep names that are long, contain spaces or are not ASCII', async () => {
  const component = fc.string({
    unit: fc.constantFrom('a', ' ', 'é', '=', '1'),
    minLength: 1,
    maxLength: 140,
    size: 'max',
  });
  const path = fc.array(component, { minLength: 1, maxLength: 3 }).map((components) => `${components.join('/')}.txt`);
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(path, { minLength: 1, maxLength: 3 }), async (names) => {
      const archive = createTar(Object.fromEntries(names.map((name) => [name, name])));
      expect(await readFiles(archive)).toEqual(names.map((name) => ({ name, text: name })));
    }),
    { seed: 1 },
  );
});

test('a GNU long name applies to the next entry only', async () => {
  const name = `${'long name '.repeat(20)}.txt`;
  const archive = Buffer.concat([
    createHeader({ path: '././@LongLink', type: 'NextFileHasLongPath', size: name.length + 1 }),
    Buffer.concat([Buffer.from(name)], 512),
    createTar({ [name.slice(0, 99)]: 'first', 'b.txt': 'second' }),
  ]);
  expect(await readFiles(archive)).toEqual([
    { name, text: 'first' },
    { name: 'b.txt', text: 'second' },
  ]);
});

test('a tar archive is refused if it is corrupt, too large or nested too deeply', async () => {
  const archive = createTar({ 'a.txt': 'a', 'b.txt': 'b' });
  await expect(readFiles(Buffer.from(archive).fill('x', 1024, 1030))).rejects.toThrow('damaged');
  await expect(readFiles(createHeader({ path: 'a.txt', type: 'File', size: 2 ** 40 }))).rejects.toThrow('cut short');

  const megabyte = gzipSync(Buffer.alloc(2 ** 20));
  const oversizedContent = Buffer.concat(Array.from({ length: MAX_PACK_BYTES / 2 ** 20 + 1 }, () => megabyte));
  await expect(readFiles(createTar({ 'a.txt.gz': oversizedContent }))).rejects.toThrow('more than 128 MB');

  const nestedArchive = createTar({ 'b.tar': archive });
  expect(await readFiles(nestedArchive)).toHaveLength(2);
  await expect(readFiles(createTar({ 'c.tar': nestedArchive }))).rejects.toThrow('nested more than 2 deep');
});
