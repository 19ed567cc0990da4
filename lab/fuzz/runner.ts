// Runs one target in a subprocess that fuzz.ts can kill. Each input is written to a file before it runs.
import { readFileSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { toJsonLine } from '../../electron/instance/json-lines.ts';
import { listFiles } from '../pe/pe-files.ts';
import { generateInput, type FuzzTarget } from './target.ts';
import { TARGETS } from './targets.ts';

const MAX_SEED_BYTES = 96 * 1024;
const MAX_CPU_MS = 2000;
const MAX_GROWTH_KILOBYTES = 200 * 1024;

export interface FuzzJob {
  name: string;
  startSeed: number;
  endSeed: number;
  /** The file that contains the input under test. */
  inputPath: string;
  seedDirectory?: string;
}

export interface RunOutcome {
  isAccepted: boolean;
  /** User and system CPU time. */
  cpuMs: number;
  finding?: string;
}

async function runInput(target: FuzzTarget, input: Buffer): Promise<RunOutcome> {
  const startUsage = process.resourceUsage();
  const outcome: RunOutcome = { isAccepted: false, cpuMs: 0 };
  try {
    outcome.isAccepted = await target.check(input);
  } catch (error) {
    outcome.finding = error instanceof Error ? error.stack!.split('\n').slice(0, 3).join('\n') : String(error);
  }
  const endUsage = process.resourceUsage();
  outcome.cpuMs =
    (endUsage.userCPUTime + endUsage.systemCPUTime - startUsage.userCPUTime - startUsage.systemCPUTime) / 1000;
  if (outcome.cpuMs > MAX_CPU_MS) outcome.finding ??= `CPU time exceeded ${MAX_CPU_MS} ms.`;
  if (endUsage.maxRSS - startUsage.maxRSS > MAX_GROWTH_KILOBYTES)
    outcome.finding ??= `Peak RSS grew by more than ${MAX_GROWTH_KILOBYTES} kB.`;
  return outcome;
}

const { name, startSeed, endSeed, inputPath, seedDirectory } = JSON.parse(process.argv[2]!) as FuzzJob;
const target = await TARGETS[name]!.start();
try {
  for (const path of seedDirectory ? listFiles(seedDirectory) : []) {
    const seed = statSync(path).size <= MAX_SEED_BYTES && readFileSync(path);
    if (seed && (await runInput(target, seed)).isAccepted) target.seeds.push(seed);
  }
  for (let seed = startSeed; seed < endSeed; seed++) {
    const input = generateInput(target, seed);
    writeFileSync(inputPath, input);
    const outcome = await runInput(target, input);
    if (outcome.finding) writeFileSync(`${inputPath}-${seed}`, input);
    writeSync(1, toJsonLine(outcome));
  }
} finally {
  await target.close?.();
}
