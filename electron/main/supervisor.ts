import { spawn, type ChildProcess } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { RpcClient, RpcTimeoutError } from '../instance/rpc-client.ts';
import type { Instance } from '../instance/paths.ts';
import type { AgentStatus } from '../protocol/status.ts';
import type { RpcMethod, RpcParams, RpcResult } from '../protocol/rpc/methods.ts';
import type { AgentState } from '../protocol/rpc/ipc.ts';
import { describeError, UserError } from '../common/errors.ts';
import { SECOND_MS } from '../common/time.ts';
import { buildCliArguments } from './cli-arguments.ts';

const INITIAL_RETRY_DELAY_MS = 100;
const MAX_RETRY_DELAY_MS = 5 * SECOND_MS;
/** A connection that lasted this long is not part of a crash loop, and resets the retry delay. */
const STABLE_UPTIME_MS = 30 * SECOND_MS;
/** A start that exceeds this is reported but not killed: migration or recovery of a large history can take longer. */
const SLOW_START_THRESHOLD_MS = 30 * SECOND_MS;
/** Consecutive connection timeouts after which the child agent is killed and restarted. */
const MAX_CONSECUTIVE_TIMEOUTS = 3;
const STOP_TIMEOUT_MS = 10 * SECOND_MS;
/** A service that is unreachable for less than this is assumed to be restarting, as in an upgrade. */
const SERVICE_RESTART_TIMEOUT_MS = 15 * SECOND_MS;
/** A hung agent pushes nothing, so only a request can detect it. */
const PROBE_INTERVAL_MS = 60 * SECOND_MS;

/** Maintains a connection to the service or a running agent, or else to a child agent that it starts and restarts. */
export class Supervisor extends EventEmitter<{ state: [AgentState]; appended: [sequence: number] }> {
  state: AgentState = { phase: 'starting' };
  private connection: RpcClient | undefined;
  private child: ChildProcess | undefined;
  private retryTimer: NodeJS.Timeout | undefined;
  private retryDelayMs = INITIAL_RETRY_DELAY_MS;
  private lastDisconnectTime = performance.now();
  private timeoutCount = 0;
  private isFollowingHistory = false;
  private isStopped = false;

  constructor(
    private readonly instance: Instance,
    private readonly nodePath: string,
  ) {
    super();
    // `call` handles a timeout, and `connect` every other failure.
    setInterval(() => void this.call('status', {}).catch(() => {}), PROBE_INTERVAL_MS).unref();
  }

  async connect(): Promise<void> {
    try {
      const connection =
        (await RpcClient.open(this.instance)) ?? (this.instance.service ? undefined : await this.spawnAgent());
      if (!connection) return this.waitForService();
      this.connection = connection;
      // A status push can arrive in the same read as the reply, and is then the newer status.
      let pushedStatus: AgentStatus | undefined;
      connection.on('push', (push) => {
        if (push.push === 'status') this.setState({ phase: 'connected', status: (pushedStatus = push.status) });
        else this.emit('appended', push.sequence);
      });
      const status = await connection.call('subscribe', { history: this.isFollowingHistory });
      const connectTime = performance.now();
      this.timeoutCount = 0;
      connection.on('close', () => {
        this.lastDisconnectTime = performance.now();
        if (this.lastDisconnectTime - connectTime > STABLE_UPTIME_MS) this.retryDelayMs = INITIAL_RETRY_DELAY_MS;
        this.scheduleReconnect(this.state.phase === 'stopped' ? this.state : { phase: 'starting' });
      });
      this.setState({ phase: 'connected', status: pushedStatus ?? status });
    } catch (error) {
      if (error instanceof RpcTimeoutError && ++this.timeoutCount >= MAX_CONSECUTIVE_TIMEOUTS)
        this.child?.kill('SIGKILL');
      this.connection?.close();
      this.scheduleReconnect({ phase: 'stopped', reason: describeError(error) });
    }
  }

  async call<M extends RpcMethod>(method: M, params: RpcParams<M>): Promise<RpcResult<M>> {
    const { connection } = this;
    if (!connection) throw new UserError('Picket is not monitoring.');
    try {
      return await connection.call(method, params);
    } catch (error) {
      if (error instanceof RpcTimeoutError) void this.disconnectIfHung(connection, error);
      throw error;
    }
  }

  /** `appended` pushes are needed only while the window is open. */
  followHistory(isEnabled: boolean): void {
    this.isFollowingHistory = isEnabled;
    // A failure is ignored, because each new connection subscribes again.
    this.call('subscribe', { history: isEnabled }).catch(() => {});
  }

  /** Stops the agent if it is a child of this process. Any other agent keeps running. */
  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.retryTimer);
    this.connection?.close();
    const { child } = this;
    if (!child) return;
    const exitPromise = once(child, 'exit');
    if (child.connected) child.disconnect();
    const timer = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await exitPromise;
    clearTimeout(timer);
  }

  /** One timeout does not prove a hang, so the connection is probed before it is closed. */
  private async disconnectIfHung(connection: RpcClient, { message }: RpcTimeoutError): Promise<void> {
    if ((await connection.isResponsive()) || connection !== this.connection) return;
    this.setState({ phase: 'stopped', reason: message });
    connection.close();
  }

  private setState(state: AgentState): void {
    this.state = state;
    this.emit('state', state);
  }

  private scheduleReconnect(state: AgentState): void {
    this.connection = undefined;
    if (this.isStopped) return;
    this.setState(state);
    this.retryTimer = setTimeout(() => void this.connect(), this.retryDelayMs);
    this.retryDelayMs = Math.min(MAX_RETRY_DELAY_MS, 2 * this.retryDelayMs);
  }

  private waitForService(): void {
    this.scheduleReconnect(
      performance.now() - this.lastDisconnectTime < SERVICE_RESTART_TIMEOUT_MS
        ? { phase: 'starting' }
        : { phase: 'stopped', reason: 'The Picket service is not running. An administrator can start it.' },
    );
  }

  private async spawnAgent(): Promise<RpcClient> {
    if (this.isStopped) throw new Error('Picket is quitting.');
    const args = buildCliArguments(this.instance, 'agent');
    const child = spawn(this.nodePath, args, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'], windowsHide: true });
    if (child.pid !== undefined) this.child = child;
    this.timeoutCount = 0;
    const slowStartTimer = setTimeout(
      () => this.setState({ phase: 'stopped', reason: 'The agent is taking long to start.' }),
      SLOW_START_THRESHOLD_MS,
    );
    await new Promise<void>((resolve, reject) => {
      child.on('message', ({ failure }: { failure?: string }) =>
        failure ? reject(new UserError(failure)) : resolve(),
      );
      child.on('error', (error) =>
        reject(new UserError(`The agent could not be started with ${this.nodePath}: ${describeError(error)}.`)),
      );
      child.on('exit', (code, signal) => {
        if (this.child === child) this.child = undefined;
        reject(new UserError(`The agent ended as it started (${signal ?? `status ${code}`}).`));
      });
    }).finally(() => clearTimeout(slowStartTimer));
    const connection = await RpcClient.open(this.instance);
    if (!connection) throw new UserError('The agent ended as it started.');
    return connection;
  }
}
