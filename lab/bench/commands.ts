// Times each CLI command and each RPC request of the window against a reference, on a small and a large instance.
import { execFileSync, spawn } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { CSV_COLUMNS } from '../../electron/instance/export/csv.ts';
import { findAllRecords, iteratePages } from '../../electron/instance/paging.ts';
import { formatInteger } from '../../electron/common/text.ts';
import { DAY_MS } from '../../electron/common/time.ts';
import { formatMilliseconds, printTable } from '../report.ts';
import { BenchInstance, computeMedian, timeProcess } from './bench-instance.ts';
import { fillHistory, HISTORY_SPAN_MS } from './synthetic-history.ts';

const ROUND_COUNT = 3;
/** A read-only command slower than this is timed only once. */
const SLOW_COMMAND_SECONDS = 0.7;
const SIZES = {
  small: { recordCount: 1000, incidentCount: 3, hashCount: 100, fileBytes: 10_000, program: '/bin/ls' },
  large: { recordCount: 100_000, incidentCount: 300, hashCount: 100_000, fileBytes: 100e6, program: '/bin/bash' },
};
const EMPTY_NODE_COMMAND = [process.execPath, '-e', ''];

type InstanceSize = (typeof SIZES)['small'];
type Timings = Map<string, { seconds: number; peer: string; peerSeconds: number }>;

interface Step {
  /** Upper-case words are placeholders for inputs. */
  command: string;
  peer?: string[];
  /** Set if no later step depends on its side effects. */
  isReadOnly?: true;
}

function createSteps({ FILE, ORIGINAL, RECORDS, TABLE }: Record<string, string>): Step[] {
  const buildSelect = (kind: string, columns: string): string =>
    `SELECT ${columns} FROM records WHERE kind = '${kind}' ORDER BY id DESC`;
  const csvColumnsSql = CSV_COLUMNS.map((column) => `body ->> '$.${column}'`).join();
  const cipherCommand = [
    'openssl',
    'enc',
    '-aes-256-ctr',
    '-K',
    '0'.repeat(64),
    '-iv',
    '0'.repeat(32),
    '-in',
    ORIGINAL!,
    '-out',
    `${FILE}.out`,
  ];
  const toSteps = (...commands: string[]): Step[] => commands.map((command) => ({ command }));
  const readOnlySteps: Step[] = [
    ...['event', 'alert'].flatMap((kind) => [
      { command: `${kind}s --limit 0 --json`, peer: ['sqlite3', TABLE!, buildSelect(kind, 'body')] },
      { command: `${kind}s --limit 0 --csv`, peer: ['sqlite3', '-csv', TABLE!, buildSelect(kind, csvColumnsSql)] },
    ]),
    { command: 'verify', peer: ['sha256sum', RECORDS!] },
    ...toSteps('status', 'doctor', 'events', 'incidents', 'incidents --all', 'incidents show INCIDENT --html'),
    ...toSteps('policy', 'policy check POLICY', 'selftest', 'selftest --live', 'robustness'),
  ];
  return [
    ...readOnlySteps.map((step): Step => ({ ...step, isReadOnly: true })),
    ...toSteps('incidents note INCIDENT seen', 'incidents resolve INCIDENT', 'incidents expect INCIDENT'),
    ...toSteps('exceptions', 'exceptions remove EXCEPTIONS', 'incidents reopen INCIDENT'),
    { command: 'quarantine add FILE', peer: cipherCommand },
    { command: 'quarantine list' },
    { command: 'quarantine restore HELD', peer: cipherCommand },
    ...toSteps('quarantine add FILE', 'quarantine delete HELD'),
    ...toSteps('process suspend SLEEPER', 'process resume SLEEPER', 'process end SLEEPER'),
    ...toSteps('content add HASHES', 'content list', 'content remove hashes'),
    ...toSteps('family add Kin PROGRAM', 'family list', 'family export --out KIN', 'family remove Kin'),
    ...toSteps('family import KIN', 'family remove Kin', 'pause', 'resume'),
  ];
}

