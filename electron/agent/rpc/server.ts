import { createServer, type Socket } from 'node:net';
import { getPlatform } from '../../../native/platform.ts';
import { toJsonLine, readJsonLines } from '../../instance/json-lines.ts';
import type { Instance } from '../../instance/paths.ts';
import { PROTOCOL_VERSION, type RpcPush, type RpcReply } from '../../protocol/rpc/messages.ts';
import { RPC_METHODS, type RpcMethod, type RpcParams, type RpcResult } from '../../protocol/rpc/methods.ts';
import type { Caller } from '../../protocol/caller.ts';
import { MAX_PACK_BYTES } from '../../protocol/content.ts';
import { describeError } from '../../common/errors.ts';
import { envelopeSchema, parseRequest } from '../../protocol/rpc/requests.ts';
import { SECOND_MS } from '../../common/time.ts';
import { markIfCorrupt } from '../store/database.ts';
import { runAsRequester, waitForTimeSlice } from '../store/time-slices.ts';
import { getOwnerIdentity } from '../core/authorization.ts';
import { createLogger } from '../core/logger.ts';
import { openEndpoint } from './endpoint.ts';
import { QUOTA_ERROR, WriteQuota } from './write-quota.ts';

/** The administrator limit fits a JSON-escaped content pack. */
const MAX_REQUEST_LENGTH = { administrator: 2 * MAX_PACK_BYTES, user: 64 * 1024 };
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
const DRAIN_TIMEOUT_MS = 30 * SECOND_MS;
/** Per non-administrator, so that no user can starve the sensors or other users. */
const USER_LIMITS = { maxConnections: 16, maxPendingRequests: 32, maxRejections: 1000 };
/** The first change is pushed immediately, and later ones at most once per interval. */
const PUSH_INTERVAL_MS = 100;

const logger = createLogger('rpc');

export type Handlers = {
  [M in Exclude<RpcMethod, 'subscribe' | 'status'>]: (
    params: RpcParams<M>,
    caller: Caller,
  ) => RpcResult<M> | Promise<RpcResult<M>>;
} & { status(params: RpcParams<'status'>, caller: Caller): RpcResult<'status'>; getLastSequence(): number };

interface Client {
  socket: Socket;
  caller: Caller;
  disconnectSignal: AbortSignal;
  drainTimer?: NodeJS.Timeout;
  subscription?: RpcParams<'subscribe'>;
  /** The last push of each kind, to send only what differs. */
  lastPushedLines: Partial<Record<RpcPush['push'], string>>;
}

export class RpcServer {
  private readonly server = createServer((socket) => this.acceptConnection(socket));
  private readonly clients = new Set<Client>();
  /** By ordinary user's id, the requests in progress, including those of clients that have disconnected. */
  private readonly pendingCounts = new Map<string, number>();
  private readonly quota = new WriteQuota();
  private cleanUp: (() => void) | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;
  private lastPushTime = -Infinity;

  constructor(
    private readonly instance: Instance,
    private readonly handlers: Handlers,
    private readonly onClientDropped: (caller: Caller) => void,
  ) {}

  async listen(): Promise<void> {
    this.cleanUp = await openEndpoint(this.server, this.instance);
  }

  /** Call when the status or the history may have changed. */
  notifyChanged(): void {
    if (this.clients.size === 0) return;
    this.timer ??= setTimeout(
      () => this.pushUpdates(),
      Math.max(0, this.lastPushTime + PUSH_INTERVAL_MS - performance.now()),
    );
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    for (const { socket, drainTimer } of this.clients) {
      clearTimeout(drainTimer);
      socket.destroy();
    }
    this.clients.clear();
    this.server.close();
    this.cleanUp?.();
  }

  private getUserClients({ id, administrator }: Caller): Client[] {
    return administrator ? [] : [...this.clients].filter(({ caller }) => caller.id === id);
  }

  private identifyCaller(socket: Socket): Caller | undefined {
    try {
      return this.instance.service ? getPlatform().accounts.identifyCaller(socket) : getOwnerIdentity();
    } catch (error) {
      logger.warn('Closed a connection whose caller could not be identified', error);
      return undefined;
    }
  }

