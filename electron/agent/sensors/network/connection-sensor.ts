import { networkInterfaces } from 'node:os';
import { createEvent } from '../../../protocol/events/event-types.ts';
import type { SocketLister } from '../../../../native/platform.ts';
import type { Endpoint, ListedSocket, NetworkSocket } from '../../../../native/trace-events.ts';
import type { CoverageLimitation, SensorStatus } from '../../../protocol/status.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import { formatEndpoint } from '../../../common/text.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { FIRST_EPHEMERAL_PORT } from '../../detectors/traffic/ports.ts';
import { isAgentLocalConnection } from '../../http/agent-peers.ts';
import { Poller } from '../poller.ts';
import type { ProcessContext } from '../process/process-context.ts';
import type { Actor } from '../../../protocol/events/record.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getSensorState, type Sensor } from '../sensor.ts';

/** While a trace is active, polling is needed only for incoming connections. */
const TRACING_POLL_INTERVAL_MS = 5 * SECOND_MS;
const WILDCARD_ADDRESSES = ['0.0.0.0', '::'];

type Direction = 'egress' | 'ingress' | 'listen';

function getSocketKey({ transport, local, remote, id, pid }: ListedSocket): string {
  return `${transport} ${formatEndpoint(local)} ${remote && formatEndpoint(remote)} ${id ?? pid}`;
}

/** A key that is equal for traced and listed sockets. It omits a connection's local port, which a trace lacks. */
function getTraceKey({ transport, local, remote }: NetworkSocket): string {
  return `${transport} ${remote ? 'to' : 'on'} ${formatEndpoint(remote ?? local)}`;
}

function createSocketEvent(
  { transport, local, remote }: NetworkSocket,
  direction: Direction,
  actor: Actor | undefined,
  time: number,
): PicketRecord {
  const name = actor?.process.name ?? 'An unidentified program';
  const omitZeroPort = ({ ip, port }: Endpoint): { ip: string; port?: number } => ({ ip, port: port || undefined });
  const [action, message, source, destination] = !remote
    ? ['listen' as const, `${name} listens on ${transport.toUpperCase()} port ${local.port}`, undefined, local]
    : direction === 'egress'
      ? ['connect' as const, `${name} connected to ${formatEndpoint(remote)}`, omitZeroPort(local), remote]
      : ['accept' as const, `${name} accepted a connection from ${formatEndpoint(remote)}`, remote, local];
  return createEvent(`network.${action}`, {
    '@timestamp': new Date(time).toISOString(),
    message,
    ...actor,
    network: { transport, direction: direction === 'listen' ? undefined : direction },
    source,
    destination,
  });
}

/** Reports connections and listening ports with their process, from the trace and from lists of sockets. */
export class ConnectionSensor implements Sensor {
  private readonly poller = new Poller(
    () => this.pollSockets(),
    () => this.eventSink.notifyStatusChange(),
  );
  private previousSocketKeys = new Set<string>();
  /** Keys of the sockets traced in the current polling interval and in the previous one. */
  private tracedKeySets = [new Set<string>(), new Set<string>()];
  private addresses: Set<string> | undefined;
  private missingInterfaces: string[] = [];
  private previousSockets: ListedSocket[] | undefined;
  private readonly subscription: Disposable;
  private readonly seesAllProcesses: boolean;

  constructor(
    private readonly socketLister: SocketLister,
    private readonly interfaces: string[] | undefined,
    private readonly context: ProcessContext,
    private readonly eventSink: EventSink,
  ) {
    this.seesAllProcesses = context.processTable.rootPid === undefined && !socketLister.isInChildPidNamespace?.();
    this.readInterfaces();
    this.subscription = context.traceHub.subscribe(['socket'], ({ pid, socket, time = Date.now() }) => {
      const actor = context.processTable.getActor(pid);
      // A listener with an automatically assigned port is traced with port 0. The next poll reports it.
      if (!actor || !this.isOnMonitoredInterface(socket) || (!socket.remote && socket.local.port === 0))
        return undefined;
      this.tracedKeySets[0]!.add(getTraceKey(socket));
      return createSocketEvent(socket, socket.remote ? 'egress' : 'listen', actor, time);
    });
  }

  get heartbeatCount(): number {
    return this.poller.heartbeatCount;
  }

  getStatus(): SensorStatus {
    const { failure } = this.poller;
    const { activeTrace } = this.context;
    const problems = [
      ...(failure ? [`Connections cannot be listed: ${failure}. Picket keeps trying.`] : []),
      ...this.missingInterfaces.map(
        (name) => `The interface ${name}, named by network.interfaces, is down or does not exist.`,
      ),
    ];
    return {
      name: 'connections',
      backend: activeTrace?.seesTcp ? activeTrace.backend : this.socketLister.backend,
      state: failure ? 'failed' : getSensorState(this.previousSockets !== undefined, problems),
      lost: 0,
      summary: `Watching connections and listening ports${this.interfaces ? ` on ${this.interfaces.join(', ')}` : ''}`,
      problems,
      limits: this.listLimitations(),
    };
  }

