import { describe, expect, test } from 'vitest';
import { getExceptionKey } from '../../electron/agent/incidents/exception-keys.ts';
import { createAlert } from '../../electron/agent/detectors/create-alert.ts';
import { getBuiltInRules } from '../../electron/agent/detectors/sigma/built-in-rules.ts';
import { linkRules } from '../../electron/agent/detectors/sigma/linking.ts';
import { parseRuleFile } from '../../electron/agent/detectors/sigma/rule-file.ts';
import { createSettingsChangedAlert } from '../../electron/agent/core/health-records.ts';
import { Pipeline } from '../../electron/agent/pipeline/pipeline.ts';
import { isAlert, type PicketRecord } from '../../electron/protocol/events/record.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../electron/common/time.ts';
import { createProcessStart } from '../support/samples.ts';
import { createSigmaRule, toYaml } from '../support/sigma.ts';

const MINER_COMMAND = 'worker -o stratum+tcp://pool.invalid';

function createFixture(...rules: object[]) {
  const pipeline = new Pipeline('host');
  const addedRules = rules.length > 0 ? parseRuleFile('test.yml', toYaml(...rules)).documents : [];
  pipeline.applySettings({ rules: linkRules([...getBuiltInRules(), ...addedRules], {}) });
  const getAlerts = (...records: PicketRecord[]) => pipeline.run(records).filter(isAlert);
  /** For each alert a letter for its incident, in capitals if it notifies. */
  const summarizeIncidents = (...records: PicketRecord[]) => {
    const alertFields = getAlerts(...records).map(({ picket }) => picket);
    const ids = [...new Set(alertFields.map(({ incident }) => incident))];
    return alertFields
      .map(({ incident, notified }) => (notified ? 'ABCDEF' : 'abcdef')[ids.indexOf(incident)])
      .join('');
  };
  return { pipeline, getAlerts, summarizeIncidents };
}

const createChildOptions = ({ process }: PicketRecord, time = 0) => ({
  parent: process!.name,
  parentId: process!.entity_id,
  time,
});
const createServiceOptions = (id: string, time = 0) => ({ parent: 'systemd', parentId: id, time });
const createAnomalyAlert = (event: PicketRecord) =>
  createAlert(event, 'Unusual', { detector: 'anomaly', severity: 'low', evidence: 1, reasons: [], advice: '' });

describe('incidents', () => {
  test('an incident notifies once, and again when its severity rises', () => {
    const script = createProcessStart('powershell.exe', { parent: 'EXCEL.EXE' });
    const shell = createProcessStart('cmd.exe', createChildOptions(script));
    const laterStart = createProcessStart('powershell.exe', { parent: 'EXCEL.EXE', time: HOUR_MS });
    expect(
      createFixture().summarizeIncidents(
        script,
        shell,
        createProcessStart(MINER_COMMAND, createChildOptions(shell)),
        createProcessStart('vssadmin.exe delete shadows /all', createChildOptions(shell)),
        laterStart,
      ),
    ).toBe('AaAB');
  });

  test("a script's commands join, and a service manager's children do not", () => {
    expect(
      createFixture().summarizeIncidents(createProcessStart(MINER_COMMAND), createProcessStart('rm /var/log/wtmp')),
    ).toBe('Aa');
    expect(
      createFixture().summarizeIncidents(
        createProcessStart(MINER_COMMAND, createServiceOptions('1')),
        createProcessStart('rm /var/log/wtmp', createServiceOptions('1')),
      ),
    ).toBe('AB');
  });

  test('a download, its run and its start-up entry join by their file', () => {
    const entry: PicketRecord = {
      '@timestamp': new Date(5 * MINUTE_MS).toISOString(),
      event: { kind: 'event', category: 'file', action: 'modified' },
      message: '',
      file: { path: '/home/a/.profile', name: '.profile' },
      picket: {
        persistence: { kind: 'shell', entries: [{ text: 'This will run: /tmp/tool &', command: '/tmp/tool &' }] },
      },
    };
    const toolStart = createProcessStart('tool', { ...createServiceOptions('2', MINUTE_MS), executable: '/tmp/tool' });
    expect(
      createFixture().summarizeIncidents(
        createProcessStart('curl -o /tmp/tool example.org', createServiceOptions('1')),
        toolStart,
        entry,
      ),
    ).toBe('aaA');
  });

  test('its descendants stay in it for days, until it is reviewed', () => {
    const { pipeline, getAlerts } = createFixture();
    const miner = createProcessStart(MINER_COMMAND, createServiceOptions('1'));
    const { incident } = getAlerts(miner)[0].picket;
    const getChildIncident = (time: number) =>
      pipeline.run([createProcessStart('id', createChildOptions(miner, time))])[0].picket?.incident;
    expect(getChildIncident(2 * DAY_MS)).toBe(incident);
    pipeline.correlator.closeIncident(incident!, false);
    expect(getChildIncident(2 * DAY_MS + 1)).toBeUndefined();
  });

  test.for([false, true])(
    'activity after a review notifies again only if the incident was resolved: %s',
    (isResolved) => {
      const { pipeline, getAlerts } = createFixture();
      const { incident } = getAlerts(createProcessStart(MINER_COMMAND, createServiceOptions('1')))[0].picket;
      pipeline.correlator.closeIncident(incident!, isResolved);
      expect(
        getAlerts(createProcessStart(MINER_COMMAND, createServiceOptions('1', MINUTE_MS)))[0].picket,
      ).toMatchObject({
        incident,
        notified: isResolved,
      });
    },
  );

  test("Picket's own notices join no incident of their user, and still notify", () => {
    const { pipeline, getAlerts } = createFixture();
    const [{ picket, user, '@timestamp': time }] = getAlerts(
      createProcessStart(MINER_COMMAND, createServiceOptions('1')),
    );
    const [notice] = pipeline.run([{ ...createSettingsChangedAlert(['files.watch'], user!), '@timestamp': time }]);
    expect([notice.picket!.incident === picket.incident, notice.picket!.notified]).toEqual([false, true]);
  });

  test('a quiet alert joins a concurrent open incident', () => {
    const createDiscoveryStart = (time: number) =>
      createProcessStart('cat /etc/shadow', createServiceOptions('2', time));
    expect(
      createFixture().summarizeIncidents(
        createProcessStart(MINER_COMMAND, createServiceOptions('1')),
        createDiscoveryStart(5 * MINUTE_MS),
        createDiscoveryStart(HOUR_MS),
      ),
    ).toBe('Aab');
  });

  test('weak signals notify only when different detectors contribute', () => {
    const steps = ['cat /etc/shadow', 'find / -name id_rsa', 'touch -r /bin/ls a', 'iptables -F'].map((command) =>
      createProcessStart(command),
    );
    expect(createFixture().summarizeIncidents(...steps)).toBe('aaaa');
    expect(
      createFixture().summarizeIncidents(steps[0], createAnomalyAlert(steps[0]), createAnomalyAlert(steps[1])),
    ).toBe('aaa');
    expect(
      createFixture()
        .getAlerts(...steps, createAnomalyAlert(steps[3]))
        .at(-1)!.picket,
    ).toMatchObject({
      severity: 'medium',
      notified: true,
      reasons: [expect.stringContaining('A command read the password hashes')],
    });
  });

  test('added rules notify from high severity, and hunting and low rules never do', () => {
    const triggersNotification = (overrides: object) => {
      const start = createProcessStart('tool');
      const rules = 'abcdef'.split('').map((title) => createSigmaRule(title, { 'Image|endswith': '/tool' }, overrides));
      return createFixture(...rules)
        .summarizeIncidents(createAnomalyAlert(start), start, createAnomalyAlert(start))
        .includes('A');
    };
    expect(
      [
        { level: 'high' },
        { level: 'medium' },
        { level: 'low' },
        { level: 'critical', tags: ['detection.threat-hunting'] },
      ].map(triggersNotification),
    ).toEqual([true, true, false, false]);
    expect(
      createFixture(createSigmaRule('a', { Image: '*' }, { level: 'medium' })).summarizeIncidents(
        createProcessStart('tool'),
      ),
    ).toBe('a');
  });
});