  private acceptConnection(socket: Socket): void {
    socket.on('error', () => socket.destroy());
    const caller = this.identifyCaller(socket);
    if (!caller || this.getUserClients(caller).length >= USER_LIMITS.maxConnections) return void socket.destroy();
    const controller = new AbortController();
    const client: Client = { socket, caller, disconnectSignal: controller.signal, lastPushedLines: {} };
    this.clients.add(client);
    socket.on('drain', () => {
      clearTimeout(client.drainTimer);
      client.drainTimer = undefined;
      socket.resume();
      this.notifyChanged();
    });
    socket.on('close', () => {
      clearTimeout(client.drainTimer);
      this.clients.delete(client);
      controller.abort();
    });
    let rejectionCount = 0;
    readJsonLines(socket, MAX_REQUEST_LENGTH[caller.administrator ? 'administrator' : 'user'], (message) => {
      if (socket.destroyed) return;
      if (caller.administrator || (this.pendingCounts.get(caller.id) ?? 0) < USER_LIMITS.maxPendingRequests)
        return void this.serveRequest(client, message);
      // Rejecting a request also costs CPU time, so a client that keeps sending is disconnected.
      if (++rejectionCount > USER_LIMITS.maxRejections) return void socket.destroy();
      const { id = 0 } = envelopeSchema.safeParse(message).data ?? {};
      this.sendReply(client, { id, error: 'Too many requests are waiting. Try again in a moment.' });
    });
  }

  /** An ordinary user's request starts in one of that user's time slices, so no number of them blocks the event loop. */
  private async serveRequest(client: Client, message: unknown): Promise<void> {
    const { id: userId, administrator } = client.caller;
    if (administrator) return this.sendReply(client, await this.handleRequest(client, message));
    this.pendingCounts.set(userId, (this.pendingCounts.get(userId) ?? 0) + 1);
    await runAsRequester({ userId }, waitForTimeSlice);
    if (!this.isClosed) this.sendReply(client, await this.handleRequest(client, message));
    this.pendingCounts.set(userId, this.pendingCounts.get(userId)! - 1);
  }

  /**
   * Under backpressure, stops reading the client's requests, and disconnects it after `DRAIN_TIMEOUT_MS` or above
   * `MAX_UNREAD_BYTES`. A subscriber that sends no requests stays connected.
   */
  private sendReply(client: Client, reply: RpcReply): void {
    const { socket, caller } = client;
    const dropClient = (): void => {
      socket.destroy();
      if (caller.administrator || this.quota.tryCharge(caller.id, {})) this.onClientDropped(caller);
    };
    if (socket.destroyed) return;
    if (socket.writableLength > MAX_UNREAD_BYTES / (caller.administrator ? 1 : 8)) return dropClient();
    if (socket.write(toJsonLine(reply))) return;
    socket.pause();
    client.drainTimer ??= setTimeout(dropClient, DRAIN_TIMEOUT_MS);
  }

  private async handleRequest(client: Client, message: unknown): Promise<RpcReply> {
    const { caller } = client;
    const { id = 0, version } = envelopeSchema.safeParse(message).data ?? {};
    if (version === undefined) return { id, error: 'Invalid request: expected an object with integers id and version' };
    if (version !== PROTOCOL_VERSION)
      return { id, error: 'The running agent is another version of Picket. Stop it and start it again.' };
    try {
      const { method, params } = parseRequest(message);
      const { access, usesWriteQuota, isCancellable } = RPC_METHODS[method];
      if (!caller.administrator) {
        if (access !== 'user')
          return { id, error: 'Only an administrator can do this, because Picket runs as a system service.' };
        if (usesWriteQuota && !this.quota.tryCharge(caller.id, params)) return { id, error: QUOTA_ERROR };
      }
      if (method !== 'subscribe') {
        const signal = isCancellable ? client.disconnectSignal : undefined;
        signal?.throwIfAborted();
        const callHandler = (): unknown => this.handlers[method](params as never, caller);
        return { id, result: await runAsRequester({ userId: caller.id, signal }, callHandler) };
      }
      client.subscription = params;
      return { id, result: this.handlers.status({}, caller) };
    } catch (error) {
      const remediation = markIfCorrupt(this.instance.database, error)
        ? '. Restart Picket to recover the readable records.'
        : '';
      return { id, error: describeError(error) + remediation };
    }
  }

  private pushUpdates(): void {
    this.timer = undefined;
    this.lastPushTime = performance.now();
    const appendedPush: RpcPush = { push: 'appended', sequence: this.handlers.getLastSequence() };
    for (const { socket, caller, subscription, lastPushedLines } of this.clients) {
      if (!subscription || socket.writableNeedDrain) continue;
      const status: RpcPush = { push: 'status', status: this.handlers.status({}, caller) };
      for (const message of subscription.history ? [status, appendedPush] : [status]) {
        const line = toJsonLine(message);
        if (lastPushedLines[message.push] !== line) socket.write((lastPushedLines[message.push] = line));
      }
    }
  }
}
