import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { AnomalyDetector, loadSnapshot } from '../../../electron/agent/detectors/anomaly/anomaly-detector.ts';
import { createAlert } from '../../../electron/agent/detectors/create-alert.ts';
import type { DetectorDefinition } from '../../../electron/agent/detectors/detector.ts';
import { DETECTOR_DEFINITIONS } from '../../../electron/agent/detectors/registry.ts';
import { loadRules } from '../../../electron/agent/detectors/sigma/stored-rules.ts';
import { createTrafficModelState } from '../../../electron/agent/detectors/traffic/model-state.ts';
import { ACK, Packet, RST, SYN, TCP } from '../../../electron/agent/detectors/traffic/packets/packet.ts';
import { TrafficDetector } from '../../../electron/agent/detectors/traffic/traffic-detector.ts';
import { parseAddress } from '../../../electron/agent/core/ip-address.ts';
import { Pipeline } from '../../../electron/agent/pipeline/pipeline.ts';
import { StateStore } from '../../../electron/agent/store/state-store.ts';
import { DETECTOR_IDS } from '../../../electron/protocol/detectors.ts';
import { EVENT_TYPES } from '../../../electron/protocol/events/event-types.ts';
import { isAlert, type PicketRecord } from '../../../electron/protocol/events/record.ts';
import { createProcessStart } from '../../support/samples.ts';
import { openStore } from '../../support/store.ts';

const MINER_COMMAND = 'worker -o stratum+tcp://pool.invalid';

const throwingDetector: DetectorDefinition = {
  id: 'integrity',
  eventTypes: ['process.start'],
  create: () => {
    const throwError = ({ process }: PicketRecord) => {
      throw new Error(`Cannot parse ${process!.command_line}`);
    };
    return { detect: throwError, reevaluate: throwError };
  },
};

const markerDetector: DetectorDefinition = {
  id: 'rule',
  eventTypes: ['process.start'],
  create: () => ({
    detect: (event) =>
      event.process!.name === 'marker'
        ? [
            {
              ...createAlert(event, 'Marker', { detector: 'rule', severity: 'high', reasons: [], advice: '' }),
              rule: { id: 'Test-Marker', name: 'Marker', author: 'Test' },
            },
          ]
        : [],
  }),
};

const summarizeRecords = (records: PicketRecord[]) =>
  records.map(({ event, picket }) => `${picket?.detector ?? 'event'} ${event.action}`);

describe('dispatch', () => {
  test('a detector receives only the event types that it declares', () => {
    const detect = vi.fn<() => []>(() => []);
    const pipeline = new Pipeline('host', [{ id: 'rule', eventTypes: ['process.end'], create: () => ({ detect }) }]);
    const events = ['start', 'end', 'unknown'].map((action) => {
      const start = createProcessStart('ls');
      return { ...start, event: { ...start.event, action } };
    });
    expect(pipeline.run(events)).toHaveLength(3);
    expect(detect.mock.calls).toEqual([[events[1]]]);
  });

  test('an on-alert event is stored only if it raises an alert', () => {
    const definition = EVENT_TYPES['process.start'];
    Object.assign(definition, { store: 'on-alert' });
    onTestFinished(() => void Object.assign(definition, { store: 'always' }));
    const pipeline = new Pipeline('host', [markerDetector]);
    expect(pipeline.run([createProcessStart('ls')])).toEqual([]);
    expect(summarizeRecords(pipeline.run([createProcessStart('marker')]))).toEqual(['event start', 'rule start']);
  });

  test("a disabled rule id suppresses any detector's alerts, asynchronous ones included", () => {
    const pipeline = new Pipeline('host', [markerDetector]);
    const alert = pipeline.run([createProcessStart('marker')]).find(isAlert)!;
    pipeline.applySettings({ disabledRules: ['test-MARKER'] });
    expect(summarizeRecords(pipeline.run([createProcessStart('marker'), alert]))).toEqual(['event start']);
  });

  test('each detector id is registered, and has at most one definition with key hooks', () => {
    expect(new Set(['health', ...DETECTOR_DEFINITIONS.map(({ id }) => id)])).toEqual(new Set(DETECTOR_IDS));
    const idsWithHooks = DETECTOR_DEFINITIONS.filter((hooks) => hooks.getExceptionKey ?? hooks.getCorrelationKeys).map(
      ({ id }) => id,
    );
    expect(idsWithHooks).toEqual([...new Set(idsWithHooks)]);
  });
});

