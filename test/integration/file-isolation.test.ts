// The file sensor of a root service isolates two unprivileged users from each other.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { chmodSync, chownSync, linkSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { EICAR } from '../support/samples.ts';
import { isLinux, isRoot } from '../support/sandbox.ts';
import { getUserPrefix, ServiceSandbox } from '../support/service.ts';

const [ALICE_UID, BOB_UID] = [61_001, 61_002];
const SECRET = 'private content\n';
const SECRET_PATTERN = new RegExp(`diary|${SECRET.trim()}|${hash('sha256', SECRET)}`);

function createHomes() {
  const sandbox = new ServiceSandbox();
  const [aliceHome, bobHome] = [ALICE_UID, BOB_UID].map((uid) => {
    const home = join(sandbox.rootDirectory, `home-${uid}`);
    mkdirSync(home, 0o700);
    chownSync(home, uid, uid);
    return home;
  });
  const runAsUser = (uid: number, script: string) => {
    const [program, ...args] = getUserPrefix(uid);
    execFileSync(program, [...args, 'bash', '-ec', script], { cwd: uid === ALICE_UID ? aliceHome : bobHome });
  };
  // The trailing sleep keeps the writer alive until the process sensor has identified it.
  const runTraced = (script: string) =>
    sandbox.runShell(
      `${getUserPrefix(ALICE_UID).join(' ')} ${process.execPath} -e "process.chdir('${aliceHome}'); setTimeout(() => { ${script} }, 250); setTimeout(() => {}, 600)"`,
    );
  const listAlicesEvents = async () =>
    (await sandbox.runCliAsUser(ALICE_UID, 'events', 'category:file', '--json')).stdout;
  runAsUser(BOB_UID, `mkdir private; printf '${SECRET}' > private/diary`);
  return { sandbox, aliceHome, bobHome, runAsUser, runTraced, listAlicesEvents };
}

