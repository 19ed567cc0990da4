import { BlockList } from 'node:net';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { PreparedContent } from '../../../electron/agent/pack-import/content-kind.ts';
import { INDICATOR_LISTS } from '../../../electron/agent/pack-import/indicator-lists.ts';
import { getAddressKey, encodeIndicators, Indicators } from '../../../electron/agent/content/indicators.ts';
import { detectIndicatorMatches } from '../../../electron/agent/detectors/indicator.ts';
import type { PicketRecord } from '../../../electron/protocol/events/record.ts';

const [MD5, SHA256] = ['ab'.repeat(16), 'cd'.repeat(32)];

const reservedAddresses = new BlockList();
reservedAddresses.addSubnet('127.0.0.0', 8);
reservedAddresses.addSubnet('224.0.0.0', 3);
reservedAddresses.addAddress('0.0.0.0');
reservedAddresses.addSubnet('::', 127, 'ipv6');
reservedAddresses.addSubnet('ff00::', 8, 'ipv6');
const isUnicast = (address: string) => !reservedAddresses.check(address, address.includes(':') ? 'ipv6' : 'ipv4');

function parseIndicatorList(text: string, isStandalone = true) {
  const { files, count, problems } = INDICATOR_LISTS.prepareFiles(
    [{ name: 'list', text }],
    isStandalone,
  ) as PreparedContent;
  return {
    count,
    problems,
    list: new Indicators(files.map((file) => ({ ...file, pack: 'pack', kind: 'indicators' }))),
  };
}

test.each([
  [`# a feed\n\n${SHA256.toUpperCase()}\n192.0.2[.]1 \n`, ''],
  [`${SHA256}  Stealer\n192.0.2.1:443 # C2\n`, 'Stealer'],
  [`type,value,description\nsha256,${SHA256},Stealer\n,,\nip,192.0.2.1,"C2, old"\n`, 'Stealer'],
  [`Our list\n\nValue;Comment\n${SHA256};Stealer\n192.0.2.0/24;C2\n`, 'Stealer'],
  [
    `# "seen", "sha256_hash", "signature", "imphash"\n"2026-01-01", "${SHA256}", "Stealer", "${MD5}"\n"", "192.0.2.1", "", ""`,
    'Stealer',
  ],
  [`ioc\tversion\tfamily\nsha256:${SHA256}\t10.0.0.1\tStealer\n::ffff:192.0.2.1\t\t\n`, 'Stealer'],
])('reads %j', (text, label) => {
  const { count, problems, list } = parseIndicatorList(text);
  expect({ count, problems }).toEqual({ count: 2, problems: [] });
  expect([list.findHash(SHA256)?.label, list.findAddress('192.0.2.1')?.pack]).toEqual([label, 'pack']);
});

test.each([
  'evil.example',
  '127.0.0.1',
  '[::1]:80',
  '::ffff:127.0.0.2',
  '224.0.0.251',
  '10.0.0.0/0',
  '1.2.3.256',
  SHA256.slice(1),
  '1.23457E+31',
])('%s is left out, and its line is named', (line) => {
  expect(parseIndicatorList(`${MD5}\n${line}\n`)).toMatchObject({
    count: 1,
    problems: [expect.stringContaining('line 2')],
  });
});

test("an address in a directory's documentation file is not an indicator", () => {
  expect(parseIndicatorList('To test the rules,\nconnect to\n192.0.2.1\n', false).count).toBe(0);
});

test('a hash is found exactly if it is listed', async () => {
  const digest = fc.stringMatching(/^[01af]{3}$/).map((hexPrefix) => hexPrefix.padEnd(32, '0'));
  await fc.assert(
    fc.property(fc.array(digest, { minLength: 1, maxLength: 40 }), digest, (listedDigests, candidate) => {
      expect(
        parseIndicatorList(listedDigests.map((listedDigest) => `${listedDigest} ñ\u2028x`).join('\n')).list.findHash(
          candidate,
        ) !== undefined,
      ).toBe(listedDigests.includes(candidate));
    }),
  );
});

