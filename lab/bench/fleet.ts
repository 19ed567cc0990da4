// Measures the size of forwarded records, on the wire and in OpenSearch, and the agent's CPU time for forwarding.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { getDataPath } from '../data.ts';
import { printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';
import { OpenSearch } from './opensearch.ts';

const HOST_COUNT = 10_000;
const SILENT_HOST_COUNT = 100;
/** A desktop host sends small batches, which compress less. */
const RECORDS_PER_REQUEST = 20;
/** Copies, hashes and searches real files with real programs. */
const WORKLOAD_SCRIPT = `cp -r "$1" "$2" && find "$2" -name '*.ts' -exec sha256sum {} ';' -exec grep -c import {} ';' -exec wc -l {} ';' -exec gzip -k {} ';'`;

type ForwardedRecord = PicketRecord & { agent: object };

function configureForwarding({ instance }: BenchInstance, destinations: object[]): void {
  writeFileSync(
    instance.config,
    JSON.stringify({ ...(JSON.parse(readFileSync(instance.config, 'utf8')) as object), forward: { to: destinations } }),
  );
}

/** Runs the agent until the forwarding lag is 0. Returns its CPU seconds, including startup. */
async function drainBacklog(bench: BenchInstance): Promise<number> {
  await bench.start();
  while ((await RpcClient.fetchStatus(bench.instance))?.forwarding?.[0]?.lag !== 0) await sleep(500);
  const agent = (await RpcClient.open(bench.instance))!;
  const { processorSeconds } = await agent.call('cost', {}).finally(() => agent.close());
  await bench.stop();
  return processorSeconds;
}

async function collectForwardedRecords(bench: BenchInstance): Promise<ForwardedRecord[]> {
  const path = join(bench.root, 'forwarded.jsonl');
  configureForwarding(bench, [{ type: 'file', path }]);
  await drainBacklog(bench);
  return readFileSync(path, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line) as ForwardedRecord);
}

function importRecording(name: string): BenchInstance {
  const bench = new BenchInstance();
  timeProcess(bench.buildCommand('replay', '--import', getDataPath(`host/${name}/events.jsonl.gz`)));
  return bench;
}

async function recordLiveWorkload(): Promise<BenchInstance> {
  const bench = new BenchInstance();
  await bench.start();
  execFileSync('sh', ['-c', WORKLOAD_SCRIPT, 'sh', getPackagePath('electron'), bench.watchedDirectory], {
    stdio: 'ignore',
  });
  await sleep(5000);
  await bench.stop();
  return bench;
}

function splitIntoChunks<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

function formatBulkRequest(records: ForwardedRecord[]): string {
  return records
    .map((record) => `{"create":{"_id":"${randomBytes(15).toString('base64url')}"}}\n${JSON.stringify(record)}\n`)
    .join('');
}

async function measureRecordSizes(
  server: OpenSearch,
  index: string,
  records: ForwardedRecord[],
  recordsPerRequest = RECORDS_PER_REQUEST,
): Promise<Record<string, string>> {
  for (const chunk of splitIntoChunks(records, 1000)) {
    const response = await fetch(`${server.url}/${index}/_bulk`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-ndjson' },
      body: formatBulkRequest(chunk),
    });
    if (((await response.json()) as { errors?: boolean }).errors !== false)
      throw new Error(`Bulk request to index ${index} reported errors.`);
  }
  for (const step of ['_refresh', '_forcemerge?max_num_segments=1', '_flush', '_refresh'])
    await server.sendRequest('POST', `${index}/${step}`);
  const segments = await server.sendRequest<{ size: string }[]>('GET', `_cat/segments/${index}?format=json&bytes=b`);
  const formatMeanSize = (sizes: number[]): string =>
    `${Math.round(sizes.reduce((sum, size) => sum + size) / records.length)} B`;
  return {
    count: String(records.length),
    JSON: formatMeanSize(records.map((record) => Buffer.byteLength(JSON.stringify(record)))),
    sent: formatMeanSize(
      splitIntoChunks(records, recordsPerRequest).map((chunk) => gzipSync(formatBulkRequest(chunk)).length),
    ),
    indexed: formatMeanSize(segments.map(({ size }) => Number(size))),
  };
}

