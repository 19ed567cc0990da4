// A Picket instance for benchmarks. Unless `allSensors` is set, it monitors only its own directories and child
// processes.
import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_EXCLUDES, getDefaultWatchRoots } from '../../electron/agent/config/default-watch-roots.ts';
import { getHostInfo } from '../../electron/agent/config/host-info.ts';
import { RpcClient } from '../../electron/instance/rpc-client.ts';
import { getEntryPoint, locateInstance, type Instance } from '../../electron/instance/paths.ts';
import { getQuantile, sortAscending } from '../../electron/ml/statistics.ts';
import { getDataPath } from '../data.ts';
import { SIGMAHQ_RULES } from '../recordings.ts';
import { timeOperation } from '../report.ts';
import { createProcessTemporaryDirectory } from '../temporary-directory.ts';

export function computeMedian(values: number[]): number {
  return getQuantile(sortAscending(values), 0.5);
}

/** Returns the wall-clock seconds of a process. Throws if its exit status exceeds `maxExitStatus`. */
export function timeProcess([executable, ...args]: string[], maxExitStatus = 1): number {
  const { result, seconds } = timeOperation(() => spawnSync(executable!, args, { stdio: 'ignore' }));
  if (result.error || result.status === null || result.status > maxExitStatus)
    throw new Error(`${executable} ${args.join(' ')} failed with exit status ${result.status}.`);
  return seconds;
}

export function requireConfinement(): void {
  if (!process.env.PICKET_CONFINED)
    throw new Error('Enabling all sensors requires PICKET_CONFINED=1. Run as root in isolated namespaces.');
}

interface BenchOptions {
  /** Also enables the default sensors and watch roots. Requires PICKET_CONFINED. */
  allSensors?: boolean;
  exclude?: string[];
  integrity?: boolean;
  portable?: boolean;
  settings?: object;
  data?: string;
  /** Runs the agent as a system service, which needs root. */
  service?: boolean;
}

export class BenchInstance {
  readonly root = createProcessTemporaryDirectory();
  readonly watchedDirectory = join(this.root, 'watched');
  readonly inboxDirectory = join(this.root, 'inbox');
  readonly instance: Instance;
  private readonly nodePath: string;
  agentProcess: ChildProcess | undefined;
  /** What the agent has written to standard error. */
  stderrText = '';

  constructor(options: BenchOptions = {}) {
    const {
      allSensors = false,
      exclude = DEFAULT_EXCLUDES,
      integrity = false,
      portable = false,
      settings,
      data,
      service,
    } = options;
    this.instance = locateInstance({
      data: data ?? join(this.root, 'data'),
      config: join(this.root, 'config.yaml'),
      service,
    });
    for (const directory of [this.watchedDirectory, this.inboxDirectory]) mkdirSync(directory);
    if (allSensors) requireConfinement();
    const defaultRoots = allSensors ? getDefaultWatchRoots(getHostInfo()).filter(({ path }) => existsSync(path)) : [];
    const watchRoots = [
      ...defaultRoots,
      { path: this.watchedDirectory, integrity },
      { path: this.inboxDirectory, integrity: false },
    ];
    const disabled = { enabled: false };
    const isolationSettings = allSensors
      ? {}
      : { processes: { under: process.pid }, persistence: disabled, network: disabled, logins: disabled };
    const files = {
      watch: watchRoots.map((watchRoot) => ({ path: watchRoot.path, integrity: watchRoot.integrity })),
      exclude,
    };
    writeFileSync(
      this.instance.config,
      JSON.stringify({ files, ...isolationSettings, sensors: { portable }, ...settings }),
    );
    // Sharing the Node binary with the benchmark would halve its contribution to the agent's PSS.
    this.nodePath = allSensors ? join(this.root, 'node') : process.execPath;
    if (allSensors) copyFileSync(process.execPath, this.nodePath);
    if (allSensors) chmodSync(this.root, 0o711);
  }

  buildCommand(...args: string[]): string[] {
    return [
      this.nodePath,
      getEntryPoint('picket'),
      ...args,
      '--data',
      this.instance.data,
      '--config',
      this.instance.config,
    ];
  }

  installSigmaHqRules(): void {
    timeProcess(this.buildCommand('content', 'add', getDataPath(SIGMAHQ_RULES)));
  }

  /** Returns the seconds until the agent reports `waitUntilReady`. */
  async start(env = process.env): Promise<number> {
    const startTime = performance.now();
    this.agentProcess = spawn(
      this.nodePath,
      this.buildCommand('agent', ...(this.instance.service ? ['--service'] : [])).slice(1),
      {
        stdio: ['ignore', 'ignore', 'pipe'],
        env,
      },
    );
    this.agentProcess.stderr!.on('data', (text) => (this.stderrText += text));
    await this.waitUntilReady();
    return (performance.now() - startTime) / 1000;
  }

  async waitUntilReady(): Promise<void> {
    while (!(await RpcClient.fetchStatus(this.instance))?.ready) {
      if (this.agentProcess!.exitCode !== null) throw new Error(`The agent stopped: ${this.stderrText}`);
      await sleep(10);
    }
  }

  async stop(): Promise<void> {
    this.agentProcess!.kill();
    await once(this.agentProcess!, 'exit');
  }
}
