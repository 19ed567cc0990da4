import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { portableSocketLister } from '../../native/portable/socket-lister.ts';
import { createLinuxSocketLister } from '../../native/linux/sockets.ts';
import { isConfined, isPrivileged, Sandbox } from '../support/sandbox.ts';

async function startListener() {
  const server = createServer((socket) => socket.on('error', () => {})).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

describe.runIf(isConfined)('connections', () => {
  test.each([false, true])(
    'outgoing, listening and incoming, each once and within `under` (portable: %s)',
    async (portable) => {
      const sandbox = await new Sandbox({ network: { enabled: true }, sensors: { portable } }).start();
      const port = await startListener();
      const listenPort = (port % 1000) + 20_000;
      const pid = await sandbox.run(
        process.execPath,
        '-e',
        `net.connect(${port}, '127.0.0.1'); net.createServer(() => {}).listen(${listenPort}, '127.0.0.1')`,
      );
      await sandbox.waitForEvent('action:listen');
      const externalClient = connect(listenPort, '127.0.0.1').on('error', () => {});
      onTestFinished(() => void externalClient.destroy());
      await sandbox.waitForEvent('action:accept');
      const events = (await sandbox.listEvents('category:network')).sort((a, b) =>
        a.event.action.localeCompare(b.event.action),
      );
      expect(events).toMatchObject([
        {
          event: { action: 'accept' },
          process: { pid },
          source: { port: externalClient.localPort },
          destination: { port: listenPort },
        },
        {
          event: { action: 'connect' },
          process: { pid },
          destination: { ip: '127.0.0.1', port },
          network: { transport: 'tcp', direction: 'egress' },
        },
        { event: { action: 'listen' }, process: { pid }, destination: { port: listenPort } },
      ]);
    },
  );

  test.runIf(isPrivileged)('eBPF sees every short connection, refused ones, IPv6 and UDP', async () => {
    const sandbox = await new Sandbox({ network: { enabled: true } }).start();
    const port = await startListener();
    const pid = await sandbox.runShell(
      `for i in {1..200}; do : < /dev/tcp/127.0.0.1/${port}; done; true < /dev/tcp/::1/9; echo > /dev/udp/127.0.0.1/9`,
    );
    await sandbox.waitForEvent('network.transport:udp port:9');
    expect(await sandbox.listEvents(`pid:${pid} action:connect port:${port}`)).toHaveLength(200);
    expect(await sandbox.listEvents(`pid:${pid} to:"::1"`)).toHaveLength(1);
  });

  test('the socket list, cached until the socket counts change, includes each new socket', async () => {
    const listSockets = createLinuxSocketLister();
    await expect.poll(async () => (await listSockets()) === (await listSockets())).toBe(true);
    const port = await startListener();
    expect(await listSockets()).toContainEqual(expect.objectContaining({ local: { ip: '127.0.0.1', port } }));
    const udpSocket = createSocket('udp4');
    onTestFinished(() => void udpSocket.close());
    await once(udpSocket.bind(0), 'listening');
    expect(await listSockets()).toContainEqual(
      expect.objectContaining({ local: { ip: '0.0.0.0', port: udpSocket.address().port } }),
    );
  });

  test('a connection that is accepted late is found', async () => {
    const sandbox = await new Sandbox({ network: { enabled: true }, sensors: { portable: true } }).start();
    const script = `net.createServer(() => {}).listen(21001, () => child_process.execSync('sleep 4'))`;
    await sandbox.run(process.execPath, '-e', script);
    await sandbox.waitForEvent('action:listen');
    const client = connect(21_001, '127.0.0.1').on('error', () => {});
    onTestFinished(() => void client.destroy());
    expect((await sandbox.waitForEvent('action:accept')).source?.port).toBe(client.localPort);
  });

  test("Picket's connections to a local receiver create no events, which would cause a forwarding loop", async () => {
    const destinations = [{ type: 'syslog', url: 'tcp://127.0.0.1:21002' }];
    const sandbox = await new Sandbox({
      network: { enabled: true },
      sensors: { portable: true },
      forward: { to: destinations },
    }).start();
    const markerPath = join(sandbox.rootDirectory, 'called');
    const handlerSource = `(socket) => socket.once('data', () => fs.writeFileSync('${markerPath}', ''))`;
    await sandbox.run(
      process.execPath,
      '-e',
      `for (const port of [21002, 21003]) net.createServer(${handlerSource}).listen(port)`,
    );
    await expect.poll(() => existsSync(markerPath), { timeout: 20_000 }).toBe(true);
    const otherClient = connect(21_003, '127.0.0.1').on('error', () => {});
    onTestFinished(() => void otherClient.destroy());
    await sandbox.waitForEvent('action:accept port:21003');
    expect(await sandbox.listEvents('action:accept port:21002')).toEqual([]);
  });

  test('an interface that does not exist is named', async () => {
    const sandbox = await new Sandbox({ network: { interfaces: ['nope0'] } }).start();
    expect((await sandbox.getSensorStatus('connections'))?.problems).toEqual([expect.stringContaining('nope0')]);
  });

  test('the systeminformation back end finds a listener and its owner', async () => {
    const port = await startListener();
    expect(await portableSocketLister.listSockets()).toContainEqual({
      transport: 'tcp',
      local: { ip: '127.0.0.1', port },
      pid: process.pid,
    });
  });
});
