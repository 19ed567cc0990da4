import { hash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openForWriting } from '../../electron/agent/store/open-for-writing.ts';
import { RecordWriter } from '../../electron/agent/store/record-writer.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { OpenSearch } from '../../lab/bench/opensearch.ts';
import {
  ForwardingSandbox,
  createNumberedEvents,
  extractEventNumbers,
  streamWithKills,
  createRange,
} from '../support/forwarding.ts';
import { EICAR } from '../support/samples.ts';
import { terminateProcess, parseLines, runPicket } from '../support/sandbox.ts';

const server = new OpenSearch();
beforeAll(() => server.start());
afterAll(() => server.remove());

const createDestination = (index: string) => ({ type: 'opensearch', url: server.url, index });
const runFleetCommand = (index: string, ...args: string[]) =>
  runPicket(['fleet', ...args, '--url', server.url, '--index', index]);

async function queryFleet(index: string, ...args: string[]) {
  await server.sendRequest('POST', '_refresh');
  const { stdout, stderr } = await runFleetCommand(index, ...args, '--json');
  expect(stderr).toBe('');
  return parseLines<{ host: string; incident: string; severity: string; paths: string[] }>(stdout);
}

async function fetchAllRecords(indices: string) {
  type Hit = { _source: { message: string }; sort: unknown[] };
  const allHits: Hit[] = [];
  await server.sendRequest('POST', '_refresh');
  for (let page: Hit[] | undefined; page?.length !== 0; allHits.push(...page)) {
    const body = {
      size: 10_000,
      _source: ['message'],
      sort: ['event.sequence', '_doc'],
      search_after: allHits.at(-1)?.sort,
    };
    page = (await server.sendRequest<{ hits: { hits: Hit[] } }>('POST', `${indices}/_search`, body)).hits.hits;
  }
  return allHits.map(({ _source }) => _source);
}

test('100,000 events are each stored once, though OpenSearch and the agent are each killed', async () => {
  expect((await runFleetCommand('stream', 'setup')).status).toBe(0);
  const sandbox = await streamWithKills(100_000, createDestination('stream'), () =>
    server.kill().then(() => server.start()),
  );
  expect(extractEventNumbers(await fetchAllRecords('stream-events-*'))).toEqual(createRange(100_000));

  // A renamed destination restarts from the first record.
  sandbox.configureForwarding([{ ...createDestination('stream'), name: 'again', events: 'pid:<5000' }]);
  await expect
    .poll(() => sandbox.getForwardingStatus(), { timeout: 60_000 })
    .toMatchObject({ name: 'again', lag: 0, lost: 0 });
  await server.sendRequest('POST', '_refresh');
  expect(await server.sendRequest('GET', 'stream-events-*/_count')).toMatchObject({ count: 100_000 });
});

test('records with invalid UTF-8, oversized fields or scoped addresses are stored', async () => {
  await runFleetCommand('odd', 'setup', '--shards', '2');
  const sandbox = await new ForwardingSandbox([createDestination('odd')]).start();
  writeFileSync(Buffer.from(`${sandbox.watchedDirectory}/caf\xe9`, 'latin1'), 'x');
  await sandbox.waitForEvent('category:file');
  const [event] = createNumberedEvents(0, 1);
  await sandbox.importRecords([
    { ...event, process: { ...event.process!, command_line: '€'.repeat(100_000) } },
    { ...event, source: { ip: 'fe80::1%eth0' }, '@timestamp': '1970-01-01T00:00:00.000Z' },
  ]);
  await sandbox.waitUntilForwarded();
  expect((await fetchAllRecords('odd-events-*')).map(({ message }) => message)).toEqual([
    expect.stringContaining('caf\\xe9'),
    'start 0',
    'start 0',
  ]);
  expect(await server.sendRequest('GET', '_cat/indices/odd-events-1970*?format=json')).toMatchObject([{ pri: '2' }]);
});

test('indices from before the template are named, and give no wrong answer', async () => {
  await (await new ForwardingSandbox([createDestination('early')]).start()).waitUntilForwarded();
  const expectedFailure = { status: 2, stderr: expect.stringContaining("without Picket's template: early-alerts-") };
  expect([await runFleetCommand('early', 'setup'), await runFleetCommand('early', 'incidents')]).toMatchObject([
    expectedFailure,
    expectedFailure,
  ]);
});

