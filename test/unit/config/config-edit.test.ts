import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { editConfig } from '../../../electron/agent/config/edit.ts';
import { parseConfig } from '../../../electron/agent/config/parse.ts';
import { getSettingValues } from '../../../electron/agent/config/values.ts';

const readValues = (text: string) => getSettingValues(parseConfig(text, 'config.yaml'));
const listComments = (text: string) => (text.match(/# note \d+/g) ?? []).sort();

test('setting and clearing integrity keeps the comments and quotes of the entry', () => {
  const text = "files:\n  watch:\n    # above\n    - '/a'   # beside\n    - /b\n";
  const enabledText = editConfig(text, { 'files.watch': [{ path: '/a', integrity: true }, { path: '/b' }] });
  expect(enabledText).toBe(
    "files:\n  watch:\n    # above\n    - path: '/a'   # beside\n      integrity: true\n    - /b\n",
  );
  expect(editConfig(enabledText, { 'files.watch': [{ path: '/a' }, { path: '/b' }] })).toBe(
    enabledText.replace('true', 'false'),
  );
});

test('an edit that would change another key through an alias is refused', () => {
  const text = 'retention:\n  days: &days 30\nlearning:\n  days: *days\n';
  expect(() => editConfig(text, { 'retention.days': 60 })).toThrow(/retention.days.*by hand/);
  expect(readValues(editConfig(text, { 'learning.days': 2 }))).toEqual({ 'retention.days': 30, 'learning.days': 2 });
});

const LAYOUTS = [
  ['files:', '  watch:', '    - /a', '    - path: /b', '      integrity: true', '    - { path: /c }', '  exclude:', '    - x', 'retention:', '  days: 30'],
  ['---', 'retention: {days: 30,', '   megabytes: 99}', 'files:', '    exclude: [', '        "x",', "        'y'", '    ]', '    watch:', '    -   /a', '    -   optional: true', '        path: /b'],
  ['files:', ' watch: [/a,   {path: /b, integrity: true},', '   /c, ]', ' exclude: []', 'retention:', ' days:', 'rules:'],
  ['{', '  "files": {', '    "watch": [', '      "/b"', '    ],', '    "exclude": ["x", "y"]', '  }', '}'],
  ['files:', '  watch:', '    -', '      /c', '  exclude: ~', 'retention: null'],
]; // prettier-ignore

/** A layout with comments and blank lines around any of its lines. */
const commentedText = fc
  .tuple(fc.constantFrom(...LAYOUTS), fc.array(fc.nat(7), { minLength: 12, maxLength: 12 }))
  .map(([lines, masks]) =>
    lines
      .map((line, index) => {
        const leadingComment = masks[index] & 1 ? `${' '.repeat(index % 5)}# note ${index}\n` : '';
        const trailingComment = masks[index] & 2 ? `${' '.repeat(1 + (index % 3))}# note ${100 + index}` : '';
        return `${leadingComment}${line}${trailingComment}\n${masks[index] & 4 ? '\n' : ''}`;
      })
      .join(''),
  );
const watchList = fc.uniqueArray(
  fc.record({ path: fc.constantFrom('/a', '/b', '/c', '/d, e'), integrity: fc.boolean(), optional: fc.boolean() }),
  { selector: ({ path }) => path },
);
const changeSet = fc.record(
  {
    'files.watch': fc.option(watchList),
    'files.exclude': fc.option(fc.shuffledSubarray(['x', 'y', '*.log'])),
    'rules.disabled': fc.option(fc.subarray(['one', 'two'])),
    'retention.days': fc.option(fc.integer({ min: 1, max: 999 })),
  },
  { requiredKeys: [] },
);

test('any edits keep every comment, and read back as they were made', async () => {
  await fc.assert(
    fc.property(commentedText, fc.array(changeSet, { maxLength: 3 }), (text, changeSets) => {
      const editedText = changeSets.reduce((previousText, changes) => editConfig(previousText, changes), text);
      expect(listComments(editedText)).toEqual(listComments(text));
      const normalizeValues = (values: ReturnType<typeof readValues>) => ({
        ...Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null)),
        'files.watch': values['files.watch']?.map((root: object) => ({ integrity: false, optional: false, ...root })),
      });
      expect(normalizeValues(readValues(editedText))).toEqual(
        normalizeValues(Object.assign(readValues(text), ...changeSets)),
      );
    }),
    { numRuns: 300 },
  );
});

test('an edit of one key leaves the lines of the other keys byte for byte', async () => {
  await fc.assert(
    fc.property(commentedText, fc.integer({ min: 1, max: 999 }), (text, dayCount) => {
      const editedLines = editConfig(text, { 'retention.days': dayCount }).split('\n');
      // A new member of a flow map puts a comma after the previous one.
      const otherLines = text.split('\n').filter((line) => !/retention|days|^ +}/.test(line));
      let index = 0;
      for (const line of editedLines) if (line === otherLines[index]) index++;
      expect(index).toBe(otherLines.length);
    }),
    { numRuns: 200 },
  );
});
