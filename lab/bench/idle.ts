// Measures the agent's startup time, and its CPU and memory use when idle.
import { setTimeout as sleep } from 'node:timers/promises';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';
import { createFiles } from './check.ts';
import { getCpuSeconds, getMemoryMegabytes } from './usage.ts';

/** Long enough for the scanner and the workers to exit. */
const WARM_UP_SECONDS = 60;
const IDLE_SECONDS = Number(process.env.PICKET_BENCH_SECONDS ?? 60);
const RESTART_COUNT = 5;
const WORKLOAD_COMMAND = ['bash', '-c', 'for ((i = 0; i < 2000; i++)); do /bin/true run-$i; done'];

async function measureIdleUsage(portable: boolean, isLarge: boolean): Promise<Record<string, string>> {
  const bench = new BenchInstance({ allSensors: true, portable });
  if (isLarge) bench.installSigmaHqRules();
  if (isLarge) createFiles(bench.watchedDirectory, 100_000, 128);
  const firstStartSeconds = await bench.start();
  const restartTimes: number[] = [];
  for (let count = 0; count < RESTART_COUNT; count++) {
    await bench.stop();
    restartTimes.push(await bench.start());
  }
  const pid = bench.agentProcess!.pid!;
  timeProcess(WORKLOAD_COMMAND);
  await sleep(1000 * WARM_UP_SECONDS);
  // Memory is read first, because the kernel may reclaim unused pages during the idle period.
  const [startCpuSeconds, megabytes, anonymousMegabytes] = [
    getCpuSeconds(pid),
    getMemoryMegabytes(pid),
    getMemoryMegabytes(pid, 'Pss_Anon'),
  ];
  await sleep(1000 * IDLE_SECONDS);
  const cpuFraction = (getCpuSeconds(pid) - startCpuSeconds) / IDLE_SECONDS;
  const [fileSensor, processSensor] = (await RpcClient.fetchStatus(bench.instance))!.sensors;
  await bench.stop();
  return {
    'back ends': `${fileSensor!.backend}, ${processSensor!.backend}`,
    with: isLarge ? '100,000 files, SigmaHQ' : 'the defaults',
    'first ready': `${firstStartSeconds.toFixed(2)} s`,
    'ready again': `${computeMedian(restartTimes).toFixed(2)} s`,
    'idle CPU': `${(100 * cpuFraction).toFixed(2)}%`,
    'idle PSS': `${Math.round(megabytes)} MB`,
    'of which heaps': `${Math.round(anonymousMegabytes)} MB`,
  };
}

export async function benchIdle(): Promise<void> {
  const rows = [];
  for (const isLarge of [false, true])
    for (const portable of [false, true]) rows.push(await measureIdleUsage(portable, isLarge));
  printTable('The agent and its children, with every sensor on', rows);
}
