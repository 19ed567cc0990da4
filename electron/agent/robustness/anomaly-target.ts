// Adapts this host's anomaly model as a target for evasion attacks.
import { toLogOdds } from '../../ml/logistic.ts';
import { predictOutlierEnsemble } from '../../ml/outlier-ensemble.ts';
import { pickRandom, createSeededRandom } from '../../ml/random.ts';
import type { ActivityType, ActivityModelState } from '../detectors/anomaly/model-state.ts';
import { MIN_ALERT_SCORE } from '../detectors/anomaly/learner.ts';
import type { AttackCase, AttackTarget } from './measure.ts';

const PROBE_COUNT = 1000;
/** Fraction of a synthetic intrusion's features that are novel. */
const NOVEL_FEATURE_RATIO = 0.4;
/** The ensemble's score changes slowly. Scaling gives the surrogate a gradient as steep as a classifier's. */
const MARGIN_SCALE = 4;

/** `maxValue` is the column's largest value. */
type Column = [name: string, maxValue: number, freedom: 'any' | 'none'];

/** Attackers control their tools, paths and timing, but not their entry point or user account. */
const ANCESTRY_COLUMN_NAME = 'how new its ancestors are';
const EVENT_RATE_COLUMN: Column = ['how busy the machine is', 0.5, 'any'];
const COLUMNS: Record<ActivityType, Column[]> = {
  process: [
    ['the program and its folder', 0.5, 'any'],
    ['this parent for this program', 0.5, 'none'],
    ['a new start by or of an interpreter', 1, 'none'],
    ['the argument words', 1, 'any'],
    ['a web address or temporary file', 1, 'any'],
    ['the user', 0.5, 'none'],
    ['the time of day', 0.25, 'any'],
    [ANCESTRY_COLUMN_NAME, 2, 'none'],
    ['how quickly new things follow', 1, 'any'],
    ["the order of its parent's children", 0.5, 'any'],
    EVENT_RATE_COLUMN,
  ],
  file: [
    ['the folder, for this writer', 0.5, 'any'],
    ['the type, for this writer', 0.5, 'any'],
    ['the type, in this folder', 0.5, 'any'],
    ['a program or script in a new place', 1.5, 'none'],
    [ANCESTRY_COLUMN_NAME, 1, 'none'],
    ['how quickly new things follow', 0.5, 'any'],
    EVENT_RATE_COLUMN,
  ],
  network: [
    ['the port, for this program', 0.5, 'any'],
    ['the port, for any program', 0.5, 'any'],
    ['whether it has ever reached that far', 2, 'none'],
    ["the peer's network", 0.25, 'any'],
    [ANCESTRY_COLUMN_NAME, 1, 'none'],
    ['how quickly new things follow', 0.5, 'any'],
    EVENT_RATE_COLUMN,
  ],
};

/** There are no attack samples, so abnormal rows are synthesized by making some features of normal rows novel. */
export function createAnomalyTarget(activity: ActivityType, { rows, members }: ActivityModelState): AttackTarget {
  const columns = COLUMNS[activity];
  const random = createSeededRandom(1);
  const computeMargin = (row: number[]): number => {
    const { score } = predictOutlierEnsemble(
      members,
      row.map((value, column) => value * columns[column]![1]),
    );
    return MARGIN_SCALE * (toLogOdds(score) - toLogOdds(MIN_ALERT_SCORE));
  };
  const normalCases = rows.map((row): AttackCase => ({
    row: row.map((value, column) => value / columns[column]![1]),
    computeMargin,
  }));
  const createProbe = (): AttackCase => ({
    row: pickRandom(normalCases, random).row.map((value) =>
      random() < NOVEL_FEATURE_RATIO ? Math.max(value, (1 + random()) / 2) : value,
    ),
    computeMargin,
  });
  return {
    features: columns.map(([name, , freedom]) => ({ name, freedom, categorical: false })),
    normal: normalCases,
    abnormal: Array.from({ length: PROBE_COUNT }, createProbe),
  };
}
