// Faults of a root service, each provoked by one ordinary user and observed by another.
import { execFileSync } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';
import { chownSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findAllRecords, type Searcher } from '../../electron/instance/paging.ts';
import type { PicketRecord, RecordKind } from '../../electron/protocol/events/record.ts';
import { EICAR } from '../support/samples.ts';
import { isLinux, isRoot } from '../support/sandbox.ts';
import { getUserPrefix, ServiceSandbox } from '../support/service.ts';
import { createFileAlert, createUserEvents } from '../support/store.ts';
import { connectAsUser } from '../support/user-client.ts';

/** Starts a service that watches `inbox` and `.zshrc` in the homes of two users. */
async function startService(settings: object = {}) {
  const sandbox = new ServiceSandbox();
  const accounts = [61_001, 61_002].map((uid) => ({ uid, home: join(sandbox.rootDirectory, `home-${uid}`) }));
  for (const { uid, home } of accounts)
    for (const directory of [home, join(home, 'inbox')]) {
      mkdirSync(directory, 0o700);
      chownSync(directory, uid, uid);
    }
  const watch = accounts.flatMap(({ home }) => [join(home, 'inbox'), { path: join(home, '.zshrc'), integrity: true }]);
  sandbox.writeSettings({ learning: { enabled: false }, files: { watch }, ...settings });
  await sandbox.start();
  const [alice, bob] = accounts.map(({ uid, home }) => {
    const { call } = connectAsUser(sandbox, uid);
    const reader: Searcher = { call: async (method, params) => (await call(method, params)).result };
    const [program, ...args] = getUserPrefix(uid);
    return {
      uid,
      home,
      call,
      runShell: (script: string) => execFileSync(program, [...args, 'bash', '-ec', script], { cwd: home }),
      // A page can be partial or empty when the search exceeds its time budget.
      listRecords: (kind: RecordKind, query = '') => findAllRecords(reader, { kind, query, limit: 100 }),
    };
  });
  return { sandbox, alice, bob };
}

