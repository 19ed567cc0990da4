import {
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import type { SelfTestResult } from '../../electron/protocol/selftest.ts';
import { EICAR, INJECTION_FILE_NAME, createProcessStart, UNESCAPED_PATTERN } from '../support/samples.ts';
import { terminateProcess, isLinux, parseLines, Sandbox } from '../support/sandbox.ts';
import { createProcessStarts } from '../support/store.ts';

async function connectToAgent(sandbox: Sandbox) {
  const agent = (await sandbox.connect())!;
  onTestFinished(() => agent.close());
  return agent;
}

test('verify passes while the agent runs and after a crash, and names a record that was edited', async () => {
  const sandbox = await new Sandbox().start();
  writeFileSync(join(sandbox.watchedDirectory, 'evidence'), '');
  const { sequence } = (await sandbox.waitForEvent('file:evidence')).event;
  expect(await sandbox.runCli('verify')).toMatchObject({ status: 0, stdout: expect.stringContaining('unaltered') });
  for (let index = 0; index < 200; index++) writeFileSync(join(sandbox.watchedDirectory, `more-${index}`), '');
  await sandbox.waitForEvent('file:more');
  await terminateProcess(sandbox.agent, 'SIGKILL');
  const { status, stdout } = await sandbox.runCli('verify', '--json');
  expect(status).toBe(0);
  writeFileSync(join(sandbox.rootDirectory, 'kept.json'), `\ufeff${stdout}`);

  const path = join(sandbox.dataDirectory, 'history.db');
  new Sqlite(path).exec("UPDATE records SET body = replace(body, 'evidence', 'nothing')").close();
  expect(await sandbox.runCli('verify')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`Record ${sequence} is not as it was written`),
  });

  for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
  expect(await sandbox.runCli('verify')).toMatchObject({ status: 1, stdout: expect.stringContaining('deleted') });
  await sandbox.start();
  expect((await sandbox.waitForAlert('action:history-altered')).picket.notified).toBe(true);
  expect([
    (await sandbox.runCli('verify')).status,
    (await sandbox.runCli('verify', '--checkpoint', join(sandbox.rootDirectory, 'kept.json'))).status,
  ]).toEqual([1, 1]);
});

test('a growing history is compacted, stays under retention.megabytes, and still verifies', async () => {
  const sandbox = await new Sandbox({ learning: { enabled: false }, retention: { megabytes: 20 } }).start();
  const agent = await connectToAgent(sandbox);
  for (let batchIndex = 0; batchIndex < 20; batchIndex++) {
    const createRandomText = () => Array.from({ length: 60 }, () => Math.random().toString(36).slice(2)).join(' ');
    await agent.call('importRecords', {
      records: Array.from({ length: 1000 }, () => createProcessStart(`part${batchIndex} ${createRandomText()}`)),
    });
  }
  expect((await agent.call('cost', {})).historyBytes / 2 ** 20).toBeGreaterThan(20);
  await sandbox.stop();
  const restartedAgent = await connectToAgent(await sandbox.start());
  const getHistoryMegabytes = async () => (await restartedAgent.call('cost', {})).historyBytes / 2 ** 20;
  await expect.poll(getHistoryMegabytes).toBeLessThan(20);
  expect([
    (await sandbox.listEvents('process:part0')).length,
    (await sandbox.listEvents('process:part19')).length,
  ]).toEqual([0, 1000]);
  expect(parseLines((await sandbox.runCli('verify', '--json')).stdout)).toMatchObject([
    { intact: true, removed: expect.any(Number) },
  ]);
});

test('corruption in the middle of the history does not block a start, and most records are recovered', async () => {
  const sandbox = await new Sandbox({ learning: { enabled: false } }).start();
  await (await connectToAgent(sandbox)).call('importRecords', { records: createProcessStarts(1000, 'kept') });
  await sandbox.stop();
  const path = join(sandbox.dataDirectory, 'history.db');
  const descriptor = openSync(path, 'r+');
  writeSync(descriptor, Buffer.alloc(4096, 7), 0, 4096, 4096 * Math.floor(statSync(path).size / 8192));
  closeSync(descriptor);

  expect((await sandbox.runCli('events', '--limit', '0')).stderr).toContain('Start Picket');
  await sandbox.start();
  expect((await sandbox.waitForAlert('action:history-damaged')).message).toMatch(/9\d\d records could be rescued/);
  expect((await sandbox.listEvents('process:kept')).length).toBeGreaterThan(950);
  expect(await sandbox.runCli('verify')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('could not be rescued'),
  });
});

test('a command refuses a history of format 2, and says how to upgrade it', async () => {
  const sandbox = new Sandbox();
  mkdirSync(sandbox.dataDirectory, { recursive: true, mode: 0o700 });
  new Sqlite(join(sandbox.dataDirectory, 'history.db')).exec('PRAGMA user_version = 2').close();
  for (const command of ['events', 'verify', 'exceptions'])
    expect(await sandbox.runCli(command)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/history format 2.*263b46a first/),
    });
});

