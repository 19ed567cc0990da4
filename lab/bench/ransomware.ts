// Counts the documents that a harmless encryptor overwrites before the alert is stored.
import { createCipheriv, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openForReading } from '../../electron/agent/store/database.ts';
import { RecordReader } from '../../electron/agent/store/record-reader.ts';
import { printTable } from '../report.ts';
import { BenchInstance, computeMedian } from './bench-instance.ts';

const DOCUMENT_COUNT = 400;
const PAUSES_MS = [50, 10, 1];
const ROUND_COUNT = 3;

async function measureFilesBeforeAlert(pauseMs: number): Promise<{ encryptedCount: number; elapsedMs: number }> {
  const bench = new BenchInstance();
  const paths = Array.from({ length: DOCUMENT_COUNT }, (_, index) =>
    join(bench.watchedDirectory, `report-${index}.txt`),
  );
  for (const path of paths) writeFileSync(path, `${path}\n`.repeat(500));
  await bench.start();
  const history = new RecordReader(openForReading(bench.instance.database)!);
  const startTime = performance.now();
  let encryptedCount = 0;
  for (; encryptedCount < DOCUMENT_COUNT && history.getLastSequence('alert') === 0; encryptedCount++) {
    const cipher = createCipheriv('aes-256-ctr', randomBytes(32), randomBytes(16));
    writeFileSync(paths[encryptedCount]!, cipher.update(readFileSync(paths[encryptedCount]!)));
    await sleep(pauseMs);
  }
  const elapsedMs = performance.now() - startTime;
  await bench.stop();
  return { encryptedCount, elapsedMs };
}

export async function benchRansomware(): Promise<void> {
  const rows = [];
  for (const pauseMs of PAUSES_MS) {
    const rounds = [];
    for (let round = 0; round < ROUND_COUNT; round++) rounds.push(await measureFilesBeforeAlert(pauseMs));
    rows.push({
      'pause after each file': `${pauseMs} ms`,
      'files before the alert': computeMedian(rounds.map(({ encryptedCount }) => encryptedCount)),
      'time to the alert': `${Math.round(computeMedian(rounds.map(({ elapsedMs }) => elapsedMs)))} ms`,
    });
  }
  printTable(`An encryptor of ${DOCUMENT_COUNT} test documents; medians of ${ROUND_COUNT}`, rows);
}
