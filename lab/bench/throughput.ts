// Measures event throughput through detection and storage, and disk use per event.
import { execFile, execFileSync } from 'node:child_process';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { openForReading } from '../../electron/agent/store/database.ts';
import { RecordReader } from '../../electron/agent/store/record-reader.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { readLines } from '../data.ts';
import { OTRF_WINDOWS } from '../recordings.ts';
import { formatMilliseconds, printTable } from '../report.ts';
import { BenchInstance, requireConfinement, timeProcess } from './bench-instance.ts';
import { getCpuSeconds } from './usage.ts';

const DURATION_SECONDS = Number(process.env.PICKET_BENCH_SECONDS ?? 60);
const RATES = (process.env.PICKET_BENCH_RATES ?? '2500 25000 35000').split(' ').map(Number);

/** Returns the connection count. The destinations are documentation addresses, routed to this namespace's loopback. */
export async function generateConnections(rate: number, seconds: number): Promise<number> {
  requireConfinement();
  execFileSync('ip', ['route', 'replace', 'local', '198.51.100.0/24', 'dev', 'lo']);
  const script = getPackagePath('lab', 'bench', 'connection-load.ts');
  const { stdout } = await promisify(execFile)(process.execPath, [
    ...process.execArgv,
    script,
    `${rate}`,
    `${seconds}`,
  ]);
  return Number(stdout);
}

export async function benchThroughput(): Promise<void> {
  const rows = [];
  for (const rate of RATES) {
    const bench = new BenchInstance({ allSensors: true, settings: { retention: { megabytes: 4096 } } });
    bench.installSigmaHqRules();
    await bench.start();
    const history = new RecordReader(openForReading(bench.instance.database)!);
    const startCpuSeconds = getCpuSeconds(bench.agentProcess!.pid!);
    const connectionCount = await generateConnections(rate, DURATION_SECONDS);
    const loadEndTime = performance.now();
    let lastStoreTime = loadEndTime;
    for (let lastSequence = history.getLastSequence(); performance.now() - lastStoreTime < 2000; await sleep(10))
      if (lastSequence < (lastSequence = history.getLastSequence())) lastStoreTime = performance.now();
    const usedCpuSeconds = getCpuSeconds(bench.agentProcess!.pid!) - startCpuSeconds;
    const { sensors } = (await RpcClient.fetchStatus(bench.instance))!;
    await bench.stop();
    let storedCount = 0;
    for (const batch of history.iterateBatches({ kind: 'event', query: 'action:connect port:443' }, 'oldest'))
      storedCount += batch.length;
    rows.push({
      'a second': formatInteger(rate),
      made: formatInteger(connectionCount),
      stored: formatInteger(storedCount),
      'reported lost': formatInteger(sensors.reduce((sum, { lost }) => sum + lost, 0)),
      'last one stored after': formatMilliseconds((lastStoreTime - loadEndTime) / 1000),
      'CPU for each': `${Math.round((1e6 * usedCpuSeconds) / storedCount)} µs`,
    });
  }
  printTable(`Connections for ${DURATION_SECONDS} s, from the kernel to the history`, rows);
}

export function benchImport(): void {
  const lines = readLines(OTRF_WINDOWS);
  const rows = [1, 10].map((repeatCount) => {
    const bench = new BenchInstance();
    const { data } = bench.instance;
    const recordingPath = join(bench.root, 'events.jsonl');
    writeFileSync(recordingPath, `${lines.join('\n')}\n`.repeat(repeatCount));
    const eventCount = repeatCount * lines.length;
    const measureReplayRate = (...options: string[]): string =>
      formatInteger(
        Math.round(eventCount / timeProcess(bench.buildCommand('replay', recordingPath, ...options)) / 100) * 100,
      );
    const rates = { 'replay, a second': measureReplayRate(), 'with --import': measureReplayRate('--import') };
    const totalBytes = readdirSync(data).reduce((sum, name) => sum + statSync(join(data, name)).size, 0);
    return {
      events: formatInteger(eventCount),
      ...rates,
      'bytes on disk for each': Math.round(totalBytes / eventCount),
    };
  });
  printTable("OTRF's Windows events, as whole commands", rows);
}
