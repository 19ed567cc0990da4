import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import type { Destination } from '../../protocol/settings.ts';
import { SECOND_MS } from '../../common/time.ts';
import { createTlsOptions } from '../http/credentials.ts';
import { TransientError } from '../http/failures.ts';
import { getHostname, createRecordingLookup } from '../http/agent-peers.ts';
import type { Document } from './documents.ts';
import type { Sink } from './sink.ts';
import { formatSyslogFrame } from './syslog-message.ts';

/** Just below rsyslog's default maximum message size. */
const DEFAULT_MAX_BYTES = 8000;
const OPERATION_TIMEOUT_MS = 30 * SECOND_MS;
/** The time allowed for a receiver to flush what it has read to disk. */
const FLUSH_DELAY_MS = 2 * SECOND_MS;
/** A syslog receiver sends nothing. */
const MAX_RECEIVED_BYTES = 64 * 1024;

type SyslogSettings = Extract<Destination, { type: 'syslog' }>;

/** Wraps a socket, and records its first error. */
class SyslogConnection {
  private failure: Error | undefined;
  private readonly closePromise: Promise<void>;

  constructor(readonly socket: Socket) {
    socket.on('error', (error) => (this.failure ??= error));
    socket.on('end', () => {
      if (!socket.writableEnded) this.failure ??= new TransientError('server closed the connection');
    });
    socket.on('data', () => {
      if (socket.bytesRead > MAX_RECEIVED_BYTES)
        socket.destroy(new Error(`server sent more than ${MAX_RECEIVED_BYTES} bytes, so it is not a syslog receiver`));
    });
    this.closePromise = new Promise((resolve) => socket.on('close', () => resolve()));
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  /** Waits for `operation` or for the socket to close, for up to `OPERATION_TIMEOUT_MS`. */
  async awaitOperation(operation: Promise<unknown>): Promise<void> {
    const timer = setTimeout(
      () =>
        this.socket.destroy(new TransientError(`server did not respond within ${OPERATION_TIMEOUT_MS / SECOND_MS} s`)),
      OPERATION_TIMEOUT_MS,
    );
    await Promise.race([operation, this.closePromise]).finally(() => clearTimeout(timer));
    this.throwIfFailed();
  }

  write(text: string): Promise<void> {
    this.throwIfFailed();
    return this.awaitOperation(
      new Promise((resolve) => this.socket.write(text, (error) => resolve((this.failure ??= error ?? undefined)))),
    );
  }

  /** A receiver closes its side after reading everything. One that exits with unread data resets the connection. */
  endGracefully(): Promise<void> {
    this.socket.end();
    return this.awaitOperation(this.closePromise);
  }

  destroy(): void {
    this.failure ??= new TransientError('connection was closed locally');
    this.socket.destroy();
  }
}

/** Syslog has no acknowledgements, and a receiver that crashes loses its buffered data. `confirm` detects that. */
export class SyslogSink implements Sink {
  readonly target: string;
  /** The last is in use. There are two while the first is being confirmed. */
  private connections: SyslogConnection[] = [];
  private hasUnconfirmedRecords = false;

  constructor(private readonly settings: SyslogSettings) {
    this.target = settings.url;
  }

  async send(documents: Document[]): Promise<[]> {
    // Receivers close idle connections.
    if (!this.hasUnconfirmedRecords && this.connections[0]?.socket.writable === false) this.close();
    const connection = this.connections[0] ?? (await this.openConnection());
    this.hasUnconfirmedRecords ||= documents.some(({ record }) => record);
    await connection.write(
      documents.map((document) => formatSyslogFrame(document, this.settings.max_bytes ?? DEFAULT_MAX_BYTES)).join(''),
    );
    return [];
  }

  /** The next connection is opened first. If it stays open, the process that read the last one is still alive. */
  async confirm(isStopping: boolean): Promise<void> {
    if (!this.hasUnconfirmedRecords) return;
    const currentConnection = this.connections[0]!;
    const nextConnection = isStopping ? undefined : await this.openConnection();
    await currentConnection.endGracefully();
    this.connections.shift();
    await nextConnection?.awaitOperation(sleep(FLUSH_DELAY_MS));
    this.hasUnconfirmedRecords = false;
  }

  close(): void {
    for (const connection of this.connections.splice(0)) connection.destroy();
    this.hasUnconfirmedRecords = false;
  }

  private async openConnection(): Promise<SyslogConnection> {
    const url = new URL(this.settings.url);
    const isTls = url.protocol === 'tls:';
    const [host, port] = [getHostname(url), Number(url.port) || (isTls ? 6514 : 514)];
    const options = { host, port, lookup: createRecordingLookup(host, port) };
    const connection = new SyslogConnection(
      isTls
        ? connectTls({ ...options, ...createTlsOptions(this.settings), servername: isIP(host) ? undefined : host })
        : connect(options),
    );
    this.connections.push(connection);
    await connection.awaitOperation(once(connection.socket, isTls ? 'secureConnect' : 'connect'));
    return connection;
  }
}
