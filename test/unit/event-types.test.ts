import { describe, expect, test, vi } from 'vitest';
import { DEFAULT_LEARNING } from '../../electron/agent/config/config.ts';
import { encodeIndicators, getAddressKey, Indicators } from '../../electron/agent/content/indicators.ts';
import { canReadRecord } from '../../electron/agent/core/authorization.ts';
import { getActivityType } from '../../electron/agent/detectors/anomaly/learner.ts';
import { Replay } from '../../electron/agent/replay/replay.ts';
import {
  createEvent,
  EVENT_TYPES,
  getEventType,
  isProcessStart,
  listEventTypes,
} from '../../electron/protocol/events/event-types.ts';
import type * as eventTypes from '../../electron/protocol/events/event-types.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { buildProcessTree } from '../../electron/protocol/process-tree.ts';
import { createProcessStart } from '../support/samples.ts';
import { createSigmaRule, parseAndLinkRules } from '../support/sigma.ts';

// Adds types to the table, as a later version would.
vi.mock('../../electron/protocol/events/event-types.ts', async (importOriginal) => {
  const original = await importOriginal<typeof eventTypes>();
  const createDefinition = (category: string, action: string, store = 'always') => ({
    ...original.EVENT_TYPES['host.notice'],
    category,
    action,
    store,
  });
  const addedTypes = {
    'process.module-load': createDefinition('process', 'module-load'),
    'network.dns-query': createDefinition('network', 'dns-query'),
    'file.read': createDefinition('file', 'read'),
    'file.open': createDefinition('file', 'open', 'on-alert'),
  };
  Object.assign(original.EVENT_TYPES, addedTypes);
  const getEventType = (record: PicketRecord) => {
    const type = `${record.event.category}.${record.event.action}`;
    return type in addedTypes ? type : original.getEventType(record);
  };
  return { ...original, getEventType };
});

const LISTED_ADDRESS = '203.0.113.9';

function createReplay() {
  const rules = ['process_creation', 'network_connection', 'file_event'].map((category) =>
    createSigmaRule(category, { User: 'alice' }, { logsource: { category } }),
  );
  const text = encodeIndicators(new Map([[getAddressKey(LISTED_ADDRESS, 0), 'test']]));
  const indicators = new Indicators([{ name: 'hosts', text, pack: 'pack', kind: 'indicators' }]);
  return new Replay({ rules: parseAndLinkRules(rules), indicators }, DEFAULT_LEARNING);
}

function createRecord(category: string, action: string, fields: Partial<PicketRecord> = {}) {
  return { ...createProcessStart('worker'), event: { kind: 'event', category, action }, ...fields } as PicketRecord;
}

const createSocketRecord = (action: string) =>
  createRecord('network', action, {
    network: { transport: 'udp', direction: 'egress' },
    source: { ip: '192.0.2.1', port: 40000 },
    destination: { ip: LISTED_ADDRESS, port: 53 },
  });
const createFileRecord = (action: string) =>
  createRecord('file', action, { file: { path: '/etc/a', name: 'a', type: 'file' }, picket: { integrity: true } });

/** Returns what each consumer of events made of `record`. */
function observeRecord(record: PicketRecord) {
  const replay = createReplay();
  const { event, alerts } = replay.run(record);
  return {
    isStored: event !== undefined,
    alerts: alerts.map(({ rule, picket }) => rule?.name ?? picket.detector),
    learnedAs: getActivityType(record),
    talkerCount: replay.pipeline.services.connections.talkers.length,
  };
}

test('each action of each type maps back to that type', () => {
  for (const type of listEventTypes()) {
    const { category, action: actions } = EVENT_TYPES[type];
    for (const action of [actions].flat()) expect(getEventType(createRecord(category, action))).toBe(type);
  }
});

test.each([
  ['process', 'constructor'],
  ['network', '*'],
  ['driver', 'start'],
  ['__proto__', 'start'],
])('category %s with action %s is an unknown type', (category, action) => {
  expect(getEventType(createRecord(category, action))).toBeUndefined();
});

test('createEvent writes the stored format', () => {
  const fields = { message: 'Login failed', '@timestamp': '2027-01-01T00:00:00.000Z' };
  expect(JSON.stringify(createEvent('authentication.login', fields, 'failure'))).toBe(
    '{"@timestamp":"2027-01-01T00:00:00.000Z",' +
      '"event":{"kind":"event","category":"authentication","action":"login","outcome":"failure"},"message":"Login failed"}',
  );
});

test('a process start, a connection and a file change reach their detectors and the learner', () => {
  expect(
    [createRecord('process', 'start'), createSocketRecord('connect'), createFileRecord('modified')].map(observeRecord),
  ).toEqual([
    { isStored: true, alerts: ['process_creation'], learnedAs: 'process', talkerCount: 0 },
    { isStored: true, alerts: ['network_connection', 'indicator'], learnedAs: 'network', talkerCount: 1 },
    { isStored: true, alerts: ['file_event', 'integrity'], learnedAs: 'file', talkerCount: 0 },
  ]);
});

describe.each([
  { origin: 'a type added to the table', moduleLoad: 'module-load', dnsQuery: 'dns-query', fileRead: 'read' },
  { origin: 'an unknown type', moduleLoad: 'process-module', dnsQuery: 'lookup', fileRead: 'accessed' },
])('$origin', ({ moduleLoad, dnsQuery, fileRead }) => {
  test('is stored, and is not taken for a process start, a connection or a file change', () => {
    for (const record of [
      createRecord('process', moduleLoad),
      createSocketRecord(dnsQuery),
      createFileRecord(fileRead),
    ]) {
      expect(observeRecord(record)).toEqual({ isStored: true, alerts: [], learnedAs: undefined, talkerCount: 0 });
      expect(isProcessStart(record)).toBe(false);
    }
  });

  test('does not replace the ancestry of a started process', () => {
    const replay = createReplay();
    const start = createRecord('process', 'start');
    replay.run(start);
    replay.run(createRecord('process', moduleLoad, { process: { ...start.process!, parent: undefined } }));
    const lineage = replay.pipeline.services.ancestry.getLineage(start.process!);
    expect(lineage.map(({ name }) => name)).toEqual(['worker', 'bash']);
  });

  test('does not change the state of a process in the tree', () => {
    const { process } = createProcessStart('worker');
    const events = [
      ['process', 'start'],
      ['host', 'process-suspended'],
      ['process', moduleLoad],
      ['network', 'end'],
    ].map(([category, action], sequence) => {
      const record = createRecord(category!, action!, { process });
      return { ...record, event: { ...record.event, outcome: 'success' as const, sequence } };
    });
    const tree = buildProcessTree({ incident: 'a', alerts: [], events, log: [], query: '', complete: true });
    expect(tree.map(({ name, state }) => [name, state])).toEqual([
      ['bash', undefined],
      ['worker', 'suspended'],
    ]);
  });
});

test('a replay drops an event of an on-alert type that raises no alert', () => {
  expect(createReplay().run(createFileRecord('open'))).toEqual({ event: undefined, alerts: [], score: 0 });
});

test('a user cannot read a record of a file-owner type that only names them', () => {
  const caller = { id: '1000', name: 'alice', administrator: false };
  expect(canReadRecord(caller, createRecord('process', 'start'))).toBe(true);
  expect(canReadRecord(caller, createRecord('registry', 'modified', { registry: { path: 'HKCU' } }))).toBe(false);
});
