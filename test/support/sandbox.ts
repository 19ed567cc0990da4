// One Picket instance whose sensors see only the test's own directories and processes.
import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { withReader } from '../../electron/cli/store-client.ts';
import { findAllRecords } from '../../electron/instance/paging.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { getEntryPoint, locateInstance } from '../../electron/instance/paths.ts';
import type { AgentStatus } from '../../electron/protocol/status.ts';
import type { Alert, RecordKind, Stored } from '../../electron/protocol/events/record.ts';
import { spawnLauncher } from './launcher.ts';
import { createTemporaryDirectory } from './temporary-directory.ts';

export const isRoot = process.getuid?.() === 0;
export const isLinux = process.platform === 'linux';
/** Set where the home, /etc, the network and all processes are disposable, so that any sensor may be on. */
export const isConfined = Boolean(process.env.PICKET_CONFINED);
/** Whether the agent should get eBPF and fanotify. */
export const isPrivileged = isLinux && isRoot && isConfined;

/** A command prefix that enforces file permissions, even for root. */
export const WITHOUT_FILE_PRIVILEGES = isRoot ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];

export function runPicket(args: string[], prefix: string[] = [], env = process.env) {
  const [program, ...programArguments] = [...prefix, process.execPath, getEntryPoint('picket'), ...args];
  return new Promise<{ status: number; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(program, programArguments, { env, maxBuffer: 2 ** 30 }, (_error, stdout, stderr) =>
      resolve({ status: child.exitCode!, stdout, stderr }),
    );
  });
}

export function parseLines<T = Stored>(text: string): T[] {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export async function terminateProcess(child: ChildProcess, signal: NodeJS.Signals = 'SIGTERM') {
  if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, 'exit');
  return child.exitCode;
}

export function listChildPids(pid: number) {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
}

export class Sandbox {
  readonly rootDirectory = createTemporaryDirectory();
  readonly dataDirectory = join(this.rootDirectory, 'data');
  readonly configPath = join(this.rootDirectory, 'config.yaml');
  /** Watched for changes and executables. */
  readonly watchedDirectory = join(this.rootDirectory, 'inbox');
  /** Watched with `integrity: true`. */
  readonly integrityDirectory = join(this.rootDirectory, 'guarded');
  readonly launcher = spawnLauncher();
  readonly cliOptions = ['--data', this.dataDirectory, '--config', this.configPath];
  readonly env: NodeJS.ProcessEnv = { ...process.env };
  agent!: ChildProcess;
  /** What the agent has written to standard error. */
  stderrText = '';
  private scriptCount = 0;

  constructor(settings: object = {}) {
    mkdirSync(this.watchedDirectory);
    mkdirSync(this.integrityDirectory);
    this.writeSettings(settings);
    onTestFinished(() => {
      if (this.launcher.connected) this.launcher.disconnect();
    });
  }

  writeSettings(settings: object) {
    const scopedDefaults = {
      files: { watch: [{ path: this.watchedDirectory }, { path: this.integrityDirectory, integrity: true }] },
      processes: { under: this.launcher.pid },
      persistence: { enabled: false },
      network: { enabled: false },
      logins: { enabled: false },
    };
    this.writeConfig(JSON.stringify({ ...scopedDefaults, ...settings }, undefined, 2));
  }

  /** Writes atomically by rename: an agent that read an empty file would monitor the whole host. */
  writeConfig(text: string) {
    writeFileSync(`${this.configPath}.new`, text);
    renameSync(`${this.configPath}.new`, this.configPath);
  }

  spawnAgent(prefix: string[] = []) {
    const [program, ...args] = [...prefix, process.execPath, getEntryPoint('picket'), 'agent', ...this.cliOptions];
    const agent = (this.agent = spawn(program, args, { env: this.env, stdio: ['ignore', 'ignore', 'pipe', 'ipc'] }));
    agent.stderr!.on('data', (text) => (this.stderrText += text));
    onTestFinished(async () => {
      await terminateProcess(agent, 'SIGKILL');
    });
  }

  async start(prefix: string[] = []) {
    this.spawnAgent(prefix);
    await this.waitUntilReady();
    return this;
  }

  async waitUntilReady() {
    await expect.poll(async () => (await this.getStatus())?.ready || this.stderrText).toBe(true);
  }

  /** Stops the agent by closing its IPC channel, which is a clean shutdown on every platform. */
  async stop() {
    this.agent.disconnect();
    await once(this.agent, 'exit');
  }

  connect() {
    return RpcClient.open(locateInstance({ data: this.dataDirectory }));
  }

  async getStatus(): Promise<AgentStatus | undefined> {
    const connection = await this.connect();
    return connection
      ?.call('status', {})
      .catch(() => undefined)
      .finally(() => connection.close());
  }

  async getSensorStatus(name: string) {
    return (await this.getStatus())?.sensors.find((sensor) => sensor.name === name);
  }

  runCli(...args: string[]) {
    return runPicket([...args, ...this.cliOptions], [], this.env);
  }

  /** Reads as `picket events` does, newest first, but in this process: tests poll it, and a CLI start costs 0.1 s. */
  private async listRecords(kind: RecordKind, query: string, limit = Infinity) {
    const instance = locateInstance({ data: this.dataDirectory });
    return (await withReader(instance, (reader) => findAllRecords(reader, { kind, query, limit }))) ?? [];
  }

  listEvents(query = '') {
    return this.listRecords('event', query);
  }

  listAlerts(query = '') {
    return this.listRecords('alert', query) as Promise<Stored<Alert>[]>;
  }

  /** Waits for a first match, and returns the newest. */
  private async waitForRecord(kind: RecordKind, query: string) {
    await expect.poll(() => this.listRecords(kind, query, 1), { message: query }).not.toEqual([]);
    return (await this.listRecords(kind, query, 1))[0];
  }

  waitForEvent(query: string) {
    return this.waitForRecord('event', query);
  }

  waitForAlert(query: string) {
    return this.waitForRecord('alert', query) as Promise<Stored<Alert>>;
  }

  /** Spawns `command` under the launcher, in the process sensor's scope, and returns its PID. */
  async run(...command: string[]): Promise<number> {
    this.launcher.send(command);
    return (await once(this.launcher, 'message'))[0];
  }

  /** Runs `script` in bash under the launcher, and waits for it to finish. */
  async runShell(script: string) {
    const markerPath = join(this.rootDirectory, `done-${++this.scriptCount}`);
    const pid = await this.run('bash', '-c', `${script}\n: > ${markerPath}`);
    await expect.poll(() => existsSync(markerPath), { timeout: 100_000 }).toBe(true);
    return pid;
  }

  /** Spawns a process that idles for 60 s, with `args` on its command line. */
  spawnIdleProcess(...args: string[]) {
    return this.run(process.execPath, '-e', 'setTimeout(()=>{},60000)', '--', ...args);
  }
}
