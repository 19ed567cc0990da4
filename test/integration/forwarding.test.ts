import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startHttpServer, type RequestHandler } from '../support/file-server.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import {
  createCertificate,
  createCollectingHandler,
  ForwardingSandbox,
  hasOpenssl,
  createNumberedEvents,
  extractEventNumbers,
  createRange,
  type ReceivedRecord,
} from '../support/forwarding.ts';
import { createNamespacePair, PEER_ADDRESS } from '../support/namespaces.ts';
import { terminateProcess, isPrivileged, parseLines } from '../support/sandbox.ts';

/** A mock bulk API. `getOutcome` returns the HTTP status and error type for each record. */
function createBulkHandler(getOutcome: (record: ReceivedRecord) => [status: number, type?: string]): RequestHandler {
  return (_request, response, body) => {
    const records = parseLines<ReceivedRecord>(body).filter((_line, index) => index % 2 === 1);
    const items = records.map(getOutcome).map(([status, type]) => ({ create: { status, error: type && { type } } }));
    response.end(JSON.stringify({ items }));
  };
}

test('of a partly failed bulk request, what can succeed is sent again, and a document that is refused blocks no other', async () => {
  const storedRecords: ReceivedRecord[] = [];
  const faults = new Map<string, [number, string]>([
    ['start 3', [429, 'rejected_execution_exception']],
    ['start 4', [400, 'index_closed_exception']],
    ['start 5', [403, 'cluster_block_exception']],
  ]);
  const { url } = await startHttpServer(
    createBulkHandler((record) => {
      const fault = faults.get(record.message);
      if (faults.delete(record.message)) return fault!;
      if (record.message === 'start 6') return [400, 'mapper_parsing_exception'];
      if (record.message === 'start 8') return [400, 'illegal_argument_exception'];
      storedRecords.push(record);
      return record.message === 'start 7' ? [409, 'version_conflict_engine_exception'] : [201];
    }),
  );
  const sandbox = await new ForwardingSandbox([{ type: 'opensearch', url }]).start();
  await sandbox.importRecords(createNumberedEvents(0, 10));
  await expect.poll(() => sandbox.getForwardingStatus()).toMatchObject({ lag: 0, refused: 2, lost: 0 });
  expect(extractEventNumbers(storedRecords)).toEqual([0, 1, 2, 7, 9, 3, 4, 5]);
});

test("a captive portal's page does not count as a delivery", async () => {
  const { url } = await startHttpServer((_request, response) => response.end('<html>Welcome</html>'));
  const sandbox = await new ForwardingSandbox([{ type: 'elasticsearch', url }]).start();
  await expect
    .poll(() => sandbox.getForwardingStatus())
    .toMatchObject({ error: 'invalid bulk API response: expected one result per document' });
  expect((await sandbox.getForwardingStatus())!.lag).toBeGreaterThan(0);
});

test('a receiver that never answers delays neither alerts nor a stop', async () => {
  const sandbox = await new ForwardingSandbox([
    { type: 'webhook', url: (await startHttpServer(() => {})).url },
  ]).start();
  writeFileSync(join(sandbox.integrityDirectory, 'new'), 'x');
  await sandbox.waitForAlert('detector:integrity');
  expect(await terminateProcess(sandbox.agent)).toBe(0);
});

describe.runIf(hasOpenssl)('certificates', () => {
  test.each(['https', 'tls'])('are verified over %s, whatever the environment says', async (scheme) => {
    const [validCertificate, mismatchedCertificate, clientCertificate] = [
      createCertificate(),
      createCertificate('DNS:elsewhere'),
      createCertificate(),
    ];
    const startReceiver = async ({ cert, key }: typeof validCertificate) => {
      const tlsOptions = { cert, key, ca: clientCertificate.cert, requestCert: true };
      if (scheme === 'https')
        return { type: 'webhook', url: (await startHttpServer(createCollectingHandler([]), tlsOptions)).url };
      const server = createTlsServer(tlsOptions, (socket) => socket.on('error', () => {}).resume());
      await once(server.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void server.close());
      return { type: 'syslog', url: `tls://127.0.0.1:${(server.address() as AddressInfo).port}` };
    };
    const identity = { cert_file: clientCertificate.certFile, key_file: clientCertificate.keyFile };
    const sandbox = new ForwardingSandbox([
      { name: 'good', ...(await startReceiver(validCertificate)), ca_file: validCertificate.certFile, ...identity },
      { name: 'unknown', ...(await startReceiver(validCertificate)), ...identity },
      {
        name: 'misnamed',
        ...(await startReceiver(mismatchedCertificate)),
        ca_file: mismatchedCertificate.certFile,
        ...identity,
      },
      { name: 'anonymous', ...(await startReceiver(validCertificate)), ca_file: validCertificate.certFile },
    ]);
    sandbox.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';
    await sandbox.start();
    const untrustedStatus = { state: 'retrying', error: expect.stringContaining('certificate is not trusted') };
    await expect
      .poll(async () => (await sandbox.getStatus())?.forwarding)
      .toMatchObject([{ state: 'running', lag: 0 }, untrustedStatus, untrustedStatus, { state: 'retrying' }]);
  });
});

