// The one labelled recording, on which the features and thresholds were developed.
import { computeRocAuc } from '../../electron/ml/statistics.ts';
import { LAPTOP_RECORDING, readEvents } from '../recordings.ts';
import { printTable } from '../report.ts';
import { replayEvents, RULE_SETS, type RuleSetName } from './replays.ts';

/** The number of benign events at the start of the recording. */
const WARM_UP_EVENT_COUNT = 468;

export interface LaptopResult {
  auc: number;
  /** 1-based position, among the intrusion's events, of the first notification; 0 if there is none. */
  firstNotificationPosition: number;
  incidentCount: number;
  notificationCount: number;
  falseNotificationCount: number;
  falseAnomalyCount: number;
}

export function evaluateLaptop(rules: RuleSetName): LaptopResult {
  const labelledEvents = readEvents(LAPTOP_RECORDING);
  const results = replayEvents(
    labelledEvents.map(({ event }) => event),
    rules,
  ).map((result, index) => ({ ...result, isIntrusion: labelledEvents[index]!.isIntrusion }));
  const intrusionResults = results.filter((result) => result.isIntrusion);
  const trueAlerts = intrusionResults.flatMap(({ alerts }) => alerts);
  const falseAlerts = results.flatMap((result) => (result.isIntrusion ? [] : result.alerts));
  const scoredResults = results.slice(WARM_UP_EVENT_COUNT);
  return {
    auc: computeRocAuc(
      scoredResults.map(({ score }) => score),
      scoredResults.map((result) => Number(result.isIntrusion)),
    ),
    firstNotificationPosition:
      1 + intrusionResults.findIndex(({ alerts }) => alerts.some(({ picket }) => picket.notified)),
    incidentCount: new Set(trueAlerts.map(({ picket }) => picket.incident)).size,
    notificationCount: trueAlerts.filter(({ picket }) => picket.notified).length,
    falseNotificationCount: falseAlerts.filter(({ picket }) => picket.notified).length,
    falseAnomalyCount: falseAlerts.filter(({ picket }) => picket.detector === 'anomaly').length,
  };
}

export function reportLaptop(): void {
  const rows = (Object.keys(RULE_SETS) as RuleSetName[]).map((rules) => {
    const result = evaluateLaptop(rules);
    return {
      rules,
      'ROC-AUC': result.auc.toFixed(3),
      'first notifies at its event': result.firstNotificationPosition || 'never',
      'its incidents': result.incidentCount,
      'its notifications': result.notificationCount,
      'false notifications': result.falseNotificationCount,
      'false anomalies listed': result.falseAnomalyCount,
    };
  });
  printTable(
    `The laptop's intrusion. ROC-AUC is that of learned behaviour, after the first ${WARM_UP_EVENT_COUNT} events`,
    rows,
  );
}