describe.runIf(isLinux && isRoot)('under a service', () => {
  test("a user's link is followed to their own files and to public files, and to nothing else", async () => {
    const { sandbox, aliceHome, bobHome, runAsUser } = createHomes();
    writeFileSync(join(sandbox.rootDirectory, 'root-only'), SECRET, { mode: 0o600 });
    writeFileSync(join(sandbox.rootDirectory, 'public'), 'public');
    const targets = {
      directory: `${bobHome}/private`,
      'readable-in-private': `${bobHome}/private/diary`,
      absent: `${bobHome}/private/absent`,
      file: `${sandbox.rootDirectory}/root-only`,
      parent: bobHome,
      own: `${aliceHome}/dotfiles`,
      public: `${sandbox.rootDirectory}/public`,
    };
    const watchRoots = Object.keys(targets).map((name) => join(aliceHome, name === 'parent' ? 'parent/private' : name));
    sandbox.writeSettings({ files: { watch: watchRoots.map((path) => ({ path, integrity: true })) } });
    await sandbox.start();
    const commands = Object.entries(targets).map(([name, target]) => `ln -s ${target} ${name}`);
    runAsUser(ALICE_UID, `mkdir dotfiles; echo mine > dotfiles/rc; ${commands.join(';')}`);

    await sandbox.waitForEvent(`path:${aliceHome}/own/rc`);
    await sandbox.runCli('check', '--accept');
    const files = (await sandbox.listEvents('category:file')).map(({ file }) => file!);
    expect(Object.fromEntries(files.map(({ path, type }) => [path.slice(aliceHome.length + 1), type]))).toEqual({
      directory: 'symlink',
      'readable-in-private': 'symlink',
      absent: 'symlink',
      file: 'symlink',
      'parent/private': 'symlink',
      own: 'dir',
      'own/rc': 'file',
      public: 'file',
    });
    expect(JSON.stringify(files)).not.toContain(hash('sha256', SECRET));
  });

  test("moving a directory away does not list another user's private subdirectory", async () => {
    const { sandbox, aliceHome, runAsUser, runTraced, listAlicesEvents } = createHomes();
    chmodSync(aliceHome, 0o755);
    runAsUser(ALICE_UID, 'mkdir -p watched/shared; chmod 777 watched/shared');
    runAsUser(BOB_UID, `cd ${aliceHome}/watched/shared; mkdir -m 700 private; printf '${SECRET}' > private/diary`);
    sandbox.writeSettings({ files: { watch: [join(aliceHome, 'watched')] } });
    await sandbox.start();
    await runTraced(`fs.renameSync('watched/shared', 'moved')`);
    await sandbox.waitForEvent('file:diary action:deleted');
    expect(await listAlicesEvents()).toContain('shared');
    expect(await listAlicesEvents()).not.toMatch(SECRET_PATTERN);
  });

  test('renaming a hard link to an unreadable file does not show its hash', async () => {
    const { sandbox, aliceHome, runAsUser, runTraced, listAlicesEvents } = createHomes();
    runAsUser(ALICE_UID, 'mkdir watched');
    writeFileSync(join(sandbox.rootDirectory, 'root-only'), SECRET, { mode: 0o600 });
    linkSync(join(sandbox.rootDirectory, 'root-only'), join(aliceHome, 'link'));
    sandbox.writeSettings({ files: { watch: [join(aliceHome, 'watched')] } });
    await sandbox.start();
    await runTraced(`fs.renameSync('link', 'watched/link')`);
    await sandbox.waitForEvent('file:link');
    expect(await listAlicesEvents()).not.toMatch(SECRET_PATTERN);
  });

  test("a user's link does not redirect a decoy into another's directory", async () => {
    const { sandbox, aliceHome, bobHome, runAsUser } = createHomes();
    runAsUser(ALICE_UID, `mkdir Own; ln -s ${bobHome}/private Documents`);
    sandbox.writeSettings({ ransomware: { decoys: [join(aliceHome, 'Documents'), join(aliceHome, 'Own')] } });
    await sandbox.start();
    expect(readdirSync(join(bobHome, 'private'))).toEqual(['diary']);
    expect(readdirSync(join(aliceHome, 'Own'))).toHaveLength(1);
  });

  test("one user's files fill only their share of the baseline, and that is reported", async () => {
    const { sandbox, aliceHome, bobHome, runAsUser } = createHomes();
    sandbox.writeSettings({ files: { watch: [aliceHome, bobHome], baseline_megabytes: 2, rescan_seconds: 1 } });
    await sandbox.start();
    runAsUser(ALICE_UID, `d=$(printf '%0250d/' {1..10}); mkdir -p $d; cd $d; touch {1..1500}`);
    expect(await sandbox.waitForAlert('action:baseline-full')).toMatchObject({ file: { uid: String(ALICE_UID) } });
    expect((await sandbox.getSensorStatus('files'))?.state).toBe('degraded');

    runAsUser(BOB_UID, `echo text > note; echo -n '${EICAR}' > bobs.com`);
    runAsUser(ALICE_UID, `echo -n '${EICAR}' > alices.com`);
    await Promise.all([
      sandbox.waitForEvent('file:note'),
      sandbox.waitForAlert('file:bobs.com'),
      sandbox.waitForAlert('file:alices.com'),
    ]);
    await sandbox.stop();
    const database = new Sqlite(join(sandbox.dataDirectory, 'history.db'));
    const sql = `SELECT sum(pgsize) FROM dbstat WHERE name = 'files'`;
    expect(database.prepare(sql).pluck().get()).toBeLessThan(2 * 2 ** 20);
    database.close();

    await sandbox.start();
    expect((await sandbox.getSensorStatus('files'))?.state).toBe('degraded');
    expect(await sandbox.listAlerts('action:baseline-full')).toHaveLength(1);
    runAsUser(ALICE_UID, 'rm -r 0*');
    await expect.poll(async () => (await sandbox.getSensorStatus('files'))?.state).toBe('running');
  });

  test("one user's large files do not delay another's alert", async () => {
    const { sandbox, aliceHome, bobHome, runAsUser } = createHomes();
    sandbox.writeSettings({ files: { watch: [{ path: aliceHome, integrity: true }, bobHome] } });
    await sandbox.start();
    runAsUser(ALICE_UID, 'truncate -s 500G huge; truncate -s 16M {1..3000}');
    await sandbox.waitForEvent(`path:${aliceHome}/*`);
    runAsUser(BOB_UID, `echo -n '${EICAR}' > bobs.com`);
    await sandbox.waitForAlert('file:bobs.com');
    expect((await sandbox.listEvents(`path:${aliceHome}/*`)).length).toBeLessThan(1500);
  });
});
