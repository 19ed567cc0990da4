import { describe, expect, test } from 'vitest';
import {
  createDownloadScript,
  FILE_SERVER_SCRIPT,
  createBruteForceScript,
  HOST_ADDRESS,
  createNamespacePair,
  LOGIN_SERVER_SCRIPT,
  PEER_ADDRESS,
  createPortScanScript,
} from '../support/namespaces.ts';
import { isPrivileged, runPicket, Sandbox } from '../support/sandbox.ts';

const WITHOUT_CAPTURE = ['setpriv', '--bounding-set=-net_raw'];

async function startMonitoredHost(settings: object = {}, prefix: string[] = []) {
  const { host, peer } = await createNamespacePair();
  const sandbox = new Sandbox({ network: { enabled: true }, ...settings });
  await sandbox.start([...host.commandPrefix, ...prefix]);
  const spawnOnHost = (script: string, ...args: string[]) =>
    sandbox.run(...host.commandPrefix, process.execPath, '-e', script, '--', ...args);
  const getTrafficView = async () => {
    const connection = (await sandbox.connect())!;
    return connection.call('traffic', {}).finally(() => connection.close());
  };
  return { host, peer, sandbox, spawnOnHost, getTrafficView };
}

describe.runIf(isPrivileged)('traffic between two namespaces', () => {
  test.each([
    ['packet socket', false],
    ['libpcap', true],
  ])('a download raises no incident, and a scan and failed logins one each (%s)', async (backend, portable) => {
    const { host, peer, sandbox, spawnOnHost, getTrafficView } = await startMonitoredHost({ sensors: { portable } });
    expect(await sandbox.getSensorStatus('traffic')).toMatchObject({ backend, state: 'running' });
    await peer.startServer(FILE_SERVER_SCRIPT);
    await host.run(createDownloadScript(PEER_ADDRESS));
    await expect.poll(async () => (await getTrafficView()).talkers[0]?.bytes).toBeGreaterThan(150e6);
    expect(await sandbox.listAlerts()).toEqual([]);

    await peer.run(createPortScanScript(HOST_ADDRESS));
    await sandbox.waitForAlert('action:port-scan');
    const pid = await spawnOnHost(LOGIN_SERVER_SCRIPT);
    await sandbox.waitForEvent('action:listen port:2200');
    await peer.run(createBruteForceScript(HOST_ADDRESS));
    await sandbox.waitForAlert('action:password-guessing');
    const picket = { detector: 'traffic', notified: true };
    expect(await sandbox.listAlerts('detector:traffic')).toMatchObject([
      { source: { ip: PEER_ADDRESS }, destination: { ip: HOST_ADDRESS, port: 2200 }, process: { pid }, picket },
      { source: { ip: PEER_ADDRESS }, network: { direction: 'ingress' }, picket },
    ]);
    expect((await sandbox.getStatus())?.attention.incidents).toBe(2);
  });

  test("a scan from this computer names its process, and joins that process's incident", async () => {
    const { sandbox, spawnOnHost } = await startMonitoredHost();
    const pid = await spawnOnHost(
      createPortScanScript(PEER_ADDRESS),
      '--url',
      'stratum+tcp://pool.invalid:3333',
      '--donate-level',
      '1',
    );
    const scanAlert = await sandbox.waitForAlert('action:port-scan');
    const ruleAlert = await sandbox.waitForAlert('rule:picket-miner-options');
    expect(scanAlert).toMatchObject({
      process: { pid },
      destination: { ip: PEER_ADDRESS },
      picket: { incident: ruleAlert.picket.incident },
    });
  });

  test('the models survive a restart, and another network gets its own', async () => {
    const { host, peer, sandbox, getTrafficView } = await startMonitoredHost();
    for (const lastOctet of [3, 4, 5]) peer.runIpCommand(`address add 10.77.0.${lastOctet}/24 dev cable`);
    await peer.startServer(FILE_SERVER_SCRIPT);
    for (const lastOctet of [3, 4, 5]) await host.run(createDownloadScript(`10.77.0.${lastOctet}`));
    await expect
      .poll(async () => (await getTrafficView()).ensemble)
      .toMatchObject({ network: '10.77.0.0/24', progress: 1 });
    await sandbox.stop();
    await sandbox.start(host.commandPrefix);
    expect((await getTrafficView()).ensemble?.updates[0]).toMatchObject({ added: 5 });

    host.runIpCommand('address flush dev cable');
    host.runIpCommand('address add 10.88.0.1/24 dev cable');
    await expect
      .poll(async () => (await getTrafficView()).ensemble)
      .toMatchObject({ network: '10.88.0.0/24', updates: [] });
    expect(await sandbox.listAlerts()).toEqual([]);
  });

  test('packets that the kernel drops are counted, and an interface that went down is captured again', async () => {
    const { host, peer, sandbox } = await startMonitoredHost({ network: { interfaces: ['cable'] } });
    await host.startServer(`dgram.createSocket('udp4').bind(9000, () => console.log('ready'))`);
    sandbox.agent.kill('SIGSTOP');
    await peer.run(`const socket = dgram.createSocket('udp4'); let left = 60000;
      const send = () => (left-- ? socket.send('x', 9000, '${HOST_ADDRESS}', send) : socket.close()); send()`);
    sandbox.agent.kill('SIGCONT');
    await expect.poll(async () => (await sandbox.getSensorStatus('traffic'))?.lost).toBeGreaterThan(0);

    host.runIpCommand('link set cable down');
    host.runIpCommand('link set cable up');
    await expect
      .poll(() => peer.run(createPortScanScript(HOST_ADDRESS)).then(() => sandbox.listAlerts('action:port-scan')))
      .toHaveLength(1);
    await sandbox.stop();
    expect((await sandbox.waitForEvent('action:gap')).message).toMatch(/lost [\d,]+ packets/);
  });

  test('without CAP_NET_RAW, doctor says so and connections are still checked', async () => {
    const { host, sandbox, spawnOnHost } = await startMonitoredHost({}, WITHOUT_CAPTURE);
    const pid = await spawnOnHost(createPortScanScript(PEER_ADDRESS));
    expect(await sandbox.waitForAlert('action:port-scan')).toMatchObject({
      process: { pid },
      picket: { notified: true },
    });
    await sandbox.stop();
    const { stdout } = await runPicket(['doctor', ...sandbox.cliOptions], [...host.commandPrefix, ...WITHOUT_CAPTURE]);
    expect(stdout).toMatch(/cannot capture packets: permission denied[^]*CAP_NET_RAW/);
  });
});
