import { Correlation } from './correlation.ts';
import { appliesTo, type LinkedCorrelation, type LinkedRule, type LinkedRules } from './linking.ts';
import { Matcher } from './matcher.ts';
import type { RuleMetadata, Fields, LogSource } from './rule.ts';

export interface SigmaEvent extends Fields, Required<LogSource> {
  time: number;
}

export interface RuleMatch<Event> {
  rule: RuleMetadata;
  event: Event;
}

/** The loaded rules, with a lazily built matcher for each product and log category. */
export class RuleSet<Event extends SigmaEvent> {
  private readonly matchers = new Map<string, { rules: LinkedRule[]; matcher: Matcher }>();
  private readonly windows: { rule: LinkedCorrelation; window: Correlation<Event> }[];
  /** Rules that only feed a correlation. */
  private readonly silentRules: Set<RuleMetadata>;

  constructor(
    private readonly linkedRules: LinkedRules,
    private readonly onBudgetExceeded: (rule: RuleMetadata) => void,
  ) {
    const { correlations } = linkedRules;
    this.windows = correlations.map((rule) => ({
      rule,
      window: new Correlation(
        rule,
        rule.sources.map(({ id, name }) => [id, name]),
      ),
    }));
    this.silentRules = new Set(correlations.flatMap(({ sources }) => sources.filter(({ builtIn }) => !builtIn)));
    for (const { sources, generate } of correlations)
      for (const source of generate ? sources : []) this.silentRules.delete(source);
  }

  match(event: Event): LinkedRule[] {
    const key = `${event.product} ${event.category}`;
    if (!this.matchers.has(key)) {
      const rules = this.linkedRules.rules.filter((rule) => appliesTo(rule, event));
      const conditions = rules.map(({ condition }) => condition);
      this.matchers.set(key, {
        rules,
        matcher: new Matcher(conditions, (index) => this.onBudgetExceeded(rules[index]!)),
      });
    }
    const { rules, matcher } = this.matchers.get(key)!;
    return matcher.match(event).map((index) => rules[index]!);
  }

  /** Adds `matchedRules` to the correlation windows, and returns the matches that should raise an alert. */
  applyCorrelations(event: Event, matchedRules: LinkedRule[]): RuleMatch<Event>[] {
    const matches: RuleMatch<Event>[] = matchedRules.map((rule) => ({ rule, event }));
    for (const { rule, window } of this.windows) {
      const matchedSubjects = window.advanceWindow(event.time);
      const countedEvents = new Set<Event>();
      for (const { rule: source, event: subject } of matches) {
        // In reverse, so that one event cannot advance a sequence through two steps that reference the same rule.
        for (let step = rule.sources.length - 1; step >= 0; step--) {
          if (rule.sources[step] !== source || (countedEvents.has(subject) && !rule.type.startsWith('temporal')))
            continue;
          countedEvents.add(subject);
          if (window.add(step, subject, event.time, subject)) matchedSubjects.push(subject);
        }
      }
      matches.push(...matchedSubjects.map((subject) => ({ rule, event: subject })));
    }
    return matches.filter(({ rule }) => !this.silentRules.has(rule));
  }
}
