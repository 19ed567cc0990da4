import { EventEmitter, once } from 'node:events';
import { lstatSync, readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { DEFAULT_TIMEOUT_MS, PROTOCOL_VERSION, type RpcPush, type RpcReply } from '../protocol/rpc/messages.ts';
import type { RpcMethod, RpcParams, RpcResult } from '../protocol/rpc/methods.ts';
import { describeError, getErrorCode, isNotFoundError, UserError } from '../common/errors.ts';
import { HOST_PLATFORM } from './host-platform.ts';
import { toJsonLine, readJsonLines } from './json-lines.ts';
import { findUserWritablePath } from './ownership.ts';
import type { Instance } from './paths.ts';

const MAX_REPLY_LENGTH = 128 * 1024 * 1024;

export class RpcTimeoutError extends UserError {
  constructor() {
    super('The agent is running but does not answer. If this lasts, restart Picket.');
  }
}

/** The address file remains after an agent is killed, and another user may have bound that address since. */
function checkOwner(instance: Instance, address: string): void {
  const hasExpectedOwner = instance.service
    ? findUserWritablePath(address) === undefined
    : lstatSync(address).uid === lstatSync(instance.endpoint).uid;
  if (!hasExpectedOwner) throw new Error(`socket ${address} is controlled by another user`);
}

async function connectSocket(instance: Instance): Promise<Socket> {
  const address = readFileSync(instance.endpoint, 'utf8');
  if (!HOST_PLATFORM.usesNamedPipes) checkOwner(instance, address);
  // oxlint-disable-next-line no-restricted-imports -- Node can neither open a service's pipe nor tell who owns it.
  else if (instance.service) return (await import('../../native/windows/service/pipe.ts')).openServicePipe(address);
  const socket = connect({ path: address });
  await once(socket, 'connect');
  return socket;
}

/** RPC client for the agent's socket. */
export class RpcClient extends EventEmitter<{ push: [RpcPush]; close: [] }> {
  private readonly pendingCalls = new Map<number, (reply: RpcReply) => void>();
  private lastId = 0;

  /** Resolves to undefined if no agent is running. */
  static async open(instance: Instance): Promise<RpcClient | undefined> {
    try {
      return new RpcClient(await connectSocket(instance));
    } catch (error) {
      if (isNotFoundError(error) || ['ECONNREFUSED', 'ECONNRESET'].includes(getErrorCode(error))) return undefined;
      throw new UserError(`Cannot reach the agent of ${instance.data}: ${describeError(error)}.`);
    }
  }

  static async fetchStatus(instance: Instance): Promise<RpcResult<'status'> | undefined> {
    const connection = await RpcClient.open(instance);
    return connection?.call('status', {}).finally(() => connection.close());
  }

  private constructor(private readonly socket: Socket) {
    super();
    readJsonLines(socket, MAX_REPLY_LENGTH, (value) => {
      const message = value as RpcReply | RpcPush;
      if ('push' in message) this.emit('push', message);
      else this.pendingCalls.get(message.id)?.(message);
    });
    // Every error is followed by a close.
    socket.on('error', () => {});
    socket.on('close', () => {
      for (const [id, settleCall] of this.pendingCalls)
        settleCall({ id, error: 'The agent stopped before it answered.' });
      this.emit('close');
    });
  }

  call<M extends RpcMethod>(method: M, params: RpcParams<M>): Promise<RpcResult<M>> {
    if (this.socket.destroyed) return Promise.reject(new UserError('The agent has stopped.'));
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      const settleCall = (reply: RpcReply | RpcTimeoutError): void => {
        clearTimeout(timer);
        this.pendingCalls.delete(id);
        if (reply instanceof RpcTimeoutError) reject(reply);
        else if ('error' in reply) reject(new UserError(reply.error));
        else resolve(reply.result as RpcResult<M>);
      };
      // The method table loads zod, so a call that is answered within the default timeout never imports it.
      const handleTimeout = async (elapsedMs: number): Promise<void> => {
        const { RPC_METHODS } = await import('../protocol/rpc/methods.ts');
        const { timeoutMs = DEFAULT_TIMEOUT_MS, isLongRunning } = RPC_METHODS[method];
        if (elapsedMs < timeoutMs) startTimer(timeoutMs - elapsedMs, timeoutMs);
        else if (isLongRunning && (await this.isResponsive())) startTimer(timeoutMs);
        else settleCall(new RpcTimeoutError());
      };
      const startTimer = (delayMs: number, elapsedMsAtExpiry = delayMs): void => {
        if (this.pendingCalls.has(id))
          timer = setTimeout(() => void handleTimeout(elapsedMsAtExpiry).catch(reject), delayMs);
      };
      this.pendingCalls.set(id, settleCall);
      startTimer(DEFAULT_TIMEOUT_MS);
      this.socket.write(toJsonLine({ id, version: PROTOCOL_VERSION, method, params }));
    });
  }

  isResponsive(): Promise<boolean> {
    return this.call('status', {}).then(
      () => true,
      (error: unknown) => !(error instanceof RpcTimeoutError),
    );
  }

  close(): void {
    this.socket.destroy();
  }
}
