import { expect, test } from 'vitest';
import { ProcessAncestry } from '../../../electron/agent/detectors/process-ancestry.ts';
import { SigmaDetector } from '../../../electron/agent/detectors/sigma/sigma-detector.ts';
import { getBuiltInRules } from '../../../electron/agent/detectors/sigma/built-in-rules.ts';
import { loadRules } from '../../../electron/agent/detectors/sigma/stored-rules.ts';
import { parseSysmonEvent } from '../../../electron/agent/replay/sysmon.ts';
import type { OperatingSystem } from '../../../electron/protocol/events/operating-system.ts';
import { CASES, type Case } from './built-in-rule-cases.ts';

const detector = new SigmaDetector(loadRules([], {}), new ProcessAncestry());
const toExecutablePath = (name: string) =>
  /\.exe$/i.test(name) ? `C:\\Windows\\System32\\${name}` : `/usr/bin/${name}`;

function getMatchingRuleIds(testCase: Case) {
  const {
    command,
    parent,
    image,
    original: originalFileName,
    user,
    system,
    file,
    to: destination,
  } = typeof testCase === 'string' ? { command: testCase } : testCase;
  const event = parseSysmonEvent({
    EventID: file ? 11 : destination ? 3 : 1,
    UtcTime: '2027-01-01 12:00',
    Image: image ?? toExecutablePath(command.split(' ')[0]),
    CommandLine: command,
    ParentImage: toExecutablePath(parent ?? 'init'),
    OriginalFileName: originalFileName ?? null,
    User: user ?? 'alice',
    TargetFilename: file ?? null,
    DestinationIp: destination?.split(':')[0] ?? null,
  })!;
  if (system) event.host!.os = { type: system as OperatingSystem };
  return detector.detectAlerts(event).map(({ rule }) => rule!.id);
}

test.each(getBuiltInRules().map(({ id }) => id))('%s', (id) => {
  const [hits, nearMisses] = CASES[id.replace('picket-', '')];
  expect(hits.filter((hit) => !getMatchingRuleIds(hit).includes(id))).toEqual([]);
  expect(nearMisses.filter((miss) => getMatchingRuleIds(miss).includes(id))).toEqual([]);
});

test('each rule has its own id, an explanation and an ATT&CK technique', () => {
  expect(
    getBuiltInRules()
      .map(({ id }) => id.replace('picket-', ''))
      .sort(),
  ).toEqual(Object.keys(CASES).sort());
  for (const rule of getBuiltInRules())
    expect(rule).toMatchObject({
      author: 'Picket',
      why: expect.any(String),
      technique: expect.stringMatching(/^T\d{4}/),
    });
});
