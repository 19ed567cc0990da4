import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import type { Alert } from '../../electron/protocol/events/record.ts';
import { FIRST_DAY_TIME, createProcessChain, generateBenignDays } from '../../lab/detection/synthetic-days.ts';
import { extractReleasedHistory } from '../fixtures/released-history.ts';
import { parseLines, Sandbox } from '../support/sandbox.ts';
import { PROCESS_LOG_SOURCE, createSigmaRule, toYaml } from '../support/sigma.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

const commonFields = { UtcTime: '2027-01-31 14:00:00.000', Computer: 'PC', User: 'PC\\ann' };
const EVENTS = [
  {
    ...commonFields,
    EventID: 1,
    ProcessGuid: '{1}',
    Image: 'C:\\Windows\\notepad.exe',
    CommandLine: 'notepad',
    IntegrityLevel: 'High',
  },
  { ...commonFields, EventID: 13 },
  {
    ...commonFields,
    EventID: 1,
    ProcessGuid: '{2}',
    Image: 'C:\\Windows\\System32\\mshta.exe',
    CommandLine: 'mshta https://far.invalid/\u001b[2Ja',
  },
  {
    ...commonFields,
    EventID: 3,
    ProcessGuid: '{2}',
    Image: 'C:\\Windows\\System32\\mshta.exe',
    DestinationIp: '192.0.2.1',
    DestinationPort: '443',
  },
  {
    ...commonFields,
    EventID: 11,
    ProcessGuid: '{2}',
    Image: 'C:\\Windows\\System32\\mshta.exe',
    TargetFilename: 'C:\\Start Menu\\Programs\\Startup\\a.lnk',
  },
];
const toJsonLines = (values: object[]) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

function createFixture() {
  const sandbox = new Sandbox();
  const saveFile = (name: string, content: string | Buffer) => {
    writeFileSync(join(sandbox.rootDirectory, name), content);
    return join(sandbox.rootDirectory, name);
  };
  const runReplay = async (...args: string[]) =>
    parseLines<Alert>((await sandbox.runCli('replay', '--json', ...args)).stdout);
  return { sandbox, saveFile, runReplay, recordingPath: saveFile('events.jsonl', toJsonLines(EVENTS)) };
}

test('prints the alerts with their record numbers, exits 1, and leaves the history alone', async () => {
  const { sandbox, runReplay, recordingPath } = createFixture();
  const alerts = await runReplay(recordingPath);
  expect(alerts).toMatchObject([
    { rule: { id: 'picket-remote-html-application' }, host: { name: 'PC' }, picket: { record: 3, notified: true } },
    {
      rule: { id: 'picket-script-in-startup-folder' },
      picket: { record: 5, notified: false, incident: alerts[0].picket.incident },
    },
  ]);
  const { status, stdout } = await sandbox.runCli('replay', recordingPath);
  expect([status, stdout.includes('\u001b'), existsSync(sandbox.dataDirectory)]).toEqual([1, false, false]);
  expect(stdout).toContain('2 alerts, which would have made 1 notification for 1 incident');
});

test('a file gives the same alerts gzipped, as Windows saves it, or in UTF-16', async () => {
  const { saveFile, runReplay, recordingPath } = createFixture();
  const windowsText = `\ufeff${toJsonLines(EVENTS).replaceAll('\n', '\r\n\r\n')}`;
  const expected = await runReplay(recordingPath);
  for (const content of [gzipSync(toJsonLines(EVENTS)), windowsText, Buffer.from(windowsText, 'utf16le')])
    expect(await runReplay(saveFile('other', content))).toEqual(expected);
});

test.each([
  ['{"EventID":1,"UtcTime":"31/01/2027","Image":"a"}', /bad:2: "31\/01\/2027" is not a time/],
  ['{"EventID":1,', /bad:2: invalid JSON/],
  [
    '{"@timestamp":"2027-01-31T14:00:00Z","event":{"kind":"event","category":"process","action":"start"}}',
    /bad:2: field process is missing or invalid/,
  ],
  [
    '{"@timestamp":"2027-01-31T14:00:00Z","event":{"kind":"event","category":"host","action":"noted"},"picket":{"incidents":true}}',
    /bad:2: field picket.incidents is missing or invalid/,
  ],
])('the line %s is named, and the others are replayed', async (line, expectedError) => {
  const { sandbox, saveFile } = createFixture();
  const path = saveFile('bad', `${toJsonLines([EVENTS[0]])}${line}\n${toJsonLines([EVENTS[0]])}`);
  expect(await sandbox.runCli('replay', path)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(expectedError),
    stdout: expect.stringContaining('2 events'),
  });
});

test('a missing or truncated file is an error', async () => {
  const { sandbox, saveFile } = createFixture();
  for (const path of [
    join(sandbox.rootDirectory, 'none'),
    saveFile('cut.gz', gzipSync(toJsonLines([EVENTS[0]])).subarray(0, 60)),
  ])
    expect(await sandbox.runCli('replay', path)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`Cannot replay ${path}`),
    });
});

test('--scores gives each event a score that is independent of later events', async () => {
  const { saveFile, runReplay } = createFixture();
  const anomalousEvents = createProcessChain(FIRST_DAY_TIME + 3.5 * 86_400_000, ['evince', '/tmp/x/y']);
  const events = [...generateBenignDays(0, 3), ...anomalousEvents, ...generateBenignDays(4, 5)].map(
    ({ recorded }) => recorded!,
  );
  const computeScores = async (eventCount: number) =>
    (await runReplay('--scores', saveFile('days', toJsonLines(events.slice(0, eventCount))))).map(
      ({ picket }) => picket as unknown as { record: number; anomaly_score: number },
    );
  const allScores = await computeScores(Infinity);
  const { record } = allScores
    .slice(100)
    .reduce((highestScore, score) => (score.anomaly_score > highestScore.anomaly_score ? score : highestScore));
  expect([allScores.length, events[record - 1].Image]).toEqual([events.length, '/tmp/x/y']);
  expect(await computeScores(record)).toEqual(allScores.slice(0, record));
});

