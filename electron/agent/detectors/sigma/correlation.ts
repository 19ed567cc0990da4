// One correlation rule's sliding window over the matches of the rules that it names. Time comes from events.
import { compareNumbers, parseNumber } from './checks.ts';
import type { CorrelationRule, Fields } from './rule.ts';

/** Above this size, a window evicts its oldest matches before they expire. */
const MAX_MATCHES = 50_000;

interface Group<Subject> {
  key: string;
  count: number;
  sum: number;
  /** How often each value is in the window. For a temporal rule the values are its rules. */
  values: Map<string, number>;
  /** For each step of an ordered rule, the start time of the latest sequence that reached it. */
  sequenceStartTimes: number[];
  latestSubject: Subject;
}

interface Match<Subject> {
  time: number;
  value: string;
  group: Group<Subject>;
}

/** Interpolates linearly between the two nearest ranks. */
function computePercentile(values: Map<string, number>, count: number, percent: number): number {
  const sortedValues = Array.from(values, ([value, occurrenceCount]) => [Number(value), occurrenceCount] as const).sort(
    ([a], [b]) => a - b,
  );
  const getValueByRank = (rank: number): number => {
    let cumulativeCount = 0;
    return (sortedValues.find(([, occurrenceCount]) => (cumulativeCount += occurrenceCount) > rank) ??
      sortedValues.at(-1)!)[0];
  };
  const rank = ((count - 1) * percent) / 100;
  return (
    getValueByRank(Math.floor(rank)) + (rank % 1) * (getValueByRank(Math.ceil(rank)) - getValueByRank(Math.floor(rank)))
  );
}

export class Correlation<Subject> {
  private readonly groups = new Map<string, Group<Subject>>();
  private matches: Match<Subject>[] = [];
  private oldestIndex = 0;
  private readonly isNumeric: boolean;
  /** An upper bound such as "lt: 5" is true of every new window, so it is evaluated when the window closes. */
  private readonly isEvaluatedOnClose: boolean;

  /** `sourceNames` has the id and the name of each referenced rule, to resolve aliases. */
  constructor(
    private readonly rule: CorrelationRule,
    private readonly sourceNames: (string | undefined)[][],
  ) {
    const { type, percentile, bounds } = rule;
    this.isNumeric = type === 'value_sum' || type === 'value_avg' || percentile !== undefined;
    const isMonotonic = !['value_avg', 'value_median', 'value_percentile'].includes(type);
    this.isEvaluatedOnClose = isMonotonic && !bounds.some(([comparison]) => ['eq', 'gt', 'gte'].includes(comparison));
  }

  /** Call before each event. Returns the last subject of each group whose window closed and met the condition. */
  advanceWindow(now: number): Subject[] {
    const matchedSubjects: Subject[] = [];
    for (; this.oldestIndex < this.matches.length; this.oldestIndex++) {
      const { time, value, group } = this.matches[this.oldestIndex]!;
      // A clock that is set back closes a window too.
      if (Math.abs(now - time) <= this.rule.timespan && this.matches.length - this.oldestIndex < MAX_MATCHES) break;
      if (this.groups.get(group.key) !== group) continue;
      if (this.isEvaluatedOnClose && this.isConditionMet(group, value, time)) matchedSubjects.push(group.latestSubject);
      this.updateCounts(group, value, -1);
      if (this.isEvaluatedOnClose || group.count === 0) this.groups.delete(group.key);
    }
    if (this.oldestIndex > this.matches.length / 2)
      [this.matches, this.oldestIndex] = [this.matches.slice(this.oldestIndex), 0];
    return matchedSubjects;
  }

  /** `step` is the index of the rule that matched. Returns true, and resets the group, when the condition is met. */
  add(step: number, fields: Fields, time: number, subject: Subject): boolean {
    const { groupBy, type } = this.rule;
    const readField = (name: string): string | undefined => fields.get(this.resolveAlias(name, step));
    const fieldValues = this.rule.fields.map(readField);
    if (fieldValues.includes(undefined) || (this.isNumeric && !Number.isFinite(parseNumber(fieldValues[0]))))
      return false;
    const value = type.startsWith('temporal') ? String(step) : fieldValues.join('\0').toLowerCase();
    const key = JSON.stringify(groupBy.map(readField)).toLowerCase();
    const group = this.groups.get(key) ?? {
      key,
      count: 0,
      sum: 0,
      values: new Map(),
      sequenceStartTimes: [],
      latestSubject: subject,
    };
    this.groups.set(key, group);
    this.matches.push({ time, value, group });
    this.updateCounts(group, value, 1);
    group.latestSubject = subject;
    group.sequenceStartTimes[step] = step === 0 ? time : (group.sequenceStartTimes[step - 1] ?? -Infinity);
    return !this.isEvaluatedOnClose && this.isConditionMet(group, value, time) && this.groups.delete(key);
  }

  private resolveAlias(name: string, step: number): string {
    const fieldsByRule = Object.hasOwn(this.rule.aliases, name) ? Object.entries(this.rule.aliases[name]!) : [];
    return fieldsByRule.find(([rule]) => this.sourceNames[step]!.includes(rule))?.[1] ?? name;
  }

  private updateCounts(group: Group<Subject>, value: string, delta: 1 | -1): void {
    group.count += delta;
    if (this.isNumeric) group.sum += delta * Number(value);
    const occurrenceCount = (group.values.get(value) ?? 0) + delta;
    if (occurrenceCount > 0) group.values.set(value, occurrenceCount);
    else group.values.delete(value);
  }

  private isConditionMet(group: Group<Subject>, value: string, time: number): boolean {
    const aggregate = this.computeAggregate(group, value, time);
    return this.rule.bounds.every(([comparison, bound]) => compareNumbers(aggregate, comparison, bound));
  }

  private computeAggregate(
    { count, sum, values, sequenceStartTimes }: Group<Subject>,
    value: string,
    time: number,
  ): number {
    const { type, percentile, timespan } = this.rule;
    if (percentile !== undefined) return computePercentile(values, count, percentile);
    if (type === 'temporal_ordered')
      return 1 + sequenceStartTimes.findLastIndex((startTime) => time - startTime <= timespan);
    if (type === 'value_percentile') return (100 * values.get(value)!) / count;
    return type === 'event_count'
      ? count
      : type === 'value_sum'
        ? sum
        : type === 'value_avg'
          ? sum / count
          : values.size;
  }
}
