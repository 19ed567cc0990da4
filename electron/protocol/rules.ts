import type { Severity } from './events/severity.ts';

export interface RuleSummary {
  id: string;
  title: string;
  severity: Severity;
  author: string;
}
