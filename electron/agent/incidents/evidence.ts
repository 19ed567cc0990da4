// Sums weak signals from different detectors, and escalates an alert when the total reaches a threshold.
import type { DetectorId } from '../../protocol/detectors.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { requiresTriage, getSeverityRank, type Severity } from '../../protocol/events/severity.ts';
import { WEIGHTS } from '../detectors/weights.ts';

/** Since a detector adds at most `WEIGHTS.maximum`, `medium` requires two detectors and `high` three. */
const THRESHOLDS: [Severity, number][] = [['high', 7], ['medium', 4]]; // prettier-ignore
const MAX_SIGNALS = 64;
const MAX_DISPLAYED_SIGNALS = 4;

const ESCALATION_REASON = 'It adds to other signs in the same incident.';

export class Evidence {
  /** The signal of highest weight for each detector, and for each technique among rules. */
  private readonly signals = new Map<string, { detector: DetectorId; weight: number; message: string }>();

  add(alert: Alert): void {
    const {
      picket: { detector, evidence = 0 },
      threat,
      rule,
      message,
    } = alert;
    const kind = rule ? `rule ${threat?.technique.id.split('.')[0] ?? rule.id}` : detector;
    this.recordSignal(kind, { detector, weight: requiresTriage(alert) ? WEIGHTS.maximum : evidence, message });
  }

  mergeEvidence(otherEvidence: Evidence): void {
    for (const [kind, signal] of otherEvidence.signals) this.recordSignal(kind, signal);
  }

  /** Raises an alert to the severity of the total weight, if that exceeds `notifiedRank`. A rule keeps its severity. */
  escalateAlert({ picket, rule, message }: Alert, notifiedRank: number): void {
    const weightsByDetector = new Map<DetectorId, number>();
    for (const { detector, weight } of this.signals.values())
      weightsByDetector.set(detector, Math.min(WEIGHTS.maximum, (weightsByDetector.get(detector) ?? 0) + weight));
    const totalWeight = [...weightsByDetector.values()].reduce((sum, weight) => sum + weight, 0);
    const [severity] = THRESHOLDS.find(([, minWeight]) => totalWeight >= minWeight) ?? [];
    if (!severity || !picket.evidence || (rule && !picket.quiet)) return;
    const escalatedSeverity = rule ? picket.severity : severity;
    if (
      getSeverityRank(escalatedSeverity) <= notifiedRank ||
      (!rule && getSeverityRank(escalatedSeverity) <= getSeverityRank(picket.severity))
    )
      return;
    const otherMessages = [...this.signals.values()]
      .map((signal) => signal.message)
      .filter((otherMessage) => otherMessage !== message);
    picket.severity = escalatedSeverity;
    picket.quiet = undefined;
    picket.reasons = [
      ...picket.reasons,
      `${ESCALATION_REASON} ${otherMessages.slice(0, MAX_DISPLAYED_SIGNALS).join('. ')}.`,
    ];
  }

  private recordSignal(kind: string, signal: { detector: DetectorId; weight: number; message: string }): void {
    if (signal.weight > (this.signals.get(kind)?.weight ?? 0) && this.signals.size < MAX_SIGNALS)
      this.signals.set(kind, signal);
  }
}
