// The window's searches and histograms, and the commands that read the history.
import { existsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { findAllRecords } from '../../electron/instance/paging.ts';
import { pickRandom, createSeededRandom } from '../../electron/ml/random.ts';
import { getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import type { HistoryFilter } from '../../electron/protocol/history.ts';
import { formatQueryTerm } from '../../electron/protocol/query.ts';
import { CATEGORIES, type Stored } from '../../electron/protocol/events/record.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { DAY_MS } from '../../electron/common/time.ts';
import { formatMilliseconds, formatPercent, printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';
import { generateRecords, fillHistory, HISTORY_SPAN_MS, takeItems } from './synthetic-history.ts';

const ROUND_COUNT = 20;
const PAGE_SIZE = 100;
const BUCKET_COUNT = 72;
const INGESTION = { batchSize: 50, intervalMs: 100 };

const random = createSeededRandom(8);
const pickChoice = <T>(choices: readonly T[]): T => pickRandom(choices, random);
const pickWord = (record: Stored): string =>
  pickChoice(JSON.stringify([record.message, record.process?.executable, record.file?.path]).match(/[a-z]{4,}/gi)!);

/** Each builds a filter from the values of two random records. */
const SEARCHES: Record<string, (record: Stored, otherRecord: Stored) => HistoryFilter> = {
  'kind of record': () => pickChoice([{}, { kind: 'alert' }, { category: pickChoice(CATEGORIES) }]),
  'one day': (record) => ({
    since: Date.parse(record['@timestamp']),
    until: Date.parse(record['@timestamp']) + DAY_MS,
  }),
  'a word': (record) => ({ query: pickWord(record) }),
  'two words': (record, otherRecord) => ({ query: `${pickWord(record)} ${pickWord(otherRecord)}` }),
  'a word that is nowhere': () => ({
    query: random()
      .toString(36)
      .slice(2, 6 + Math.floor(random() * 6))
      .replace(/\d/g, 'q'),
  }),
  'a hash or id, as text': (record) => ({ query: record.file?.hash?.sha256 ?? record.process?.entity_id }),
  'all about a process': ({ process }) => ({
    query: `entity:${process?.entity_id} OR parent_entity:${process?.entity_id}`,
  }),
  'all about a file or program': ({ file, process }) => ({
    query: file ? formatQueryTerm('path', file.path) : formatQueryTerm('exe', process?.executable ?? ''),
  }),
  'two fields': (record, otherRecord) => ({
    query: `${formatQueryTerm('process', record.process?.name ?? '')} action:${otherRecord.event.action}`,
  }),
  'a range or NOT': (record) => ({
    query: pickChoice([
      'severity:>=high',
      `pid:>${record.process?.pid}`,
      'port:>60000',
      `NOT ${pickWord(record)}`,
      `-action:${record.event.action}`,
    ]),
  }),
};

async function timePromise(promise: Promise<unknown>): Promise<number> {
  const startTime = performance.now();
  await promise;
  return (performance.now() - startTime) / 1000;
}

async function benchWindow(agent: RpcClient, recordCount: number): Promise<void> {
  const liveRecords = generateRecords(() => Date.now());
  const firstBatch = takeItems(liveRecords, INGESTION.batchSize);
  const ingestTimer = setInterval(
    () => void agent.call('importRecords', { records: takeItems(liveRecords, firstBatch.length) }),
    INGESTION.intervalMs,
  );
  const fetchRandomRecord = async (): Promise<Stored> =>
    (await findAllRecords(agent, { before: 2 + Math.floor(random() * recordCount), limit: 1 }))[0]!;
  const samples: { search: string; filter: HistoryFilter; page: number; histogram: number; exact: boolean }[] = [];
  for (const [search, createFilter] of Object.entries(SEARCHES)) {
    for (let round = 0; round < ROUND_COUNT; round++) {
      const filter = createFilter(await fetchRandomRecord(), await fetchRandomRecord());
      const page = await timePromise(findAllRecords(agent, { ...filter, limit: PAGE_SIZE }));
      const histogramPromise = agent.call('histogram', { ...filter, bars: BUCKET_COUNT });
      samples.push({
        search,
        filter,
        page,
        histogram: await timePromise(histogramPromise),
        exact: (await histogramPromise).exact,
      });
    }
  }
  clearInterval(ingestTimer);
  await sleep(1000);
  const rows = [...Object.keys(SEARCHES), 'all'].map((search) => {
    const searchSamples = samples.filter((sample) => search === 'all' || sample.search === search);
    const formatPercentiles = (key: 'page' | 'histogram'): string =>
      [0.5, 0.95, 1]
        .map((fraction) =>
          formatInteger(
            Math.round(1000 * getQuantile(sortAscending(searchSamples.map((sample) => sample[key])), fraction)),
          ),
        )
        .join(' / ');
    return {
      search,
      'first page': formatPercentiles('page'),
      histogram: formatPercentiles('histogram'),
      'exact at once': formatPercent(searchSamples.filter(({ exact }) => exact).length, searchSamples.length, 0),
    };
  });
  const rate = (1000 * INGESTION.batchSize) / INGESTION.intervalMs;
  printTable(
    `${formatInteger(recordCount)} records, and ${rate} more each second. Median / 95th percentile / slowest, in ms`,
    rows,
  );
  const slowestSamples = samples.sort((a, b) => b.page - a.page).slice(0, 12);
  printTable(
    'The slowest pages',
    slowestSamples.map(({ filter, page }) => ({ filter: JSON.stringify(filter), time: formatMilliseconds(page) })),
  );
}

/** `PICKET_BENCH_RECORDS` sets the record count. `PICKET_BENCH_DATA` names a data directory to reuse across runs. */
export async function benchHistory(): Promise<void> {
  const recordCount = Number(process.env.PICKET_BENCH_RECORDS ?? 10_000_000);
  const settings = {
    learning: { enabled: false },
    retention: { days: (2 * HISTORY_SPAN_MS) / DAY_MS, megabytes: 100_000 },
  };
  const bench = new BenchInstance({ settings, data: process.env.PICKET_BENCH_DATA });
  if (!existsSync(bench.instance.database)) await fillHistory(bench.instance, recordCount);
  const bytesPerRecord = Math.round(statSync(bench.instance.database).size / recordCount);
  const startupSeconds = await bench.start();
  const agent = (await RpcClient.open(bench.instance))!;
  await benchWindow(agent, recordCount);
  agent.close();

  const formatMedianTime = (command: string[]): string =>
    formatMilliseconds(computeMedian(Array.from({ length: 5 }, () => timeProcess(command))));
  const commands = [
    ['status'],
    ['events', 'powershell'],
    ['events', 'nothing-has-this'],
    ['alerts', '--since', '1d'],
    ['incidents'],
  ];
  printTable(
    `Whole commands, median of 5. The agent started in ${formatMilliseconds(startupSeconds)}, and a record takes ${bytesPerRecord} bytes`,
    [
      { command: 'Node alone', time: formatMedianTime([process.execPath, '-e', '']) },
      ...commands.map((commandArguments) => ({
        command: commandArguments.join(' '),
        time: formatMedianTime(bench.buildCommand(...commandArguments)),
      })),
      { command: 'verify, once', time: formatMilliseconds(timeProcess(bench.buildCommand('verify'))) },
    ],
  );
  await bench.stop();
}
