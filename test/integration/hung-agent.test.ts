import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { RpcTimeoutError } from '../../electron/instance/rpc-client.ts';
import { locateInstance, getPackagePath } from '../../electron/instance/paths.ts';
import { Supervisor } from '../../electron/main/supervisor.ts';
import { isLinux, Sandbox } from '../support/sandbox.ts';

const { setTimeout: realSetTimeout } = globalThis;

async function startSupervisor(sandbox: Sandbox) {
  const supervisor = new Supervisor(
    locateInstance({ data: sandbox.dataDirectory, config: sandbox.configPath }),
    process.execPath,
  );
  const states: string[] = [];
  supervisor.on('state', (state) => states.push(state.phase === 'stopped' ? state.reason : state.phase));
  onTestFinished(() => supervisor.stop());
  await supervisor.connect();
  await sandbox.waitUntilReady();
  return { supervisor, states, pid: (await sandbox.getStatus())!.pid };
}

/** Suspends the real agent with SIGSTOP and fakes the client's timers, so that its timeouts can be advanced. */
function suspendAgent(pid: number) {
  process.kill(pid, 'SIGSTOP');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
}

async function advanceTimersUntil(isDone: () => boolean) {
  while (!isDone()) {
    await vi.advanceTimersByTimeAsync(1000);
    await new Promise((resolve) => realSetTimeout(resolve, 10));
  }
}

afterEach(() => void vi.useRealTimers());

describe.runIf(isLinux)('an agent that hangs', () => {
  test('is reported and replaced by the app that started it', async () => {
    const sandbox = new Sandbox();
    const { supervisor, states, pid } = await startSupervisor(sandbox);
    suspendAgent(pid);
    const pendingCall = supervisor.call('cost', {}).catch((error) => error);
    await advanceTimersUntil(() => states.filter((state) => state.includes('does not answer')).length === 5);
    expect(await pendingCall).toBeInstanceOf(RpcTimeoutError);
    vi.setTimerTickMode('interval');
    await sandbox.waitForAlert('stopped unexpectedly');
    await expect.poll(() => supervisor.state.phase).toBe('connected');
    expect((await supervisor.call('status', {})).pid).not.toBe(pid);
  });

  test('is not killed if the app did not start it, and is reconnected when it resumes', async () => {
    const sandbox = await new Sandbox().start();
    const { supervisor, states, pid } = await startSupervisor(sandbox);
    suspendAgent(pid);
    supervisor.followHistory(true);
    await advanceTimersUntil(() => states.filter((state) => state.includes('does not answer')).length > 6);
    process.kill(pid, 'SIGCONT');
    await advanceTimersUntil(() => supervisor.state.phase === 'connected');
    expect(supervisor.state).toMatchObject({ status: { pid } });
  });

  test('makes a rehash request time out after its own timeout and that of a status request', async () => {
    const sandbox = await new Sandbox().start();
    const connection = (await sandbox.connect())!;
    onTestFinished(() => connection.close());
    suspendAgent(sandbox.agent.pid!);
    let callError: unknown;
    connection.call('rehash', {}).catch((error) => (callError = error));
    await vi.advanceTimersByTimeAsync(10_000);
    await vi.dynamicImportSettled();
    await vi.advanceTimersByTimeAsync(50_000);
    await vi.dynamicImportSettled();
    await vi.advanceTimersByTimeAsync(9_000);
    await vi.dynamicImportSettled();
    expect(callError).toBeUndefined();
    await vi.advanceTimersByTimeAsync(1_000);
    await vi.dynamicImportSettled();
    expect(callError).toBeInstanceOf(RpcTimeoutError);
  });

  test('is terminated by SIGALRM with no client connected, but not while it is idle', async () => {
    const script = `
      (await import(${JSON.stringify(getPackagePath('native', 'linux', 'hang-watchdog.ts'))})).startHangWatchdog(2);
      setTimeout(() => process.stdout.write('rested', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)))), 2500);`;
    const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
    onTestFinished(() => void child.kill('SIGKILL'));
    const [output, exitStatus] = await Promise.all([child.stdout.toArray(), once(child, 'exit')]);
    expect([output.join(''), exitStatus]).toEqual(['rested', [null, 'SIGALRM']]);
  });
});
