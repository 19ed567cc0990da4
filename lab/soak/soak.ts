// Runs the agent under mixed load and one fault after another. Usage: npm run soak -- [MINUTES]
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { verifyHistory } from '../../electron/agent/store/chain/verify.ts';
import { openForReading } from '../../electron/agent/store/database.ts';
import { describeError } from '../../electron/common/errors.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { MINUTE_MS, SECOND_MS } from '../../electron/common/time.ts';
import { computeMedian } from '../bench/bench-instance.ts';
import { getMemoryMegabytes, countOpenHandles, countThreads } from '../bench/usage.ts';
import { printTable } from '../report.ts';
import { FAULTS } from './faults.ts';
import { runLoad } from './load.ts';
import { SoakHarness, waitUntil } from './soak-harness.ts';

const PERIOD_COUNT = 6;
const SAMPLE_INTERVAL_MS = 2 * SECOND_MS;
const FAULT_INTERVAL_MS = 20 * SECOND_MS;
const MAX_FAULT_DURATION_MS = 2 * MINUTE_MS;
/** Limit on the last third's median over the middle third's. The first third is warm-up for the bounded caches. */
const MAX_GROWTH_RATIO = 1.1;
const METRICS = { 'PSS, MB': getMemoryMegabytes, 'open handles': countOpenHandles, threads: countThreads };

const minutes = Number(process.argv[2] ?? 30);
if (!(minutes >= 3)) throw new Error(`MINUTES must be a number of at least 3, got "${process.argv[2]}".`);
const failures: string[] = [];
const harness = new SoakHarness();

async function injectFault(name: string, marker: string): Promise<Record<string, string>> {
  const afterSequence = await harness.getLastSequence();
  // The URL is only a command-line argument: no connection is made.
  const triggerAlert = (): unknown => spawn('sh', ['-c', ':', '-o', `stratum+tcp://${marker}.invalid`]);
  const message = await FAULTS[name]!(harness, triggerAlert, afterSequence);
  const faultEndTime = performance.now();
  await harness.waitForMessage(`kind:alert ${marker}`, afterSequence);
  await waitUntil('the problems to end', async () => (await harness.getProblems()).length === 0);
  const seconds = (performance.now() - faultEndTime) / SECOND_MS;
  return {
    fault: name,
    'it said': message.replaceAll(harness.directory, ''),
    'well again after': `${seconds.toFixed(1)} s`,
  };
}

async function injectFaults(endTime: number): Promise<Record<string, string>[]> {
  const names = Object.keys(FAULTS);
  const rows = [];
  for (let count = 0; performance.now() + MAX_FAULT_DURATION_MS < endTime; count++) {
    const name = names[count % names.length]!;
    await sleep(FAULT_INTERVAL_MS);
    console.error(`${name}…`);
    const row = await injectFault(name, `fault${count}x`).catch((error: unknown) => {
      console.error(failures[failures.push(`${name}: ${describeError(error)}`) - 1]);
    });
    if (row) rows.push(row);
  }
  return rows;
}

function reportUsage(samples: number[][]): void {
  const computeWindowMedian = (column: number, startFraction: number, endFraction: number): number =>
    computeMedian(
      samples.slice(startFraction * samples.length, endFraction * samples.length).map((sample) => sample[column]!),
    );
  const rows = Object.keys(METRICS).map((metric, column) => {
    if (computeWindowMedian(column, 2 / 3, 1) > MAX_GROWTH_RATIO * computeWindowMedian(column, 1 / 3, 2 / 3))
      failures.push(`${metric} grew.`);
    const periods = Array.from({ length: PERIOD_COUNT }, (_, period): [string, number] => [
      `to ${Math.round(((period + 1) * minutes * 10) / PERIOD_COUNT) / 10} min`,
      Math.round(computeWindowMedian(column, period / PERIOD_COUNT, (period + 1) / PERIOD_COUNT)),
    ]);
    return { median: metric, ...Object.fromEntries(periods) };
  });
  printTable('The agent and its children', rows);
}

function reportHistory(): void {
  const database = openForReading(harness.bench.instance.database)!;
  const { intact, records, removed } = verifyHistory(database);
  if (!intact) failures.push('History verification failed.');
  if (database.pragma('integrity_check', { simple: true }) !== 'ok') failures.push('PRAGMA integrity_check failed.');
  database.close();
  console.log(
    `\nStored ${formatInteger(records + removed)} records, of which retention removed ${formatInteger(removed)}.`,
  );
}

await harness.start();
const samples: number[][] = [];
const sampleTimer = setInterval(
  () => samples.push(Object.values(METRICS).map((readMetric) => readMetric(harness.pid))),
  SAMPLE_INTERVAL_MS,
);
const [faultRows] = await Promise.all([
  injectFaults(performance.now() + minutes * MINUTE_MS),
  runLoad(harness, 60 * minutes),
]);
clearInterval(sampleTimer);
if (harness.bench.agentProcess!.exitCode !== null) throw new Error(`The agent stopped: ${harness.bench.stderrText}`);
await harness.bench.stop();
printTable('Faults', faultRows);
reportUsage(samples);
reportHistory();
console.log(failures.length === 0 ? 'Passed.' : `Failed:\n${failures.join('\n')}`);
process.exitCode = failures.length === 0 ? 0 : 1;
