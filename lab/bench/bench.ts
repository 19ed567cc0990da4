import { benchCheck, benchCheckMemory } from './check.ts';
import { benchCrashes } from './crashes.ts';
import { benchHistory } from './history.ts';
import { benchFairness } from './fairness.ts';
import { benchFleet } from './fleet.ts';
import { benchIdle } from './idle.ts';
import { benchLatency } from './latency.ts';
import { benchOverhead } from './overhead.ts';
import { benchImport, benchThroughput } from './throughput.ts';
import { benchCommands } from './commands.ts';
import { benchLaunch, benchTray } from './tray.ts';
import { benchOutliers } from './outliers.ts';
import { benchRansomware } from './ransomware.ts';
import { benchScan } from './scan.ts';
import { benchSigma } from './sigma.ts';
import { benchTraffic } from './traffic.ts';

const BENCHMARKS: Record<string, () => unknown> = {
  check: benchCheck,
  'check-memory': benchCheckMemory,
  latency: benchLatency,
  idle: benchIdle,
  throughput: benchThroughput,
  import: benchImport,
  overhead: benchOverhead,
  tray: benchTray,
  launch: benchLaunch,
  commands: benchCommands,
  history: benchHistory,
  fairness: benchFairness,
  crashes: benchCrashes,
  scan: benchScan,
  sigma: benchSigma,
  outliers: benchOutliers,
  ransomware: benchRansomware,
  traffic: benchTraffic,
  fleet: benchFleet,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
if (names.every((name) => name in BENCHMARKS)) {
  for (const name of names) await BENCHMARKS[name]!();
} else {
  console.error(`Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exitCode = 2;
}
