// Compares launch time and idle usage with an empty tray app. The apps run sequentially, so that they share no pages.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '../../electron/common/time.ts';
import { formatMilliseconds, printTable } from '../report.ts';
import { BenchInstance, computeMedian } from './bench-instance.ts';
import { APP_SCRIPTS, DesktopApp } from './desktop-app.ts';
import { getMemoryMegabytes, countWakeUps } from './usage.ts';

const WINDOW_OPEN_MS = 2 * SECOND_MS;
const WARM_UP_MS = 15 * SECOND_MS;
const LAUNCH_COUNT = 5;
const IDLE_MS = 8 * SECOND_MS;

interface IdleUsage {
  megabytes: number;
  wakeUpRate: number;
  timerCount: number;
}

async function measureIdle(app: DesktopApp, isHidden: boolean): Promise<IdleUsage> {
  const mainPid = await app.evaluateExpression<number>('process.pid');
  if (!isHidden) {
    await app.measureSecondsToPaint();
    await sleep(WINDOW_OPEN_MS);
    await app.evaluateExpression('window().then((open) => open.close())');
  }
  await sleep(WARM_UP_MS);
  const startWakeUpCount = countWakeUps(mainPid);
  await sleep(IDLE_MS);
  return {
    megabytes: getMemoryMegabytes(mainPid),
    wakeUpRate: (countWakeUps(mainPid) - startWakeUpCount) / (IDLE_MS / SECOND_MS),
    timerCount: await app.evaluateExpression<number>('timers.size'),
  };
}

export async function benchTray(): Promise<void> {
  // The agent is started separately, so that the app's process tree contains only Electron processes.
  const bench = new BenchInstance({ settings: { processes: { enabled: false } } });
  await bench.start();
  const rows = [];
  for (const isHidden of [true, false]) {
    let baselineMegabytes: number | undefined;
    for (const [name, source] of Object.entries(APP_SCRIPTS)) {
      const app = new DesktopApp(bench, source, isHidden ? ['--hidden'] : []);
      const { megabytes, wakeUpRate, timerCount } = await measureIdle(app, isHidden).finally(() => app.quit());
      baselineMegabytes ??= megabytes;
      rows.push({
        window: isHidden ? 'never opened' : 'opened and closed',
        app: name,
        PSS: `${megabytes.toFixed(1)} MB`,
        more: `${(megabytes - baselineMegabytes).toFixed(1)} MB`,
        'wake-ups a second': wakeUpRate.toFixed(1),
        'live timers': timerCount,
      });
    }
  }
  await bench.stop();
  printTable("All of Electron's processes at idle, without the agent", rows);
}

/** Picket's window counts as painted when it shows the state of an agent that the app itself has started. */
export async function benchLaunch(): Promise<void> {
  const bench = new BenchInstance({ settings: { processes: { enabled: false } } });
  const times = { empty: [] as number[], Picket: [] as number[] };
  for (let launch = 0; launch < LAUNCH_COUNT; launch++) {
    for (const name of ['empty', 'Picket'] as const) {
      const app = new DesktopApp(bench, APP_SCRIPTS[name], []);
      times[name].push(await app.measureSecondsToPaint().finally(() => app.quit()));
    }
  }
  const [emptySeconds, picketSeconds] = [computeMedian(times.empty), computeMedian(times.Picket)];
  printTable(`From launch to the first painted page, median of ${LAUNCH_COUNT}`, [
    {
      'empty app': formatMilliseconds(emptySeconds),
      Picket: formatMilliseconds(picketSeconds),
      ratio: (picketSeconds / emptySeconds).toFixed(1),
    },
  ]);
}
