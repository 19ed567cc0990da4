import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { generateSpoofedFlood, createRefusedConnection } from '../../lab/traffic/synthetic-packets.ts';
import { encodePcap } from '../../lab/traffic/pcap-writer.ts';
import { parseLines, Sandbox } from '../support/sandbox.ts';

const PORT_SCAN_CAPTURE = encodePcap(
  Array.from({ length: 500 }, (_, index) =>
    createRefusedConnection({
      client: '10.0.0.9',
      server: '10.0.0.1',
      port: index + 1,
      clientPort: 40_000,
      offsetMs: 2 * index,
    }),
  ).flat(),
);

function replayCapture(bytes: Buffer, ...options: string[]) {
  const sandbox = new Sandbox();
  const capturePath = join(sandbox.rootDirectory, 'capture');
  writeFileSync(capturePath, bytes);
  return sandbox.runCli('replay', capturePath, ...options).then((result) => ({ ...result, sandbox }));
}

test('an alert names its packet and the side that --local gives, and --import stores it', async () => {
  const { status, stdout, sandbox } = await replayCapture(
    gzipSync(PORT_SCAN_CAPTURE),
    '--json',
    '--local',
    '10.0.0.9',
    '--import',
  );
  const alert = {
    source: { ip: '10.0.0.9' },
    network: { direction: 'egress' },
    picket: { detector: 'traffic', notified: true },
  };
  expect(status).toBe(1);
  expect(parseLines(stdout)).toMatchObject([{ ...alert, picket: { ...alert.picket, record: 30 } }]);
  expect(await sandbox.listAlerts()).toMatchObject([alert]);
  expect(await sandbox.listEvents()).toEqual([]);
});

test('--scores prints a line for each packet', async () => {
  const lines = parseLines((await replayCapture(PORT_SCAN_CAPTURE, '--json', '--scores')).stdout);
  expect(lines).toHaveLength(1000);
  expect(lines[1]).toMatchObject({
    source: { ip: '10.0.0.1', port: 1 },
    network: { bytes: 54 },
    picket: { record: 2, anomaly_score: 0 },
  });
});

test.each([
  ['plain', PORT_SCAN_CAPTURE.subarray(0, -5), '999 packets'],
  ['gzipped', gzipSync(PORT_SCAN_CAPTURE).subarray(0, -5), '1,000 packets'],
  ['in its header', PORT_SCAN_CAPTURE.subarray(0, 10), '0 packets'],
])(
  'a truncated capture is replayed up to its end, with an error message (%s)',
  async (_name, bytes, packetCountText) => {
    const { stdout, stderr, status } = await replayCapture(bytes);
    expect(stderr).toContain(`after ${packetCountText}: truncated`);
    expect(stdout.includes('scanning')).toBe(status === 1);
    expect(status).toBe(packetCountText === '0 packets' ? 2 : 1);
  },
);

test('a bad --local, and a link type that cannot be decoded, are named', async () => {
  expect(await replayCapture(PORT_SCAN_CAPTURE, '--local', 'me')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"me" is not an IP address'),
  });
  expect((await replayCapture(Buffer.from(PORT_SCAN_CAPTURE).fill(127, 20, 21))).stderr).toContain('link type 127');
});

test('a flood from many addresses is one alert, and what the tables drop is counted', async () => {
  const { stdout, stderr } = await replayCapture(encodePcap(generateSpoofedFlood('10.0.0.1', 100_000)));
  expect(stdout).toMatch(/Many addresses are flooding 10\.0\.0\.1:443[^]*100,000 packets \(5,400,000 bytes\): 1 alert/);
  expect(stderr).toMatch(/dropped [\d,]+ of their entries/);
});
