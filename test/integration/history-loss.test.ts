import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { StateStore } from '../../electron/agent/store/state-store.ts';
import { DAY_MS } from '../../electron/common/time.ts';
import { createProcessStart } from '../support/samples.ts';
import { isLinux, Sandbox } from '../support/sandbox.ts';
import { openStore } from '../support/store.ts';

const DATABASE_FILES = ['history.db', 'history.db-wal', 'history.db-shm'];
const ALL_FILES = [...DATABASE_FILES, 'history.db.key', 'history.db.head'];
const DELETED_RESULT = { status: 1, stdout: expect.stringContaining('deleted') };

function removeFiles(sandbox: Sandbox, names: string[]) {
  for (const name of names) rmSync(join(sandbox.dataDirectory, name), { force: true });
}

test.for([
  ['the database', DATABASE_FILES],
  ['the database, its key and its checkpoint', ALL_FILES],
] as const)('verify fails after %s was deleted, also after a restart', async ([, names]) => {
  const sandbox = await new Sandbox().start();
  await sandbox.stop();
  removeFiles(sandbox, [...names]);
  expect(await sandbox.runCli('verify')).toMatchObject(DELETED_RESULT);
  await sandbox.start();
  expect(await sandbox.listAlerts('action:history-altered')).toHaveLength(1);
  expect(await sandbox.runCli('verify')).toMatchObject(DELETED_RESULT);
});

test.runIf(isLinux)('a history that is deleted under a running agent is reported, and saved at the stop', async () => {
  const sandbox = await new Sandbox().start();
  writeFileSync(join(sandbox.watchedDirectory, 'evidence'), '');
  await sandbox.waitForEvent('file:evidence');
  removeFiles(sandbox, ALL_FILES);
  expect(await sandbox.runCli('verify')).toMatchObject(DELETED_RESULT);
  expect((await sandbox.getStatus())!.problems).toContainEqual(expect.stringContaining('was deleted or replaced'));
  await sandbox.stop();
  const copyName = readdirSync(sandbox.dataDirectory).find((name) => name.startsWith('history.db.deleted-'))!;
  const copyDatabase = new Sqlite(join(sandbox.dataDirectory, copyName));
  expect(copyDatabase.prepare("SELECT id FROM records WHERE body LIKE '%evidence was created%'").all()).toHaveLength(1);
  copyDatabase.close();
  await sandbox.start();
  expect(await sandbox.runCli('verify')).toMatchObject(DELETED_RESULT);
});

test('a lower retention limit is announced, removes nothing across a restart, and can be cancelled', async () => {
  const sandbox = await new Sandbox({ retention: { days: 30 } }).start();
  const agent = (await sandbox.connect())!;
  const records = Array.from({ length: 20 }, (_, day) =>
    createProcessStart('old', { time: Date.now() - day * DAY_MS }),
  );
  await agent.call('importRecords', { records });
  await agent.call('changeSettings', { changes: { 'retention.days': 3 } });
  expect(await sandbox.listEvents('process:old')).toHaveLength(20);
  expect(await agent.call('previewRetention', { days: 3, megabytes: 1024 })).toEqual({
    eventCount: 16,
    alertCount: 0,
    exact: true,
  });
  agent.close();
  expect((await sandbox.waitForAlert('action:retention-lowered')).message).toContain('16 events');
  await sandbox.stop();
  await sandbox.start();
  expect((await sandbox.runCli('status')).stdout).toMatch(/16 events.*retention\.days/);
  sandbox.writeSettings({ retention: { days: 30 } });
  await sandbox.waitForEvent('action:retention-restored');
  expect((await sandbox.getStatus())!.retention).toEqual({ days: 30, megabytes: 1024, notices: [] });
  expect(await sandbox.listEvents('process:old')).toHaveLength(20);
});

test.for([
  ['removes expired records if the settings are unchanged', 3, 4, undefined],
  ['keeps every record if the settings have changed', 2, 20, 2],
] as const)('the first start with no recorded retention policy %s', async ([, days, expectedCount, pendingDays]) => {
  const sandbox = await new Sandbox({ retention: { days: 3 } }).start();
  await sandbox.stop();
  const store = openStore(join(sandbox.dataDirectory, 'history.db'));
  store.journal.commit(
    Array.from({ length: 20 }, (_, day) => createProcessStart('old', { time: Date.now() - day * DAY_MS })),
  );
  new StateStore(store.database).set('retention', undefined);
  store.close();
  sandbox.writeSettings({ retention: { days } });
  await sandbox.start();
  await expect.poll(async () => (await sandbox.getStatus())!.retention).toBeDefined();
  expect((await sandbox.getStatus())!.retention!.pending?.days).toBe(pendingDays);
  expect(await sandbox.listEvents('action:retention-lowered')).toHaveLength(pendingDays ? 1 : 0);
  await expect.poll(async () => (await sandbox.listEvents('process:old')).length).toBe(expectedCount);
});
