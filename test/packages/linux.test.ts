// Installs the packages in a clean Debian container with systemd. The tests share its state and run in order.
import { execFileSync, spawn, spawnSync, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { AgentStatus } from '../../electron/protocol/status.ts';
import type { Stored } from '../../electron/protocol/events/record.ts';
import { bootDebian, type DebianContainer } from '../support/debian.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { buildPackages, createTemporaryGpgKey, type BuiltPackages } from '../support/packaging.ts';
import { EICAR } from '../support/samples.ts';
import { terminateProcess } from '../support/sandbox.ts';

const APT_COMMAND = 'apt-get -y -o Dpkg::Options::=--force-unsafe-io --no-install-recommends';
const UPDATE_COMMAND = 'apt-get update --error-on=any --no-list-cleanup -o Dir::Etc::SourceList=/dev/null';
const LISTED_CONTENT = 'a harmless file that the shipped list names';
const DEBUG_PORT = 9333;

let debian: DebianContainer;
let initialBuild: BuiltPackages;
let upgradeBuild: BuiltPackages;
let displayServer: ChildProcessWithoutNullStreams;
let signingEnv: NodeJS.ProcessEnv;

const getStatus = async (user = 'root') => (await debian.runJson<AgentStatus>('picket status --json', user))[0];
const listAlerts = (query = '') => debian.runJson<Stored>(`picket alerts --json --limit 0 '${query}'`);
const waitUntilReady = () =>
  expect.poll(async () => (await getStatus())?.ready, { timeout: 60_000, interval: 500 }).toBe(true);
const listPicketProcesses = async () => (await debian.tryRun('pgrep -af "[/]opt/picket"')).stdout;

function flipByte(path: string, offset: number) {
  const bytes = readFileSync(path);
  bytes[offset] ^= 1;
  writeFileSync(path, bytes);
}

async function publishPackages(packages: BuiltPackages) {
  // apt ignores an index that is older than the one it has.
  await debian.run('rm -rf /srv/picket /var/lib/apt/lists/*picket*');
  debian.copyToContainer(packages.directory, '/srv/picket');
  await debian.run(`chmod 755 /srv/picket; ${UPDATE_COMMAND}`);
}

async function raiseAlert(name: string) {
  await debian.run(`echo '${EICAR}' > /home/alice/Downloads/${name}`, 'alice');
  await expect.poll(() => listAlerts(`file:${name} verdict:malicious`), { interval: 500 }).toHaveLength(1);
}

beforeAll(async () => {
  const inputDirectory = mkdtempSync(join(tmpdir(), 'picket-content-'));
  writeFileSync(join(inputDirectory, 'Our-list.txt'), createHash('sha256').update(LISTED_CONTENT).digest('hex'));
  writeFileSync(join(inputDirectory, 'LICENCE'), 'Anyone may use this list.');
  signingEnv = createTemporaryGpgKey();
  initialBuild = await buildPackages(
    ['--content', join(inputDirectory, 'Our-list.txt'), '--licence', join(inputDirectory, 'LICENCE')],
    signingEnv,
  );
  debian = await bootDebian();
  writeFileSync(
    debian.toHostPath('/etc/apt/keyrings/picket.asc'),
    readFileSync(join(initialBuild.directory, 'picket.asc')),
  );
  writeFileSync(
    debian.toHostPath('/etc/apt/sources.list.d/picket.list'),
    'deb [signed-by=/etc/apt/keyrings/picket.asc] copy:/srv/picket ./\n',
  );
});
afterAll(async () => {
  await debian?.destroy();
  if (displayServer) await terminateProcess(displayServer);
});

test('the checksums are signed, and the bill of materials names what is inside', () => {
  const home = createTemporaryDirectory();
  const runInBuildDirectory = (command: string) =>
    spawnSync('sh', ['-ec', command], { cwd: initialBuild.directory }).status;
  expect(runInBuildDirectory(`gpg --homedir ${home} --dearmor <picket.asc >${home}/key.gpg`)).toBe(0);
  expect(runInBuildDirectory(`gpgv --keyring ${home}/key.gpg SHA256SUMS.asc SHA256SUMS; sha256sum -c SHA256SUMS`)).toBe(
    0,
  );
  const listComponentNames = (pattern: RegExp) =>
    JSON.parse(readFileSync(initialBuild.findPath(pattern), 'utf8')).components.map(
      ({ name }: { name: string }) => name,
    );
  const agentComponents = ['node', 'better-sqlite3', 'koffi', 'zod', '@virustotal/yara-x', 'our-list'];
  expect(listComponentNames(/^picket-\d.*json$/)).toEqual(
    expect.arrayContaining([...agentComponents, 'electron', 'react', 'scheduler']),
  );
  expect(listComponentNames(/^picket-agent.*json$/)).toEqual(expect.arrayContaining(agentComponents));
  for (const excludedName of ['electron', 'react', 'vitest'])
    expect(listComponentNames(/^picket-agent.*json$/)).not.toContain(excludedName);
});

test('apt refuses an altered package, and an altered index', async () => {
  await publishPackages(initialBuild);
  flipByte(debian.toHostPath(`/srv/picket/${initialBuild.findFileName(/^picket-agent.*deb$/)}`), 1_000_000);
  expect(await debian.tryRun(`${APT_COMMAND} install picket-agent`)).toMatchObject({
    status: 100,
    output: expect.stringContaining('Hash Sum mismatch'),
  });
  expect(debian.hasPath('/opt/picket')).toBe(false);
  await debian.run("sed -i 's/^Label: /Label: x/' /srv/picket/InRelease");
  expect(await debian.tryRun(UPDATE_COMMAND)).toMatchObject({ status: 100, output: expect.stringContaining('BADSIG') });
});

test('the agent installs, and monitors with every privileged back end from within its hardened unit', async () => {
  await publishPackages(initialBuild);
  await debian.run(`${APT_COMMAND} install libbpf1 picket-agent`);
  expect(await getStatus('alice')).toMatchObject({ running: true });
  await waitUntilReady();
  const { sensors, problems, pid } = await getStatus();
  expect(problems).toEqual([]);
  expect(sensors.map(({ name, backend, state }) => `${name} ${backend} ${state}`)).toEqual([
    'files fanotify running',
    'processes ebpf running',
    'persistence fanotify running',
    'connections ebpf running',
    'traffic packet socket running',
    'logins journald running',
  ]);
  expect(await debian.run(`grep -E 'NoNewPrivs|Seccomp:' /proc/${pid}/status`)).toBe('NoNewPrivs:\t1\nSeccomp:\t2');
  expect(await debian.run("dpkg-query -Wf '${Version} ${binary:Summary}' picket-agent")).toMatch(
    /~dev.*development build/,
  );

  await raiseAlert('first.com');
  expect(await debian.run('ps -o user= -p "$(pgrep -d, -f "[s]canner.cjs")" | sort -u')).toBe('nobody');
  expect((await debian.tryRun('cat /var/lib/picket/history.db', 'alice')).output).toContain('Permission denied');
  expect(await debian.run('journalctl -u picket')).not.toContain('first.com');
});

test("it carries its content packs with their licences, and a user's scan has them", async () => {
  const script = `printf '${LISTED_CONTENT}' > ~/listed; picket scan --json ~/listed`;
  expect(await debian.runJson(script, 'alice')).toMatchObject([{ picket: { verdict: 'malicious' } }]);
  expect(await debian.run('cat /opt/picket/resources/agent/licences/third-party.txt')).toContain('Anyone may use');
});

test('a silent upgrade keeps the history, restarts the service, and raises no alert', async () => {
  upgradeBuild = await buildPackages(['deb', 'rpm', '--edition', 'agent'], signingEnv);
  const [previousStatus, previousAlerts] = [await getStatus(), await listAlerts('severity:>low')];
  await publishPackages(upgradeBuild);
  await debian.run(`${APT_COMMAND} install --only-upgrade picket-agent`);
  await waitUntilReady();
  expect((await getStatus()).pid).not.toBe(previousStatus.pid);
  await raiseAlert('second.com');
  const getMessages = (records: Stored[]) => records.map(({ message }) => message);
  expect(getMessages(await listAlerts('severity:>low NOT file:second.com'))).toEqual(getMessages(previousAlerts));
  expect(await listAlerts('file:first.com verdict:malicious')).toHaveLength(1);

  const runRpmKeys = (...args: string[]) =>
    spawnSync('rpmkeys', ['--dbpath', join(upgradeBuild.directory, 'db'), ...args]).status;
  const path = upgradeBuild.findPath(/rpm$/);
  expect(runRpmKeys('--checksig', path)).toBe(1);
  expect([runRpmKeys('--import', join(upgradeBuild.directory, 'picket.asc')), runRpmKeys('--checksig', path)]).toEqual([
    0, 0,
  ]);
  copyFileSync(path, `${path}.altered`);
  flipByte(`${path}.altered`, 1_000_000);
  expect(runRpmKeys('--checksig', `${path}.altered`)).toBe(1);
});

test('systemd restarts an agent that was killed', async () => {
  const { pid } = await getStatus();
  await debian.run(`kill -KILL ${pid}`);
  await expect.poll(async () => (await getStatus())?.pid ?? pid, { interval: 500 }).not.toBe(pid);
  expect(await debian.tryRun('picket service remove')).toMatchObject({
    output: expect.stringContaining('An installer'),
  });
});

test('the unit lets a policy quarantine a file that only its owner can read', async () => {
  await debian.run("echo 'response: { quarantine: true }' > /etc/picket/policy.yaml; systemctl restart picket");
  await waitUntilReady();
  await debian.run(`umask 077; echo '${EICAR}' > ~/Downloads/held.com`, 'alice');
  await expect.poll(() => debian.run('picket quarantine list'), { interval: 500 }).toContain('held.com');
  await expect.poll(() => debian.hasPath('/home/alice/Downloads/held.com')).toBe(false);
  await debian.run('rm /etc/picket/policy.yaml');
});

test('the desktop edition takes over the history, and has its fuses locked', async () => {
  await publishPackages(initialBuild);
  await debian.run(`${APT_COMMAND} install picket; ${APT_COMMAND} purge picket-agent`);
  await waitUntilReady();
  expect(await listAlerts('file:first.com verdict:malicious')).toHaveLength(1);
  expect(await debian.run('systemctl is-enabled picket')).toBe('enabled');
  const executable = readFileSync(debian.toHostPath('/opt/picket/picket-desktop'), 'latin1');
  // RunAsNode, cookie encryption, NODE_OPTIONS, --inspect, the archive's integrity, and only the archive.
  expect(/dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX..([01]{6})/s.exec(executable)![1]).toBe('000011');
});

test("with no tray, an ordinary user's launcher opens the window, which shows the alert", async () => {
  displayServer = spawn('Xvfb', ['-displayfd', '1', '-ac', '-screen', '0', '1400x900x24'], { stdio: 'pipe' });
  const display = `export DISPLAY=:${parseInt((await once(displayServer.stdout, 'data'))[0])}`;
  const readExecCommand = (entry: string) => /^Exec=(.*)/m.exec(readFileSync(debian.toHostPath(entry), 'utf8'))![1];
  const autostartCommand = readExecCommand('/etc/xdg/autostart/picket.desktop');
  debian.start(`${display}; exec ${autostartCommand} --remote-debugging-port=${DEBUG_PORT}`, 'alice');
  const listPages = () => fetch(`http://127.0.0.1:${DEBUG_PORT}/json`).then((reply) => reply.json());
  await expect.poll(listPages).toEqual([]);
  await debian.run(`${display}; ${readExecCommand('/usr/share/applications/picket.desktop')}`, 'alice');
  await expect.poll(listPages).toHaveLength(1);

  await raiseAlert('third.com');
  const browser = await chromium.connectOverCDP(`http://127.0.0.1:${DEBUG_PORT}`, { noDefaults: true });
  const [page] = browser.contexts()[0].pages();
  await page.getByRole('button', { name: 'Get started' }).click();
  await expect.poll(() => page.innerText('body')).toContain('third.com');
  expect(await debian.run('ps -o user= -p "$(pgrep -d, -f "[p]icket.cjs agent")"')).toBe('root');
});

test('an open app restarts into the new version after an upgrade, and removal leaves nothing running', async () => {
  const getAppPid = async () =>
    (await debian.tryRun('pgrep -u alice -f "^/opt/picket/picket-desktop( --[hr]|$)"')).stdout.trim();
  const previousPid = await getAppPid();
  await debian.run(`${APT_COMMAND} reinstall picket`);
  await expect.poll(getAppPid, { interval: 500 }).toMatch(new RegExp(`^(?!${previousPid}$)\\d+$`));
  await expect.poll(listPicketProcesses).toContain('--type=renderer');
  await debian.run(`${APT_COMMAND} remove picket`);
  expect(await listPicketProcesses()).toBe('');
  expect(['/opt/picket', '/var/lib/picket/agent.service', '/var/lib/picket/history.db'].map(debian.hasPath)).toEqual([
    false,
    false,
    true,
  ]);
});

test('purging removes the history too', async () => {
  await debian.run(`${APT_COMMAND} purge picket`);
  expect(
    await debian.run(
      'find / -xdev -iname "*picket*" ! -path "*/apt/*" ! -path "/srv/*" ! -path "/home/*" ! -path "/tmp/*"',
    ),
  ).toBe('');
});

test('the rpm installs, alerts, upgrades and uninstalls', async () => {
  copyFileSync(upgradeBuild.findPath(/rpm$/), debian.toHostPath('/srv/agent.rpm'));
  const installCommand = 'rpm -U --force-debian --nodeps --replacepkgs /srv/agent.rpm';
  await debian.run(`${APT_COMMAND} install rpm; ${installCommand}`);
  await waitUntilReady();
  await raiseAlert('fourth.com');
  const { pid } = await getStatus();
  await debian.run(installCommand);
  expect((await getStatus()).pid).toBeGreaterThan(pid);
  expect(await listAlerts('file:fourth.com verdict:malicious')).toHaveLength(1);
  await debian.run('rpm -e --force-debian picket-agent');
  expect([await listPicketProcesses(), debian.hasPath('/opt/picket')]).toEqual(['', false]);
});

test("`picket service install` runs a copy of a user's Picket that the user cannot change", async () => {
  execFileSync('dpkg-deb', ['-x', initialBuild.findPath(/^picket-agent.*deb$/), debian.toHostPath('/home/alice/own')]);
  await debian.run('chown -R alice: /home/alice/own; chmod -R a+rwX /home/alice/own');
  const picketPath = '/home/alice/own/opt/picket/resources/agent/bin/picket';
  expect(await debian.tryRun(`${picketPath} service install`, 'alice')).toMatchObject({ status: 2 });
  await debian.run(`umask 0; ${picketPath} service install; umask 077; ${picketPath} service install`);
  expect(await debian.runJson(`${picketPath} service status --json`, 'alice')).toMatchObject([
    { installed: true, running: true },
  ]);
  expect(await debian.run('find /opt/picket-service ! -user root -o -perm /022 -o ! -perm -004')).toBe('');
  expect(await debian.run('grep -c alice /proc/$(systemctl show -P MainPID picket)/maps || true')).toBe('0');
  await debian.run(`${picketPath} service remove`);
  expect([await listPicketProcesses(), debian.hasPath('/opt/picket-service')]).toEqual(['', false]);
  expect(await debian.runJson(`${picketPath} service status --json`)).toMatchObject([
    { installed: false, running: false },
  ]);

  await debian.run(`${picketPath} service install; ${APT_COMMAND} install picket-agent`);
  expect(await debian.run('readlink /proc/$(systemctl show -P MainPID picket)/exe')).toBe(
    '/opt/picket/resources/agent/node',
  );
});
