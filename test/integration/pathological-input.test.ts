// Regression tests for inputs that used excessive time or memory, or were parsed incorrectly.
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../electron/agent/config/parse.ts';
import { Indicators } from '../../electron/agent/content/indicators.ts';
import { preparePack } from '../../electron/agent/pack-import/prepare-pack.ts';
import { readRecording } from '../../electron/agent/replay/recording.ts';
import { encodeModelText } from '../../electron/agent/scanner/pe/model-file.ts';
import { readYaraEngine, YaraRules } from '../../electron/agent/scanner/yara.ts';
import { parseRequest } from '../../electron/protocol/rpc/requests.ts';
import { RECORDS } from '../../lab/fuzz/events.ts';
import { createTar } from '../../lab/fuzz/tar.ts';
import { shippedResources } from '../support/scanning.ts';

const generateLines = (count: number, formatLine: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => formatLine(index)).join('\n');
const prepareTestPack = (name: string, content: string | Buffer) => preparePack(name, Buffer.from(content));
const RULE_PREFIX = 'title: a\nlogsource: {category: process_creation}\ndetection:\n';

test.each([
  ['nested more than 64 deep', `files: ${'['.repeat(400_000)}`],
  [
    'more than 1,000 aliases',
    `files:\n  exclude:\n${generateLines(1001, (index) => `  - &a${index} x\n  - *a${index}`)}`,
  ],
  ['line 1: not valid YAML', 'a: b: c\n]\n'.repeat(20_000)],
  ['line 1: unknown key "k0"', generateLines(60_000, (index) => `k${index}: 1`)],
  ['line 2: not valid YAML at "files:". The key "files" is there twice', 'files: {}\nfiles: {}'],
  ['at most 4096 characters', `files: {exclude: [${'a'.repeat(70_000)}]}`],
])('a configuration is refused with: %s', (message, text) => {
  expect(() => parseConfig(text, 'config.yaml')).toThrow(message);
});

const model = shippedResources.getStackModel();
test.each([
  ['a.yml', 'nested more than 64 deep', `title:\n${'- '.repeat(400_000)}`],
  ['a.yml', 'condition length exceeds 4096', `${RULE_PREFIX}  s: a\n  condition:\n${'  - 1 of s*\n'.repeat(1000)}`],
  ['a.yml', 'expand to more than 8 MB', `${RULE_PREFIX}  condition: s\n  s:\n    '|windash|base64offset':\n${generateLines(200, (index) => `    - a -b -c -d -${'x'.repeat(4000)}${index}`)}`],
  ['a.yml', 'repeats too much', `${RULE_PREFIX}  condition: s\n  s:\n    Image|re: '(x{${'9'.repeat(400)}}){0}(y{60000}){60000}'`],
  ['a.yml', 'no-break space', `title:\u00a0a\nid: b`],
  ['a.txt', 'is no MD5', `rule ${'a'.repeat(900_000)}`],
  ['a.stack', 'corrupt header model', 'Picket header model\nAAAA'],
  ['a.stack', 'corrupt header model', encodeModelText({ ...model, guard: { ...model.guard!, threshold: 'high' as never } })],
  ['a.stack', 'corrupt header model', encodeModelText({ ...model, thresholds: { suspicious: 2, malicious: 3 } })],
  ['a.tar', 'damaged or cut short', createTar({ 'a.txt': 'a'.repeat(900) }).subarray(0, 600)],
])('%s is refused with: %s', async (name, message, content) => {
  await expect(prepareTestPack(name, content)).rejects.toThrow(message);
}); // prettier-ignore

