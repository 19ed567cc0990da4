import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createIndexTemplate, TEMPLATE_PATH } from '../../build/index-template.ts';
import { Pipeline } from '../../electron/agent/pipeline/pipeline.ts';
import { formatCsv } from '../../electron/instance/export/csv.ts';
import { listFieldsWith } from '../../electron/protocol/events/fields.ts';
import { parseRecord } from '../../electron/protocol/events/record-schema.ts';
import { getDisplayFields } from '../../electron/protocol/record-display.ts';
import { createProcessStart } from '../support/samples.ts';

function createRecordWith(path: string, value: unknown) {
  const record = createProcessStart('curl');
  const keys = path.split('.');
  let parent = record as unknown as Record<string, unknown>;
  for (const key of keys.slice(0, -1)) parent = (parent[key] ??= {}) as typeof parent;
  parent[keys.at(-1)!] = value;
  return record;
}

test('the committed index template is current (npm run build:template updates it)', () => {
  expect(JSON.parse(readFileSync(TEMPLATE_PATH, 'utf8'))).toEqual(createIndexTemplate());
});

test('no two fields share a query name, a Sigma name, a display row or a CSV column', () => {
  for (const values of [
    listFieldsWith('query').flatMap(([path, [, ...aliases]]) => [path, ...aliases]),
    listFieldsWith('sigma').flatMap(([, names]) => names),
    listFieldsWith('display').flatMap(([, row]) => row),
    listFieldsWith('csvColumn').map(([, column]) => column),
  ] as unknown[][])
    expect(values.filter((value, index) => values.indexOf(value) !== index)).toEqual([]);
});

test('the released CSV columns keep their order', () => {
  const releasedColumns =
    '@timestamp,event.sequence,event.kind,event.category,event.action,message,host.name,user.name,process.pid,' +
    'process.executable,process.command_line,process.parent.pid,process.parent.executable,file.path,file.hash.sha256,' +
    'rule.id,picket.detector,picket.severity,picket.incident,picket.verdict,picket.reasons,source.ip,source.port,' +
    'destination.ip,destination.port,event.outcome,registry.path,rule.author';
  expect(formatCsv([createProcessStart('ls')], true)).toContain(releasedColumns);
});

test('details list the present fields in display order', () => {
  const record = createProcessStart('mkdir a');
  record.file = { path: '/a', name: 'a', type: 'dir', size: 0 };
  record.process!.exit_code = 0;
  expect(getDisplayFields(record)).toEqual([
    ['Folder', '/a'],
    ['Size', '0 bytes'],
    ['Command', 'mkdir a'],
    ['Exit status', '0'],
    ['Program', `/usr/bin/mkdir (process ${record.process!.pid})`],
    ['Started by', 'bash (process 1)'],
    ['User', 'alice'],
  ]);
});

test.each([
  ['process.pid', '1', 'process.pid'],
  ['process.parent.name', undefined, 'process.parent.name'],
  ['process.hash.sha512', 1, 'process.hash.sha512'],
  ['destination.ip', '192.0.2.1', 'destination.port'],
  ['picket.severity', 'severe', 'picket.severity'],
  ['threat', {}, 'threat.technique'],
  ['recorded', {}, 'recorded'],
])('an imported record with %s set to %j is rejected at %s', (path, value, invalidPath) => {
  expect(() => parseRecord(createRecordWith(path, value))).toThrow(`field ${invalidPath} is missing or invalid`);
});

test.each(listFieldsWith('redaction').filter(([, rule]) => rule !== 'at-source'))(
  'a secret in %s is not stored (%s)',
  (path, rule) => {
    const secret = 'hunter2hunter2';
    const url = `https://alice:${secret}@example.invalid/`;
    const values: Record<string, unknown> = { strings: [url], entries: [{ text: `It runs: curl ${url}` }] };
    const schema = new Map(listFieldsWith('schema')).get(path) as string;
    const record = createRecordWith(path, values[schema] ?? (rule === 'omit' ? { url } : `curl ${url}`));
    expect(JSON.stringify(record)).toContain(secret);
    const storedRecords = new Pipeline('host').run([record]);
    expect(storedRecords).toHaveLength(1);
    expect(JSON.stringify(storedRecords)).not.toContain(secret);
  },
);
