// Two ordinary users and a root service.
import { execFile } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { ActionLog } from '../../electron/agent/response/action-log.ts';
import { PROTOCOL_VERSION } from '../../electron/protocol/rpc/messages.ts';
import type { QuarantinedFile } from '../../electron/protocol/response.ts';
import { EICAR } from '../support/samples.ts';
import { isLinux, isRoot, parseLines, runPicket } from '../support/sandbox.ts';
import { getUserPrefix, ServiceSandbox } from '../support/service.ts';

const [ALICE_UID, BOB_UID] = [61_001, 61_002];
const CLIENT_SCRIPT = `
  const socket = net.connect(fs.readFileSync(process.argv[1], 'utf8'));
  socket.write(process.argv[2] + '\\n');
  readline.createInterface(socket).once('line', (line) => { console.log(line); process.exit(); });`;

async function createMultiUserFixture() {
  const sandbox = new ServiceSandbox();
  const getHomeDirectory = (uid: number) => join(sandbox.watchedDirectory, String(uid));
  const writeUserFile = (uid: number, name: string, text: string) => {
    writeFileSync(join(sandbox.rootDirectory, 'draft'), text);
    chownSync(join(sandbox.rootDirectory, 'draft'), uid, uid);
    renameSync(join(sandbox.rootDirectory, 'draft'), join(getHomeDirectory(uid), name));
    return join(getHomeDirectory(uid), name);
  };
  for (const uid of [ALICE_UID, BOB_UID]) {
    for (const directory of [getHomeDirectory(uid), join(sandbox.rootDirectory, `personal-${uid}`)]) {
      mkdirSync(directory, 0o700);
      chownSync(directory, uid, uid);
    }
  }
  chmodSync(sandbox.watchedDirectory, 0o755);
  writeFileSync(join(sandbox.integrityDirectory, 'motd'), 'root-secret\n');
  await sandbox.start();
  const runCliAsUser = (uid: number, ...args: string[]) =>
    runPicket([...args, '--data', sandbox.dataDirectory], getUserPrefix(uid), {
      ...sandbox.env,
      XDG_DATA_HOME: join(sandbox.rootDirectory, `personal-${uid}`),
    });
  const callAsUser = async (uid: number, method: string, params: object) => {
    const [program, ...prefix] = getUserPrefix(uid);
    const request = JSON.stringify({ id: 1, version: PROTOCOL_VERSION, method, params });
    const { stdout } = await promisify(execFile)(program, [
      ...prefix,
      process.execPath,
      '-e',
      CLIENT_SCRIPT,
      join(sandbox.dataDirectory, 'agent.endpoint'),
      request,
    ]);
    return JSON.parse(stdout);
  };
  return { sandbox, getHomeDirectory, writeUserFile, runCliAsUser, callAsUser };
}