test('a request or a recorded event nested too deeply to serialize is rejected', async () => {
  const line = JSON.stringify(RECORDS[0]).replace('{', `{"extra":${'['.repeat(20_000)}${']'.repeat(20_000)},`);
  const parseImportRequest = (record: unknown) =>
    parseRequest({ method: 'importRecords', params: { records: [record] } });
  expect(parseImportRequest(RECORDS[0]).method).toBe('importRecords');
  expect(() => parseImportRequest(JSON.parse(line))).toThrow(
    'Invalid parameters for importRecords: params: Nested more than 64 deep',
  );
  const bytes = Buffer.from(`${line}\n`);
  const { value } = await readRecording('a', { start: bytes, chunks: Readable.from([bytes]) }).next();
  expect(value).toEqual([{ position: 1, problem: 'a:1: JSON value is nested more than 32 deep.' }]);
});

test('a list may have many headings, and several values on a line', async () => {
  const widePack = await prepareTestPack(
    'a.csv',
    `md5${',a'.repeat(60_000)}\n${generateLines(30_000, (index) => String(index).padStart(32, 'a'))}`,
  );
  expect(widePack.parts[0].count).toBe(30_000);
  const [{ files }] = (await prepareTestPack('a.txt', `${'a'.repeat(32)} ${'b'.repeat(40)}  dropper.exe`)).parts;
  expect(new Indicators([{ ...files[0], pack: 'p', kind: '' }]).findHash('b'.repeat(40))?.label).toBe('dropper.exe');
});

describe('a bad YARA rule', () => {
  const surroundWithValidRules = (invalidRule: string | Buffer) =>
    Buffer.concat(
      ['rule First { condition: true }\n', invalidRule, '\nrule Last { condition: true }'].map((part) =>
        Buffer.from(part),
      ),
    );

  test.each([
    ['rule Bad { condition: filename == "a" }', ['2: the rule Bad is left out: unknown identifier `filename`']],
    ['rule Bad { condition: true', ['3: the rule Bad is left out: syntax error']],
    ['rule Bad { strings: $a = "open condition: $a }', ['2: the rule Bad is left out: syntax error']],
    ['private rule Bad { condition: x }\nrule Next { condition: not Bad }', ['2: the private rule Bad', '3: the rule Next']],
    ['import "magic"\nrule Bad { condition: magic.type() == "a" }', ['2: it is left out: unknown module', '3: the rule Bad']],
    ['include "other.yar"', ['2: it is left out: includes are not followed']],
    ['rule Bad { strings: $a = /"\\/*/ condition: x } /*\nrule Off { condition: true } */', ['2: the rule Bad']],
    [`rule Bad { condition: ${'not '.repeat(500)}true }`, ['nested more than 64 deep']],
    [`rule Bad { condition: ${'('.repeat(5000)}true${')'.repeat(5000)} }`, ['nested more than 64 deep']],
    [`rule Bad { condition: ${'global '.repeat(25_000)}true }`, ['a line has "global" more than 100 times']],
    [Buffer.from('rule Bad { strings: $a = "caf\xe9" condition: $a }', 'latin1'), ['a pattern is not UTF-8']],
  ])('is skipped with only the rules that depend on it: %#', async (invalidRule, expected) => {
    const { parts, problems } = await prepareTestPack('a.yar', surroundWithValidRules(invalidRule));
    expect(problems).toEqual(expected.map((problem) => expect.stringContaining(problem)));
    expect(parts[0].count).toBe(2);
    expect(new YaraRules(readYaraEngine(), parts[0].files).matchRules(Buffer.from('a')).names).toEqual(['First', 'Last']);
  }); // prettier-ignore

  test('is skipped quickly, even if there are thousands on one line', async () => {
    const { parts, problems } = await prepareTestPack(
      'a.yar',
      surroundWithValidRules(
        generateLines(3000, (index) => `rule Bad${index % 2000} { condition: x }`).replaceAll('\n', ''),
      ),
    );
    expect([parts[0].count, problems.length]).toEqual([2, 3000]);
  });

  test('rejects its whole file if it is global, since the other rules depend on it', async () => {
    await expect(prepareTestPack('a.yar', surroundWithValidRules('global rule Bad { condition: x }'))).rejects.toThrow(
      '2: the whole file is left out',
    );
  });
});
