import { STATUS_CODES } from 'node:http';
import { Agent, ProxyAgent, request, type Dispatcher } from 'undici';
import { version } from '../../../package.json';
import type { TlsSettings } from '../../protocol/settings.ts';
import { MINUTE_MS, SECOND_MS } from '../../common/time.ts';
import type { Config } from '../config/config.ts';
import { formatBasicAuthorization, readSecret, createTlsOptions } from './credentials.ts';
import { TransientError } from './failures.ts';
import { getHostname, createRecordingLookup } from './agent-peers.ts';
import { getPort, resolveProxy } from './proxy.ts';

const TIMEOUT_OPTIONS = {
  headersTimeout: 90 * SECOND_MS,
  bodyTimeout: 30 * SECOND_MS,
  keepAliveTimeout: 50 * SECOND_MS,
};
/** Requests go one at a time, so HTTP/2 would gain nothing. */
const DISPATCHER_OPTIONS = { ...TIMEOUT_OPTIONS, allowH2: false };
const REQUEST_TIMEOUT_MS = 2 * MINUTE_MS;
const DISCARD_TIMEOUT_MS = SECOND_MS / 4;
const MAX_DISCARDED_BYTES = 128 * 1024;

export type Response = Dispatcher.ResponseData;

export interface Request {
  method?: 'GET' | 'POST' | 'PUT';
  headers?: Record<string, string | undefined>;
  body?: string | Buffer;
  signal?: AbortSignal;
  /** For the whole exchange, body included: a server that trickles bytes never trips an idle timeout. */
  timeoutMs?: number;
}

/** Includes only the status, because the response body may echo a secret or a record. */
export function createHttpError({ statusCode, headers }: Response): Error {
  const message = `server returned HTTP ${statusCode} ${STATUS_CODES[statusCode] ?? ''}`.trim();
  if (statusCode < 500 && statusCode !== 429 && statusCode !== 408) return new Error(message);
  const retryAfter = String(headers['retry-after']);
  return new TransientError(message, Number(retryAfter) * SECOND_MS || Date.parse(retryAfter) - Date.now() || 0);
}

/** Drains a short body so that the connection can be reused, and closes the connection on any other. */
export async function discardBody({ body }: Response): Promise<void> {
  const timer = setTimeout(() => body.destroy(), DISCARD_TIMEOUT_MS);
  await body.dump({ limit: MAX_DISCARDED_BYTES }).finally(() => clearTimeout(timer));
}

export async function readBody(
  { body }: Response,
  maxBytes: number,
  onProgress?: (receivedBytes: number) => void,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let receivedBytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    if ((receivedBytes += chunk.length) > maxBytes)
      throw new Error(`response body is too large (limit: ${maxBytes} bytes)`);
    chunks.push(chunk);
    onProgress?.(receivedBytes);
  }
  return Buffer.concat(chunks);
}

/** Goes through the proxy, verifies certificates, keeps connections open, and follows no redirect. */
export class HttpClient {
  private readonly dispatchers = new Map<string, Dispatcher>();

  constructor(
    private readonly proxy: Config['proxy'],
    private readonly tls: TlsSettings,
  ) {}

  async request(url: URL, { headers, signal, timeoutMs = REQUEST_TIMEOUT_MS, ...options }: Request): Promise<Response> {
    const dispatcher = this.dispatchers.get(url.origin) ?? (await this.createDispatcher(url));
    this.dispatchers.set(url.origin, dispatcher);
    return request(url, {
      ...TIMEOUT_OPTIONS,
      ...options,
      dispatcher,
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
      headers: { 'user-agent': `Picket/${version}`, ...headers },
    });
  }

  /** The next request resolves the proxy and reads the certificates again. */
  close(): void {
    for (const dispatcher of this.dispatchers.values()) void dispatcher.destroy();
    this.dispatchers.clear();
  }

  private async createDispatcher(url: URL): Promise<Dispatcher> {
    const proxy = await resolveProxy(url, this.proxy);
    // The timeouts detect a dead server, so TCP keep-alive is not needed.
    const socketOptions = {
      lookup: createRecordingLookup(getHostname(proxy ?? url), getPort(proxy ?? url)),
      keepAlive: false,
    };
    const tls = createTlsOptions(this.tls);
    if (!proxy) return new Agent({ ...DISPATCHER_OPTIONS, connect: { ...tls, ...socketOptions } });
    const { credentialsFile } = this.proxy;
    return new ProxyAgent({
      ...DISPATCHER_OPTIONS,
      uri: proxy.href,
      token: credentialsFile && formatBasicAuthorization(readSecret(credentialsFile)),
      // Proxies commonly allow tunnels only to port 443.
      proxyTunnel: false,
      requestTls: { ...tls, keepAlive: false },
      proxyTls: { ...createTlsOptions({ ca_file: this.tls.ca_file }), ...socketOptions },
    });
  }
}