test('an exception covers the same command with new ids, and nothing else', () => {
  const { pipeline, getAlerts } = createFixture();
  const createCommand = (id: string, pool = 'pool') => `worker --job ${id} -o stratum+tcp://${pool}.invalid`;
  const exceptionKey = getExceptionKey(getAlerts(createProcessStart(createCommand('4f9a01c2')))[0]);
  pipeline.applySettings({
    exceptions: [{ id: 7, created: '', incident: '', message: '', covers: exceptionKey, lessons: [] }],
  });
  const uncoveredStarts = [
    createProcessStart(createCommand('4f9a01c2', 'other'), { time: 9 * DAY_MS }),
    createProcessStart(createCommand('4f9a01c2'), createServiceOptions('1', 19 * DAY_MS)),
  ];
  expect(
    getAlerts(createProcessStart(createCommand('77e0b31d'), { time: 5 * DAY_MS }), ...uncoveredStarts).map(
      ({ picket }) => [picket.exception, picket.notified],
    ),
  ).toEqual([
    [7, false],
    [undefined, true],
    [undefined, true],
  ]);
});

test('rules on executable metadata are reevaluated after enrichment, and no rule matches twice or too early', () => {
  const pathSelection = { 'Image|endswith': '/notes' };
  const filteredDetection = {
    detection: { selection: pathSelection, filter: { Company: 'Us' }, condition: 'selection and not filter' },
  };
  const { pipeline, getAlerts } = createFixture(
    createSigmaRule('path', pathSelection),
    createSigmaRule('original', { OriginalFileName: 'tool.exe' }),
    createSigmaRule('foreign', [], filteredDetection),
  );
  const start: PicketRecord = { ...createProcessStart('notes'), awaitsProgramFile: true };
  const createEnrichedStart = (company: string) => ({
    ...start,
    awaitsProgramFile: undefined,
    process: { ...start.process!, pe: { original_file_name: 'Tool.exe', company } },
  });
  const evaluations = [
    getAlerts(start),
    pipeline.reevaluateEnrichedEvent(start, createEnrichedStart('Us')),
    pipeline.reevaluateEnrichedEvent(start, createEnrichedStart('Them')),
  ];
  expect(evaluations.map((alertBatch) => alertBatch.map(({ rule }) => rule!.id))).toEqual([
    ['path'],
    ['original'],
    ['original', 'foreign'],
  ]);
});

test('rules see a secret, and nothing that leaves the pipeline does', () => {
  const event = createProcessStart('worker --password=x;y -o stratum+tcp://alice:hunter2@pool.invalid');
  event.process!.parent!.command_line = 'runner --token hunter2';
  const records = createFixture().pipeline.run([event]);
  expect(records.map((record) => record.event.kind)).toEqual(['event', 'alert']);
  expect(JSON.stringify(records)).not.toContain('hunter2');
});
