import { isWithinBudget, recordScore } from '../../../ml/alert-budget.ts';
import { Frequencies } from '../../../ml/frequencies.ts';
import { fitOutlierEnsemble } from '../../../ml/outlier-ensemble.ts';
import type { SampleLabel } from '../../../ml/reliability-gate.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import { getEventType } from '../../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../../protocol/events/record.ts';
import { DAY_MS, HOUR_MS } from '../../../common/time.ts';
import type { Config } from '../../config/config.ts';
import type { IncidentLookup } from '../detector.ts';
import { measureConnection, measureWrite } from './action-novelty.ts';
import { ActivityModels } from './activity-models.ts';
import { createAnomalyAlert, type Anomaly } from './anomaly-alert.ts';
import { ACTIVITY_TYPES, type ActivityType, type ModelState, type Sample } from './model-state.ts';
import { Lineage } from './lineage.ts';
import { getFactKey, Observation } from './observation.ts';
import { scoreEventRate } from './rate-profile.ts';
import { measureStart } from './start-novelty.ts';

const FEATURE_EXTRACTORS = { process: measureStart, file: measureWrite, network: measureConnection };
/** Observation time before the first alert. Severity can exceed low only after `learning.days`. */
const MIN_OBSERVATION_MS = 12 * HOUR_MS;
/** Lower bound of the alert threshold, which applies even when the alert budget is unused. */
export const MIN_ALERT_SCORE = 0.55;
/** How long a novel subject must gain no new variant before it is learned, without and with an alert. */
const HOLDING_PERIOD_MS = { unusual: 2 * DAY_MS, alerted: 30 * DAY_MS };
/** Fraction of a sample's facts that must be labelled expected. Others, such as the hour, may differ. */
const MIN_EXPECTED_FACT_RATIO = 0.75;
const MAX_ALERTS_PER_CHAIN = 8;
const MAX_UNLEARNED_PATTERNS = 4096;
const MAX_ALERT_COUNTERS = 4096;

export type LearningSettings = Omit<Config['learning'], 'enabled'>;

export function getActivityType(event: PicketRecord): ActivityType | undefined {
  if (event.event.kind === 'alert' || event.picket?.update) return undefined;
  switch (getEventType(event)) {
    case 'process.start':
    case 'process.running':
      return 'process';
    case 'file.created':
    case 'file.modified':
    case 'file.renamed':
      return event.file?.type === 'dir' ? undefined : 'file';
    case 'network.connect':
    case 'network.accept':
    case 'network.listen':
    case 'network.pattern':
      return event.destination && 'network';
    default:
      return undefined;
  }
}

/** Returns the fact keys of the alert's event, which an exception stores to label such events expected. */
export function getFactKeys(alert: Alert): number[] {
  const activity = getActivityType({ ...alert, event: { ...alert.event, kind: 'event' } });
  const observation = new Observation(new Frequencies(), new Set());
  if (activity) FEATURE_EXTRACTORS[activity](alert, Date.parse(alert['@timestamp']), observation, new Lineage());
  return observation.facts.map(getFactKey);
}

/** Scores each event, and learns it if the reliability gate admits it. The caller trains the models that are due. */
export class Learner {
  private readonly frequencies: Frequencies;
  private readonly lineage = new Lineage();
  private readonly models: Record<ActivityType, ActivityModels>;
  /** Today's alert count for each chain, and for each pattern in a chain. */
  private readonly alertCounts = new BoundedMap<string, number>(MAX_ALERT_COUNTERS);

  /** `isGateEnabled` is false only in evaluations of the reliability gate. */
  constructor(
    readonly state: ModelState,
    private readonly settings: LearningSettings,
    private readonly incidents: Pick<IncidentLookup, 'expectedFactKeys' | 'isInOpenIncident'>,
    private readonly isGateEnabled = true,
  ) {
    this.frequencies = new Frequencies(state.counts);
    const createModels = (activity: ActivityType): ActivityModels =>
      new ActivityModels(state[activity], this.frequencies, (sample) => this.getLabel(sample));
    this.models = { process: createModels('process'), file: createModels('file'), network: createModels('network') };
  }

  /** From 0 to 1. */
  get progress(): number {
    const { process, span: observedMs } = this.state;
    return Math.min(
      1,
      process.events / this.settings.starts,
      this.settings.days === 0 ? 1 : observedMs / DAY_MS / this.settings.days,
    );
  }

  /** Returns the models that the caller must train now. */
  takeDueModels(): ActivityModels[] {
    const dueModels: ActivityModels[] = [];
    for (const activity of ACTIVITY_TYPES)
      if (this.models[activity].tryStartTraining(this.state.span)) dueModels.push(this.models[activity]);
    return dueModels;
  }

  /** Trains on the calling thread, for callers that may block, such as replay. */
  trainSynchronously(): void {
    for (const models of this.takeDueModels())
      models.addModels(fitOutlierEnsemble(models.state.rows, models.state.events));
  }

