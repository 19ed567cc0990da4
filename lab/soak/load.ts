// Mixed load: process starts, file changes, new executables, connections, alerts and history queries.
import { execFile, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { pickRandom, createSeededRandom } from '../../electron/ml/random.ts';
import { generateConnections } from '../bench/throughput.ts';
import type { SoakHarness } from './soak-harness.ts';

const CONNECTIONS_PER_SECOND = 500;
const QUERIES = ['', 'process:true', 'port:443', 'kind:alert', 'nothing-has-this', 'path:note NOT action:deleted'];
const COMMANDS = [['status'], ['alerts'], ['events', 'note'], ['incidents'], ['doctor']];

/** $0 is a watched directory, and $1 an integrity-monitored one. All names are unique, to expose unbounded caches. */
const CHURN_SCRIPT = `
for ((i = 0; ; i++)); do
  for ((j = 0; j < 10; j++)); do /bin/true run $i $j $RANDOM; done
  mkdir "$0/$i"; echo $RANDOM > "$0/$i/note.txt"; mv "$0/$i/note.txt" "$0/$i/note-$i.txt"; rm -rf "$0/$((i - 100))"
  if ((i % 25 == 0)); then
    { cat /bin/true; echo $i; } > "$0/$i/tool-$i"; chmod +x "$0/$i/tool-$i"; "$0/$i/tool-$i"
    echo $i >> "$1/setting-$((i % 1000))"
    sh -c : -o stratum+tcp://pool-$i.invalid
  fi
  sleep 0.1
done`;

async function runQueryLoad(harness: SoakHarness, signal: AbortSignal): Promise<void> {
  const random = createSeededRandom(1);
  for (let round = 0; !signal.aborted; round++, await sleep(500)) {
    const query = pickRandom(QUERIES, random);
    const [executable, ...args] = harness.bench.buildCommand(...pickRandom(COMMANDS, random));
    // Injected faults make some of these fail. Each fault verifies its own error message.
    await Promise.allSettled([
      harness.withConnection(async (agent) => {
        await agent.call('subscribe', { history: true });
        await agent.call('search', { query, limit: 100 });
        await agent.call('histogram', { query, bars: 72 });
        const [topIncident] = await agent.call('incidents', { state: 'open', limit: 50 });
        if (topIncident && round % 10 === 0)
          await agent.call('incident', { incident: topIncident.alert.picket.incident! });
      }),
      round % 20 === 0 && promisify(execFile)(executable!, args),
    ]);
  }
}

export async function runLoad(harness: SoakHarness, seconds: number): Promise<void> {
  const signal = AbortSignal.timeout(1000 * seconds);
  const { inboxDirectory, watchedDirectory } = harness.bench;
  spawn('bash', ['-c', CHURN_SCRIPT, inboxDirectory, watchedDirectory], { stdio: 'ignore', signal }).on(
    'error',
    () => {},
  );
  await Promise.all([generateConnections(CONNECTIONS_PER_SECOND, seconds), runQueryLoad(harness, signal)]);
}
