import { describe, expect, test } from 'vitest';
import { getExceptionKey } from '../../../electron/agent/incidents/exception-keys.ts';
import { ACK, FIN, ICMP, RST, UDP, type Packet } from '../../../electron/agent/detectors/traffic/packets/packet.ts';
import { Pipeline } from '../../../electron/agent/pipeline/pipeline.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { isAlert, type PicketRecord } from '../../../electron/protocol/events/record.ts';
import { MINUTE_MS, SECOND_MS } from '../../../electron/common/time.ts';
import { replayPackets } from '../../../lab/traffic/episodes.ts';
import {
  createConnection,
  generateSpoofedFlood,
  createPackets,
  createRefusedConnection,
  START_TIME,
  createUnansweredConnection,
  type ConnectionSpec,
} from '../../../lab/traffic/synthetic-packets.ts';

const [LOCAL_ADDRESS, REMOTE_ADDRESS] = ['192.168.0.5', '192.168.0.66'];
const LOGIN_PAYLOAD_SIZES = [-40, 40, -900, 700, -60, 90, -60];

function generateConnections(
  count: number,
  intervalMs: number,
  buildPackets: (spec: ConnectionSpec, index: number) => Packet[],
) {
  return Array.from({ length: count }, (_, index) =>
    buildPackets(
      {
        client: REMOTE_ADDRESS,
        server: LOCAL_ADDRESS,
        port: 22,
        clientPort: 40_000 + index,
        offsetMs: index * intervalMs,
      },
      index,
    ),
  ).flat();
}

const mergeByTime = (...packetLists: Packet[][]) => packetLists.flat().sort((a, b) => a.time - b.time);
const getAlertActions = (packets: Packet[]) =>
  replayPackets(packets).map(({ event, picket }) => `${event.action}${picket.notified ? '!' : ''}`);
const generateBrowsing = (count: number, intervalMs: number) =>
  generateConnections(count, intervalMs, (spec, index) =>
    createConnection(
      { ...spec, client: LOCAL_ADDRESS, server: `203.0.${index % 250}.${Math.floor(index / 500)}`, port: 443 },
      [500, -1400, -1400],
    ),
  );

describe('one notification', () => {
  test.each<[string, string, Packet[]]>([
    [
      'closed ports',
      'port-scan',
      generateConnections(1000, 2, (spec, index) => createRefusedConnection({ ...spec, port: index + 1 })),
    ],
    [
      'one filtered port a minute',
      'port-scan',
      generateConnections(20, MINUTE_MS, (spec, index) => createUnansweredConnection({ ...spec, port: index + 1 })),
    ],
    [
      'IPv6',
      'port-scan',
      generateConnections(50, 2, (spec, index) =>
        createRefusedConnection({ ...spec, client: 'fd00::6', server: 'fd00::5', port: index + 1 }),
      ),
    ],
    [
      'UDP',
      'port-scan',
      generateConnections(50, 2, (spec, index) =>
        createUnansweredConnection({ ...spec, protocol: UDP, port: index + 1 }),
      ),
    ],
    [
      'FIN probes',
      'port-scan',
      generateConnections(50, 2, (spec, index) => createPackets({ ...spec, port: index + 1 }, [[true, FIN]])),
    ],
    [
      'ACK probes',
      'port-scan',
      generateConnections(50, 2, (spec, index) =>
        createPackets({ ...spec, port: index + 1 }, [
          [true, ACK],
          [false, RST],
        ]),
      ),
    ],
    [
      'one port of a subnet',
      'sweep',
      generateConnections(200, 5, (spec, index) =>
        createUnansweredConnection({ ...spec, server: `10.1.1.${index}`, port: 80 }),
      ),
    ],
    [
      'a worm',
      'sweep',
      generateConnections(200, 5, (spec, index) =>
        createUnansweredConnection({ ...spec, server: `${index + 11}.1.1.1`, port: 445 }),
      ),
    ],
    [
      'pings',
      'sweep',
      generateConnections(200, 5, (spec, index) =>
        createUnansweredConnection({ ...spec, server: `10.1.1.${index}`, protocol: ICMP }),
      ),
    ],
    [
      'SSH',
      'password-guessing',
      generateConnections(100, 3 * SECOND_MS, (spec) => createConnection(spec, LOGIN_PAYLOAD_SIZES)),
    ],
    [
      'logins at any port',
      'password-guessing',
      generateConnections(100, 100, (spec) => createConnection({ ...spec, port: 7022 }, LOGIN_PAYLOAD_SIZES)),
    ],
    ['forged senders', 'flood', [...generateSpoofedFlood(LOCAL_ADDRESS, 30_000)]],
    [
      'one stream of UDP',
      'flood',
      generateConnections(30_000, 0.1, (spec) =>
        createUnansweredConnection({ ...spec, protocol: UDP, clientPort: 5000 }),
      ),
    ],
  ])('%s: %s', (_name, kind, packets) => {
    expect(getAlertActions(packets).filter((action) => action.endsWith('!'))).toEqual([`${kind}!`]);
  });

  test('for all the scanners of the internet', () => {
    const scans = generateConnections(200, 3 * SECOND_MS, (spec, index) =>
      createRefusedConnection({ ...spec, client: `198.51.${Math.floor(index / 20)}.7`, port: index + 1 }),
    );
    expect(getAlertActions(scans)).toEqual(['port-scan!', ...Array(9).fill('port-scan')]);
  });

  test('for a slow scan during a download from the same host', () => {
    const download = createConnection(
      { client: LOCAL_ADDRESS, server: REMOTE_ADDRESS, port: 443, clientPort: 50_000, offsetMs: 0 },
      Array(30_000).fill(-1400),
    );
    expect(
      getAlertActions(
        mergeByTime(
          download,
          generateConnections(20, SECOND_MS, (spec, index) => createRefusedConnection({ ...spec, port: index + 1 })),
        ),
      ),
    ).toEqual(['port-scan!']);
  });
});

