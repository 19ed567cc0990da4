// The agent's installers under Wine. The tests share one prefix and run in order.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { AgentStatus } from '../../electron/protocol/status.ts';
import { buildPackages, type BuiltPackages } from '../support/packaging.ts';
import { EICAR } from '../support/samples.ts';
import { parseLines } from '../support/sandbox.ts';
import { createWinePrefix, resolveDrivePath, runInWine, startInWine } from '../support/wine.ts';

const AGENT_DIRECTORY = 'Program Files/Picket/resources/agent';
const SERVICE_MARKER_PATH = 'ProgramData/Picket/Service/agent.service';

let packages: BuiltPackages;
let removePrefix: () => void;

const runPicket = async (...args: string[]) => (await runInWine('cmd', '/c', 'picket', ...args)).text;
const getStatus = async () => parseLines<AgentStatus>(await runPicket('status', '--json'))[0];
const listAlerts = async (query: string) => parseLines(await runPicket('alerts', query, '--json'));
const runMsiexec = async (verb: string, path: string) =>
  (await runInWine('msiexec', verb, `Z:${path}`.replaceAll('/', '\\'), '/qn')).status;
const verifySignature = (path: string) =>
  spawnSync('osslsigncode', ['verify', '-CAfile', resolveDrivePath('signer.crt'), '-in', path]).status;
const countAgents = () => spawnSync('pgrep', ['-fc', 'picket.cjs.* agent'], { encoding: 'utf8' }).stdout.trim();

function buildInstaller(format: string) {
  const signingEnv = {
    PICKET_AUTHENTICODE_CERTIFICATE: resolveDrivePath('signer.crt'),
    PICKET_AUTHENTICODE_KEY: readFileSync(resolveDrivePath('signer.key'), 'utf8'),
    PICKET_AUTHENTICODE_PASSWORD: 'secret',
  };
  return buildPackages(
    [format, '--edition', 'agent', '--windows-inputs', process.env.PICKET_WINDOWS_INPUTS!],
    signingEnv,
  );
}

async function raiseAlert(name: string) {
  await expect.poll(() => runPicket('status', '--json'), { timeout: 40_000 }).toContain('"ready":true');
  writeFileSync(resolveDrivePath('users/bob/Downloads', name), EICAR);
  await expect.poll(() => listAlerts(`file:${name} verdict:malicious`), { timeout: 40_000 }).toHaveLength(1);
}

beforeAll(async () => {
  removePrefix = createWinePrefix();
  const requestArguments =
    'req -x509 -newkey rsa:2048 -passout pass:secret -subj /CN=Tests -addext extendedKeyUsage=codeSigning';
  execFileSync(
    'openssl',
    [...requestArguments.split(' '), '-keyout', resolveDrivePath('signer.key'), '-out', resolveDrivePath('signer.crt')],
    {
      stdio: 'ignore',
    },
  );
  // A user other than the one whom the service runs as.
  mkdirSync(resolveDrivePath('users/bob/Downloads'), { recursive: true });
  const profileKey = 'HKLM\\Software\\Microsoft\\Windows NT\\CurrentVersion\\ProfileList\\S-1-5-21-1-2-3-1001';
  await runInWine('reg', 'add', profileKey, '/v', 'ProfileImagePath', '/d', 'C:\\users\\bob');
  packages = await buildInstaller('msi');
  // Wine stops its services when its last process exits, so keep one running.
  startInWine('C:\\windows\\system32\\ping.exe', '-n', '100000', '127.0.0.1');
});
afterAll(() => removePrefix?.());

test('the MSI is signed, and an altered one does not verify', () => {
  expect(verifySignature(packages.findPath(/msi$/))).toBe(0);
  const bytes = readFileSync(packages.findPath(/msi$/));
  bytes[1_000_000] ^= 1;
  writeFileSync(resolveDrivePath('altered.msi'), bytes);
  expect(verifySignature(resolveDrivePath('altered.msi'))).toBe(1);
});

test("it installs silently, and its service alerts on another user's download", async () => {
  expect(await runMsiexec('/i', packages.findPath(/msi$/))).toBe(0);
  expect(
    verifySignature(resolveDrivePath(AGENT_DIRECTORY, 'node_modules/better-sqlite3/prebuilds/win32-x64.node')),
  ).toBe(0);
  await raiseAlert('first.com');
  expect(parseLines(await runPicket('service', 'status', '--json'))).toMatchObject([
    { by: 'installer', running: true, data: 'C:\\ProgramData\\Picket\\Service' },
  ]);
});

test('a silent upgrade, by the setup program, keeps the history and restarts the service', async () => {
  const { started: previousStartTime } = await getStatus();
  packages = await buildInstaller('nsis');
  expect(verifySignature(packages.findPath(/exe$/))).toBe(0);
  expect((await runInWine(packages.findPath(/exe$/), '/S')).status).toBe(0);
  await raiseAlert('second.com');
  expect((await getStatus()).started).not.toBe(previousStartTime);
  expect(
    (await listAlerts('NOT severity:info NOT severity:low')).map(({ file, message }) => file?.name ?? message),
  ).toEqual(['second.com', 'first.com']);
});

test('removal leaves the history, and nothing running', async () => {
  execFileSync('cp', ['-r', resolveDrivePath(AGENT_DIRECTORY), resolveDrivePath('own')]);
  expect(countAgents()).toBe('1');
  expect(await runMsiexec('/x', packages.findPath(/msi$/))).toBe(0);
  await expect.poll(countAgents).toBe('0');
  // Wine does not wait for a service to stop, so it can leave the files that were still in use.
  const existenceFlags = [`${AGENT_DIRECTORY}/dist`, SERVICE_MARKER_PATH, 'ProgramData/Picket/Service/history.db'].map(
    (path) => existsSync(resolveDrivePath(path)),
  );
  expect(existenceFlags).toEqual([false, false, true]);
});

test('`picket service` installs a copy, and removes it', async () => {
  const runServiceCommand = async (verb: string) =>
    (await runInWine('cmd', '/c', 'C:\\own\\bin\\picket.cmd', 'service', verb, '--json')).text;
  expect(await runServiceCommand('install')).toContain('"by":"command","running":true');
  expect(await runServiceCommand('remove')).toContain('"installed":false,"running":false');
  expect([
    countAgents(),
    existsSync(resolveDrivePath('Program Files/Picket Service')),
    existsSync(resolveDrivePath(SERVICE_MARKER_PATH)),
  ]).toEqual(['0', false, false]);
});
