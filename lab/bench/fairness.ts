// Measures the latency of one user's EICAR alert while another user of the service generates heavy load.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { findAllRecords } from '../../electron/instance/paging.ts';
import { PROTOCOL_VERSION } from '../../electron/protocol/rpc/messages.ts';
import { EICAR, createInertElf } from '../fuzz/samples.ts';
import { printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';

const [LOAD_UID, PROBE_UID] = [61_001, 61_002];
const PROBE_INTERVAL_MS = 1000;
/** Probing continues this long after the load exits, because the agent still has a backlog. */
const PROBE_TAIL_MS = 20_000;
const PROBE_TIMEOUT_MS = 60_000;

/** Scripts for Node. They run in the load user's watched directory, with `../../staging` unwatched. */
interface Load {
  /** Runs before the agent starts. */
  prepare?: string;
  run: string;
}

const SCRIPT_PRELUDE = `
  const repeat = (count, action) => { for (let index = 0; index < count; index++) action(index); };
  const writeFiles = (root, count, getName, content = '') => repeat(count, (index) => {
    const directory = root + '/' + Math.floor(index / 1000);
    if (index % 1000 === 0) fs.mkdirSync(directory, { recursive: true });
    fs.writeFileSync(directory + '/' + getName(index), content);
  });
  const connect = () => net.connect(fs.readFileSync('../../data/agent.endpoint', 'utf8')).on('error', () => {});
  const request = (method, params) => JSON.stringify({ id: 1, version: ${PROTOCOL_VERSION}, method, params }) + '\\n';
  const forSeconds = async (seconds, action) => { for (const end = Date.now() + 1000 * seconds; Date.now() < end; ) await action(); };`;

const LOADS: Record<string, Load> = {
  '240,000 empty files with long names': { run: `writeFiles('.', 240000, (index) => String(index).padEnd(240, 'x'))` },
  'six sparse 4 GB executables': {
    run: `repeat(6, (index) => {
      fs.writeFileSync('../../staging/large', Buffer.from('${createInertElf().toString('base64')}' + btoa(index), 'base64'));
      fs.truncateSync('../../staging/large', 4 * 2 ** 30 - 4096 * index);
      fs.renameSync('../../staging/large', 'large-' + index);
    })`,
  },
  'abandoned searches of 300,000 records': {
    run: `forSeconds(15, async () => {
      const socket = connect();
      socket.write(request('histogram', { query: '*1*2*3*4*5* -*a*b*c*', bars: 1000, exact: true }).repeat(30));
      await timers.promises.setTimeout(20);
      socket.destroy();
    })`,
  },
  'a flood of response records': {
    run: `const socket = connect();
      const line = request('recordResponse', { action: 'file-restored', file: { path: '/' + 'x'.repeat(30000) } });
      forSeconds(15, async () => { socket.write(line.repeat(16)); await events.once(socket, 'data'); }).finally(process.exit)`,
  },
  '10,000 malicious files': { run: `writeFiles('.', 10000, (index) => index + '.com', ${JSON.stringify(EICAR)})` },
  'a move of 300,000 files': {
    prepare: `writeFiles('before', 300000, String)`,
    run: `fs.renameSync('before', 'after')`,
  },
  '1,900 nested directories': { run: `repeat(1900, () => { fs.mkdirSync('d'); process.chdir('d'); })` },
};

async function runAsLoadUser(script: string, directory: string): Promise<void> {
  const options = { cwd: directory, uid: LOAD_UID, gid: LOAD_UID, stdio: 'inherit' } as const;
  await once(spawn(process.execPath, ['-e', `${SCRIPT_PRELUDE}\n${script}`], options), 'exit');
}

function importRecords(bench: BenchInstance, count: number): void {
  const lines = Array.from({ length: count }, (_, index) =>
    JSON.stringify({
      EventID: 1,
      UtcTime: new Date(Date.now() - 100 * (count - index)).toISOString(),
      ProcessGuid: `{${index}}`,
      Image: '/usr/bin/make',
      CommandLine: `make target-${index * 7919}`,
      User: String(LOAD_UID),
    }),
  );
  writeFileSync(join(bench.root, 'recording.jsonl'), lines.join('\n'));
  timeProcess(bench.buildCommand('replay', join(bench.root, 'recording.jsonl'), '--import'));
}

async function measureLoad(name: string, { prepare, run }: Load): Promise<Record<string, string | number>> {
  const bench = new BenchInstance({ service: true });
  const [loadDirectory, probeDirectory] = [join(bench.inboxDirectory, 'load'), join(bench.inboxDirectory, 'probe')];
  for (const path of [bench.root, bench.inboxDirectory]) chmodSync(path, 0o755);
  for (const path of [loadDirectory, probeDirectory, join(bench.root, 'staging')]) {
    mkdirSync(path, 0o700);
    chownSync(path, ...(path === probeDirectory ? ([PROBE_UID, PROBE_UID] as const) : ([LOAD_UID, LOAD_UID] as const)));
  }
  if (prepare) await runAsLoadUser(prepare, loadDirectory);
  await bench.start();
  if (name.includes('searches')) importRecords(bench, 300_000);
  const connection = (await RpcClient.open(bench.instance))!;
  const countAlerts = async (query: string): Promise<number> =>
    (await findAllRecords(connection, { kind: 'alert', query: `file.uid:${PROBE_UID} ${query}`, limit: 1000 })).length;

  let endTime = Infinity;
  void runAsLoadUser(run, loadDirectory).then(() => (endTime = performance.now() + PROBE_TAIL_MS));
  const [alertDelays, statusDelays]: [number[], number[]] = [[], []];
  while (performance.now() < endTime) {
    await sleep(PROBE_INTERVAL_MS);
    const [draftPath, fileName] = [join(bench.root, 'draft'), `probe-${alertDelays.length}.com`];
    writeFileSync(draftPath, EICAR);
    chownSync(draftPath, PROBE_UID, PROBE_UID);
    const startTime = performance.now();
    renameSync(draftPath, join(probeDirectory, fileName));
    const { lastAlert } = await connection.call('status', {});
    statusDelays.push(performance.now() - startTime);
    const isStored = async (): Promise<boolean> => {
      const filter = { kind: 'alert', query: `file:${fileName}`, after: Math.max(0, lastAlert - 20_000) } as const;
      return (await connection.call('search', { ...filter, limit: 1 })).records.length > 0;
    };
    while (!(await isStored()) && performance.now() - startTime < PROBE_TIMEOUT_MS) await sleep(20);
    alertDelays.push(performance.now() - startTime);
  }
  const storedCount = await countAlerts('detector:scan');
  connection.close();
  await bench.stop();
  const formatDelays = (delays: number[]): string =>
    `${Math.round(computeMedian(delays))} / ${Math.round(Math.max(...delays))}`;
  return {
    load: name,
    alert: formatDelays(alertDelays),
    status: formatDelays(statusDelays),
    'alerts kept': `${storedCount} of ${alertDelays.length}`,
  };
}

/** Needs root. `PICKET_BENCH_LOAD` selects the loads whose names contain it. */
export async function benchFairness(): Promise<void> {
  const rows = [];
  for (const [name, load] of Object.entries(LOADS))
    if (name.includes(process.env.PICKET_BENCH_LOAD ?? '')) rows.push(await measureLoad(name, load));
  printTable("Another user's EICAR alert and `status` under each load: median / slowest, in ms", rows);
}
