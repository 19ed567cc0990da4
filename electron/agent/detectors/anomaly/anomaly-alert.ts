import type { Fact } from '../../../ml/frequencies.ts';
import type { Alert, PicketRecord } from '../../../protocol/events/record.ts';
import { formatCount } from '../../../common/text.ts';
import { DAY_MS, HOUR_MS } from '../../../common/time.ts';
import { WEIGHTS } from '../weights.ts';
import { createAlert } from '../create-alert.ts';
import type { ActivityType } from './model-state.ts';
import type { LineageStep } from './lineage.ts';
import type { Measurement } from './observation.ts';

/** Number of anomalies after an application starts an interpreter that raises the severity to medium. */
const MIN_ESCALATION_CHAIN_LENGTH = 4;
const HEADLINES: Record<ActivityType, string> = {
  process: 'A program started in an unusual way',
  file: 'A file was written in an unusual way',
  network: 'A program used the network in an unusual way',
};

export interface Anomaly {
  describeNovelty: Measurement['describeNovelty'];
  activity: ActivityType;
  score: number;
  pattern: Fact;
  /** How far the event rate exceeds the usual rate, from 0 to 1. */
  rateDeviation: number;
  /** The earliest novel process start in the ancestry. */
  origin?: LineageStep;
  hasShellAncestor: boolean;
  /** Total observation time. */
  observedMs: number;
  isLearningComplete: boolean;
  /** Time since the pattern was first seen, or 0 once it is learned. */
  ageMs: number;
}

function formatDuration(observedMs: number): string {
  return observedMs >= 2 * DAY_MS
    ? formatCount(Math.floor(observedMs / DAY_MS), 'day')
    : formatCount(Math.floor(observedMs / HOUR_MS), 'hour');
}

function describeAnomalyNovelty({
  describeNovelty,
  observedMs,
  ageMs,
}: Anomaly): ReturnType<Anomaly['describeNovelty']> {
  if (ageMs >= HOUR_MS) return describeNovelty('had', `until ${formatDuration(ageMs)} ago`);
  return describeNovelty('has', observedMs >= 2 * HOUR_MS ? `in ${formatDuration(observedMs)}` : 'before');
}

/** Returns undefined if no reason describes the novelty, because the user could not act on such an alert. */
export function createAnomalyAlert(event: PicketRecord, anomaly: Anomaly): Alert | undefined {
  const { activity, score, pattern, rateDeviation, origin, isLearningComplete } = anomaly;
  const filterSentences = (candidates: unknown[]): string[] =>
    candidates.filter((sentence) => typeof sentence === 'string' && sentence !== '') as string[];
  const noveltyReasons = filterSentences(describeAnomalyNovelty(anomaly));
  if (noveltyReasons.length === 0) return undefined;
  const chainLength = origin ? ++origin.anomalyCount : 1;
  const shouldEscalate = isLearningComplete && origin?.isBreakout && chainLength >= MIN_ESCALATION_CHAIN_LENGTH;
  const contextReasons = filterSentences([
    origin && origin.pattern !== pattern && 'It comes from a program whose own start was new here.',
    shouldEscalate &&
      `That makes ${chainLength} unusual events since an application began to run commands, which it had never done.`,
    rateDeviation >= 0.25 && 'This computer is rarely so busy at this time of day.',
  ]);
  const name = (activity === 'file' ? event.file : event.process)?.name ?? 'unidentified';
  return createAlert(event, `${HEADLINES[activity]}: ${name}`, {
    detector: 'anomaly',
    severity: shouldEscalate ? 'medium' : 'low',
    score: Number(score.toFixed(4)),
    evidence: origin?.isBreakout
      ? WEIGHTS.interpreterSpawn
      : anomaly.hasShellAncestor
        ? WEIGHTS.lowConfidence
        : WEIGHTS.weakSignal,
    reasons: [...noveltyReasons, ...contextReasons],
    advice:
      'Unusual is not always harmful. If you just installed or tried something new, there is nothing to do. Otherwise ask your IT team.',
  });
}
