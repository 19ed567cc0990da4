// Recall on OTRF's recordings. Each contains one attack among benign activity, and is too short for training.
import { isProcessStart } from '../../electron/protocol/events/event-types.ts';
import { isInterpreter } from '../../electron/agent/detectors/executable-roles.ts';
import { Replay } from '../../electron/agent/replay/replay.ts';
import type { Alert, PicketRecord } from '../../electron/protocol/events/record.ts';
import { isActionableSeverity } from '../../electron/protocol/events/severity.ts';
import { readTable } from '../data.ts';
import { LAPTOP_RECORDING, OTRF_LINUX, OTRF_WINDOWS, readEvents, readRecordings } from '../recordings.ts';
import { printTable } from '../report.ts';
import { RULE_SETS } from './replays.ts';

const RULE_SET_NAMES = ['built-in', 'built-in and SigmaHQ'] as const;

function replayForAlerts(events: PicketRecord[], rules: (typeof RULE_SET_NAMES)[number]): Alert[] {
  const replay = new Replay({ rules: RULE_SETS[rules]() }, undefined);
  return events.flatMap((event) => replay.run(event).alerts);
}

/** The baseline: alert whenever a shell or script host starts. */
function isInterpreterStart(record: PicketRecord): boolean {
  return isProcessStart(record) && isInterpreter(record.process!.name);
}

function getOutcome(alerts: Alert[]): string {
  return alerts.some(({ picket }) => picket.notified)
    ? 'notifies'
    : alerts.some(({ picket }) => picket.evidence)
      ? 'listed'
      : '';
}

/** Groups the per-recording results by outcome, as a summary for the docs. */
function printByOutcome(results: { recording: string; baseline: boolean; alerts: Alert[][] }[]): void {
  const outcomes = ['notifies', 'listed', ''];
  for (const builtInOutcome of outcomes)
    for (const combinedOutcome of outcomes) {
      const names = results
        .filter(({ alerts }) => getOutcome(alerts[0]!) === builtInOutcome && getOutcome(alerts[1]!) === combinedOutcome)
        .map(({ recording, baseline }) => `\`${recording}\`${baseline ? '†' : ''}`);
      const heading = `Built-in: ${builtInOutcome || 'nothing'}. With SigmaHQ: ${combinedOutcome || 'nothing'}`;
      if (names.length > 0) console.log(`\n### ${heading} (${names.length})\n\n${names.join(', ')}`);
    }
}

export function reportAttacks(): void {
  const techniques = new Map(
    readTable('host/otrf-windows/recordings.csv').map((row) => [row.recording!, row.techniques!]),
  );
  const results = [...readRecordings(OTRF_WINDOWS)].map(([recording, events]) => ({
    recording,
    baseline: events.some(isInterpreterStart),
    alerts: RULE_SET_NAMES.map((rules) => replayForAlerts(events, rules)),
  }));
  printTable(
    'Each OTRF Windows recording',
    results.map(({ recording, baseline, alerts }) => ({
      recording,
      'ATT&CK': techniques.get(recording)!,
      baseline: baseline ? 'notifies' : '',
      ...Object.fromEntries(RULE_SET_NAMES.map((rules, index) => [rules, getOutcome(alerts[index]!)])),
    })),
  );
  printByOutcome(results);

  const benignEvents = readEvents(LAPTOP_RECORDING).flatMap(({ event, isIntrusion }) => (isIntrusion ? [] : event));
  const linuxEvents = [...readRecordings(OTRF_LINUX).values()].flat();
  const countResults = (predicate: (result: (typeof results)[number]) => boolean): number =>
    results.filter(predicate).length;
  const hasMatchingTechnique = (recording: string, { threat, picket }: Alert): boolean =>
    Boolean(
      threat &&
      (picket.evidence || isActionableSeverity(picket.severity)) &&
      techniques.get(recording)!.includes(threat.technique.id.split('.')[0]!),
    );
  printTable(`Of ${results.length} recordings`, [
    {
      detector: 'baseline: any shell or script host starts',
      notify: countResults(({ baseline }) => baseline),
      'notify or are listed': countResults(({ baseline }) => baseline),
      'name their technique': 0,
      "notifications in the laptop's ordinary work": benignEvents.filter(isInterpreterStart).length,
      'Log4Shell on Linux': linuxEvents.some(isInterpreterStart) ? 'notifies' : '',
    },
    ...RULE_SET_NAMES.map((rules, index) => ({
      detector: `rules: ${rules}`,
      notify: countResults(({ alerts }) => getOutcome(alerts[index]!) === 'notifies'),
      'notify or are listed': countResults(({ alerts }) => getOutcome(alerts[index]!) !== ''),
      'name their technique': countResults(({ recording, alerts }) =>
        alerts[index]!.some((alert) => hasMatchingTechnique(recording, alert)),
      ),
      "notifications in the laptop's ordinary work": replayForAlerts(benignEvents, rules).filter(
        ({ picket }) => picket.notified,
      ).length,
      'Log4Shell on Linux': getOutcome(replayForAlerts(linuxEvents, rules)),
    })),
  ]);
}
