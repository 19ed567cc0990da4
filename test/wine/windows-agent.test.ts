// The Windows agent on Windows's Node, under Wine. Its sensors see only the tests' own prefix.
import { execFileSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, assert, onTestFinished, test, vi } from 'vitest';
import { PeImage } from '../../electron/agent/scanner/pe/image.ts';
import { computeAuthenticodeDigest } from '../../electron/agent/scanner/signature/certificate-table.ts';
import type { AgentStatus } from '../../electron/protocol/status.ts';
import type { Stored } from '../../electron/protocol/events/record.ts';
import { createCatalog } from '../support/catalog.ts';
import { EICAR, createInertPe } from '../support/samples.ts';
import { terminateProcess, parseLines } from '../support/sandbox.ts';
import { resolveDrivePath, runInWine, startInWine } from '../support/wine.ts';

const NODE_PATH = 'C:\\picket\\node.exe';
const PICKET_COMMAND = [
  NODE_PATH,
  'C:\\picket\\dist\\node\\picket.cjs',
  '--data',
  'C:\\data',
  '--config',
  'C:\\config.yaml',
];
const RUN_KEY = 'HKCU\\Software\\Microsoft\\Windows\\CurrentVersion\\Run';

const runCommand = async (...command: string[]) => (await runInWine(...command)).text;
const getStatus = async () => parseLines<AgentStatus>(await runCommand(...PICKET_COMMAND, 'status', '--json'))[0];
const searchRecords = async (kind: 'events' | 'alerts', query: string) =>
  parseLines(await runCommand(...PICKET_COMMAND, kind, query, '--json'));

async function waitForRecord(kind: 'events' | 'alerts', query: string) {
  let records: Stored[] = [];
  await expect
    .poll(async () => (records = await searchRecords(kind, query)).length, { message: query, timeout: 40_000 })
    .toBeGreaterThan(0);
  return records[0];
}

function createCertificate(name: string, ...options: string[]) {
  const fileArguments = ['-keyout', resolveDrivePath(`${name}.key`), '-out', resolveDrivePath(`${name}.crt`)];
  const requestArguments = 'req -x509 -newkey rsa:2048 -nodes -subj'.split(' ');
  execFileSync('openssl', [...requestArguments, `/CN=${name}`, ...fileArguments, ...options], { stdio: 'ignore' });
}

const getStubPath = (name: string) => `/usr/share/nsis/Stubs/${name}-x86-unicode`;

/** Signs `source` to `target`. If `isTrusted`, the issuer is the test root, which Wine loads from /etc. */
function signFile(source: string, publisher: string, target: string, isTrusted = true) {
  const key = resolveDrivePath(`${publisher}.key`);
  const certificate = resolveDrivePath(`${publisher}.crt`);
  const issuer = isTrusted ? ['-CA', resolveDrivePath('Root.crt'), '-CAkey', resolveDrivePath('Root.key')] : [];
  createCertificate(
    publisher,
    ...issuer,
    '-addext',
    'extendedKeyUsage=codeSigning',
    '-addext',
    'basicConstraints=CA:FALSE',
  );
  // Wine crashes on a catalog that is signed with SHA-256.
  const digest = source.endsWith('.cat') ? 'sha1' : 'sha256';
  const options = ['-h', digest, '-certs', certificate, '-key', key, '-in', source, '-out', resolveDrivePath('signed')];
  execFileSync('osslsigncode', ['sign', ...options], { stdio: 'ignore' });
  renameSync(resolveDrivePath('signed'), target);
}

let agent: ChildProcess;
beforeAll(async () => {
  for (const directory of ['inbox', 'guarded']) mkdirSync(resolveDrivePath(directory));
  createCertificate('Root');
  copyFileSync(resolveDrivePath('Root.crt'), '/etc/ssl/certs/ca-certificates.crt');
  for (const name of ['updated.exe', 'replaced.exe'])
    signFile(getStubPath('zlib'), 'Maker', resolveDrivePath('guarded', name));
  writeFileSync(resolveDrivePath('guarded', 'hosts'), 'one\r\n');
  writeFileSync(
    resolveDrivePath('config.yaml'),
    'files:\r\n  watch:\r\n    - C:\\inbox\r\n    - path: C:\\guarded\r\n      integrity: true\r\n',
  );
  await runCommand('reg', 'add', RUN_KEY, '/v', 'Planted', '/d', 'C:\\Users\\Public\\planted.exe');
  const agentProcess = startInWine(...PICKET_COMMAND, 'agent');
  agent = agentProcess.child;
  await vi.waitFor(
    () => assert.ok(agentProcess.readOutput().includes('Picket is monitoring'), agentProcess.readOutput()),
    40_000,
  );
});
afterAll(() => terminateProcess(agent, 'SIGKILL'));