test('what a syslog receiver read just before it died is sent again', async () => {
  const connections: { socket: Socket; text: string }[] = [];
  const server = createServer((socket) => {
    const connection = { socket, text: '' };
    connections.push(connection);
    socket.on('error', () => {}).on('data', (bytes) => (connection.text += String(bytes)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const sandbox = await new ForwardingSandbox([
    { type: 'syslog', url: `tcp://127.0.0.1:${(server.address() as AddressInfo).port}` },
  ]).start();
  await sandbox.importRecords(createNumberedEvents(0, 50));
  await expect.poll(() => connections[0]?.text).toContain('"start 49"');
  connections[0].socket.destroy();
  await expect
    .poll(
      () =>
        connections
          .slice(1)
          .map(({ text }) => text)
          .join(),
      { timeout: 30_000 },
    )
    .toMatch(/"start 0".*"start 49"/);
});

describe('a file', () => {
  test('rotates, keeps its order, is private, and causes no events in a watched directory', async () => {
    const sandbox = new ForwardingSandbox([]);
    const path = join(sandbox.watchedDirectory, 'picket.jsonl');
    sandbox.configureForwarding([{ type: 'file', path, megabytes: 1, keep: 2 }]);
    await (await sandbox.start()).importRecords(createNumberedEvents(0, 10_000));
    await sandbox.waitUntilForwarded();
    writeFileSync(join(sandbox.watchedDirectory, 'marker'), 'x');
    await sandbox.waitForEvent('file:marker');
    expect(await sandbox.listEvents('file:picket.jsonl')).toEqual([]);
    const files = [`${path}.2`, `${path}.1`, path];
    const eventNumbers = extractEventNumbers(files.flatMap((file) => parseLines(readFileSync(file, 'utf8'))));
    expect([readdirSync(sandbox.watchedDirectory).length, eventNumbers]).toEqual([
      4,
      createRange(10_000).slice(-eventNumbers.length),
    ]);
    expect(
      files
        .map((file) => statSync(file))
        .every(({ size, mode }) => size <= 2 ** 20 && (process.platform === 'win32' || (mode & 0o077) === 0)),
    ).toBe(true);
  });

  test('has every record after a kill, and the same id for one that is repeated', async () => {
    const path = join(createTemporaryDirectory(), 'out.jsonl');
    const sandbox = await new ForwardingSandbox([{ type: 'file', path }]).start();
    await sandbox.importRecords(createNumberedEvents(0, 10_000));
    await terminateProcess(sandbox.agent, 'SIGKILL');
    writeFileSync(path, '{"torn', { flag: 'a' });
    await (await sandbox.start()).waitUntilForwarded();
    const records = parseLines<ReceivedRecord>(readFileSync(path, 'utf8').replace(/.*\{"torn\n/, ''));
    expect(extractEventNumbers([...new Map(records.map((record) => [record.event.id, record])).values()])).toEqual(
      createRange(10_000),
    );
  });

  test.skipIf(process.platform === 'win32')('is not written through a link', async () => {
    const [path, targetPath] = ['out', 'victim'].map((name) => join(createTemporaryDirectory(), name));
    symlinkSync(targetPath, path);
    const sandbox = await new ForwardingSandbox([{ type: 'file', path }]).start();
    await expect
      .poll(async () => (await sandbox.getStatus())?.problems)
      .toEqual([expect.stringContaining('symbolic link')]);
    expect(existsSync(targetPath)).toBe(false);
  });
});

test.runIf(isPrivileged)("Picket's own heartbeats are no beacon, and another program's calls still are", async () => {
  const { host, peer } = await createNamespacePair();
  await peer.startServer(`for (const port of [8080, 8081])
    http.createServer((_, response) => response.setHeader('connection', 'close').end()).listen(port, () => console.log('ready'))`);
  const sandbox = new ForwardingSandbox(
    [{ type: 'webhook', url: `http://${PEER_ADDRESS}:8080` }],
    { heartbeat_seconds: 1 },
    { network: { enabled: true } },
  );
  await sandbox.start(host.commandPrefix);
  await sandbox.run(
    ...host.commandPrefix,
    process.execPath,
    '-e',
    `setInterval(() => http.get('http://${PEER_ADDRESS}:8081'), 1200)`,
  );
  await expect.poll(() => sandbox.listAlerts('detector:traffic'), { timeout: 40_000, interval: 1000 }).not.toEqual([]);
  expect(await sandbox.listAlerts('detector:traffic')).toMatchObject([{ destination: { port: 8081 } }]);
});

test('heartbeats go on during a pause and say so, and their checkpoints verify the history', async () => {
  const path = join(createTemporaryDirectory(), 'out.jsonl');
  const sandbox = await new ForwardingSandbox([{ type: 'file', path }], { heartbeat_seconds: 1 }).start();
  expect((await sandbox.runCli('pause', '10m')).status).toBe(0);
  await expect.poll(() => readFileSync(path, 'utf8')).toMatch(/"heartbeat":\{[^{]*"paused":true/);
  await sandbox.stop();
  expect(await sandbox.runCli('verify', '--checkpoint', path)).toMatchObject({ status: 0, stderr: '' });
});
