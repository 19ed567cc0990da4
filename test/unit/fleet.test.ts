import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createPolicyJsonSchema } from '../../electron/agent/config/json-schema.ts';
import { parseConfig, parsePolicy } from '../../electron/agent/config/parse.ts';
import { SETTING_KEYS } from '../../electron/agent/config/values.ts';
import { Backlog } from '../../electron/agent/forwarding/backlog.ts';
import { toDocument } from '../../electron/agent/forwarding/documents.ts';
import { formatSyslogFrame } from '../../electron/agent/forwarding/syslog-message.ts';
import { matchesBypassEntry } from '../../electron/agent/http/proxy.ts';
import { parseGnomeProxies } from '../../native/linux/proxy.ts';
import { parseMacProxies } from '../../native/macos/proxy.ts';
import { parseWindowsProxies } from '../../native/windows/proxy.ts';
import type { RecordReader } from '../../electron/agent/store/record-reader.ts';
import { isNewer } from '../../electron/agent/updater/releases.ts';
import { isDue } from '../../electron/agent/updater/schedule.ts';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import type { Stored } from '../../electron/protocol/events/record.ts';
import { HOUR_MS, MINUTE_MS } from '../../electron/common/time.ts';

function createStoredRecord(sequence: number, overrides: object = {}): Stored {
  return {
    '@timestamp': '2027-01-01T00:00:00.000Z',
    event: { kind: 'event', category: 'file', action: 'change', sequence },
    message: 'm',
    ...overrides,
  };
}

describe("the policy's JSON Schema", () => {
  const publishedSchema = JSON.parse(readFileSync('resources/policy.schema.json', 'utf8'));
  const validate = new Ajv2020({ strict: false }).compile(publishedSchema);
  const examples = ['admin/policy', 'admin/forwarding', 'user/configuration'].flatMap((page) =>
    Array.from(readFileSync(`docs/${page}.md`, 'utf8').matchAll(/```yaml\n([^]*?)```/g), ([, text]) => text),
  );

  test('is the one that picket policy schema prints, and has every setting', () => {
    expect(publishedSchema).toEqual(createPolicyJsonSchema());
    type SchemaNode = { properties?: Record<string, SchemaNode> };
    const listKeys = ({ properties }: SchemaNode, path: string[]): string[] =>
      properties
        ? Object.entries(properties).flatMap(([key, schemaNode]) => listKeys(schemaNode, [...path, key]))
        : [path.join('.')];
    expect(listKeys(publishedSchema, []).sort()).toEqual([...SETTING_KEYS, 'allow.exceptions', 'allow.pause'].sort());
  });

  test.each([
    ...examples.map((text) => [text, true] as const),
    ['files: {watch: [/a, {path: /b, integrity: true}]}', true],
    ['allow:\n  pause:', false],
    ['learning:', false],
    [`scan: {allow: {hashes: [${'A'.repeat(64)}]}}`, true],
    ['files: {watch: [{integrity: true}]}', false],
    ['allow: {pause: "no"}', false],
    ['retention: {megabytes: 1}', false],
    ['forward: {to: [{type: syslog, url: "udp://a"}]}', false],
    ['forward: {to: [{type: file, path: a, url: "https://a"}]}', false],
    ['proxy: {url: "http://me:secret@a"}', false],
  ] as const)('agrees with Picket on %j', (text, isValid) => {
    expect([validate(parse(text)), tryOrUndefined(() => parsePolicy(text, 'p')) !== undefined]).toEqual([
      isValid,
      isValid,
    ]);
  });
});

test.each([
  ['forward: {to: [{type: syslog, url: "tls://a", index: b}]}', 'The keys here are type, url, max_bytes'],
  ['forward: {to: [{type: splunk}]}', 'whose type is opensearch'],
  ['forward: {to: [{type: file, path: a}, {type: file, path: b}]}', 'a name of their own'],
  ['forward: {to: [{type: file, path: a, events: "nosuch:1"}]}', 'a query'],
  ['forward: {to: [{type: opensearch, url: "https://a", username: me}]}', 'password_file'],
])('%j is refused with its cause', (text, expectedError) => {
  expect(() => parseConfig(text, 'c')).toThrow(expectedError);
});

test('every record is either read or counted as removed, once', async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.boolean(), { maxLength: 3000, size: 'max' }),
      fc.nat(3000),
      (retentionFlags, startSequence) => {
        const records = retentionFlags.flatMap((isRetained, index) =>
          isRetained ? createStoredRecord(index + 1) : [],
        );
        const history = {
          iterateBatches: ({ after }: { after: number }) => [records.filter(({ event }) => event.sequence > after)],
        };
        const backlog = new Backlog(history as unknown as RecordReader, true, 'a');
        const batches = [backlog.read(0, retentionFlags.length, startSequence)];
        while (!batches.at(-1)!.isLast)
          batches.push(backlog.read(batches.at(-1)!.maxSequence, retentionFlags.length, startSequence));
        expect(batches.flatMap(({ documents }) => documents.map(({ record }) => record!.event.sequence))).toEqual(
          records.map(({ event }) => event.sequence),
        );
        expect(batches.reduce((sum, { removedCount }) => sum + removedCount, 0)).toBe(
          retentionFlags.slice(startSequence).filter((isRetained) => !isRetained).length,
        );
      },
    ),
    { numRuns: 30 },
  );
});