test('the agent answers on a named pipe, allows one instance, and reports why ETW is unavailable', async () => {
  expect(readFileSync(resolveDrivePath('data', 'agent.endpoint'), 'utf8')).toMatch(/^\\\\\.\\pipe\\picket-/);
  const { ready, sensors } = await getStatus();
  expect([ready, ...sensors.map(({ backend }) => backend)]).toEqual([
    true,
    'chokidar',
    'ntapi',
    'chokidar, registry',
    'iphlpapi',
    'Npcap',
    'none',
  ]);
  expect(sensors[1].limits[0].text).toContain('etw, is not in use');
  expect(await runCommand(...PICKET_COMMAND, 'agent')).toContain('already running');
});

test('EICAR raises an alert, and an integrity change has its diff', async () => {
  writeFileSync(resolveDrivePath('inbox', 'eicar.com'), EICAR);
  writeFileSync(resolveDrivePath('guarded', 'hosts'), 'two\r\n');
  expect((await waitForRecord('alerts', 'verdict:malicious')).file?.path).toBe('C:\\inbox\\eicar.com');
  expect((await waitForRecord('alerts', 'file:hosts')).picket?.diff).toBe('@@ -1,1 +1,1 @@\n-one\n+two');
});

test('a file whose content is not on the disk is never opened', async () => {
  const path = resolveDrivePath('placeholder.exe');
  writeFileSync(path, '');
  truncateSync(path, 2 ** 20);
  expect(statSync(path).blocks).toBe(0);
  renameSync(path, resolveDrivePath('inbox', 'placeholder.exe'));
  const { file, error } = await waitForRecord('events', 'file:placeholder.exe');
  expect([file?.hash, error?.message]).toEqual([undefined, expect.stringContaining('only in the cloud')]);
});

test('the same verified signer is an update, and another is an alert', async () => {
  signFile(getStubPath('lzma'), 'Maker', resolveDrivePath('guarded', 'updated.exe'));
  signFile(getStubPath('lzma'), 'Stranger', resolveDrivePath('guarded', 'replaced.exe'));
  expect((await waitForRecord('events', 'file:updated.exe action:modified')).picket?.update).toBe('CN=Maker');
  await waitForRecord('alerts', 'file:replaced.exe severity:medium');
  expect(await searchRecords('alerts', 'file:updated.exe severity:>info')).toEqual([]);
});

test("a scan accepts roots from Windows's trust store, and catalog signatures", async () => {
  const catalogDirectory = resolveDrivePath('windows', 'system32', 'catroot', '{127d0a1d-4ef2-11d1-8608-00c04fc295ee}');
  for (const directory of [catalogDirectory, resolveDrivePath('programs')]) mkdirSync(directory, { recursive: true });
  signFile(getStubPath('zlib'), 'Maker', resolveDrivePath('programs', 'embedded.exe'));
  signFile(getStubPath('zlib'), 'Loner', resolveDrivePath('programs', 'loner.exe'), false);
  for (const [name, padding] of [
    ['listed', 0],
    ['unlisted', 8],
    ['unvouched', 16],
  ] as const) {
    const executable = createInertPe({ padding });
    writeFileSync(resolveDrivePath('programs', `${name}.exe`), executable);
    writeFileSync(
      resolveDrivePath(`${name}.cat`),
      createCatalog(computeAuthenticodeDigest(new PeImage(executable), undefined, 'sha1')),
    );
  }
  signFile(resolveDrivePath('listed.cat'), 'Cataloguer', join(catalogDirectory, 'listed.cat'));
  signFile(resolveDrivePath('unvouched.cat'), 'Loner', join(catalogDirectory, 'unvouched.cat'), false);
  const results = parseLines(await runCommand(...PICKET_COMMAND, 'scan', '--json', 'C:\\programs'));
  expect(
    results.map(({ file }) => [file?.name, file?.code_signature?.trusted && file.code_signature.subject_name]),
  ).toEqual([
    ['embedded.exe', 'Maker'],
    ['listed.exe', 'Cataloguer'],
    ['loner.exe', false],
    ['unlisted.exe', undefined],
    ['unvouched.exe', undefined],
  ]);
});

