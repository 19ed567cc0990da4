import { describe, expect, test } from 'vitest';
import { ProcessAncestry } from '../../electron/agent/detectors/process-ancestry.ts';
import { SigmaDetector } from '../../electron/agent/detectors/sigma/sigma-detector.ts';
import { appliesTo, hasEvents, linkRules } from '../../electron/agent/detectors/sigma/linking.ts';
import { Matcher } from '../../electron/agent/detectors/sigma/matcher.ts';
import { getLogCategories, RecordFields } from '../../electron/agent/detectors/sigma/field-mapping.ts';
import { parseSysmonEvent } from '../../electron/agent/replay/sysmon.ts';
import { hasData, readLines } from '../../lab/data.ts';
import { evaluateLaptop } from '../../lab/detection/laptop.ts';
import { evaluateOneLiners } from '../../lab/detection/one-liners.ts';
import { RULE_SETS } from '../../lab/detection/replays.ts';
import { LAPTOP_RECORDING, OTRF_WINDOWS, readEvents, loadSigmaHqRules } from '../../lab/recordings.ts';
import { createNaiveMatcher } from '../../lab/sigma/naive-matcher.ts';

describe.runIf(hasData)("SigmaHQ's rules", () => {
  const readRegressionCases = () =>
    readLines('sigma/sigmahq/regression.jsonl.gz').map(
      (line) => JSON.parse(line) as { rule_id: string; events: Record<string, unknown>[] },
    );

  test('all load', () => {
    const { rules, problems } = linkRules(loadSigmaHqRules().documents, {});
    expect([loadSigmaHqRules().problems, problems, rules.filter(hasEvents).length]).toEqual([[], [], 1938]);
    expect(rules.filter(({ hunting, origin }) => hunting && origin.startsWith('rules-threat-hunting'))).toHaveLength(
      81,
    );
  });

  test('match all their regression cases', () => {
    const detector = new SigmaDetector(RULE_SETS['built-in and SigmaHQ'](), new ProcessAncestry());
    const matchesRule = ({ rule_id, events }: ReturnType<typeof readRegressionCases>[number]) =>
      events
        .flatMap((event) => parseSysmonEvent(event) ?? [])
        .some((event) => detector.detectAlerts(event).some(({ rule }) => rule?.id === rule_id));
    expect(readRegressionCases()).toHaveLength(156);
    expect(readRegressionCases().filter((regressionCase) => !matchesRule(regressionCase))).toEqual([]);
  });

  test.each(['process_creation', 'file_event', 'network_connection'] as const)(
    'give the same %s matches with the compiled and the naive matcher',
    (category) => {
      const conditions = RULE_SETS['built-in and SigmaHQ']()
        .rules.filter((rule) => appliesTo(rule, { product: 'windows', category }) && !rule.builtIn)
        .map(({ condition }) => condition);
      const recordedEvents = [LAPTOP_RECORDING, OTRF_WINDOWS].flatMap((file) =>
        readEvents(file).map(({ event }) => event),
      );
      const events = [
        ...recordedEvents,
        ...readRegressionCases().flatMap((regressionCase) =>
          regressionCase.events.flatMap((event) => parseSysmonEvent(event) ?? []),
        ),
      ]
        .filter((event) => getLogCategories(event).includes(category))
        .map((event) => new RecordFields(event, category, new ProcessAncestry()));
      const compiledMatcher = new Matcher(conditions, () => {});
      expect(events.map((event) => compiledMatcher.match(event))).toEqual(events.map(createNaiveMatcher(conditions)));
    },
  );
});

describe.runIf(hasData)("the laptop's intrusion", () => {
  test('is ranked high by anomaly scores alone', () => {
    expect(evaluateLaptop('no rules').auc).toBeGreaterThan(0.93);
  });

  test.each(['built-in', 'built-in and SigmaHQ'] as const)('notifies early and seldom with the %s rules', (rules) => {
    const { firstNotificationPosition, incidentCount, falseNotificationCount } = evaluateLaptop(rules);
    expect(firstNotificationPosition).toBeGreaterThan(0);
    expect(firstNotificationPosition).toBeLessThanOrEqual(10);
    expect(incidentCount).toBeLessThanOrEqual(5);
    expect(falseNotificationCount).toBeLessThanOrEqual(2);
  });
});

test.runIf(hasData)('benign one-liners seldom reach high severity, and no built-in rule notifies on them', () => {
  const [builtInResult, allRulesResult] = evaluateOneLiners();
  expect(builtInResult.notifyingCount).toBe(0);
  expect(allRulesResult.highSeverityCount / allRulesResult.lineCount).toBeLessThan(0.002);
});
