// Kills the agent at random times while it stores, compacts and removes records.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { verifyHistory } from '../../electron/agent/store/chain/verify.ts';
import { openForReading } from '../../electron/agent/store/database.ts';
import { RecordReader } from '../../electron/agent/store/record-reader.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { createSeededRandom } from '../../electron/ml/random.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { printTable } from '../report.ts';
import { BenchInstance } from './bench-instance.ts';
import { generateRecords, takeItems } from './synthetic-history.ts';

const MAX_RUN_MS = 1500;
const CHURN_SCRIPT = 'while :; do echo $RANDOM > "$0/$((RANDOM % 50))"; /bin/sleep 0.01; done';

/** Imports and queries records until the agent exits. Returns the queried records as JSON, by sequence number. */
async function loadUntilKilled(agent: RpcClient, source: Iterator<PicketRecord, never>): Promise<Map<number, string>> {
  const returnedRecords = new Map<number, string>();
  try {
    for (;;) {
      await agent.call('importRecords', { records: takeItems(source, 200) });
      for (const record of (await agent.call('search', { limit: 50 })).records)
        returnedRecords.set(record.event.sequence, JSON.stringify(record));
    }
  } catch {
    return returnedRecords;
  }
}

/** `PICKET_BENCH_KILLS` sets the number of kills. */
export async function benchCrashes(): Promise<void> {
  const killCount = Number(process.env.PICKET_BENCH_KILLS ?? 200);
  const bench = new BenchInstance({ settings: { retention: { megabytes: 24 }, learning: { enabled: false } } });
  const churnProcess = spawn('bash', ['-c', CHURN_SCRIPT, bench.watchedDirectory], { stdio: 'ignore' });
  process.once('exit', () => churnProcess.kill());
  const [random, source] = [createSeededRandom(1), generateRecords(() => Date.now())];
  const totals = {
    kills: killCount,
    stored: 0,
    'removed by retention': 0,
    shown: 0,
    'shown and lost': 0,
    'bad databases': 0,
    'failed verifies': 0,
  };
  for (let round = 0; round < killCount; round++) {
    await bench.start();
    const loadPromise = loadUntilKilled((await RpcClient.open(bench.instance))!, source);
    await sleep(random() * MAX_RUN_MS);
    bench.agentProcess!.kill('SIGKILL');
    const [returnedRecords] = await Promise.all([loadPromise, once(bench.agentProcess!, 'exit')]);

    const database = openForReading(bench.instance.database)!;
    const history = new RecordReader(database);
    const afterSequence = Math.min(...returnedRecords.keys()) - 1;
    const storedRecords = new Set(
      (await history.searchRecords({ after: afterSequence }, Infinity)).map((record) => JSON.stringify(record)),
    );
    const { intact, removed } = verifyHistory(database);
    totals.shown += returnedRecords.size;
    totals['shown and lost'] += [...returnedRecords.values()].filter((record) => !storedRecords.has(record)).length;
    totals['bad databases'] += Number(database.pragma('integrity_check', { simple: true }) !== 'ok');
    totals['failed verifies'] += Number(!intact);
    Object.assign(totals, { stored: history.getLastSequence(), 'removed by retention': removed });
    database.close();
  }
  churnProcess.kill();
  printTable('SIGKILL at random moments under load', [
    Object.fromEntries(Object.entries(totals).map(([name, count]) => [name, formatInteger(count)])),
  ]);
}