test.each<[string, Packet[]]>([
  ['browsing', generateBrowsing(3000, 3)],
  [
    'being offline',
    generateConnections(500, 50, (spec, index) =>
      createUnansweredConnection({
        ...spec,
        client: LOCAL_ADDRESS,
        server: `203.0.${index % 20}.${index % 25}`,
        port: 443,
      }),
    ),
  ],
  [
    'traceroute',
    generateConnections(90, 20, (spec, index) =>
      createUnansweredConnection({ ...spec, protocol: UDP, port: 33_434 + index }),
    ),
  ],
  [
    'a busy server',
    generateConnections(3000, 2, (spec, index) =>
      createConnection({ ...spec, client: `198.51.${index % 250}.1`, port: 443 }, [300, -1400]),
    ),
  ],
  [
    'copying files over SSH',
    generateConnections(50, 200, (spec) => createConnection(spec, [...LOGIN_PAYLOAD_SIZES, ...Array(20).fill(1400)])),
  ],
  [
    'passive FTP',
    generateConnections(50, 200, (spec, index) => createConnection({ ...spec, port: 20_000 + index }, [-1400])),
  ],
])('%s raises nothing', (_name, packets) => {
  expect(getAlertActions(packets)).toEqual([]);
});

test('a beacon with jitter is recorded once and does not notify, and randomly timed connections are not a beacon', () => {
  const random = createSeededRandom(1);
  const generateCallbacks = (getIntervalMs: () => number) => {
    let offsetMs = 0;
    return generateConnections(100, 0, (spec) =>
      createConnection(
        { ...spec, client: LOCAL_ADDRESS, server: '203.0.113.9', port: 443, offsetMs: (offsetMs += getIntervalMs()) },
        [300, -900],
      ),
    );
  };
  expect(getAlertActions(generateCallbacks(() => MINUTE_MS * (0.6 + 0.8 * random())))).toEqual(['beacon']);
  expect(getAlertActions(generateCallbacks(() => -MINUTE_MS * Math.log(random())))).toEqual([]);
});

test('an exception for one scanner covers neither another scanner nor its brute force', () => {
  const generateScan = (client: string, firstPort: number) =>
    generateConnections(20, 2, (spec, index) => createRefusedConnection({ ...spec, client, port: firstPort + index }));
  const [firstKey, repeatedKey, otherScannerKey, bruteForceKey] = [
    generateScan(REMOTE_ADDRESS, 1),
    generateScan(REMOTE_ADDRESS, 500),
    generateScan('192.168.0.67', 1),
    generateConnections(30, 9, (spec) => createConnection(spec, LOGIN_PAYLOAD_SIZES)),
  ].map((packets) => getExceptionKey(replayPackets(packets)[0]));
  expect(repeatedKey).toEqual(firstKey);
  expect(otherScannerKey).not.toEqual(firstKey);
  expect(bruteForceKey).not.toEqual(firstKey);
});

describe('without packets', () => {
  const getAlertMessages = (
    count: number,
    intervalMs: number,
    createFields: (index: number) => Partial<PicketRecord>,
    action = 'connect',
  ) => {
    const events = Array.from({ length: count }, (_, index): PicketRecord => ({
      '@timestamp': new Date(START_TIME + index * intervalMs).toISOString(),
      event: { kind: 'event', category: 'network', action },
      message: '',
      process: { pid: 7, entity_id: '7-1', name: 'tool', start: new Date(START_TIME).toISOString() },
      network: { transport: 'tcp' },
      source: { ip: action === 'connect' ? LOCAL_ADDRESS : REMOTE_ADDRESS },
      ...createFields(index),
    }));
    return new Pipeline('test')
      .run(events)
      .filter(isAlert)
      .map(({ message }) => message);
  };

  test('connections show scans, brute force, floods and beacons, with their process', () => {
    expect(getAlertMessages(99, 1, (index) => ({ destination: { ip: REMOTE_ADDRESS, port: index + 1 } }))).toEqual([
      `tool is scanning the ports of ${REMOTE_ADDRESS}`,
    ]);
    expect(getAlertMessages(30, 1, () => ({ destination: { ip: LOCAL_ADDRESS, port: 22 } }), 'accept')).toEqual([
      `${REMOTE_ADDRESS} seems to be guessing passwords at ${LOCAL_ADDRESS}:22 (tool)`,
    ]);
    expect(getAlertMessages(600, 1, () => ({ destination: { ip: LOCAL_ADDRESS, port: 80 } }), 'accept')).toEqual([
      `${REMOTE_ADDRESS} is flooding ${LOCAL_ADDRESS}:80 (tool)`,
    ]);
    expect(getAlertMessages(40, 5 * MINUTE_MS, () => ({ destination: { ip: '203.0.113.9', port: 443 } }))).toEqual([
      'tool calls 203.0.113.9:443 about every 5 minutes',
    ]);
  });

  test('loopback, and what was open before the agent started, are left out', () => {
    expect(getAlertMessages(99, 1, (index) => ({ destination: { ip: '127.0.0.1', port: index + 1 } }))).toEqual([]);
    expect(
      getAlertMessages(
        600,
        0,
        () => ({ destination: { ip: LOCAL_ADDRESS, port: 22 }, picket: { already_open: true } }),
        'accept',
      ),
    ).toEqual([]);
  });
});