test.each([false, true])(
  "--import stores it for review, and Picket's export replays alike (agent running: %s)",
  async (isAgentRunning) => {
    const { sandbox, saveFile, runReplay, recordingPath } = createFixture();
    if (isAgentRunning) await sandbox.start();
    const alerts = await runReplay('--import', recordingPath);
    expect(await sandbox.listAlerts('imported:true')).toHaveLength(2);
    expect(parseLines((await sandbox.runCli('incidents', '--json')).stdout)).toMatchObject([
      { id: alerts[0].picket.incident, alerts: 2 },
    ]);
    const replayedAlerts = await runReplay(
      saveFile('export', (await sandbox.runCli('events', '--json', 'host:PC')).stdout),
    );
    expect(replayedAlerts.map(({ rule, picket }) => [rule, picket.notified, picket.record])).toEqual([
      [alerts[0].rule, true, 3],
      [alerts[1].rule, false, 1],
    ]);
  },
);

test('--import drops no field of a recording, but its secrets, and compacts the history', async () => {
  const { sandbox, saveFile, runReplay } = createFixture();
  const startEvent = {
    ...EVENTS[0],
    ProcessId: '1e999',
    Hashes: 'MD5=AB12',
    Message: 'CommandLine: sync --password=hunter2',
    'odd.name': 1,
  };
  await runReplay('--import', saveFile('many', toJsonLines(Array.from({ length: 2100 }, () => startEvent))));
  const [{ process, picket }] = parseLines(
    (await sandbox.runCli('events', '--json', '--limit', '1', 'redacted')).stdout,
  );
  expect([process?.pid, process?.hash, picket?.recorded]).toEqual([
    0,
    { md5: 'ab12' },
    { IntegrityLevel: 'High', Message: 'CommandLine: sync --password=[redacted]' },
  ]);
  expect(statSync(join(sandbox.dataDirectory, 'history.db')).size).toBeLessThan(2100 * 400);
  expect((await sandbox.runCli('verify')).status).toBe(0);
});

test('added rules name their author, and a bad one is named while the others load', async () => {
  const { sandbox, saveFile, runReplay, recordingPath } = createFixture();
  mkdirSync(join(sandbox.rootDirectory, 'rules'));
  saveFile(
    'rules/good.yml',
    toYaml(createSigmaRule('Elevated', { IntegrityLevel: 'High' }, { id: 'id-1', author: 'A. Writer', level: 'low' })),
  );
  saveFile('rules/bad.yml', toYaml(createSigmaRule('Bad', { 'Image|ends': 'x' })));
  saveFile(
    'rules/registry.yml',
    toYaml(createSigmaRule('Key', { A: 'x' }, { logsource: { category: 'registry_set' } })),
  );
  saveFile('rules/typo.yml', toYaml(createSigmaRule('Typo', { Commandline: 'x' })));
  saveFile('rules/workflow.yml', 'jobs: []');
  const { stdout, stderr } = await sandbox.runCli('content', 'add', join(sandbox.rootDirectory, 'rules'));
  expect(stdout).toContain('2 Sigma rules.');
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringContaining('bad.yml:7: there is no modifier'),
    expect.stringContaining('its field "Commandline"'),
    expect.stringContaining('no such log source'),
  ]);
  expect((await runReplay(recordingPath))[0]).toMatchObject({
    rule: { id: 'id-1', author: 'A. Writer' },
    picket: { record: 1, notified: false, reasons: expect.arrayContaining(['The rule was written by A. Writer.']) },
  });
});

test('a running agent uses downloaded rules at once, and announces a filter', async () => {
  const { sandbox, saveFile } = createFixture();
  const server = createServer((_, response) =>
    response.end(toYaml(createSigmaRule('Marker', { 'CommandLine|contains': 'a-marker' }, { level: 'high' }))),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  await sandbox.start();
  await sandbox.runCli(
    'content',
    'update',
    'sigmahq',
    '--mirror',
    `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  );
  await sandbox.spawnIdleProcess('a-marker');
  await sandbox.waitForAlert('rule:Marker notified:true');
  await sandbox.runCli(
    'content',
    'add',
    saveFile(
      'filter.yml',
      toYaml({
        title: 'f',
        logsource: PROCESS_LOG_SOURCE,
        filter: { rules: 'any', s: { Image: '*' }, condition: 's' },
      }),
    ),
  );
  expect((await sandbox.waitForAlert('action:rules-narrowed')).picket.notified).toBe(true);
});

test('a replay reads a history of an older format without migrating it', async () => {
  const { sandbox, runReplay, recordingPath } = createFixture();
  const releasedPath = extractReleasedHistory(createTemporaryDirectory());
  mkdirSync(sandbox.dataDirectory);
  const path = join(sandbox.dataDirectory, 'history.db');
  copyFileSync(releasedPath, path);
  expect((await sandbox.runCli('exceptions', '--json')).status).toBe(0);
  expect((await runReplay(recordingPath)).length).toBeGreaterThan(0);
  expect(readFileSync(path).equals(readFileSync(releasedPath))).toBe(true);
});
