// Measures the latency from a trigger to its stored alert.
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openForReading } from '../../electron/agent/store/database.ts';
import { RecordReader } from '../../electron/agent/store/record-reader.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { createSeededRandom } from '../../electron/ml/random.ts';
import { getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import { printTable } from '../report.ts';
import { BenchInstance } from './bench-instance.ts';
import { generateConnections } from './throughput.ts';

const ROUND_COUNT = Number(process.env.PICKET_BENCH_ROUNDS ?? 200);
const TRIGGER_INTERVAL = { minMs: 40, jitterMs: 60 };
const BACKGROUND_RATE = 2500;
/** Longer than the idle timeout of the agent's helper processes. */
const IDLE_WAIT_MS = 35_000;
const EICAR = ['X5O!P%@AP[4\\PZX54(P^)7CC)7}$EICAR', 'STANDARD-ANTIVIRUS-TEST-FILE!$H+H*'].join('-');

/** Each trigger includes `marker`, which then appears in its alert. */
const TRIGGERS: Record<string, (bench: BenchInstance, marker: string) => unknown> = {
  // The URL is only a command-line argument: no connection is made.
  program: (_, marker) =>
    spawn('sh', ['-c', 'sleep 0.3; :', '-o', `stratum+tcp://${marker}.invalid`], { stdio: 'ignore' }),
  'guarded file': ({ watchedDirectory }, marker) => writeFileSync(join(watchedDirectory, marker), 'changed'),
  'EICAR file': ({ inboxDirectory }, marker) => writeFileSync(join(inboxDirectory, marker), EICAR),
};

async function measureAlertDelay(
  bench: BenchInstance,
  history: RecordReader,
  triggerName: string,
  marker: string,
): Promise<number> {
  let afterSequence = history.getLastSequence('alert');
  const startTime = performance.now();
  TRIGGERS[triggerName]!(bench, marker);
  for (; performance.now() - startTime < IDLE_WAIT_MS; await sleep(1)) {
    if (history.getLastSequence('alert') === afterSequence) continue;
    const delay = performance.now() - startTime;
    const alerts = await history.searchRecords({ kind: 'alert', after: afterSequence }, Infinity);
    if (JSON.stringify(alerts).includes(marker)) return delay;
    afterSequence = alerts[0]!.event.sequence;
  }
  throw new Error(`No alert for trigger "${triggerName}" within ${IDLE_WAIT_MS} ms.`);
}

export async function benchLatency(): Promise<void> {
  const random = createSeededRandom(1);
  const rows: Record<string, string>[] = [];
  let markerCount = 0;
  for (const portable of [false, true]) {
    const bench = new BenchInstance({ allSensors: true, integrity: true, portable });
    bench.installSigmaHqRules();
    await bench.start();
    const history = new RecordReader(openForReading(bench.instance.database)!);
    const [fileSensor, processSensor] = (await RpcClient.fetchStatus(bench.instance))!.sensors;
    const addRow = async (state: string, roundCount: number): Promise<void> => {
      const row: Record<string, string> = { 'back ends': `${fileSensor!.backend}, ${processSensor!.backend}`, state };
      for (const triggerName of Object.keys(TRIGGERS)) {
        const delays: number[] = [];
        for (; delays.length < roundCount; await sleep(TRIGGER_INTERVAL.minMs + TRIGGER_INTERVAL.jitterMs * random()))
          delays.push(await measureAlertDelay(bench, history, triggerName, `act${++markerCount}x`));
        const fractions = roundCount > 1 ? [0.5, 0.99] : [0.5];
        row[triggerName] = fractions
          .map((fraction) => Math.round(getQuantile(sortAscending(delays), fraction)))
          .join(' / ');
      }
      rows.push(row);
    };
    await addRow('calm', portable ? ROUND_COUNT / 2 : ROUND_COUNT);
    if (!portable) {
      const loadPromise = generateConnections(BACKGROUND_RATE, 0.3 * ROUND_COUNT);
      await addRow('beside 2,500 events a second', ROUND_COUNT);
      await loadPromise;
      await sleep(IDLE_WAIT_MS);
      await addRow('the first after a rest', 1);
    }
    await bench.stop();
  }
  printTable('From the act to the stored alert: median / 99th percentile, in ms', rows);
}
