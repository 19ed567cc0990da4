// Compares `picket scan` with pefile, and measures verdict latency in a running agent.
import { readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ContentStore } from '../../electron/agent/content/content-store.ts';
import { Scanner } from '../../electron/agent/scanner/scanner.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { getEntryPoint } from '../../electron/instance/paths.ts';
import { getDataPath } from '../data.ts';
import { listFiles, iteratePeFiles } from '../pe/pe-files.ts';
import { formatMilliseconds, printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';

const WINE_DIRECTORY = '/usr/lib/x86_64-linux-gnu/wine/x86_64-windows';
const MB = 2 ** 20;
const PEFILE_SCRIPT = `
import os, sys, pefile
target = sys.argv[1]
for path in [os.path.join(folder, name) for folder, _, names in os.walk(target) for name in names] or [target]:
    if os.path.islink(path) or open(path, 'rb').read(2) != b'MZ': continue
    for section in pefile.PE(path).sections: section.get_entropy()`;

/** Omits `--config`, as most scans do. */
function buildPicketCommand({ instance }: BenchInstance, ...args: string[]): string[] {
  return [process.execPath, getEntryPoint('picket'), '--data', instance.data, ...args];
}

function compareWithPefile(target: string, instances: BenchInstance[]): Record<string, string | number> {
  const sizes = statSync(target).isFile()
    ? [statSync(target).size]
    : Array.from(iteratePeFiles(target), ({ pe }) => pe.image.bytes.length);
  const pefileSeconds = timeProcess(['/usr/bin/python3', '-c', PEFILE_SCRIPT, target]);
  const [defaultCell, emberCell] = instances.map((bench) => {
    const seconds = computeMedian([0, 1, 2].map(() => timeProcess(buildPicketCommand(bench, 'scan', target))));
    return `${formatMilliseconds(seconds)}, ${(pefileSeconds / seconds).toFixed(1)}×`;
  });
  const megabytes = (sizes.reduce((sum, size) => sum + size) / MB).toFixed(1);
  return {
    target,
    'PE files': sizes.length,
    MB: megabytes,
    pefile: formatMilliseconds(pefileSeconds),
    Picket: defaultCell!,
    'with EMBER': emberCell!,
  };
}

/** Each round uses different content, to avoid cache hits. */
async function measureVerdictDelays(bench: BenchInstance, executableBytes: Buffer): Promise<Record<string, string>> {
  const timeRounds = async (waitForVerdict: (path: string, name: string) => Promise<unknown>): Promise<string> => {
    const seconds: number[] = [];
    for (let round = 0; round < 26; round++) {
      const [name, path] = [`program-${round}.exe`, join(bench.root, 'staged')];
      writeFileSync(path, Buffer.concat([executableBytes, Buffer.of(round)]));
      await sleep(50);
      const startTime = performance.now();
      await waitForVerdict(path, name);
      seconds.push((performance.now() - startTime) / 1000);
    }
    return formatMilliseconds(computeMedian(seconds.slice(5)));
  };
  const scanner = new Scanner(new ContentStore(bench.instance.content));
  const scanDelay = await timeRounds((path) => scanner.analyzeFile({ path, followLink: false }));
  scanner.close();

  await bench.start();
  const connection = (await RpcClient.open(bench.instance))!;
  const storedDelay = await timeRounds(async (path, name) => {
    renameSync(path, join(bench.watchedDirectory, name));
    while ((await connection.call('search', { query: `action:scan file:${name}`, limit: 1 })).records.length === 0)
      await sleep(2);
  });
  connection.close();
  await bench.stop();
  return { 'file to verdict': scanDelay, 'arrival in a watched folder to stored verdict': storedDelay };
}

export async function benchScan(): Promise<void> {
  const instances = [new BenchInstance(), new BenchInstance()];
  timeProcess(buildPicketCommand(instances[1]!, 'content', 'add', getDataPath('pe/ember2024-model')));
  const targets = process.env.PICKET_PE_FOLDERS?.split(':') ?? [
    join(WINE_DIRECTORY, 'notepad.exe'),
    '/usr/share/nsis',
    WINE_DIRECTORY,
  ];
  printTable(
    'Whole commands: pefile parsing and taking section entropies, once, and picket scan, median of 3',
    targets.map((target) => compareWithPefile(target, instances)),
  );

  const getSizeDifference = (path: string): number => Math.abs(statSync(path).size - MB);
  const executableBytes = readFileSync(
    listFiles(WINE_DIRECTORY).reduce((closestPath, path) =>
      getSizeDifference(path) < getSizeDifference(closestPath) ? path : closestPath,
    ),
  );
  const rows = [];
  for (const bench of instances)
    rows.push({
      'EMBER pack': rows.length > 0 ? 'with' : 'without',
      ...(await measureVerdictDelays(bench, executableBytes)),
    });
  printTable('A 1 MB program in a warm scanner and a warm agent, median of 21', rows);

  const paddedPath = join(instances[0]!.root, 'padded.exe');
  writeFileSync(paddedPath, executableBytes);
  printTable(
    'That program, padded',
    [4096, 40_960].map((size) => {
      truncateSync(paddedPath, size * MB);
      return {
        MB: size,
        'picket scan': formatMilliseconds(timeProcess(buildPicketCommand(instances[0]!, 'scan', paddedPath))),
      };
    }),
  );
}