test('incidents open, merge, close and reopen, over more than one page', async () => {
  await runFleetCommand('paged', 'setup');
  const sandbox = new ForwardingSandbox([createDestination('paged')]);
  const commonFields = { '@timestamp': new Date().toISOString(), message: 'Something happened' };
  const createAlert = (incident: string, overrides: object = {}): PicketRecord => ({
    ...commonFields,
    event: { kind: 'alert', category: 'file', action: 'change' },
    picket: { detector: 'rule', severity: 'medium', reasons: [], advice: '', incident, ...overrides },
  });
  const createReviewEvent = (action: string, ...incidents: string[]): PicketRecord => ({
    ...commonFields,
    event: { kind: 'event', category: 'host', action },
    picket: { incidents },
  });
  const incidentIds = createRange(2200).map((index) => `a${String(index).padStart(4, '0')}`);
  mkdirSync(sandbox.dataDirectory, { mode: 0o700 });
  const database = openForWriting(join(sandbox.dataDirectory, 'history.db'), (openedDatabase) => openedDatabase);
  const writer = new RecordWriter(database);
  writer.commit([
    ...incidentIds.map((id) => createAlert(id)),
    createReviewEvent('acknowledged', ...incidentIds.slice(0, 1000)),
    createReviewEvent('resolved', ...incidentIds.slice(1000, 1100)),
    ...['merged', 'again', 'reopened', 'noted'].map((id) => createAlert(id)),
    createAlert('quiet', { quiet: true }),
    createAlert('low', { severity: 'low' }),
    createAlert('worse', { merged: ['merged'], severity: 'critical' }),
    createAlert('worse'),
    createReviewEvent('resolved', 'again', 'reopened'),
    createAlert('again'),
    createReviewEvent('reopened', 'reopened'),
    createReviewEvent('noted', 'noted', 'a0000'),
  ]);
  writer.close();
  database.close();
  await (await sandbox.start()).waitUntilForwarded();
  const openIncidents = await queryFleet('paged', 'incidents');
  expect(openIncidents[0]).toMatchObject({ incident: 'worse', severity: 'critical' });
  expect(openIncidents.map(({ incident }) => incident).sort()).toEqual([
    ...incidentIds.slice(1100),
    'again',
    'noted',
    'reopened',
    'worse',
  ]);
});

test('the queries give the right answers for 20 agents', async () => {
  await runFleetCommand('picket', 'setup');
  const formatHostName = (index: number) => `desk-${String(index).padStart(2, '0')}`;
  const sandboxes: ForwardingSandbox[] = [];
  for (const index of createRange(20)) {
    const hostnamePrefix = ['unshare', '--uts', 'sh', '-c', `hostname ${formatHostName(index)} && exec "$@"`, 'sh'];
    sandboxes.push(
      await new ForwardingSandbox([createDestination('picket')], { heartbeat_seconds: 2 }).start(hostnamePrefix),
    );
  }
  const [infectedIndices, tamperedIndices, reviewedIndices, silentIndices] = [
    [1, 4, 7, 12, 19],
    [2, 4, 9, 15],
    [7, 9],
    [3, 12, 16],
  ];
  for (const index of infectedIndices) writeFileSync(join(sandboxes[index].watchedDirectory, `sample-${index}`), EICAR);
  for (const index of tamperedIndices)
    writeFileSync(join(sandboxes[index].integrityDirectory, 'sshd_config'), 'changed');
  for (const index of infectedIndices) await sandboxes[index].waitForAlert('detector:scan');
  for (const index of tamperedIndices) await sandboxes[index].waitForAlert('detector:integrity');
  for (const index of reviewedIndices) await sandboxes[index].runCli('incidents', 'review', '--all');

  const expected: string[] = [];
  for (const [index, sandbox] of sandboxes.entries()) {
    await sandbox.waitUntilForwarded();
    const agent = (await sandbox.connect())!;
    for (const { alert } of await agent.call('incidents', { state: 'open', limit: 100 }))
      expected.push(`${formatHostName(index)} ${alert.picket.incident} ${alert.picket.severity}`);
    agent.close();
  }
  const openIncidents = await queryFleet('picket', 'incidents');
  expect(openIncidents.map(({ host, incident, severity }) => `${host} ${incident} ${severity}`).sort()).toEqual(
    expected.sort(),
  );
  expect(new Set(openIncidents.map(({ host }) => host))).toEqual(new Set([1, 2, 4, 12, 15, 19].map(formatHostName)));

  const hashMatches = await queryFleet('picket', 'hash', hash('sha256', EICAR).toUpperCase());
  expect(Object.fromEntries(hashMatches.map(({ host, paths }) => [host, paths]))).toEqual(
    Object.fromEntries(
      infectedIndices.map((index) => [
        formatHostName(index),
        [join(sandboxes[index].watchedDirectory, `sample-${index}`)],
      ]),
    ),
  );
  expect(await queryFleet('picket', 'hash', hash('sha256', 'nowhere'))).toEqual([]);

  expect(await queryFleet('picket', 'silent')).toEqual([]);
  await terminateProcess(sandboxes[3].agent, 'SIGKILL');
  await sandboxes[12].stop();
  sandboxes[16].agent.kill('SIGSTOP');
  await expect
    .poll(async () => (await queryFleet('picket', 'silent', '--since', '10s')).map(({ host }) => host).sort(), {
      timeout: 40_000,
      interval: 1000,
    })
    .toEqual(silentIndices.map(formatHostName));
  const templateResult = await server.sendRequest('POST', 'picket-heartbeats-*/_search/template', {
    id: 'picket-silent-machines',
    params: { since: 'now-10s' },
  });
  expect(templateResult).toMatchObject({ aggregations: { page: { buckets: { length: 3 } } } });
  for (const args of [['incidents'], ['silent', '--since', '10s'], ['hash', hash('sha256', EICAR)]])
    expect(await runFleetCommand('picket', ...args)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('desk-12'),
    });
});