test('a document id distinguishes hosts, and records that reuse a sequence number', () => {
  const ids = [
    toDocument(createStoredRecord(1), 'a'),
    toDocument(createStoredRecord(1), 'a'),
    toDocument(createStoredRecord(1), 'b'),
    toDocument(createStoredRecord(1, { message: 'n' }), 'a'),
  ].map(({ id }) => id);
  expect([ids[0] === ids[1], new Set(ids).size]).toEqual([true, 3]);
});

test('any record is one syslog message of JSON, within the limit', async () => {
  const text = fc
    .tuple(
      fc.string({ unit: fc.constantFrom('a', '\n', '\0', '"', '\\', 'é', '😀', '\udce9', '\u202e', ' ') }),
      fc.constantFrom(1, 50, 2000),
    )
    .map(([unit, repeatCount]) => unit.repeat(repeatCount));
  await fc.assert(
    fc.property(text, text, fc.array(text, { maxLength: 30 }), (message, name, reasons) => {
      const frame = formatSyslogFrame(
        toDocument(createStoredRecord(1, { message, host: { name }, picket: { reasons } }), 'a'),
        2048,
      );
      const [, length, syslogMessage, json] = /^(\d+) (<110>1 \S+ [!-~]{1,255} picket - event - (\P{Cc}*))$/u.exec(
        frame,
      )!;
      expect([Number(length), Number(length) <= 2048, JSON.parse(json).event.sequence]).toEqual([
        Buffer.byteLength(syslogMessage),
        true,
        1,
      ]);
    }),
  );
});

test.each([
  ['*', 'https://a.example', true],
  ['example.com', 'https://a.example.com', true],
  ['.Example.com', 'https://example.com', true],
  ['example.com', 'https://badexample.com', false],
  ['example.com:8443', 'https://example.com', false],
  ['10.*', 'http://10.1.2.3', true],
  ['169.254/16', 'http://169.254.9.9', true],
  ['10.0.0.0/8', 'http://11.0.0.1', false],
  ['10.0.0.0/99', 'http://10.0.0.1', false],
  ['::1', 'http://[::1]:9200', true],
  ['<local>', 'http://search', true],
  ['<local>', 'http://search.example', false],
])('the proxy exception %s covers %s: %s', (entry, url, isCovered) => {
  expect(matchesBypassEntry(entry, new URL(url))).toBe(isCovered);
});

test("each system's proxy settings are read", () => {
  const expected = { http: 'one:80', https: 'two:81', bypass: expect.arrayContaining(['*.example', 'localhost']) };
  const macOutput =
    '<dictionary> {\n  ExceptionsList : <array> {\n    0 : *.example\n  }\n  HTTPEnable : 1\n  HTTPPort : 80\n  HTTPProxy : one\n  HTTPSEnable : 1\n  HTTPSPort : 81\n  HTTPSProxy : two\n}\n';
  const gnomeOutput = [
    " ignore-hosts ['localhost', '*.example']",
    " mode 'manual'",
    ".http host 'one'",
    '.http port 80',
    ".https host 'two'",
    '.https port 81',
  ]
    .map((line) => `org.gnome.system.proxy${line}\n`)
    .join('');
  expect([
    parseWindowsProxies({ servers: 'http=one:80;https=two:81', bypass: '*.example;<local>' }),
    parseMacProxies(macOutput),
    parseGnomeProxies(gnomeOutput),
  ]).toEqual([expected, expected, expected]);
  const disabledProxies = [
    parseWindowsProxies({ servers: 'socks=a:1', bypass: '' }),
    parseMacProxies(macOutput.replaceAll('Enable : 1', 'Enable : 0')),
    parseGnomeProxies(gnomeOutput.replace('manual', 'none')),
  ];
  expect(disabledProxies.map(({ https }) => https)).toEqual([undefined, undefined, undefined]);
});

test.each([
  ['0.10.0', '0.9.9', true],
  ['1.0.0', '1.0.0', false],
  ['1.0.0', '1.0.0-dev.3', true],
  ['1.0.0', '1.0.0+a-b', false],
  ['1.9.0', '2.0.0-beta', false],
])('%s is newer than %s: %s', (version, otherVersion, expected) => {
  expect(isNewer(version, otherVersion)).toBe(expected);
});

test('a check is due after its interval, sooner after a failure, and when the clock was wrong', () => {
  const log = { settings: 's', tried: 1000 * HOUR_MS };
  const failedLog = { ...log, failing: { since: 0, count: 2, error: '' } };
  const isDueAfter = (checkLog: typeof log, elapsedMs: number) => isDue(checkLog, 's', 24, log.tried + elapsedMs);
  expect([isDueAfter(log, 23 * HOUR_MS), isDueAfter(log, 24 * HOUR_MS), isDueAfter(log, -500 * HOUR_MS)]).toEqual([
    false,
    true,
    true,
  ]);
  expect([
    isDueAfter(failedLog, 9 * MINUTE_MS),
    isDueAfter(failedLog, 10 * MINUTE_MS),
    isDue(log, 'other', 24, log.tried),
  ]).toEqual([false, true, true]);
});