  /** The score is 0 until there is a model for this kind of event. */
  observeEvent(event: PicketRecord, mayAlert = true): { score: number; alert?: Alert } {
    const activity = getActivityType(event);
    if (!activity) return { score: 0 };
    const { state, settings } = this;
    const time = Date.parse(event['@timestamp']);
    const models = this.models[activity];
    this.advanceClock(time);
    const isAlertingEnabled =
      ++models.state.events > settings.starts && state.span >= Math.min(MIN_OBSERVATION_MS, settings.days * DAY_MS);

    const observation = new Observation(this.frequencies, this.incidents.expectedFactKeys);
    const { row, pattern, describeNovelty } = FEATURE_EXTRACTORS[activity](event, time, observation, this.lineage);
    const rateDeviation = scoreEventRate(models.state.rhythm, time);
    row.push(rateDeviation / 2);
    const { score = 0, votes } = models.predictRow(row) ?? {};
    const recentActivity = this.lineage.getRecentActivity(event.process);
    const origin = recentActivity.findFirstNovelStep(observation);
    const variant = getFactKey(pattern);
    const subject = origin ? getFactKey(origin.pattern) : variant;
    const entity = event.process?.entity_id;
    const sample = {
      time: state.span,
      votes: votes ?? [],
      subject,
      variant,
      spell: HOLDING_PERIOD_MS.unusual,
      row,
      facts: observation.facts,
      entity,
      inIncident: Boolean(event.picket?.incident),
    };
    const label = this.getLabel(sample);

    const ageMs = this.updatePatternAge(variant, observation.getNovelty(pattern) === 1);
    const isAnomalous =
      isAlertingEnabled && score > MIN_ALERT_SCORE && this.exceedsAlertThreshold(subject, score, label);
    if (isAnomalous) sample.spell = HOLDING_PERIOD_MS.alerted;
    const anomaly: Anomaly = {
      activity,
      score,
      describeNovelty,
      rateDeviation,
      origin,
      hasShellAncestor: recentActivity.hasShellAncestor,
      pattern,
      ageMs,
      observedMs: state.span,
      isLearningComplete: this.progress === 1,
    };
    const alert =
      isAnomalous && mayAlert ? this.createThrottledAlert(sample, () => createAnomalyAlert(event, anomaly)) : undefined;
    if (this.isGateEnabled && isAlertingEnabled && votes) models.learnThroughGate(sample);
    else if (label !== 'incident') models.learnSample(sample);
    return { score, alert };
  }

  private get dayIndex(): number {
    return Math.floor(this.state.span / DAY_MS);
  }

  /** The alert budget counts chains: after a chain's first alert, its other events consume no budget. */
  private exceedsAlertThreshold(subject: number, score: number, label: SampleLabel): boolean {
    const { scores } = this.state;
    if (label !== 'incident') recordScore(scores, this.dayIndex, subject, score);
    return (
      this.alertCounts.has(`${this.dayIndex} ${subject}`) ||
      isWithinBudget(scores, subject, score, this.settings.alertsPerDay)
    );
  }

  private createThrottledAlert({ subject, variant }: Sample, createAlert: () => Alert | undefined): Alert | undefined {
    const [chainKey, patternKey] = [`${this.dayIndex} ${subject}`, `${this.dayIndex} ${subject} ${variant}`];
    const alertCount = this.alertCounts.get(chainKey) ?? 0;
    const alert = alertCount < MAX_ALERTS_PER_CHAIN && !this.alertCounts.has(patternKey) ? createAlert() : undefined;
    if (alert) this.alertCounts.set(chainKey, alertCount + 1).set(patternKey, 1);
    return alert;
  }

  private updatePatternAge(variant: number, isUnlearned: boolean): number {
    const { firstSeen, span: observedMs } = this.state;
    if (!isUnlearned) firstSeen.delete(variant);
    else if (!firstSeen.has(variant)) firstSeen.set(variant, observedMs);
    if (firstSeen.size > MAX_UNLEARNED_PATTERNS) firstSeen.delete(firstSeen.keys().next().value!);
    return observedMs - (firstSeen.get(variant) ?? observedMs);
  }

  private advanceClock(time: number): void {
    const { state } = this;
    const elapsedMs = time - (state.lastEvent ?? time);
    state.span += Math.min(DAY_MS, Math.max(0, elapsedMs));
    // Events arrive slightly out of order. `lastEvent` decreases only if the clock was set back by over an hour.
    if (elapsedMs >= 0 || elapsedMs < -HOUR_MS) state.lastEvent = time;
  }

  private getLabel(sample: Sample): SampleLabel {
    const { incidents } = this;
    // Cached on the sample, because the process may be evicted before the holding period ends.
    sample.inIncident ||= sample.entity !== undefined && incidents.isInOpenIncident(sample.entity);
    if (sample.inIncident) return 'incident';
    if (!incidents.expectedFactKeys.has(sample.variant)) return undefined;
    const expectedFacts = sample.facts.filter((fact) => incidents.expectedFactKeys.has(getFactKey(fact)));
    return expectedFacts.length >= MIN_EXPECTED_FACT_RATIO * sample.facts.length ? 'expected' : undefined;
  }
}