describe.runIf(isLinux && isRoot)('under a service', () => {
  test("linking a watched path to another user's directory and removing the link lists nothing of it", async () => {
    const { sandbox, alice, bob } = await startService();
    bob.runShell('mkdir private; printf secret > private/diary');
    alice.runShell(`ln -s ${bob.home}/private .zshrc`);
    await expect.poll(() => alice.listRecords('event', 'file:.zshrc action:created')).not.toEqual([]);
    await sandbox.runCli('check', '--accept');
    alice.runShell('rm .zshrc');
    await expect.poll(() => alice.listRecords('event', 'file:.zshrc action:deleted')).not.toEqual([]);
    const { stdout } = await sandbox.runCliAsUser(alice.uid, 'events', '--limit', '0', '--json');
    expect(stdout).toContain('.zshrc');
    expect(stdout).not.toMatch(new RegExp(`diary|${hash('sha256', 'secret')}`));
  });

  test("one user's responses and events past the size limit remove none of another's records", async () => {
    const { sandbox, alice, bob } = await startService({ retention: { megabytes: 16 } });
    const agent = (await sandbox.connect())!;
    const importRecords = (records: PicketRecord[]) => agent.call('importRecords', { records });
    await importRecords([createFileAlert(bob.uid, 1, 'low'), ...createUserEvents(String(bob.uid), 20)]);
    const listBobsRecords = () => Promise.all([bob.listRecords('alert'), bob.listRecords('event', `user:${bob.uid}`)]);
    const expectedRecords = await listBobsRecords();
    expect(expectedRecords.map((records) => records.length)).toEqual([1, 20]);

    // 24 MB of responses, if none were refused, and then 24 MB of process starts.
    for (let index = 0; index < 800; index++) {
      const file = { path: `/${randomBytes(22_500).toString('base64url')}/file` };
      if ((await alice.call('recordResponse', { action: 'file-quarantined', file })).error) break;
    }
    expect(await alice.listRecords('event', 'action:file-quarantined')).not.toEqual([]);
    for (let index = 0; index < 12; index++) await importRecords(createUserEvents(String(alice.uid), 250, 4000));
    // Any change of settings runs retention, which otherwise runs once a minute.
    await agent.call('changeSettings', { changes: { 'retention.days': 400 } });
    agent.close();
    await expect.poll(() => alice.listRecords('event', 'action:file-quarantined')).toEqual([]);
    expect(await listBobsRecords()).toEqual(expectedRecords);
  });

  test('a large, deep directory that is moved in is baselined whole, while another user is served', async () => {
    const { sandbox, alice, bob } = await startService();
    const [fileCount, depth] = [4000, 230];
    alice.runShell(`mkdir -p tree/${'d/'.repeat(depth)}; cd tree; touch {1..${fileCount}} ${'d/'.repeat(depth)}leaf`);
    await bob.call('status');
    const database = new Sqlite(join(sandbox.dataDirectory, 'history.db'), { readonly: true });
    onTestFinished(() => void database.close());
    const selectCount = database.prepare<[string], number>('SELECT count(*) FROM files WHERE folder LIKE ?').pluck();
    const countEntries = () => selectCount.get(`${alice.home}/inbox/tree%`)!;
    const expectedCount = fileCount + depth + 1;

    alice.runShell('mv tree inbox');
    await expect.poll(countEntries, { interval: 5 }).toBeGreaterThan(0);
    expect((await bob.call('status')).result.ready).toBe(true);
    expect(countEntries()).toBeLessThan(expectedCount);
    bob.runShell(`echo -n '${EICAR}' > inbox/bobs.com`);
    await expect.poll(() => bob.listRecords('alert', 'file:bobs.com')).toHaveLength(1);
    await expect.poll(countEntries).toBe(expectedCount);
  });

  test("a resolved ransomware incident mutes no user, and neither sees the other's file names", async () => {
    const { alice, bob } = await startService();
    const encryptDocuments = async (user: typeof alice, prefix: string) => {
      const forEachDocument = (command: string) =>
        user.runShell(`for n in {1..6}; do ${command} > inbox/${prefix}-$n.txt; done`);
      forEachDocument(`printf 'A letter. %.0s' {1..900}`);
      await expect.poll(() => user.listRecords('event', `file:${prefix}-* action:created`)).toHaveLength(6);
      forEachDocument('head -c 9000 /dev/urandom');
      await expect
        .poll(() => user.listRecords('alert', `file:${prefix}-*`), { message: prefix })
        .toMatchObject([{ picket: { detector: 'ransomware', severity: 'critical', notified: true } }]);
    };
    await encryptDocuments(alice, 'alices-first');
    expect((await alice.call('review', { state: 'resolved', through: 10_000 })).result).toBe(1);
    await Promise.all([encryptDocuments(alice, 'alices-next'), encryptDocuments(bob, 'bobs')]);
    for (const [user, ownPrefix, otherPrefix] of [
      [alice, 'alices-', 'bobs-'],
      [bob, 'bobs-', 'alices-'],
    ] as const) {
      const { result: incidents } = await user.call('incidents', { state: 'open', limit: 10 });
      expect(incidents).toHaveLength(1);
      const text = JSON.stringify([incidents, await user.listRecords('alert'), await user.listRecords('event')]);
      expect(text).toContain(ownPrefix);
      expect(text).not.toContain(otherPrefix);
    }
  });

  test("a failed automatic quarantine is an alert for the file's owner and for no other user", async () => {
    const { sandbox, alice, bob } = await startService({ response: { quarantine: true } });
    writeFileSync(join(sandbox.dataDirectory, 'quarantine'), 'not a directory');
    alice.runShell(`echo -n '${EICAR}' > inbox/alices.com`);
    const path = join(alice.home, 'inbox/alices.com');
    await expect
      .poll(() => alice.listRecords('alert', 'action:response-failed'))
      .toMatchObject([{ file: { path }, picket: { notified: true } }]);
    expect(existsSync(path)).toBe(true);
    expect(await bob.listRecords('alert')).toEqual([]);
    expect(JSON.stringify([await bob.listRecords('event'), await bob.call('status')])).not.toContain('alices');
  });
});
