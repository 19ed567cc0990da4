// Every request here goes to a loopback server that the test starts.
import type { IncomingMessage } from 'node:http';
import { connect, type Socket } from 'node:net';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { createFileHandler, startHttpServer, serveFiles, type FileContents } from '../support/file-server.ts';
import {
  createCertificate,
  ForwardingSandbox,
  hasOpenssl,
  createSecretFile,
  createRange,
} from '../support/forwarding.ts';
import { parseLines } from '../support/sandbox.ts';
import { createZip } from '../support/zip.ts';

const PACK_FILE_NAME = 'sigma_all_rules.zip';

function createRuleArchive(ruleCount: number, extraFiles: Record<string, string> = {}) {
  const createRule = (index: number) =>
    stringify({
      title: `Rule ${index}`,
      logsource: { category: 'process_creation' },
      detection: { selection: { 'CommandLine|contains': `marker-${index}` }, condition: 'selection' },
    });
  return createZip({
    ...Object.fromEntries(createRange(ruleCount).map((index) => [`${index}.yml`, createRule(index)])),
    ...extraFiles,
  });
}

const createSandbox = (updates: object, settings: object = {}) =>
  new ForwardingSandbox([], {}, { updates: { packs: ['sigmahq'], ...updates }, ...settings });
const listPackCounts = async (sandbox: ForwardingSandbox) =>
  parseLines<{ counts: object }>((await sandbox.runCli('content', 'list', '--json')).stdout).map(
    ({ counts }) => counts,
  );

test('no request is sent until updates are enabled, and then one per interval', async () => {
  const statusCodes: number[] = [];
  const mirror = await serveFiles(
    { [PACK_FILE_NAME]: createRuleArchive(4), latest: '{"tag_name": "v99.0.0", "html_url": "https://example.com/99"}' },
    statusCodes,
  );
  const updates = { packs: ['sigmahq'], mirror, releases_url: `${mirror}/latest` };
  const sandbox = await createSandbox(updates).start();
  expect([(await sandbox.getStatus())?.updates, statusCodes]).toEqual([{}, []]);

  sandbox.configureForwarding([], {}, { updates: { ...updates, content: true, releases: true } });
  await expect
    .poll(async () => (await sandbox.getStatus())?.updates)
    .toMatchObject({ content: { checked: expect.any(String) }, release: { version: '99.0.0' } });
  expect(await listPackCounts(sandbox)).toEqual([{ sigma: 4 }]);
  await sandbox.stop();
  await sandbox.start();
  expect((await sandbox.runCli('status')).stdout).toContain('Picket 99.0.0 is available');
  expect([await sandbox.listAlerts('action:release-available'), statusCodes]).toMatchObject([
    [{ picket: { severity: 'info', notified: true } }],
    [200, 200],
  ]);
});

test('a scheduled update that fails says why', async () => {
  const sandbox = await createSandbox({ content: true, mirror: await serveFiles({}) }).start();
  await expect
    .poll(async () => (await sandbox.getStatus())?.problems)
    .toEqual([expect.stringMatching(/cannot be updated.*404/)]);
});

test('only a valid download replaces a pack, and an unchanged one is not fetched again', async () => {
  const [files, statusCodes]: [FileContents, number[]] = [{ [PACK_FILE_NAME]: createRuleArchive(10) }, []];
  const sandbox = createSandbox({ mirror: await serveFiles(files, statusCodes) });
  await sandbox.runCli('content', 'update');
  expect([(await sandbox.runCli('content', 'update')).stdout, statusCodes]).toEqual([
    expect.stringContaining('Already up to date'),
    [200, 304],
  ]);

  for (const invalidContent of [
    createRuleArchive(4),
    createRuleArchive(10).subarray(0, 900),
    '<html>Sign in</html>',
    '192.0.2.1\n',
  ]) {
    files[PACK_FILE_NAME] = invalidContent;
    expect([(await sandbox.runCli('content', 'update')).status, await listPackCounts(sandbox)]).toEqual([
      2,
      [{ sigma: 10 }],
    ]);
  }
  files[PACK_FILE_NAME] = createRuleArchive(11, { 'stowaway.txt': '192.0.2.1\n' });
  expect([(await sandbox.runCli('content', 'update')).status, await listPackCounts(sandbox)]).toEqual([
    0,
    [{ sigma: 11 }],
  ]);
});

test("the environment's proxy is used, unless it lists the server as an exception", async () => {
  const [directStatusCodes, proxiedStatusCodes]: number[][] = [[], []];
  const sandbox = createSandbox({
    mirror: await serveFiles({ [PACK_FILE_NAME]: createRuleArchive(1) }, directStatusCodes),
  });
  sandbox.env.http_proxy = await serveFiles({ [PACK_FILE_NAME]: createRuleArchive(2) }, proxiedStatusCodes);
  await sandbox.runCli('content', 'update');
  sandbox.env.NO_PROXY = 'example.com, 127.0.0.0/8';
  await sandbox.runCli('content', 'update');
  expect([proxiedStatusCodes, directStatusCodes]).toEqual([[200], [200]]);
});

test.runIf(hasOpenssl)(
  'TLS goes through a tunnel, is still verified, and a redirect to plain HTTP is refused',
  async () => {
    const certificate = createCertificate();
    const httpUrl = await serveFiles({ [PACK_FILE_NAME]: createRuleArchive(3) });
    let location = `/moved/${PACK_FILE_NAME}`;
    const { url: mirror } = await startHttpServer(
      (request, response, body) =>
        request.url!.startsWith('/moved')
          ? createFileHandler({ [PACK_FILE_NAME]: createRuleArchive(2) })(request, response, body)
          : response.writeHead(302, { location }).end(),
      certificate,
    );
    const authorizationHeaders: unknown[] = [];
    const proxy = await startHttpServer((_request, response) => response.writeHead(405).end());
    proxy.server.on('connect', ({ headers }: IncomingMessage, client: Socket) => {
      authorizationHeaders.push(headers['proxy-authorization']);
      const upstream = connect(Number(new URL(mirror).port), '127.0.0.1', () =>
        client.write('HTTP/1.1 200 OK\r\n\r\n'),
      );
      for (const [source, destination] of [
        [client, upstream],
        [upstream, client],
      ])
        source.on('error', () => {}).pipe(destination);
    });
    const settings = { proxy: { url: proxy.url, credentials_file: createSecretFile('me:hunter2\n') } };
    expect((await createSandbox({ mirror }, settings).runCli('content', 'update')).stderr).toContain(
      'certificate is not trusted',
    );

    const sandbox = createSandbox({ mirror, ca_file: certificate.certFile }, settings);
    await sandbox.runCli('content', 'update');
    location = `${httpUrl}/${PACK_FILE_NAME}`;
    expect((await sandbox.runCli('content', 'update')).stderr).toContain('without TLS');
    expect([await listPackCounts(sandbox), new Set(authorizationHeaders)]).toEqual([
      [{ sigma: 2 }],
      new Set([`Basic ${btoa('me:hunter2')}`]),
    ]);
  },
);
