// Scans started from the window. The main process runs `picket scan` with the user's privileges.
import { isFinding, type ScanResult, type Verdict } from './events/record.ts';
import { formatInteger, formatCount } from '../common/text.ts';

/** The window lists this many results, most severe first, and only counts the others. */
export const MAX_LISTED_RESULTS = 500;

/** Most severe first. */
export const VERDICTS: readonly Verdict[] = ['malicious', 'suspicious', 'error', 'clean', 'skipped'];

export type VerdictCounts = Record<Verdict, number>;

export interface ScanReport {
  phase: 'running' | 'done' | 'stopped' | 'failed';
  paths: string[];
  /** How many files there are, once they have been counted. */
  total?: number;
  verdictCounts: VerdictCounts;
  /** Files that are not flagged, and of which some part was not examined. */
  incompleteCount: number;
  results: ScanResult[];
  failure?: string;
}

export function isIncompleteScan({ picket }: ScanResult): boolean {
  return picket.incomplete === true && !isFinding(picket.verdict);
}

export function createVerdictCounts(): VerdictCounts {
  return { malicious: 0, suspicious: 0, error: 0, clean: 0, skipped: 0 };
}

export function sumVerdictCounts(verdictCounts: VerdictCounts): number {
  return VERDICTS.reduce((sum, verdict) => sum + verdictCounts[verdict], 0);
}

export function formatVerdictCounts(verdictCounts: VerdictCounts): string {
  return VERDICTS.filter((verdict) => verdictCounts[verdict] > 0)
    .map((verdict) => `${formatInteger(verdictCounts[verdict])} ${verdict}`)
    .join(', ');
}

/** `totalCount` can be too low if files were created after it was counted. */
export function formatScanProgress(verdictCounts: VerdictCounts, totalCount: number | undefined): string {
  const scannedCount = sumVerdictCounts(verdictCounts);
  return `Scanning… ${totalCount ? `${formatInteger(scannedCount)} of ` : ''}${formatCount(Math.max(scannedCount, totalCount ?? 0), 'file')}`;
}
