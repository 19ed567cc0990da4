import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { downloadFile } from '../../electron/agent/pack-import/download.ts';
import { BulkSink } from '../../electron/agent/forwarding/bulk-sink.ts';
import { ClusterClient } from '../../electron/agent/forwarding/cluster-client.ts';
import { toDocument } from '../../electron/agent/forwarding/documents.ts';
import { runQuery } from '../../electron/agent/forwarding/fleet-index.ts';
import { SyslogSink } from '../../electron/agent/forwarding/syslog-sink.ts';
import { describeFailure, isTransientError } from '../../electron/agent/http/failures.ts';
import type { Config } from '../../electron/agent/config/config.ts';
import type { Stored } from '../../electron/protocol/events/record.ts';
import { startHttpServer, type RequestHandler } from '../support/file-server.ts';
import { createNumberedEvents } from '../support/forwarding.ts';

const PROXY = { bypass: ['127.0.0.1'] };
const DOCUMENT = toDocument(createNumberedEvents(0, 1)[0] as Stored, 'agent');

const sendEndlessBody: RequestHandler = (_request, response) => {
  const timer = setInterval(() => response.write(' '), 20);
  response.on('close', () => clearInterval(timer));
};

function shortenTimeouts() {
  const createTimeout = AbortSignal.timeout.bind(AbortSignal);
  const spy = vi.spyOn(AbortSignal, 'timeout').mockImplementation(() => createTimeout(300));
  onTestFinished(() => spy.mockRestore());
}

async function queryFleet(handler: RequestHandler) {
  const cluster = new ClusterClient({ type: 'opensearch', url: (await startHttpServer(handler)).url }, PROXY);
  return runQuery(cluster, 'open-incidents', {}).finally(() => cluster.close());
}

test('a bulk reply that never ends times out as an outage', { timeout: 5000 }, async () => {
  shortenTimeouts();
  const sink = new BulkSink({ type: 'opensearch', url: (await startHttpServer(sendEndlessBody)).url }, PROXY);
  const error: unknown = await sink.send([DOCUMENT], new AbortController().signal).catch((cause: unknown) => cause);
  expect([isTransientError(error), describeFailure(error)]).toEqual([true, expect.stringContaining('time limit')]);
});

test('a fleet reply that never ends times out', { timeout: 5000 }, async () => {
  shortenTimeouts();
  await expect(queryFleet(sendEndlessBody)).rejects.toThrow('time limit');
});

test.each([
  [{}, 'not a search result'],
  [{ timed_out: false, _shards: { failed: 0 } }, 'not a search result'],
  [
    { timed_out: false, _shards: { failed: 0 }, aggregations: { page: { after_key: { key: 'a' }, buckets: [] } } },
    'repeats a page',
  ],
])('the fleet reply %j is an error, not an empty result', { timeout: 5000 }, async (reply, message) => {
  const capabilities = { indices: ['picket-alerts-2027.01'], fields: {} };
  await expect(
    queryFleet(({ url }, response) =>
      response.end(JSON.stringify(url!.includes('_field_caps') ? capabilities : reply)),
    ),
  ).rejects.toThrow(message);
});

test('a download follows a redirect whose body never ends', { timeout: 5000 }, async () => {
  const { url } = await startHttpServer((request, response, body) =>
    request.url === '/pack'
      ? response.end('content')
      : sendEndlessBody(request, response.writeHead(302, { location: '/pack' }), body),
  );
  const result = await downloadFile(url, { proxy: PROXY, updates: {} as Config['updates'] }, { maxBytes: 100 });
  expect(String(result?.bytes)).toBe('content');
});

test('a syslog receiver that floods the connection is disconnected', { timeout: 5000 }, async () => {
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .resume()
      .write(Buffer.alloc(2 ** 20)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const sink = new SyslogSink({ type: 'syslog', url: `tcp://127.0.0.1:${(server.address() as AddressInfo).port}` });
  onTestFinished(() => {
    sink.close();
    server.close();
  });
  await expect(sink.send([DOCUMENT]).then(() => sink.confirm(false))).rejects.toThrow('not a syslog receiver');
});
