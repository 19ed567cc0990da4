import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, test } from 'vitest';
import { PROTOCOL_VERSION } from '../../electron/protocol/rpc/messages.ts';
import { EICAR } from '../support/samples.ts';
import { terminateProcess, parseLines, runPicket, Sandbox } from '../support/sandbox.ts';

const isUnix = process.platform !== 'win32';

test('status reports whether the agent is running', async () => {
  const sandbox = new Sandbox();
  const getStatus = async () => parseLines((await sandbox.runCli('status', '--json')).stdout);
  expect(await getStatus()).toMatchObject([{ running: false, ready: false, sensors: [] }]);
  await sandbox.start();
  const createSensorMatcher = (name: string) =>
    expect.objectContaining({ name, backend: expect.any(String), state: 'running', lost: 0 });
  expect(await getStatus()).toMatchObject([
    {
      running: true,
      ready: true,
      pid: sandbox.agent.pid,
      sensors: expect.arrayContaining([createSensorMatcher('files'), createSensorMatcher('processes')]),
    },
  ]);
  expect((await sandbox.runCli('status')).stdout).toContain('Nothing needs your attention');
});

test('a second agent on the same data directory is refused', async () => {
  const sandbox = await new Sandbox().start();
  expect(await sandbox.runCli('agent')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('already running'),
  });
  expect((await sandbox.getStatus())?.pid).toBe(sandbox.agent.pid);
});

test.runIf(isUnix).each(['SIGTERM', 'SIGINT'] as const)('%s stops the agent cleanly', async (signal) => {
  const sandbox = await new Sandbox().start();
  expect(await terminateProcess(sandbox.agent, signal)).toBe(0);
  await sandbox.start();
  expect(await sandbox.listAlerts()).toEqual([]);
});

test('a kill loses nothing stored, and is announced at the next start', async () => {
  const sandbox = await new Sandbox().start();
  writeFileSync(join(sandbox.watchedDirectory, 'e.com'), EICAR);
  const alert = await sandbox.waitForAlert('e.com');
  await terminateProcess(sandbox.agent, 'SIGKILL');
  expect(await sandbox.listAlerts()).toEqual([alert]);
  await sandbox.start();
  expect(await sandbox.listAlerts()).toMatchObject([
    { event: { action: 'unclean-stop' }, picket: { detector: 'health', notified: true } },
    alert,
  ]);
});

test.runIf(isUnix)('the data directory is accessible only to its owner', async () => {
  const sandbox = await new Sandbox().start();
  const paths = [
    sandbox.dataDirectory,
    ...readdirSync(sandbox.dataDirectory).map((name) => join(sandbox.dataDirectory, name)),
  ];
  expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
});

test('a data directory whose path exceeds the socket path limit still works', async () => {
  const sandbox = new Sandbox();
  sandbox.cliOptions[1] = join(sandbox.rootDirectory, 'd'.repeat(120));
  sandbox.spawnAgent();
  await expect.poll(async () => (await sandbox.runCli('status', '--json')).stdout).toContain('"ready":true');
  await sandbox.stop();
});

test('a corrupt history is moved to a backup path, with an alert', async () => {
  const sandbox = new Sandbox();
  await (await sandbox.start()).stop();
  writeFileSync(join(sandbox.dataDirectory, 'history.db'), 'not a database'.repeat(100));
  expect(await sandbox.runCli('events')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('recover its readable records'),
  });
  await sandbox.start();
  expect((await sandbox.waitForAlert('action:history-damaged')).picket.reasons[0]).toContain('history.db.damaged');
});

describe('configuration', () => {
  test('an invalid file aborts the start, naming file, line and key', async () => {
    const sandbox = new Sandbox();
    sandbox.writeConfig('files:\n  watch: []\n  exlude: []\n');
    const { status, stderr } = await runPicket(['agent', ...sandbox.cliOptions]);
    expect([status, stderr]).toEqual([
      2,
      expect.stringContaining(`${sandbox.configPath}, line 3: unknown key "files.exlude"`),
    ]);
  });

  test('a running agent keeps the last valid file, then applies and reports a new one', async () => {
    const sandbox = await new Sandbox().start();
    sandbox.writeSettings({ retention: { days: 'many' } });
    expect((await sandbox.waitForAlert('action:config-rejected')).picket.reasons[0]).toContain(
      '"retention.days" must be',
    );
    writeFileSync(join(sandbox.watchedDirectory, 'still-watched'), '');
    await sandbox.waitForEvent('still-watched');

    sandbox.writeSettings({ files: { watch: [{ path: sandbox.watchedDirectory, integrity: true }] } });
    await sandbox.waitForAlert('action:config-changed');
    await sandbox.waitUntilReady();
    writeFileSync(join(sandbox.watchedDirectory, 'now-guarded'), '');
    await sandbox.waitForAlert('now-guarded');
    expect((await sandbox.getStatus())?.problems).toEqual([]);
    expect(await sandbox.listEvents('action:deleted')).toEqual([]);
  });
});

test('invalid requests get an error or a closed socket, and the agent keeps running', async () => {
  const sandbox = await new Sandbox().start();
  const socket = connect({ path: readFileSync(join(sandbox.dataDirectory, 'agent.endpoint'), 'utf8') });
  const replies = createInterface(socket)[Symbol.asyncIterator]();
  const getRequestError = async (request: unknown) => {
    socket.write(`${JSON.stringify(request)}\n`);
    return JSON.parse((await replies.next()).value).error;
  };
  expect(await getRequestError(null)).toContain('Invalid request');
  expect(
    await getRequestError({ id: 1, version: PROTOCOL_VERSION, method: 'search', params: { limit: 1e9 } }),
  ).toContain('Invalid parameters for search: params.limit: Too big');
  expect(await getRequestError({ id: 2, version: 99, method: 'status', params: {} })).toContain('another version');
  await once(socket.end('not json\n'), 'close');
  expect((await sandbox.getStatus())?.ready).toBe(true);
});