test('processes and connections are recorded with command line, parent, user and start time', async () => {
  const server = createServer((socket) => socket.on('error', () => {})).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const childScript = `net.connect(${port},'127.0.0.1');net.createServer().listen(20123,'127.0.0.1');setTimeout(process.exit,8000,3)`;
  writeFileSync(
    resolveDrivePath('parent.js'),
    `require('child_process').spawn(process.execPath, ['-e', ${JSON.stringify(childScript)}, 'marker'], { stdio: 'ignore' });`,
  );
  const startTime = Date.now();
  const { child } = startInWine(NODE_PATH, 'C:\\parent.js');
  onTestFinished(() => void server.close());

  const { process, user } = await waitForRecord('events', 'command:createServer action:start NOT command:picket.cjs');
  expect(process).toMatchObject({
    name: 'node.exe',
    executable: NODE_PATH,
    parent: { command_line: expect.stringContaining('parent.js') },
  });
  expect([user?.name, Date.parse(process!.start) >= startTime - 1000]).toEqual([expect.stringMatching(/\w/), true]);
  expect(await waitForRecord('events', `action:connect port:${port}`)).toMatchObject({
    process: { pid: process!.pid },
    destination: { ip: '127.0.0.1' },
  });
  // Wine does not say who owns a listening socket.
  await waitForRecord('events', 'action:listen port:20123');
  await once(child, 'exit');
  await waitForRecord('events', `action:end entity:${process!.entity_id}`);
});

test('Run keys, services and Startup entries raise persistence alerts', async () => {
  expect(await searchRecords('alerts', 'detector:persistence')).toMatchObject([
    { message: 'A suspicious login program was already here: Planted' },
  ]);
  await runCommand('reg', 'add', RUN_KEY, '/v', 'Helper', '/d', 'C:\\Tools\\helper.exe /quiet');
  await runCommand(
    'reg',
    'add',
    'HKLM\\SYSTEM\\CurrentControlSet\\Services\\Extra',
    '/v',
    'ImagePath',
    '/d',
    'C:\\Tools\\extra.exe',
  );
  const startupDirectory = resolveDrivePath('ProgramData/Microsoft/Windows/Start Menu/Programs/StartUp');
  mkdirSync(startupDirectory, { recursive: true });
  writeFileSync(join(startupDirectory, 'go.bat'), '@echo off\r\nC:\\Tools\\go.exe\r\n');

  expect((await waitForRecord('alerts', 'registry.path:Helper')).picket).toMatchObject({
    notified: true,
    reasons: expect.arrayContaining(['At each login, this will run: C:\\Tools\\helper.exe /quiet']),
  });
  expect((await waitForRecord('alerts', 'registry.path:Extra')).picket?.reasons?.[0]).toContain('extra.exe');
  expect((await waitForRecord('alerts', 'file:go.bat')).picket?.reasons).toContain(
    'At each login, this will run: C:\\Tools\\go.exe',
  );
});

test('check agrees with the running agent', async () => {
  expect(await runCommand(...PICKET_COMMAND, 'check')).toContain('nothing has changed');
});

test('a file is quarantined and restored, and the history verifies', async () => {
  writeFileSync(resolveDrivePath('held.txt'), 'hold me', { mode: 0o600 });
  const addOutput = await runCommand(...PICKET_COMMAND, 'quarantine', 'add', 'C:\\held.txt');
  expect([addOutput, existsSync(resolveDrivePath('held.txt'))]).toEqual([expect.stringContaining('held.txt'), false]);
  const [{ id }] = parseLines<{ id: string }>(await runCommand(...PICKET_COMMAND, 'quarantine', 'list', '--json'));
  expect(await runInWine(...PICKET_COMMAND, 'quarantine', 'restore', id)).toMatchObject({ status: 0 });
  expect(readFileSync(resolveDrivePath('held.txt'), 'utf8')).toBe('hold me');
  // Wine maps the rights of Everyone to the Unix mode bits of others.
  expect(statSync(resolveDrivePath('held.txt')).mode & 0o007).toBe(0);
  expect(await runInWine(...PICKET_COMMAND, 'verify')).toMatchObject({ status: 0 });
});

test('a process is suspended, resumed and ended', async () => {
  const { child, readOutput } = startInWine(NODE_PATH, '-e', 'setInterval(()=>console.log(process.pid),50)');
  onTestFinished(() => terminateProcess(child, 'SIGKILL').then(() => {}));
  await expect.poll(readOutput).toContain('\n');
  const controlProcess = (verb: string) => runInWine(...PICKET_COMMAND, 'process', verb, readOutput().split('\n')[0]);
  expect(await controlProcess('suspend')).toMatchObject({ status: 0 });
  const suspendedOutput = readOutput();
  await getStatus();
  expect(readOutput()).toBe(suspendedOutput);
  expect(await controlProcess('resume')).toMatchObject({ status: 0 });
  await expect.poll(readOutput).not.toBe(suspendedOutput);
  expect(await controlProcess('end')).toMatchObject({ status: 0 });
  await expect.poll(() => child.exitCode ?? child.signalCode).not.toBeNull();
});
