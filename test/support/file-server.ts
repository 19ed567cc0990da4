import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';

export type RequestHandler = (request: IncomingMessage, response: ServerResponse, body: string) => unknown;

/** Listens on the loopback address until the test ends. */
export async function startHttpServer(handler: RequestHandler, tlsOptions?: ServerOptions) {
  const server = tlsOptions ? createSecureServer(tlsOptions) : createServer();
  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    buffer(request).then(
      (bytes) => handler(request, response, String(request.headers['content-encoding'] ? gunzipSync(bytes) : bytes)),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, url: `${tlsOptions ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

export type FileContents = Record<string, string | Buffer | undefined>;

/** Serves `files` by base name, and appends each response's status code to `statusCodes`. */
export function createFileHandler(files: FileContents, statusCodes: number[] = []): RequestHandler {
  return (request, response) => {
    const body = files[request.url!.split('/').at(-1)!];
    const etag = `"${hash('sha256', body ?? '')}"`;
    statusCodes.push(!body ? 404 : request.headers['if-none-match'] === etag ? 304 : 200);
    response.writeHead(statusCodes.at(-1)!, { etag }).end(body);
  };
}

/** Serves `files`, and returns the base URL. */
export async function serveFiles(files: FileContents, statusCodes?: number[]) {
  return (await startHttpServer(createFileHandler(files, statusCodes))).url;
}
