import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { AutomaticResponse, MAX_QUEUED_PER_OWNER } from '../../electron/agent/response/automatic-response.ts';
import { locateInstance } from '../../electron/instance/paths.ts';
import { isAlert, type Alert, type PicketRecord } from '../../electron/protocol/events/record.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

function createFixture() {
  const records: PicketRecord[] = [];
  const responder = new AutomaticResponse(locateInstance({ data: createTemporaryDirectory() }), (newRecords) =>
    records.push(...newRecords),
  );
  const submitAlerts = (alerts: Alert[]) => responder.handleRecords(alerts, { quarantine: true, suspend: true });
  return { responder, submitAlerts, records, getAlerts: () => records.filter(isAlert) };
}

function createAlert(path: string, uid: string, picket: Partial<Alert['picket']> = { verdict: 'malicious' }): Alert {
  return {
    '@timestamp': new Date().toISOString(),
    event: { kind: 'alert', category: 'malware', action: 'scan' },
    message: 'found',
    file: { path, name: 'name', uid, hash: { sha256: hash('sha256', 'content') } },
    picket: { detector: 'scan', severity: 'high', reasons: [], advice: '', incident: 'abcdef012345', ...picket },
  };
}

test("files past the queue limit or left at a stop are reported, and do not delay another owner's file", async () => {
  const { responder, submitAlerts, records, getAlerts } = createFixture();
  const directory = createTemporaryDirectory();
  writeFileSync(join(directory, 'other'), 'content');
  const floodAlerts = Array.from({ length: MAX_QUEUED_PER_OWNER + 3 }, (_, index) =>
    createAlert(join(directory, `${index}`), '1'),
  );
  submitAlerts([...floodAlerts, createAlert(join(directory, 'other'), '2')]);
  await responder.stop();
  expect(existsSync(join(directory, 'other'))).toBe(false);
  expect(records.filter((record) => !isAlert(record))).toHaveLength(floodAlerts.length + 1);
  expect(getAlerts().map(({ message, picket }) => `${message}. ${picket.reasons[0]}`)).toEqual([
    expect.stringMatching(/could not quarantine 10000 and 2 other files.*10,000 files were already queued/),
    expect.stringMatching(/could not quarantine 50 and 9,949 other files.*stopped first/),
  ]);
});

test('a suspension that is refused, or has no process, raises an alert', async () => {
  const { responder, submitAlerts, getAlerts } = createFixture();
  const alert = createAlert('/documents/letter.txt', '1', { detector: 'ransomware', severity: 'critical' });
  // A start time of 1 ms matches no process, so nothing is signalled.
  const exitedProcess = { pid: process.pid, entity_id: `${process.pid}-1`, name: 'ended', start: alert['@timestamp'] };
  submitAlerts([alert, { ...alert, process: exitedProcess }]);
  await responder.stop();
  expect(getAlerts()).toMatchObject([
    { message: 'Picket could not suspend the program that changed letter.txt', file: { uid: '1' } },
    { message: `Picket could not suspend process ${process.pid}`, picket: { severity: 'high', notified: true } },
  ]);
});