describe('a detector that throws', () => {
  let logLines: string[];
  beforeEach(() => {
    logLines = [];
    vi.spyOn(console, 'error').mockImplementation((line: string) => logLines.push(line));
  });
  afterEach(() => vi.restoreAllMocks());

  test('loses no event, stops no other detector, and is reported once', () => {
    const pipeline = new Pipeline('host', [throwingDetector, ...DETECTOR_DEFINITIONS]);
    pipeline.applySettings({ rules: loadRules([], {}) });
    expect(pipeline.services.failures.problems).toEqual([]);
    const records = pipeline.run([createProcessStart(MINER_COMMAND), createProcessStart(MINER_COMMAND)]);
    expect(summarizeRecords(records)).toEqual([
      'event start',
      'health detector-failed',
      'rule start',
      'event start',
      'rule start',
    ]);
    expect(records[1]).toMatchObject({ '@timestamp': records[0]['@timestamp'], picket: { notified: true } });
    expect(pipeline.services.failures.problems).toEqual([expect.stringContaining('integrity detector failed')]);
    expect(logLines).toEqual([expect.stringMatching(/ error .*integrity detector.*Cannot parse/)]);
  });

  test('leaks no secret through its error message, and no event through the status', () => {
    const pipeline = new Pipeline('host', [throwingDetector]);
    const records = pipeline.run([createProcessStart('mysql --password=Zq7hunter2')]);
    const output = JSON.stringify([records, pipeline.services.failures.problems, logLines]);
    expect(output).toContain('Cannot parse mysql');
    expect(output).not.toContain('Zq7hunter2');
    expect(pipeline.services.failures.problems.join()).not.toContain('mysql');
  });

  test('is reported when it reevaluates an enriched event', () => {
    const event = createProcessStart('ls');
    const alerts = new Pipeline('host', [throwingDetector]).reevaluateEnrichedEvent(event, event);
    expect(summarizeRecords(alerts)).toEqual(['health detector-failed']);
  });

  test('in a key hook is reported, and the event is stored', () => {
    const definition = DETECTOR_DEFINITIONS.find(({ id }) => id === 'anomaly')!;
    vi.spyOn(definition, 'getCorrelationKeys').mockThrow(new Error('Invalid key'));
    const event = createProcessStart('ls');
    const alert = createAlert(event, 'Unusual', { detector: 'anomaly', severity: 'low', reasons: [], advice: '' });
    expect(summarizeRecords(new Pipeline('host').run([alert, event]))).toEqual([
      'health detector-failed',
      'event start',
    ]);
  });

  test('on a stored event is reported, and the anomaly detector learns the other events', async () => {
    const { database, journal, history } = openStore();
    const pipeline = new Pipeline('host');
    const state = new StateStore(database);
    const recordEvents = (records: PicketRecord[], onTransaction?: () => void) =>
      journal.commit(pipeline.run(records), onTransaction);
    const detector = new AnomalyDetector({
      settings: { starts: 100, days: 1, alertsPerDay: 1 },
      history,
      state,
      detectorServices: pipeline.services,
      enricher: {
        activeLookups: Promise.resolve(),
        addCachedMetadata(event) {
          if (event.process!.name === 'invalid') throw new Error('Invalid metadata');
          return event;
        },
      },
      eventSink: { recordEvents, notifyStatusChange() {} },
    });
    journal.on('stored', (records) => detector.enqueueRecords(records));
    recordEvents(['ls', 'invalid', 'invalid', 'id'].map((command) => createProcessStart(command)));
    await detector.stop();
    expect(summarizeRecords(await history.searchRecords({ kind: 'alert' }, 10))).toEqual(['health detector-failed']);
    expect(loadSnapshot(state).knowledge.process.events).toBe(2);
    expect(pipeline.services.failures.problems).toEqual([expect.stringContaining('anomaly detector failed')]);
  });

  test('on a packet is reported, and the packet detector checks later packets', () => {
    const { services } = new Pipeline('host');
    const alerts: PicketRecord[] = [];
    const isLocal = vi.fn<(address: unknown) => boolean>((address) => address === parseAddress('192.0.2.1'));
    isLocal.mockThrowOnce(new Error('Invalid address'));
    const detector = new TrafficDetector({
      modelState: createTrafficModelState(),
      network: 'test',
      detectorServices: services,
      seed: 0,
      isLearningEnabled: false,
      isLocal,
      onAlert: (alert) => alerts.push(alert),
    });
    for (const scanner of ['203.0.113.8', '203.0.113.9']) {
      const [client, server] = [parseAddress(scanner), parseAddress('192.0.2.1')];
      for (let port = 1; port <= 200; port++) {
        const syn = { source: client, destination: server, sourcePort: 40_000, destinationPort: port, flags: SYN };
        const reset = {
          source: server,
          destination: client,
          sourcePort: port,
          destinationPort: 40_000,
          flags: RST | ACK,
        };
        for (const headers of [syn, reset])
          detector.observePacket(Object.assign(new Packet(), { time: 1000, length: 60, protocol: TCP }, headers));
      }
    }
    expect(summarizeRecords(alerts)[0]).toBe('health detector-failed');
    expect(alerts.at(-1)).toMatchObject({ event: { action: 'port-scan' }, source: { ip: '203.0.113.9' } });
    expect(services.failures.problems).toEqual([expect.stringContaining('traffic detector failed')]);
  });
});
