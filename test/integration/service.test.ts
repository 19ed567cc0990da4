import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer, Socket } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { getPlatform } from '../../native/platform.ts';
import { locateInstance } from '../../electron/instance/paths.ts';
import { Supervisor } from '../../electron/main/supervisor.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { terminateProcess, isLinux, isRoot, parseLines, runPicket, Sandbox } from '../support/sandbox.ts';
import { getUserPrefix, NOBODY_UID, ServiceSandbox } from '../support/service.ts';

async function getCallerIdentity(prefix: string[]) {
  const directory = createTemporaryDirectory();
  const path = join(directory, 'socket');
  const server = createServer().listen(path);
  onTestFinished(() => void server.close());
  chmodSync(directory, 0o755);
  chmodSync(path, 0o666);
  const [program, ...args] = [...prefix, process.execPath, '-e', 'net.connect(process.argv[1]).resume()', path];
  spawn(program, args);
  const [socket] = await once(server, 'connection');
  onTestFinished(() => socket.destroy());
  return getPlatform().accounts.identifyCaller(socket);
}

describe.runIf(process.platform !== 'win32')('the caller identity', () => {
  test('is read from the socket credentials', async () => {
    const { uid, username, homedir } = userInfo();
    expect(await getCallerIdentity([])).toEqual({
      id: String(uid),
      name: username,
      home: homedir,
      administrator: isRoot,
    });
  });

  test.runIf(isLinux && isRoot)('is resolved for another user, and for a UID with no account', async () => {
    expect(await getCallerIdentity(getUserPrefix(NOBODY_UID))).toMatchObject({
      id: '65534',
      name: 'nobody',
      administrator: false,
    });
    expect(await getCallerIdentity(getUserPrefix(54_321))).toEqual({
      id: '54321',
      name: '54321',
      administrator: false,
    });
  });

  test('throws for an unconnected socket', () => {
    expect(() => getPlatform().accounts.identifyCaller(new Socket())).toThrow('EBADF');
  });
});

test.runIf(isLinux)('an ordinary user cannot run the service', async () => {
  const sandbox = new Sandbox();
  const result = await runPicket(
    ['agent', '--service', ...sandbox.cliOptions],
    isRoot ? getUserPrefix(NOBODY_UID) : [],
  );
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('Only an administrator') });
  expect(existsSync(sandbox.dataDirectory)).toBe(false);
});

describe.runIf(isLinux && isRoot)('a service', () => {
  test('answers every user, and keeps its files from them', async () => {
    const service = new ServiceSandbox();
    mkdirSync(service.dataDirectory);
    for (const name of ['agent.lock', 'history.db'])
      writeFileSync(join(service.dataDirectory, name), '', { mode: 0o644 });
    await service.start();
    const { stdout } = await service.runCliAsUser(NOBODY_UID, 'status', '--json');
    expect(JSON.parse(stdout)).toMatchObject({ running: true, pid: service.agent.pid });
    const publicNames = readdirSync(service.dataDirectory).filter(
      (name) => statSync(join(service.dataDirectory, name)).mode & 0o077,
    );
    expect(publicNames).toEqual(['agent.endpoint', 'agent.sock', 'allowed.json', 'content']);
    const instance = locateInstance({ data: service.dataDirectory });
    expect(instance.service).toBe(true);
    expect(instance.userDirectory).not.toBe(instance.data);
  });

  test("gives a user's scan its packs and its allow list, also while it is stopped", async () => {
    const service = new ServiceSandbox();
    const [listedPath, allowedPath] = ['listed', 'allowed'].map((name) => join(service.rootDirectory, name));
    const hashes = [listedPath, allowedPath].map((path) => {
      writeFileSync(path, path, { mode: 0o644 });
      return createHash('sha256').update(path).digest('hex');
    });
    service.writeSettings({ scan: { allow: { hashes: [hashes[1]] } } });
    writeFileSync(join(service.rootDirectory, 'hashes.txt'), hashes.join('\n'));
    await service.start();
    expect((await service.runCli('content', 'add', join(service.rootDirectory, 'hashes.txt'))).status).toBe(0);
    await service.stop();
    const { stdout } = await service.runCliAsUser(NOBODY_UID, 'scan', '--json', listedPath, allowedPath);
    expect(parseLines(stdout)).toMatchObject([{ picket: { verdict: 'malicious' } }, { picket: { verdict: 'clean' } }]);
  });

  test('refuses a data directory that a user could replace', async () => {
    const service = new ServiceSandbox();
    chownSync(service.rootDirectory, NOBODY_UID, NOBODY_UID);
    const { status, stderr } = await service.runCli('agent', '--service');
    expect([status, stderr]).toEqual([
      2,
      expect.stringContaining(`users other than root can change ${service.rootDirectory}`),
    ]);
  });

  test('refuses a data directory that holds unrelated files, and does not change its mode', async () => {
    const service = new ServiceSandbox();
    const { status, stderr } = await runPicket([
      'agent',
      '--service',
      '--data',
      service.rootDirectory,
      '--config',
      service.configPath,
    ]);
    expect([status, stderr]).toEqual([2, expect.stringContaining('a dedicated directory is required')]);
    expect(statSync(service.rootDirectory).mode & 0o777).toBe(0o755);
  });

  test('is not trusted once another user owns its socket', async () => {
    const service = await new ServiceSandbox().start();
    chownSync(join(service.dataDirectory, 'agent.sock'), NOBODY_UID, NOBODY_UID);
    await expect(service.connect()).rejects.toThrow('is controlled by another user');
  });

  test('is awaited by the app, which starts no agent of its own', async () => {
    const service = await new ServiceSandbox().start();
    const supervisor = new Supervisor(
      locateInstance({ data: service.dataDirectory }),
      join(service.rootDirectory, 'no-node'),
    );
    onTestFinished(() => supervisor.stop());
    await supervisor.connect();
    const phases = new Set<string>();
    supervisor.on('state', ({ phase }) => phases.add(phase));
    await terminateProcess(service.agent);
    await service.start();
    await expect.poll(() => supervisor.state).toMatchObject({ status: { pid: service.agent.pid } });
    expect([...phases].sort()).toEqual(['connected', 'starting']);
  });
});
