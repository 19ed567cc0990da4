import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { RansomwareDetector } from '../../../electron/agent/detectors/ransomware.ts';
import { Pipeline } from '../../../electron/agent/pipeline/pipeline.ts';
import { hasHighEntropy } from '../../../electron/agent/sensors/file/entropy.ts';
import { isAlert, type PicketFields, type PicketRecord } from '../../../electron/protocol/events/record.ts';

const createRandomBytes = (length: number, seed = 0) =>
  createHash('shake256', { outputLength: length }).update(String(seed)).digest();

test('random bytes of any length have high entropy, and text and compressed formats do not', () => {
  const lengths = Array.from({ length: 500 }, (_, index) => 32 + index * 11);
  expect(lengths.filter((length) => !hasHighEntropy(createRandomBytes(length, length))).length).toBeLessThan(3);
  const prose = Buffer.from('The quick brown fox jumps over the lazy dog. '.repeat(200));
  const benignContents = [
    ...lengths.map((length) => prose.subarray(0, length)),
    gzipSync(createRandomBytes(9000)),
    Buffer.from(createRandomBytes(3000).toString('base64')),
    Buffer.alloc(0),
  ];
  expect(benignContents.filter((bytes) => hasHighEntropy(bytes))).toEqual([]);
});

function createFileEvent(action: string, name: string, picket: PicketFields = {}, size = 5000): PicketRecord {
  return {
    '@timestamp': new Date(0).toISOString(),
    event: { kind: 'event', category: 'file', action },
    message: '',
    file: { path: `/d/${name}`, name, type: 'file', size },
    picket,
  };
}

const highEntropyFields = { scrambled: true } as const;

test.each<[string, boolean, (name: string) => PicketRecord[]]>([
  ['rewritten in place', true, (name) => [createFileEvent('modified', `${name}.docx`, highEntropyFields)]],
  [
    'rewritten and renamed',
    true,
    (name) => [createFileEvent('renamed', `x${name}`, { ...highEntropyFields, previous_path: `/d/${name}.pdf` })],
  ],
  [
    'renamed and then rewritten',
    true,
    (name) => [createFileEvent('modified', `${name}.txt.locked`, highEntropyFields)],
  ],
  [
    'copied and deleted',
    true,
    (name) => [
      createFileEvent('created', `${name}.txt.enc`, highEntropyFields),
      createFileEvent('deleted', `${name}.txt`),
    ],
  ],
  [
    'deleted, and copied under a random name',
    true,
    (name) => [
      createFileEvent('deleted', `${name}.jpg`),
      createFileEvent('created', `x${name}`, highEntropyFields, 5032),
    ],
  ],
  ['edited', false, (name) => [createFileEvent('modified', `${name}.txt`)]],
  [
    'compressed and deleted',
    false,
    (name) => [createFileEvent('created', `${name}.txt.gz`), createFileEvent('deleted', `${name}.txt`)],
  ],
  ['backed up with encryption', false, (name) => [createFileEvent('created', `${name}.txt.enc`, highEntropyFields)]],
  [
    'deleted while a cache fills',
    false,
    (name) => [
      createFileEvent('deleted', `${name}.txt`),
      createFileEvent('created', `x${name}`, highEntropyFields, 90_000),
    ],
  ],
  [
    'saved again in an encrypted store',
    false,
    (name) => [createFileEvent('modified', `${name}.txt`, { ...highEntropyFields, was_scrambled: true })],
  ],
])('documents that are %s are an attack: %s', (_description, isAttack, createEvents) => {
  const { detectAlerts } = new RansomwareDetector(() => true);
  const alertCounts = Array.from(
    { length: 40 },
    (_, index) => createEvents(String(index)).flatMap(detectAlerts).length,
  );
  expect(alertCounts.flatMap((count, index) => (count > 0 ? index + 1 : []))).toEqual(isAttack ? [6, 12, 24] : []);
});

function createPipeline() {
  const pipeline = new Pipeline('desk');
  const applySettings = () => pipeline.applySettings({ ransomware: { enabled: true, decoys: [] } });
  let documentCount = 0;
  const encryptDocuments = (count: number, uid = '1000') => {
    const events = Array.from({ length: count }, () =>
      createFileEvent('modified', `${documentCount++}.docx`, highEntropyFields),
    );
    return pipeline.run(events.map((event) => ({ ...event, file: { ...event.file!, uid } }))).filter(isAlert);
  };
  applySettings();
  return { pipeline, applySettings, encryptDocuments };
}

test('encryption that continues after its incident was resolved notifies again', () => {
  const { pipeline, encryptDocuments } = createPipeline();
  const alerts = encryptDocuments(96);
  expect(alerts.map(({ picket }) => [picket.notified, Number.parseInt(picket.reasons[0])])).toEqual([
    [true, 6],
    [false, 12],
    [false, 24],
    [false, 48],
    [false, 96],
  ]);
  pipeline.correlator.closeIncident(alerts[0].picket.incident!, true);
  expect(encryptDocuments(6)).toMatchObject([{ picket: { notified: true, severity: 'critical' } }]);
});

test("one user's encrypted documents neither mute nor add to another's, and new settings reset no count", () => {
  const { applySettings, encryptDocuments } = createPipeline();
  expect(encryptDocuments(5, '1001')).toEqual([]);
  encryptDocuments(96, '1000');
  applySettings();
  expect(encryptDocuments(1, '1001')).toMatchObject([{ file: { uid: '1001' }, picket: { notified: true } }]);
});
