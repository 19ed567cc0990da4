import type { Alert, PicketRecord } from '../../../protocol/events/record.ts';
import { isActionableSeverity, type Severity } from '../../../protocol/events/severity.ts';
import { createRuleBudgetAlert } from '../../core/health-records.ts';
import type { ProcessAncestry } from '../process-ancestry.ts';
import { WEIGHTS } from '../weights.ts';
import { createAlert } from '../create-alert.ts';
import type { LinkedRule, LinkedRules } from './linking.ts';
import { isExecutableMetadataField, getLogCategories, RecordFields } from './field-mapping.ts';
import { RuleSet, type RuleMatch } from './rule-set.ts';
import type { RuleMetadata, Expression } from './rule.ts';

const NO_ACTION_ADVICE =
  'By itself this needs nothing from you. It is kept in case it turns out to be part of something larger.';
const ADVICE: Record<Severity, string> = {
  info: NO_ACTION_ADVICE,
  low: NO_ACTION_ADVICE,
  medium: 'If you or your IT team did this on purpose, there is nothing to do. Otherwise ask your IT team.',
  high: 'Unless you or your IT team did this on purpose, disconnect from the network and tell your IT team.',
  critical: 'If you did not start this yourself, disconnect from the network now and tell your IT team.',
};

function getEvidenceWeight({ severity, builtIn, hunting }: RuleMetadata): number | undefined {
  if (builtIn) return WEIGHTS.weakSignal;
  return isActionableSeverity(severity) && !hunting ? WEIGHTS.lowConfidence : undefined;
}

function createRuleAlert({ rule, event: { record } }: RuleMatch<RecordFields>): Alert {
  const { id, title, author, severity, hunting, builtIn, technique, why, advice, falsePositives } = rule;
  const benignCauses = falsePositives.filter((cause) => !/^(unknown|unlikely|none)\.?$/i.test(cause));
  const subject = (record.file ?? record.process)?.name;
  const alert = createAlert(record, subject ? `${title}: ${subject}` : title, {
    detector: 'rule',
    severity,
    // Sigma's own scale calls for prompt review only from `high` on.
    quiet: (isActionableSeverity(severity) && (hunting || (severity === 'medium' && !builtIn))) || undefined,
    evidence: getEvidenceWeight(rule),
    reasons: [
      why ?? `It matches the rule "${title}".`,
      ...(benignCauses.length > 0 ? [`It can be harmless: ${benignCauses.slice(0, 3).join('; ')}`] : []),
      ...(builtIn ? [] : [`The rule was written by ${author}.`]),
    ],
    advice: advice ?? (hunting ? NO_ACTION_ADVICE : ADVICE[severity]),
  });
  return {
    ...alert,
    rule: { id, name: title, author },
    threat: technique ? { technique: { id: technique } } : undefined,
  };
}

/** Whether enrichment of the executable could make a matching `condition` false. */
function dependsOnEnrichment(condition: Expression, isNegated = false): boolean {
  if ('field' in condition) return isNegated && isExecutableMetadataField(condition.field);
  return condition.is === 'not'
    ? dependsOnEnrichment(condition.of, !isNegated)
    : condition.of.some((operand) => dependsOnEnrichment(operand, isNegated));
}

/** Runs the Sigma rules, built-in and added, on events. */
export class SigmaDetector {
  private readonly ruleSet: RuleSet<RecordFields>;
  private readonly overBudgetRules = new Set<RuleMetadata>();
  private readonly unreportedRules: RuleMetadata[] = [];

  constructor(
    linkedRules: LinkedRules,
    private readonly ancestry: ProcessAncestry,
  ) {
    this.ruleSet = new RuleSet(linkedRules, (rule) => {
      if (!this.overBudgetRules.has(rule)) this.unreportedRules.push(rule);
      this.overBudgetRules.add(rule);
    });
  }

  /** `originalEvent` is the same process start before enrichment. Rules that matched it are skipped. */
  detectAlerts(event: PicketRecord, originalEvent?: PicketRecord): Alert[] {
    const alerts: Alert[] = [];
    const evaluatedRules = originalEvent
      ? this.matchRules(originalEvent).flatMap(({ matchedRules }) => matchedRules)
      : [];
    for (const { fields, matchedRules } of this.matchRules(event)) {
      // A rule that names no category matches a file once, however many categories its event has.
      const newMatches = matchedRules.filter((rule) => !evaluatedRules.includes(rule));
      evaluatedRules.push(...newMatches);
      for (const finding of this.ruleSet.applyCorrelations(fields, newMatches)) alerts.push(createRuleAlert(finding));
    }
    while (this.unreportedRules.length > 0) {
      const { title, origin } = this.unreportedRules.shift()!;
      alerts.push({
        ...createRuleBudgetAlert(title, origin),
        '@timestamp': event['@timestamp'],
        process: event.process,
      });
    }
    return alerts;
  }

  private matchRules(event: PicketRecord): { fields: RecordFields; matchedRules: LinkedRule[] }[] {
    return getLogCategories(event).map((category) => {
      const fields = new RecordFields(event, category, this.ancestry);
      const matchedRules = this.ruleSet.match(fields);
      return {
        fields,
        matchedRules: event.awaitsProgramFile
          ? matchedRules.filter(({ condition }) => !dependsOnEnrichment(condition))
          : matchedRules,
      };
    });
  }
}
