import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatCsv } from '../../electron/instance/export/csv.ts';
import { decodePath, encodePath, fromStoredPath, toStoredPath } from '../../electron/instance/raw-path.ts';
import { escapeControlCharacters, toEscapedJson } from '../../electron/common/text.ts';
import { DAY_MS, HOUR_MS, parseTime } from '../../electron/common/time.ts';
import { createProcessStart } from '../support/samples.ts';

const textArbitrary = fc.string({
  unit: fc.oneof(
    fc.constantFrom('\x1b', '\n', '\u202e', '\x9b', '\udcff'),
    fc.string({ unit: 'binary', maxLength: 1 }),
  ),
});

test('printed text holds no control or direction characters, and JSON still means the same', async () => {
  await fc.assert(
    fc.property(textArbitrary, (text) => {
      expect(escapeControlCharacters(text) + toEscapedJson(text)).not.toMatch(/[\p{Cc}\p{Cs}\u202a-\u202e]/u);
      expect(JSON.parse(toEscapedJson(text))).toBe(text);
    }),
  );
  expect(escapeControlCharacters('é\x1b[2J\u202egpj.exe\udcff😀')).toBe('é\\x1b[2J\\u202egpj.exe\\xff😀');
});

test('any bytes survive as a path', async () => {
  await fc.assert(
    fc.property(fc.uint8Array(), textArbitrary, (bytes, text) => {
      const path = Buffer.concat([bytes, Buffer.from(`/${text}`)]);
      expect(encodePath(decodePath(path))).toEqual(path);
      const name = decodePath(path).replaceAll('\0', '');
      expect(fromStoredPath(Buffer.from(toStoredPath(name)).toString())).toBe(name);
    }),
  );
});

test('CSV keeps a formula as text', () => {
  expect(formatCsv([createProcessStart('=cmd|calc "x"')], false)).toContain(`"'=cmd|calc ""x"""`);
});

test('relative and absolute times are parsed, and ambiguous ones rejected', () => {
  const now = new Date(2027, 0, 15, 12).getTime();
  expect(parseTime('2h', 'start', now)).toBe(now - 2 * HOUR_MS);
  expect(parseTime('7 Days ago', 'start', now)).toBe(now - 7 * DAY_MS);
  expect(parseTime('yesterday', 'start', now)).toBe(new Date(2027, 0, 14).getTime());
  expect(parseTime('2027-01-03', 'end', now)).toBe(new Date(2027, 0, 4).getTime() - 1);
  expect(parseTime('2027-01-03 14:05', 'end', now)).toBe(new Date(2027, 0, 3, 14, 5).getTime());
  expect(parseTime('2027-01-03T14:05:00.250Z', 'start', now)).toBe(Date.UTC(2027, 0, 3, 14, 5, 0, 250));
  for (const text of ['01/02/2027', '2027-02-30', '2027-13-01', '500ms', '5', '']) {
    expect(() => parseTime(text, 'start', now)).toThrow('is not a time');
  }
});
