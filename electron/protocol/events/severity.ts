export const SEVERITIES = ['info', 'low', 'medium', 'high', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

export function getSeverityRank(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

/** Alerts below `medium` are stored but need no action from the user. */
export function isActionableSeverity(severity: Severity): boolean {
  return getSeverityRank(severity) >= getSeverityRank('medium');
}

export function requiresTriage({
  picket,
}: {
  picket: { severity: Severity; quiet?: true; exception?: number };
}): boolean {
  return isActionableSeverity(picket.severity) && !picket.quiet && picket.exception === undefined;
}
