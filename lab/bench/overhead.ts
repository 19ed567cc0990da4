// Measures the slowdown of workloads that the agent monitors.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';
import { getCpuSeconds } from './usage.ts';

const ROUND_COUNT = Number(process.env.PICKET_BENCH_ROUNDS ?? 7);
const COMPILATION_UNIT_COUNT = 60;

const NPM_CI = 'npm ci --offline --ignore-scripts --no-audit --no-fund';

/** Shell commands that run in a watched directory. The compile uses both cores, so the agent competes with it. */
const WORKLOADS: Record<string, { script: string; exclude?: string[] }> = {
  'a compile on both cores': {
    script: `rm -f *.o; seq ${COMPILATION_UNIT_COUNT} | xargs -P2 -I{} cc -O2 -w -c gun.c -o {}.o`,
  },
  'npm ci': { script: NPM_CI },
  'npm ci, with node_modules watched': { script: NPM_CI, exclude: [] },
  '5,000 runs of /bin/true': { script: 'for ((i = 0; i < 5000; i++)); do /bin/true run-$i; done' },
};

/** Waits until `pid` uses under 3% of a core, and returns its total CPU seconds. */
async function waitForIdleCpu(pid: number): Promise<number> {
  for (let previousSeconds = -Infinity; ; await sleep(1000)) {
    const currentSeconds = getCpuSeconds(pid);
    if (currentSeconds - previousSeconds < 0.03) return currentSeconds;
    previousSeconds = currentSeconds;
  }
}

/** One agent runs for all rounds. For the baseline rounds it is paused, which stops every sensor. */
async function measureOverhead(script: string, exclude?: string[]): Promise<Record<string, string | number>> {
  const bench = new BenchInstance({ allSensors: true, exclude });
  bench.installSigmaHqRules();
  for (const name of ['package.json', 'package-lock.json'])
    copyFileSync(getPackagePath(name), join(bench.watchedDirectory, name));
  copyFileSync('/usr/share/doc/zlib1g-dev/examples/gun.c', join(bench.watchedDirectory, 'gun.c'));
  const runWorkload = (): number =>
    timeProcess(['bash', '-ec', `cd "$0"; export TMPDIR=/tmp; ${script}`, bench.watchedDirectory], 0);
  await bench.start();
  const pid = bench.agentProcess!.pid!;
  const rounds = [];
  let lostEventCount = 0;
  runWorkload();
  while (rounds.length < ROUND_COUNT) {
    timeProcess(bench.buildCommand('pause'));
    await waitForIdleCpu(pid);
    const pausedSeconds = runWorkload();
    timeProcess(bench.buildCommand('resume'));
    await bench.waitUntilReady();
    const startCpuSeconds = await waitForIdleCpu(pid);
    rounds.push({ off: pausedSeconds, on: runWorkload(), cpu: (await waitForIdleCpu(pid)) - startCpuSeconds });
    for (const sensor of (await RpcClient.fetchStatus(bench.instance))!.sensors) lostEventCount += sensor.lost;
  }
  await bench.stop();
  const slowdownPercentages = rounds.map(
    ({ on: monitoredSeconds, off: pausedSeconds }) => 100 * (monitoredSeconds / pausedSeconds - 1),
  );
  return {
    without: `${computeMedian(rounds.map(({ off: pausedSeconds }) => pausedSeconds)).toFixed(2)} s`,
    with: `${computeMedian(rounds.map(({ on: monitoredSeconds }) => monitoredSeconds)).toFixed(2)} s`,
    slower: `${computeMedian(slowdownPercentages).toFixed(1)}%`,
    range: `${Math.min(...slowdownPercentages).toFixed(0)} to ${Math.max(...slowdownPercentages).toFixed(0)}%`,
    "agent's CPU": `${computeMedian(rounds.map(({ cpu }) => cpu)).toFixed(2)} s`,
    lost: lostEventCount,
  };
}

export async function benchOverhead(): Promise<void> {
  const rows = [];
  for (const [workloadName, { script, exclude }] of Object.entries(WORKLOADS))
    rows.push({ work: workloadName, ...(await measureOverhead(script, exclude)) });
  printTable(`Median of ${ROUND_COUNT} alternating rounds`, rows);
}