/** Copies `templateHeartbeat`, with new values for the host-specific fields. */
function createHeartbeat(templateHeartbeat: ForwardedRecord, hostIndex: number): ForwardedRecord {
  const createRandomText = (byteCount: number): string => randomBytes(byteCount).toString('base64url');
  const [id, time] = [String(hostIndex).padStart(32, '0'), new Date().toISOString()];
  const checkpoint = {
    history: id,
    sequence: hostIndex,
    head: createRandomText(32),
    time,
    key: createRandomText(32),
    signature: createRandomText(64),
  };
  return {
    ...templateHeartbeat,
    '@timestamp': time,
    event: { ...templateHeartbeat.event, id: createRandomText(15) },
    host: { ...templateHeartbeat.host, name: `desk-${hostIndex}` },
    agent: { ...templateHeartbeat.agent, id },
    picket: { ...templateHeartbeat.picket, checkpoint },
  } as ForwardedRecord;
}

async function measureFleet(server: OpenSearch): Promise<void> {
  const administrator = new BenchInstance();
  const buildFleetCommand = (...args: string[]): string[] =>
    administrator.buildCommand('fleet', '--url', server.url, ...args);
  timeProcess(buildFleetCommand('setup'));
  const [laptopRecords, attackRecords, linuxRecords] = [
    await collectForwardedRecords(importRecording('windows-laptop-intrusion')),
    await collectForwardedRecords(importRecording('otrf-windows')),
    await collectForwardedRecords(await recordLiveWorkload()),
  ];
  const filterEvents = (records: ForwardedRecord[], category: string): ForwardedRecord[] =>
    records.filter(({ event }) => event.kind === 'event' && event.category === category);
  const samples = {
    'program starts, Windows laptop': filterEvents(laptopRecords, 'process'),
    'connections, OTRF': filterEvents(attackRecords, 'network'),
    'file events, OTRF': filterEvents(attackRecords, 'file'),
    'program starts and ends, Linux': filterEvents(linuxRecords, 'process'),
    'file events, Linux': filterEvents(linuxRecords, 'file'),
    'alerts, laptop and OTRF': [...laptopRecords, ...attackRecords].filter(({ event }) => event.kind === 'alert'),
  };
  const rows = [];
  for (const [name, records] of Object.entries(samples))
    rows.push({ records: name, ...(await measureRecordSizes(server, `picket-events-${rows.length}`, records)) });
  const templateHeartbeat = linuxRecords.findLast(({ event }) => event.action === 'heartbeat')!;
  const createHeartbeats = (count: number): ForwardedRecord[] =>
    Array.from({ length: count }, (_, hostIndex) => createHeartbeat(templateHeartbeat, hostIndex));
  rows.push({
    records: 'heartbeats',
    ...(await measureRecordSizes(server, 'picket-heartbeats-0', createHeartbeats(HOST_COUNT), 1)),
  });
  printTable('Bytes for each record', rows);

  const startTimestamp = new Date().toISOString();
  await measureRecordSizes(server, 'picket-heartbeats-1', createHeartbeats(HOST_COUNT - SILENT_HOST_COUNT));
  const seconds = computeMedian(
    [0, 1, 2].map(() => timeProcess(buildFleetCommand('silent', '--since', startTimestamp))),
  );
  console.log(`Finding ${SILENT_HOST_COUNT} silent machines among ${HOST_COUNT}: ${seconds.toFixed(1)} s`);

  // The recordings span years, and making an index for each day would take most of the time.
  const [backlogInstance, currentTimestamp] = [new BenchInstance(), new Date().toISOString()];
  const recordingPath = join(backlogInstance.root, 'today.jsonl');
  const backlogEvents = ['process', 'network', 'file'].flatMap((category) => filterEvents(attackRecords, category));
  writeFileSync(
    recordingPath,
    backlogEvents.map((record) => `${JSON.stringify({ ...record, '@timestamp': currentTimestamp })}\n`).join(''),
  );
  timeProcess(backlogInstance.buildCommand('replay', '--import', recordingPath));
  configureForwarding(backlogInstance, [{ type: 'opensearch', url: server.url }]);
  const [backlogCpuSeconds, idleCpuSeconds] = [
    await drainBacklog(backlogInstance),
    await drainBacklog(backlogInstance),
  ];
  const microsecondsPerRecord = Math.round((1e6 * (backlogCpuSeconds - idleCpuSeconds)) / backlogEvents.length);
  console.log(
    `The agent's CPU for each of ${backlogEvents.length} records that it sends to OpenSearch: ${microsecondsPerRecord} µs`,
  );
}

export async function benchFleet(): Promise<void> {
  if (!process.env.PICKET_OPENSEARCH) return console.log('The fleet benchmark is skipped without PICKET_OPENSEARCH.');
  const server = new OpenSearch();
  await server.start();
  await measureFleet(server).finally(() => server.remove());
}