  async stop(): Promise<void> {
    this.subscription[Symbol.dispose]();
    await this.poller.stop();
  }

  private get intervalMs(): number {
    return this.context.activeTrace?.seesUdp ? TRACING_POLL_INTERVAL_MS : this.socketLister.intervalMs;
  }

  private listLimitations(): CoverageLimitation[] {
    const { activeTrace } = this.context;
    const polledTraffic = activeTrace?.seesUdp
      ? 'incoming connections'
      : activeTrace?.seesTcp
        ? 'UDP and incoming connections'
        : 'connections';
    const areOtherUsersHidden = process.geteuid !== undefined && process.geteuid() !== 0;
    return [
      { text: `It looks for ${polledTraffic} every ${this.intervalMs / SECOND_MS} s, so it can miss shorter ones.` },
      { text: 'It does not see where a UDP socket that is not connected sends.' },
      ...(areOtherUsersHidden
        ? [{ text: "It cannot tell which program has another user's connection.", fix: 'Run the agent as root.' }]
        : []),
    ];
  }

  private readInterfaces(): void {
    if (!this.interfaces) return;
    const availableInterfaces = networkInterfaces();
    const missingNames = this.interfaces.filter((name) => !availableInterfaces[name]);
    if (missingNames.length !== this.missingInterfaces.length)
      queueMicrotask(() => this.eventSink.notifyStatusChange());
    this.missingInterfaces = missingNames;
    this.addresses = new Set([
      ...WILDCARD_ADDRESSES,
      ...this.interfaces.flatMap((name) => availableInterfaces[name] ?? []).map(({ address }) => address),
    ]);
  }

  private isOnMonitoredInterface({ local }: NetworkSocket): boolean {
    return this.addresses?.has(local.ip) ?? true;
  }

  private async pollSockets(): Promise<number> {
    if (!this.context.isReady) return 20;
    this.readInterfaces();
    const { previousSockets } = this;
    const listedSockets = await this.socketLister.listSockets();
    // Interface addresses can change while the socket list stays the same.
    if (listedSockets !== previousSockets || this.interfaces) this.reportNewSockets(listedSockets, !previousSockets);
    this.previousSockets = listedSockets;
    this.tracedKeySets = [new Set(), this.tracedKeySets[0]!];
    if (!previousSockets) this.eventSink.notifyStatusChange();
    return this.intervalMs;
  }

  private reportNewSockets(listedSockets: ListedSocket[], isFirst: boolean): void {
    const { context } = this;
    // A UDP socket on an ephemeral port is nearly always a client waiting for its reply.
    const sockets = listedSockets.filter(
      (socket) =>
        this.isOnMonitoredInterface(socket) &&
        (socket.remote || socket.transport === 'tcp' || socket.local.port < FIRST_EPHEMERAL_PORT),
    );
    const listeningPorts = new Set(
      sockets.filter(({ remote }) => !remote).map(({ transport, local }) => `${transport} ${local.port}`),
    );
    const getDirection = ({ transport, local, remote }: NetworkSocket): Direction =>
      !remote ? 'listen' : listeningPorts.has(`${transport} ${local.port}`) ? 'ingress' : 'egress';

    let newSockets = sockets.filter(
      (socket) => !this.previousSocketKeys.has(getSocketKey(socket)) && !isAgentLocalConnection(socket),
    );
    if (newSockets.length > 0) context.refreshProcesses();
    newSockets = newSockets.filter((socket) => !this.tracedKeySets.some((keys) => keys.has(getTraceKey(socket))));
    if (newSockets.length > 0) this.socketLister.findOwners?.(newSockets, context.processTable.listMonitoredPids());
    const events = newSockets.flatMap((socket) => {
      // A socket with no visible owner can be outside `processes.under` or the pid namespace, if either limits the
      // scope.
      const actor = socket.pid === undefined ? undefined : context.processTable.getActor(socket.pid);
      const isOwnerless = !socket.pid && this.seesAllProcesses;
      return actor || isOwnerless ? createSocketEvent(socket, getDirection(socket), actor, Date.now()) : [];
    });
    if (isFirst) for (const event of events) if (event.source) event.picket = { already_open: true };
    if (events.length > 0) this.eventSink.recordEvents(events);
    this.previousSocketKeys = new Set(sockets.map(getSocketKey));
  }
}
