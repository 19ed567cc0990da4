// Links the documents of all rule files: filters to their rules, and correlations to their source rules.
import { describeError } from '../../../common/errors.ts';
import { EVENT_TYPES } from '../../../protocol/events/event-types.ts';
import { fillPlaceholders, type Placeholders } from './placeholders.ts';
import {
  combineOperands,
  PRODUCTS,
  type CorrelationRule,
  type DetectionRule,
  type Expression,
  type LogSource,
  type SigmaDocument,
} from './rule.ts';

export type LinkedRule = Omit<DetectionRule, 'detection'> & { condition: Expression };
export type LinkedCorrelation = CorrelationRule & { sources: (LinkedRule | LinkedCorrelation)[] };

export interface LinkedRules {
  rules: LinkedRule[];
  /** In topological order: each follows the correlations that it references. */
  correlations: LinkedCorrelation[];
  /** JSON of each document that modifies another rule: filters, and replacements of built-in rules. */
  amendments: string[];
  problems: string[];
}

export function appliesTo(source: LogSource, { product, category }: LogSource): boolean {
  return (source.product ?? product) === product && (source.category ?? category) === category;
}

const SIGMA_CATEGORIES = [...new Set(Object.values(EVENT_TYPES).flatMap(({ sigma }) => Object.keys(sigma ?? {})))];

/** Whether Picket has any events that the rule could match. */
export function hasEvents(source: LogSource): boolean {
  return PRODUCTS.some((product) => SIGMA_CATEGORIES.some((category) => appliesTo(source, { product, category })));
}

/** Of two documents with one id, the later is used, so that a pack can replace a rule. */
export function linkRules(allDocuments: SigmaDocument[], placeholders: Placeholders): LinkedRules {
  const documents = [
    ...new Map(allDocuments.map((document) => [`${document.kind} ${document.id}`, document])).values(),
  ];
  const problems: string[] = [];
  const expandedDocuments = documents.flatMap((document) => {
    try {
      return document.kind === 'correlation'
        ? []
        : { document, condition: fillPlaceholders(document.detection, placeholders) };
    } catch (error) {
      problems.push(`${document.origin}: ${describeError(error)}.`);
      return [];
    }
  });

  const filters = expandedDocuments.flatMap(({ document, condition }) =>
    document.kind === 'filter' ? { ...document, condition } : [],
  );
  const rules = expandedDocuments.flatMap(({ document, condition }): LinkedRule[] => {
    if (document.kind !== 'detection') return [];
    const { detection: _, ...rule } = document;
    const applicableFilters = filters.filter(
      (filter) =>
        appliesTo(filter, rule) &&
        (filter.rules.length === 0 || filter.rules.some((name) => name === rule.id || name === rule.name)),
    );
    return [
      {
        ...rule,
        condition: combineOperands('all', [condition, ...applicableFilters.map((filter) => filter.condition)]),
      },
    ];
  });

  const rulesByReference = new Map<string | undefined, LinkedRule | LinkedCorrelation>();
  const registerRule = (rule: LinkedRule | LinkedCorrelation): unknown =>
    rulesByReference.set(rule.name, rule).set(rule.id, rule);
  rules.forEach(registerRule);
  const correlations: LinkedCorrelation[] = [];
  const unresolvedCorrelations = new Set(documents.filter((document) => document.kind === 'correlation'));
  for (let previousSize = Infinity; unresolvedCorrelations.size < previousSize;) {
    previousSize = unresolvedCorrelations.size;
    for (const correlation of unresolvedCorrelations) {
      const sources = correlation.rules.map((name) => rulesByReference.get(name));
      if (!sources.every((source) => source !== undefined)) continue;
      unresolvedCorrelations.delete(correlation);
      correlations.push({ ...correlation, sources });
      registerRule(correlations.at(-1)!);
    }
  }
  for (const { origin, rules: names } of unresolvedCorrelations)
    problems.push(
      `${origin}: correlation references rule "${names.find((name) => !rulesByReference.has(name))}", which is not loaded or forms a cycle.`,
    );
  const builtInIds = new Set(allDocuments.filter(({ builtIn }) => builtIn).map(({ id }) => id));
  const amendments = documents.filter(({ kind, id, builtIn }) => kind === 'filter' || (builtInIds.has(id) && !builtIn));
  return { rules, correlations, amendments: amendments.map((document) => JSON.stringify(document)), problems };
}