/** Opens up to `count` incidents across the history, and returns the id of the oldest. */
async function openIncidents(agent: RpcClient, count: number): Promise<string> {
  const alerts = await findAllRecords(agent, {
    kind: 'alert',
    query: 'severity:>=medium -detector:health',
    limit: Infinity,
  });
  const alertPerIncident = [...new Map(alerts.map((alert) => [alert.picket!.incident!, alert])).values()];
  const selectedAlerts = alertPerIncident.filter(
    (_, index) => index % Math.ceil(alertPerIncident.length / count) === 0,
  );
  await agent.call('importRecords', {
    records: selectedAlerts.map((alert) => ({ ...alert, picket: { ...alert.picket, quiet: undefined } })),
  });
  return selectedAlerts.at(-1)!.picket!.incident!;
}

/** Writes the input files. The reference tools get the same records, as SQLite rows and as JSON Lines. */
async function writeInputs(
  { root }: BenchInstance,
  agent: RpcClient,
  size: InstanceSize,
): Promise<Record<string, string>> {
  const writeInput = (name: string, content: string | Buffer): string => (
    writeFileSync(join(root, name), content),
    join(root, name)
  );
  const peerDatabase = new Sqlite(join(root, 'peer.db'));
  peerDatabase.exec(
    'CREATE TABLE records (id INTEGER PRIMARY KEY, kind, body); CREATE INDEX kinds ON records (kind); BEGIN',
  );
  const insertStatement = peerDatabase.prepare('INSERT INTO records VALUES (?, ?, ?)');
  for await (const { records } of iteratePages(agent, { limit: Infinity }))
    for (const record of records) insertStatement.run(record.event.sequence, record.event.kind, JSON.stringify(record));
  const lines = peerDatabase.exec('COMMIT').prepare('SELECT body FROM records').pluck().all().join('\n');
  peerDatabase.close();
  return {
    TABLE: peerDatabase.name,
    RECORDS: writeInput('records.jsonl', lines),
    FILE: join(root, 'held'),
    ORIGINAL: writeInput('original', randomBytes(size.fileBytes)),
    HASHES: writeInput(
      'hashes.txt',
      Array.from({ length: size.hashCount }, (_, index) => hash('sha256', String(index))).join('\n'),
    ),
    POLICY: writeInput('policy.yaml', 'allow: { pause: false }\nretention: { days: 30 }\n'),
    PROGRAM: size.program,
    KIN: join(root, 'kin.family'),
  };
}

function timeCommands(bench: BenchInstance, inputs: Record<string, string>): Timings {
  const listIds = (listCommand: string): string[] =>
    execFileSync(process.execPath, bench.buildCommand(listCommand, '--json').slice(1), { encoding: 'utf8' })
      .trim()
      .split('\n')
      .map((line) => String((JSON.parse(line) as { id: unknown }).id));
  const LIST_COMMANDS: Record<string, string> = { HELD: 'quarantine', EXCEPTIONS: 'exceptions' };
  const runs = createSteps(inputs).map((step) => ({ ...step, picketTimes: [] as number[], peerTimes: [] as number[] }));
  for (let round = 0; round < ROUND_COUNT; round++) {
    copyFileSync(inputs.ORIGINAL!, inputs.FILE!);
    rmSync(inputs.KIN!, { force: true });
    inputs.SLEEPER = String(spawn('sleep', ['600'], { stdio: 'ignore' }).pid);
    for (const { command, peer = EMPTY_NODE_COMMAND, isReadOnly, picketTimes, peerTimes } of runs) {
      if (isReadOnly && picketTimes[0]! > SLOW_COMMAND_SECONDS) continue;
      const commandArguments = command
        .split(' ')
        .flatMap((word) => (LIST_COMMANDS[word] ? listIds(LIST_COMMANDS[word]) : (inputs[word] ?? word)));
      picketTimes.push(timeProcess(bench.buildCommand(...commandArguments)));
      peerTimes.push(timeProcess(peer));
    }
  }
  // Setup steps repeat an earlier command, so report only each command's first occurrence.
  const distinctRuns = runs.filter((run, index) => runs.findIndex(({ command }) => command === run.command) === index);
  return new Map(
    distinctRuns.map(({ command, peer, picketTimes, peerTimes }) => [
      command,
      { seconds: computeMedian(picketTimes), peer: peer?.[0] ?? 'Node', peerSeconds: computeMedian(peerTimes) },
    ]),
  );
}

