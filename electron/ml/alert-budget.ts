// An adaptive threshold, derived from past scores, that a given number of subjects per day exceeds.

const RETENTION_DAYS = 14;
const MAX_SCORES_PER_DAY = 256;

/** For each day, the highest score of each subject. Plain data, to be stored. */
export type ScoreHistory = Map<number, Map<number, number>>;

export function recordScore(history: ScoreHistory, day: number, subject: number, score: number): void {
  const scores = history.getOrInsertComputed(day, () => new Map());
  if (history.size > RETENTION_DAYS) history.delete(history.keys().next().value!);
  scores.set(subject, Math.max(score, scores.get(subject) ?? 0));
  if (scores.size > 2 * MAX_SCORES_PER_DAY)
    history.set(day, new Map([...scores].sort(([, a], [, b]) => b - a).slice(0, MAX_SCORES_PER_DAY)));
}

/** Whether fewer than `alertsPerDay` other subjects per day have scored at least `score`. */
export function isWithinBudget(history: ScoreHistory, subject: number, score: number, alertsPerDay: number): boolean {
  let remainingBudget = alertsPerDay * Math.max(1, history.size);
  for (const scores of history.values()) {
    for (const [otherSubject, maxScore] of scores)
      if (maxScore >= score && otherSubject !== subject && --remainingBudget <= 0) return false;
  }
  return remainingBudget > 0;
}