describe.runIf(isLinux && isRoot)('under a service', () => {
  test("each user sees their own activity and nobody else's", async () => {
    const { sandbox, writeUserFile, runCliAsUser, callAsUser } = await createMultiUserFixture();
    for (const [uid, marker] of [
      [ALICE_UID, 'alices'],
      [BOB_UID, 'bobs'],
    ] as const) {
      await sandbox.run(...getUserPrefix(uid), process.execPath, '-e', 'setTimeout(()=>{},60000)', `${marker}-program`);
      writeUserFile(uid, `${marker}.com`, EICAR);
      await Promise.all([sandbox.waitForAlert(`${marker}.com`), sandbox.waitForEvent(`${marker}-program user:${uid}`)]);
    }
    writeFileSync(join(sandbox.integrityDirectory, 'motd'), 'root-secret-2\n');
    expect((await sandbox.waitForAlert('motd')).picket.diff).toContain('root-secret');
    const { incident } = (await sandbox.waitForAlert('bobs.com')).picket;

    const results = await Promise.all(
      [['events', '--limit', '0'], ['alerts'], ['incidents', '--all'], ['events', 'root-secret'], ['status']].map(
        (args) => runCliAsUser(ALICE_UID, ...args, '--json'),
      ),
    );
    const text = results.map(({ stdout }) => stdout).join('');
    expect(text).toMatch(/alices-program[^]*alices\.com/);
    expect(text).not.toMatch(/bobs|root-secret/);
    expect(parseLines(results[4].stdout)).toMatchObject([
      { attention: { incidents: 1 }, administrator: false, ready: true },
    ]);
    for (const query of ['bobs', 'diff:root-secret', 'bobs OR user:*BOB'])
      expect((await callAsUser(ALICE_UID, 'histogram', { query, bars: 1 })).result.counts).toEqual([0]);
    for (const command of ['show', 'review', 'resolve', 'expect'])
      expect((await runCliAsUser(ALICE_UID, 'incidents', command, incident!)).stderr).toContain('There is no incident');
    expect((await runCliAsUser(ALICE_UID, 'incidents', 'review', '--all', '--json')).stdout).toBe('{"reviewed":1}\n');
    expect((await sandbox.getStatus())!.attention.incidents).toBe(2);
  });

  test("one user's exception silences nothing for another", async () => {
    const { sandbox, writeUserFile, runCliAsUser } = await createMultiUserFixture();
    writeUserFile(ALICE_UID, 'first.com', EICAR);
    expect(
      await runCliAsUser(ALICE_UID, 'incidents', 'expect', (await sandbox.waitForAlert('first.com')).picket.incident!),
    ).toMatchObject({
      status: 0,
    });
    expect((await runCliAsUser(ALICE_UID, 'alerts', 'notified:true')).stdout).toContain(
      'told that something is expected',
    );
    writeUserFile(ALICE_UID, 'second.com', EICAR);
    writeUserFile(BOB_UID, 'third.com', EICAR);
    expect([
      (await sandbox.waitForAlert('file:second.com')).picket.exception,
      (await sandbox.waitForAlert('file:third.com')).picket.exception,
    ]).toEqual([1, undefined]);
    expect([
      (await runCliAsUser(BOB_UID, 'exceptions', '--json')).stdout,
      (await runCliAsUser(BOB_UID, 'exceptions', 'remove', '1')).status,
    ]).toEqual(['', 2]);
  });

  test("a link to another's file shows nothing of it, not in a diff either", async () => {
    const { sandbox, getHomeDirectory, writeUserFile, runCliAsUser } = await createMultiUserFixture();
    const [secretPath, linkPath] = [
      writeUserFile(BOB_UID, 'diary', 'bobs-secret\n'),
      join(getHomeDirectory(ALICE_UID), 'guarded'),
    ];
    symlinkSync(secretPath, linkPath);
    sandbox.writeSettings({ files: { watch: [{ path: linkPath, integrity: true }] } });
    await sandbox.waitForAlert('action:config-changed');
    await sandbox.waitUntilReady();
    writeUserFile(ALICE_UID, 'guarded', 'mine\n');
    await sandbox.waitForAlert(`path:${linkPath}`);
    const { stdout } = await runCliAsUser(ALICE_UID, 'alerts', '--json');
    expect([stdout.includes(linkPath), stdout.includes('bobs-secret')]).toEqual([true, false]);
  });

  test('a user cannot stop monitoring or change what it does', async () => {
    const { sandbox, runCliAsUser, callAsUser } = await createMultiUserFixture();
    const administratorRequests = {
      pause: { minutes: 5 },
      changeSettings: { changes: { 'processes.enabled': false } },
      addContent: { name: 'x', source: 'x', parts: [] },
      removeContent: { name: 'x' },
      importRecords: { records: [] },
      traffic: {},
    };
    for (const [method, params] of Object.entries(administratorRequests))
      expect((await callAsUser(ALICE_UID, method, params)).error).toContain('Only an administrator');
    for (const args of [['process', 'end', String(sandbox.agent.pid)], ['check', '--accept'], ['agent'], ['verify']])
      expect((await runCliAsUser(ALICE_UID, ...args)).status).toBe(2);
    await callAsUser(ALICE_UID, 'recordResponse', {
      action: 'file-restored',
      file: { path: '/x' },
      automatic: true,
      onBehalfOf: { name: 'root' },
    });
    expect(await sandbox.waitForEvent('action:file-restored')).toMatchObject({
      message: `${ALICE_UID} restored x`,
      user: { name: String(ALICE_UID) },
    });
    expect(await sandbox.getStatus()).toMatchObject({ ready: true, pid: sandbox.agent.pid });
  });

  test("scan, quarantine, restore and ending a process reach no further than the user's own rights", async () => {
    const { sandbox, getHomeDirectory, writeUserFile, runCliAsUser } = await createMultiUserFixture();
    const [alicePath, bobPath] = [
      writeUserFile(ALICE_UID, 'own.com', EICAR),
      writeUserFile(BOB_UID, 'others.com', EICAR),
    ];
    const { sequence } = (await sandbox.waitForAlert('others.com')).event;
    symlinkSync(bobPath, join(getHomeDirectory(ALICE_UID), 'link'));
    for (const path of [bobPath, join(getHomeDirectory(ALICE_UID), 'link')]) {
      expect((await runCliAsUser(ALICE_UID, 'scan', path, '--json')).stdout).not.toContain('malicious');
      expect((await runCliAsUser(ALICE_UID, 'quarantine', 'add', path)).status).toBe(2);
    }
    expect((await runCliAsUser(ALICE_UID, 'quarantine', 'add', `--record=${sequence}`)).stderr).toContain(
      'There is no record',
    );
    expect(readFileSync(bobPath, 'utf8')).toBe(EICAR);

    const [{ id }] = parseLines<QuarantinedFile>(
      (await runCliAsUser(ALICE_UID, 'quarantine', 'add', alicePath, '--json')).stdout,
    );
    expect((await runCliAsUser(BOB_UID, 'quarantine', 'restore', id)).status).toBe(2);
    for (const directory of [getHomeDirectory(BOB_UID), sandbox.integrityDirectory])
      expect(
        (await runCliAsUser(ALICE_UID, 'quarantine', 'restore', id, '--to', join(directory, 'planted'))).stderr,
      ).toContain('permission denied');
    expect([
      (await runCliAsUser(ALICE_UID, 'quarantine', 'restore', id)).status,
      existsSync(alicePath),
      readdirSync(sandbox.integrityDirectory),
    ]).toEqual([0, true, ['motd']]);

    const pid = await sandbox.run(...getUserPrefix(BOB_UID), 'sleep', '60');
    await sandbox.waitForEvent(`pid:${pid} process:sleep`);
    expect((await runCliAsUser(ALICE_UID, 'process', 'end', String(pid))).stderr).toContain('permission denied');
    expect((await runCliAsUser(BOB_UID, 'process', 'end', String(pid))).status).toBe(0);

    const listOutcomes = (dataDirectory: string) =>
      new ActionLog(join(dataDirectory, 'actions')).listActions().map(({ action, status }) => `${action} ${status}`);
    expect(listOutcomes(join(sandbox.rootDirectory, `personal-${BOB_UID}`, 'picket'))).toEqual([
      'process-ended succeeded',
    ]);
    expect(listOutcomes(sandbox.dataDirectory)).toEqual([]);
  });
});
