// Compares `picket check` with AIDE, as whole processes, with SHA-256 and a warm cache.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatInteger } from '../../electron/common/text.ts';
import { printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';

const FILES_PER_DIRECTORY = 100;
const ROUND_COUNT = 3;

export function createFiles(directory: string, fileCount: number, sizeBytes: number): void {
  for (let index = 0; index < fileCount; index++) {
    const parent = join(directory, String(Math.floor(index / FILES_PER_DIRECTORY)));
    if (index % FILES_PER_DIRECTORY === 0) mkdirSync(parent);
    // Half are text, of which Picket keeps snapshots.
    writeFileSync(
      join(parent, `file-${index}`),
      index % 2
        ? randomBytes(sizeBytes)
        : randomBytes(sizeBytes / 2)
            .toString('hex')
            .replace(/(.{63})./g, '$1\n'),
    );
  }
  spawnSync('sync');
}

export function benchCheck(): void {
  const bench = new BenchInstance({ integrity: true });
  createFiles(bench.watchedDirectory, 100_000, 4096);
  const configPath = join(bench.root, 'aide.conf');
  const databasePath = join(bench.root, 'aide.db');
  writeFileSync(
    configPath,
    `database_in=file:${databasePath}\ndatabase_out=file:${databasePath}.new\n${bench.watchedDirectory} p+u+g+s+l+sha256\n`,
  );

  const rounds = Array.from({ length: ROUND_COUNT }, () => {
    rmSync(bench.instance.data, { recursive: true, force: true });
    const aideInitSeconds = timeProcess(['aide', '--config', configPath, '--init']);
    renameSync(`${databasePath}.new`, databasePath);
    return [
      aideInitSeconds,
      timeProcess(bench.buildCommand('check')),
      timeProcess(['aide', '--config', configPath, '--check']),
      timeProcess(bench.buildCommand('check')),
    ];
  });
  printTable(
    `100,000 files of 4 KiB, median of ${ROUND_COUNT}`,
    ['first baseline', 'check'].map((operation, index) => {
      const [aideSeconds, picketSeconds] = [0, 1].map((toolIndex) =>
        computeMedian(rounds.map((round) => round[2 * index + toolIndex]!)),
      ) as [number, number];
      return {
        work: operation,
        AIDE: `${aideSeconds.toFixed(2)} s`,
        Picket: `${picketSeconds.toFixed(2)} s`,
        ratio: `${(aideSeconds / picketSeconds).toFixed(1)}×`,
      };
    }),
  );
}

export function benchCheckMemory(): void {
  printTable(
    'Time and peak resident memory of picket check, on files of 128 bytes',
    [100_000, 1_000_000].map((fileCount) => {
      const bench = new BenchInstance({ integrity: true });
      createFiles(bench.watchedDirectory, fileCount, 128);
      const measureCheck = (): string => {
        const [seconds, kilobytes] = spawnSync('/usr/bin/time', ['-f', '%e %M', ...bench.buildCommand('check')], {
          encoding: 'utf8',
        })
          .stderr.split(' ')
          .map(Number);
        return `${seconds!.toFixed(1)} s, ${Math.round(kilobytes! / 1024)} MB`;
      };
      return { files: formatInteger(fileCount), 'first baseline': measureCheck(), check: measureCheck() };
    }),
  );
}
