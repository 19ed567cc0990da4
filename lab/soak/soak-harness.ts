// Soak test harness: an agent with all sensors enabled, a small private file system and an adjustable clock.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { findAllRecords } from '../../electron/instance/paging.ts';
import { getAllProblems } from '../../electron/protocol/status.ts';
import type { RpcMethod, RpcParams, RpcResult } from '../../electron/protocol/rpc/methods.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { BenchInstance, requireConfinement } from '../bench/bench-instance.ts';
import { createProcessTemporaryDirectory } from '../temporary-directory.ts';

const DISK_SIZE = '256M';
const RETENTION_MEGABYTES = 96;
const WAIT_TIMEOUT_MS = 100 * SECOND_MS;

function findFakeTimeLibrary(): string {
  const candidates = readdirSync('/usr/lib').map((name) => `/usr/lib/${name}/faketime/libfaketimeMT.so.1`);
  const library = candidates.find(existsSync);
  if (!library) throw new Error('libfaketimeMT.so.1 not found under /usr/lib. Install libfaketime.');
  return library;
}

/** Returns the first truthy result of `poll`. Throws after WAIT_TIMEOUT_MS. */
export async function waitUntil<T>(description: string, poll: () => Promise<T | undefined | false>): Promise<T> {
  for (const startTime = performance.now(); performance.now() - startTime < WAIT_TIMEOUT_MS; await sleep(250)) {
    const result = await poll();
    if (result) return result;
  }
  throw new Error(`Timed out after ${WAIT_TIMEOUT_MS} ms waiting for ${description}.`);
}

export class SoakHarness {
  readonly directory = createProcessTemporaryDirectory();
  readonly mountPoint = join(this.directory, 'disk');
  readonly bench: BenchInstance;
  private readonly clockPath = join(this.directory, 'clock');

  constructor() {
    requireConfinement();
    const imagePath = `${this.mountPoint}.img`;
    mkdirSync(this.mountPoint);
    execFileSync('mkfs.ext4', ['-q', '-m0', '-b4096', imagePath, DISK_SIZE]);
    execFileSync('mount', ['-o', 'loop', imagePath, this.mountPoint]);
    process.prependOnceListener('exit', () => execFileSync('umount', ['--lazy', this.mountPoint]));
    const forward = { to: [{ type: 'file', path: join(this.directory, 'forwarded.jsonl') }] };
    const settings = { retention: { megabytes: RETENTION_MEGABYTES }, forward, learning: { days: 0 } };
    this.bench = new BenchInstance({
      allSensors: true,
      integrity: true,
      data: join(this.mountPoint, 'data'),
      settings,
    });
    this.bench.installSigmaHqRules();
    this.setClock('+0');
  }

  get pid(): number {
    return this.bench.agentProcess!.pid!;
  }

  start(): Promise<number> {
    return this.bench.start({
      ...process.env,
      LD_PRELOAD: findFakeTimeLibrary(),
      FAKETIME_TIMESTAMP_FILE: this.clockPath,
      FAKETIME_CACHE_DURATION: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
      FAKETIME_FORCE_MONOTONIC_FIX: '0',
      NO_FAKE_STAT: '1',
    });
  }

  /** Sets the agent's clock only. `offset` is in libfaketime syntax, such as `+3y`. */
  setClock(offset: string): void {
    writeFileSync(`${this.clockPath}.new`, offset);
    renameSync(`${this.clockPath}.new`, this.clockPath);
  }

  async withConnection<T>(operation: (agent: RpcClient) => Promise<T>): Promise<T> {
    const agent = await RpcClient.open(this.bench.instance);
    if (!agent) throw new Error(`Cannot connect to the agent: ${this.bench.stderrText}`);
    return operation(agent).finally(() => agent.close());
  }

  callAgent<M extends RpcMethod>(method: M, params: RpcParams<M>): Promise<RpcResult<M>> {
    return this.withConnection((agent) => agent.call(method, params));
  }

  async getProblems(): Promise<string[]> {
    return getAllProblems(await this.callAgent('status', {}));
  }

  async getLastSequence(): Promise<number> {
    return (await this.callAgent('search', { limit: 1 })).through;
  }

  /** Waits for a record that matches `query` with a sequence number above `afterSequence`, and returns its message. */
  waitForMessage(query: string, afterSequence: number): Promise<string> {
    return waitUntil(
      query,
      async () =>
        (await this.withConnection((agent) => findAllRecords(agent, { query, after: afterSequence, limit: 1 })))[0]
          ?.message,
    );
  }

  waitForProblem(pattern: RegExp): Promise<string> {
    return waitUntil(`a problem like ${pattern}`, async () =>
      (await this.getProblems()).find((text) => pattern.test(text)),
    );
  }
}