/** Times the requests that each page sends on load. The `history` benchmark covers searches. */
async function timeRequests(agent: RpcClient, incident: string): Promise<Timings> {
  const dayFilter = { kind: 'event', since: Date.now() - DAY_MS, until: Date.now(), bars: 24 } as const;
  const pages: Record<string, () => Promise<unknown>[]> = {
    Home: () => [
      agent.call('incidents', { state: 'open', limit: 3 }),
      agent.call('histogram', { ...dayFilter, category: 'process', query: 'action:start' }),
      agent.call('histogram', { ...dayFilter, category: 'file' }),
      agent.call('histogram', { ...dayFilter, category: 'network' }),
    ],
    Incidents: () => [agent.call('incidents', { state: 'open', limit: 100 })],
    'All alerts': () => [agent.call('search', { kind: 'alert', limit: 100 })],
    'A story': () => [agent.call('incident', { incident }), agent.call('exceptions', {}), agent.call('settings', {})],
    Network: () => [agent.call('traffic', {})],
    Health: () => [agent.call('cost', {})],
    Settings: () => [agent.call('settings', {}), agent.call('rules', {})],
  };
  const timeMedian = async (sendRequests: () => Promise<unknown>[]): Promise<number> => {
    const times: number[] = [];
    while (times.length < 3 * ROUND_COUNT) {
      const startTime = performance.now();
      await Promise.all(sendRequests());
      times.push((performance.now() - startTime) / 1000);
    }
    return computeMedian(times);
  };
  const peerSeconds = await timeMedian(() => [agent.call('status', {})]);
  const timings: Timings = new Map();
  for (const [page, sendRequests] of Object.entries(pages))
    timings.set(page, { seconds: await timeMedian(sendRequests), peer: 'status', peerSeconds });
  return timings;
}

async function measureInstance(size: InstanceSize): Promise<Record<'commands' | 'requests', Timings>> {
  const bench = new BenchInstance({
    settings: { processes: { enabled: false }, retention: { days: (2 * HISTORY_SPAN_MS) / DAY_MS } },
  });
  await fillHistory(bench.instance, size.recordCount);
  await bench.start();
  const agent = (await RpcClient.open(bench.instance))!;
  try {
    const incident = await openIncidents(agent, size.incidentCount);
    const inputs = { ...(await writeInputs(bench, agent, size)), INCIDENT: incident };
    return { requests: await timeRequests(agent, incident), commands: timeCommands(bench, inputs) };
  } finally {
    agent.close();
    await bench.stop();
    rmSync(bench.root, { recursive: true });
  }
}

export async function benchCommands(): Promise<void> {
  const [smallTimings, largeTimings] = [await measureInstance(SIZES.small), await measureInstance(SIZES.large)];
  const sizes = Object.values(SIZES).map(({ recordCount }) => formatInteger(recordCount));
  for (const kind of ['commands', 'requests'] as const) {
    const formatCell = (timings: Timings, name: string): string => {
      const { seconds, peerSeconds } = timings.get(name)!;
      const time = seconds < 0.01 ? `${(1000 * seconds).toFixed(1)} ms` : formatMilliseconds(seconds);
      return `${time}, ${(seconds / peerSeconds).toFixed(1)}×`;
    };
    printTable(
      `The ${kind} on ${sizes.join(' and ')} records: median time, and as a multiple of the peer's`,
      Array.from(smallTimings[kind], ([name, { peer }]) => ({
        [kind]: name,
        peer,
        small: formatCell(smallTimings[kind], name),
        large: formatCell(largeTimings[kind], name),
      })),
    );
  }
}