test('a pause raises an alert, persists across a restart and expires, and changes made during it are detected', async () => {
  const sandbox = await new Sandbox().start();
  expect((await sandbox.runCli('pause', '3d')).stderr).toContain('up to 24h');
  expect((await sandbox.runCli('pause', '2h')).stdout).toContain('Paused until');
  expect((await sandbox.waitForAlert('action:paused')).picket.notified).toBe(true);
  await sandbox.stop();
  sandbox.spawnAgent();
  await expect.poll(() => sandbox.getStatus()).toMatchObject({ ready: false, paused: { until: expect.any(String) } });
  writeFileSync(join(sandbox.watchedDirectory, 'meanwhile.com'), EICAR);
  expect([(await sandbox.runCli('doctor')).status, await sandbox.listEvents('file:meanwhile')]).toEqual([1, []]);
  await sandbox.runCli('resume');
  await sandbox.waitForAlert('meanwhile.com');

  await sandbox.runCli('pause', '1s');
  await expect.poll(() => sandbox.listEvents('action:resumed')).toHaveLength(2);
  await sandbox.waitUntilReady();
  expect(await sandbox.listEvents('action:agent-stopped OR action:paused')).toHaveLength(3);
});

test('a setting takes effect without a restart, is announced once, and a bad one changes nothing', async () => {
  const sandbox = await new Sandbox().start();
  const agent = await connectToAgent(sandbox);
  const originalConfig = readFileSync(sandbox.configPath, 'utf8');
  await expect(agent.call('changeSettings', { changes: { 'retention.days': 0 } })).rejects.toThrow('retention.days');
  expect(readFileSync(sandbox.configPath, 'utf8')).toBe(originalConfig);

  await agent.call('changeSettings', { changes: { 'rules.disabled': ['picket-miner-options'] } });
  expect((await agent.call('rules', {})).map(({ id }) => id)).toContain('picket-miner-options');
  await sandbox.waitUntilReady();
  await sandbox.spawnIdleProcess('--url', 'stratum+tcp://pool.invalid:3333', '--donate-level', '1');
  await sandbox.waitForAlert('rule:picket-coin-miner');
  expect(await sandbox.listAlerts('rule:picket-miner-options')).toEqual([]);
  expect(await sandbox.listEvents('action:config-changed')).toHaveLength(1);
  expect(await sandbox.listAlerts('action:config-changed')).toMatchObject([
    { picket: { severity: 'low', notified: true, reasons: [expect.stringContaining('rules.disabled')] } },
  ]);
});

test.runIf(isLinux)(
  'an incident is acknowledged, noted, resolved and reopened, and its report keeps observed text as text',
  async () => {
    const sandbox = await new Sandbox().start();
    writeFileSync(join(sandbox.watchedDirectory, INJECTION_FILE_NAME), EICAR);
    const id = (await sandbox.waitForAlert('detector:scan')).picket.incident!;
    const getIncidentState = async () =>
      parseLines<{ state: string }>((await sandbox.runCli('incidents', '--all', '--json')).stdout)[0].state;
    for (const [command, expectedState] of [
      ['review', 'acknowledged'],
      ['resolve', 'resolved'],
      ['reopen', 'open'],
    ]) {
      await sandbox.runCli('incidents', command, id);
      expect(await getIncidentState()).toBe(expectedState);
    }
    await sandbox.runCli('incidents', 'note', id, 'Seen', INJECTION_FILE_NAME);
    await sandbox.runCli('quarantine', 'add', join(sandbox.watchedDirectory, INJECTION_FILE_NAME));

    const { stdout: html } = await sandbox.runCli('incidents', 'show', id, '--html');
    expect(html).toMatch(/Seen =cmd[^]*quarantined =cmd/);
    expect(html).not.toMatch(/<(img|script)/);
    const outputCommands = [
      ['incidents', 'show', id],
      ['quarantine'],
      ['events'],
      ['events', '--json'],
      ['events', '--csv'],
    ];
    for (const text of [
      html,
      ...(await Promise.all(outputCommands.map(async (args) => (await sandbox.runCli(...args)).stdout))),
    ]) {
      expect(text).toContain('fdp.exe');
      expect(text).not.toMatch(UNESCAPED_PATTERN);
    }
    expect((await sandbox.runCli('events', '--csv')).stdout).not.toMatch(/(^|,)"?=cmd/m);
  },
);

test('selftest triggers every detector whose sensors are on, and leaves nothing behind but one resolved alert', async () => {
  const sandbox = await new Sandbox().start();
  const { status, stdout } = await sandbox.runCli('selftest', '--json');
  const results = parseLines<SelfTestResult>(stdout);
  expect([results.filter(({ arrived }) => !arrived).map(({ detector }) => detector), results.length, status]).toEqual([
    ['persistence', 'rule', 'traffic'],
    10,
    1,
  ]);
  expect([
    readdirSync(sandbox.watchedDirectory),
    (await sandbox.listAlerts()).length,
    (await sandbox.getStatus())!.attention.incidents,
  ]).toEqual([[], 1, 0]);
  expect(readdirSync(sandbox.dataDirectory).some((name) => name.startsWith('selftest'))).toBe(false);
  await sandbox.runCli('pause');
  expect(await sandbox.runCli('selftest', '--live')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('MISSING'),
  });
});