test.each([
  ['ipv4', fc.ipV4(), fc.integer({ min: 8, max: 32 })],
  ['ipv6', fc.ipV6().filter((address) => !/^[0:]*(ffff:|\d+\.|$)/i.test(address)), fc.integer({ min: 16, max: 128 })],
] as const)("%s networks match as Node's BlockList does", async (family, address, prefix) => {
  await fc.assert(
    fc.property(address, prefix, address, fc.nat(9), (network, length, otherAddress, digit) => {
      fc.pre(isUnicast(network));
      const reference = new BlockList();
      reference.addSubnet(network, length, family);
      for (const candidate of [otherAddress, network, network.replace(/\w+$/, String(digit))].filter(isUnicast))
        expect(parseIndicatorList(`${network}/${length}`).list.findAddress(candidate) !== undefined).toBe(
          reference.check(candidate, family),
        );
    }),
  );
});

test('a connection to a listed address, or a login from one, is high; an inbound attempt is low', () => {
  const [listedEndpoint, localEndpoint] = [
    { ip: '192.0.2.1', port: 1 },
    { ip: '10.0.0.2', port: 2 },
  ];
  const getSeverity = (category: string, fields: object, outcome?: string) =>
    detectIndicatorMatches(
      { event: { category, outcome }, ...fields } as PicketRecord,
      parseIndicatorList(listedEndpoint.ip).list,
    )[0]?.picket.severity;
  expect([
    getSeverity('network', { source: localEndpoint, destination: listedEndpoint, network: { direction: 'egress' } }),
    getSeverity('network', { source: listedEndpoint, destination: localEndpoint, network: { direction: 'ingress' } }),
    getSeverity('authentication', { source: listedEndpoint }, 'success'),
    getSeverity('authentication', { source: listedEndpoint }, 'failure'),
    getSeverity('network', { source: listedEndpoint, destination: localEndpoint, network: { direction: 'egress' } }),
  ]).toEqual(['high', 'low', 'high', 'low', undefined]);
});

const HOSTS_FILE = `# Blocked hosts
127.0.0.1 localhost localhost.localdomain
127.0.1.1\tdesk
255.255.255.255 broadcasthost
::1 ip6-localhost ip6-loopback
fe00::0 ip6-localnet
ff02::1 ip6-allnodes
0.0.0.0 0.0.0.0
0.0.0.0\tAds.Example. tracker.example
  127.0.0.1   bücher.example # phishing, 2027; see 192.0.2.9
:: c2.example#old
`;

test.each([true, false])('a hosts file gives its domains and no address (named alone: %s)', (isStandalone) => {
  const { count, problems, list } = parseIndicatorList(HOSTS_FILE, isStandalone);
  expect([count, problems]).toEqual([4, [expect.stringMatching(/4 domains.*not.*live/)]]);
  for (const address of ['127.0.0.1', '127.0.1.1', '::1', '0.0.0.0', 'fe00::', 'ff02::1', '192.0.2.9'])
    expect(list.findAddress(address)).toBeUndefined();
  const domains = ['ads.example', 'TRACKER.example.', 'xn--bcher-kva.example', 'c2.example', 'example', 'localhost'];
  expect(domains.map((domain) => list.findDomain(domain)?.label)).toEqual([
    '',
    '',
    'phishing, 2027; see 192.0.2.9',
    'old',
    undefined,
    undefined,
  ]);
});

test('a stored list never matches a loopback, unspecified or multicast address', () => {
  const addresses = ['127.0.0.1', '::1', '0.0.0.0', '::', 'ff02::1', '255.255.255.255', '192.0.2.1'];
  const text = encodeIndicators(new Map(addresses.map((address) => [getAddressKey(address, 0), 'localhost'])));
  const list = new Indicators([{ name: 'hosts', text, pack: 'pack', kind: 'indicators' }]);
  expect([...addresses, '::ffff:127.0.0.1'].filter((address) => list.findAddress(address))).toEqual(['192.0.2.1']);
});

test('an outgoing connection to a listed domain is a high alert', () => {
  const getAlerts = (direction: string) =>
    detectIndicatorMatches(
      {
        event: { category: 'network' },
        network: { direction },
        destination: { ip: '192.0.2.7', port: 443, domain: 'C2.example' },
      } as PicketRecord,
      parseIndicatorList(HOSTS_FILE).list,
    );
  expect([getAlerts('egress'), getAlerts('ingress')]).toMatchObject([
    [{ message: expect.stringContaining('known bad domain: C2.example'), picket: { severity: 'high' } }],
    [],
  ]);
});
