// A finding is an unhandled runtime error, a wrong result, or excessive CPU time or memory use.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { readJsonLines } from '../../electron/instance/json-lines.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { formatInteger, truncateText } from '../../electron/common/text.ts';
import { MINUTE_MS } from '../../electron/common/time.ts';
import { formatMilliseconds, formatPercent, printTable } from '../report.ts';
import type { FuzzJob, RunOutcome } from './runner.ts';
import { TARGETS } from './targets.ts';

const MAX_HEAP_MEGABYTES = 768;
/** Limits restarts per target, because one bug can crash thousands of runs. */
const MAX_CRASHES = 3;
const MAX_PRINTED_FINDINGS = 8;

interface FuzzOptions {
  runs?: number;
  seed: number;
  files?: string;
}

/** Returns a finding if the subprocess hung or crashed. */
async function runInSubprocess(job: FuzzJob, onOutcome: (outcome: RunOutcome) => void): Promise<string | undefined> {
  const flags = [...process.execArgv, `--max-old-space-size=${MAX_HEAP_MEGABYTES}`];
  const child = spawn(process.execPath, [...flags, getPackagePath('lab', 'fuzz', 'runner.ts'), JSON.stringify(job)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const watchdog = setTimeout(() => child.kill('SIGKILL'), MINUTE_MS);
  readJsonLines(child.stdout, Infinity, (outcome) => {
    watchdog.refresh();
    onOutcome(outcome as RunOutcome);
  });
  await once(child, 'close');
  clearTimeout(watchdog);
  if (child.killed) return `Timeout: no outcome within ${MINUTE_MS} ms.`;
  return child.exitCode === 0 ? undefined : `Runner crashed: exit status ${child.exitCode ?? child.signalCode}.`;
}

async function fuzzTarget(
  name: string,
  { runs, seed, files: seedDirectory }: FuzzOptions,
  directory: string,
): Promise<Record<string, string>> {
  const job: FuzzJob = {
    name,
    startSeed: seed,
    endSeed: seed + (runs ?? TARGETS[name]!.runCount),
    inputPath: join(directory, name),
    seedDirectory,
  };
  const findingKinds = new Set<string>();
  let [acceptedCount, findingCount, maxCpuMs] = [0, 0, 0];
  const recordOutcome = (outcome: RunOutcome): void => {
    const runSeed = job.startSeed++;
    acceptedCount += Number(outcome.isAccepted);
    maxCpuMs = Math.max(maxCpuMs, outcome.cpuMs);
    if (!outcome.finding) return;
    findingCount++;
    process.exitCode = 1;
    const kind = outcome.finding.replace(/\d+|".*"/g, '');
    if (!findingKinds.has(kind) && findingKinds.size < MAX_PRINTED_FINDINGS)
      console.log(`${job.inputPath}-${runSeed}: ${truncateText(outcome.finding, 700)}`);
    findingKinds.add(kind);
  };
  for (let crashCount = 0; job.startSeed < job.endSeed && crashCount < MAX_CRASHES; crashCount++) {
    const finding = await runInSubprocess(job, recordOutcome);
    if (!finding) break;
    if (!existsSync(job.inputPath)) throw new Error(`Fuzz target ${name} failed before its first input.`);
    renameSync(job.inputPath, `${job.inputPath}-${job.startSeed}`);
    recordOutcome({ isAccepted: false, cpuMs: 0, finding });
  }
  rmSync(job.inputPath, { force: true });
  return {
    target: name,
    runs: formatInteger(job.startSeed - seed),
    accepted: formatPercent(acceptedCount, job.startSeed - seed, 0),
    findings: formatInteger(findingCount),
    'slowest, in CPU time': formatMilliseconds(maxCpuMs / 1000),
  };
}

function parseNonNegativeInteger(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError(`Expected a non-negative integer, got "${text}".`);
  return Number(text);
}

await new Command('npm run fuzz --')
  .description('Feeds damaged input to each parser. An input with a finding is kept, under the name of its seed.')
  .addArgument(new Argument('[name...]', 'only these targets').choices(Object.keys(TARGETS)))
  .option('--runs <n>', 'for each target (default: about ten seconds of them)', parseNonNegativeInteger)
  .option('--seed <n>', 'of the first run; each further run takes the next', parseNonNegativeInteger, 0)
  .option('--files <dir>', 'also start from the small, harmless files here that a target accepts')
  .action(async (names: string[], options: FuzzOptions) => {
    const directory = mkdtempSync(join(tmpdir(), 'picket-fuzz-'));
    const rows = [];
    for (const name of names.length > 0 ? names : Object.keys(TARGETS))
      rows.push(await fuzzTarget(name, options, directory));
    printTable(`From seed ${options.seed}`, rows);
    if (!process.exitCode) rmSync(directory, { recursive: true });
  })
  .parseAsync();
