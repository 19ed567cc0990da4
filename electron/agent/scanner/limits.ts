// docs/user/scanner.md states these.
const MB = 1024 * 1024;

/** Number of leading bytes of a file that are analyzed. */
export const MAX_ANALYZED_BYTES = 256 * MB;
/** A larger file is not hashed, and only its first `MAX_ANALYZED_BYTES` are read. */
export const MAX_HASHED_BYTES = 4096 * MB;

export const ARCHIVE_LIMITS = {
  maxDepth: 3,
  maxFileCount: 50_000,
  maxDecompressedBytes: 1024 * MB,
  maxReportedMembers: 20,
};

/** The agent has one scanner process per tier. An archive that exceeds `timeBudgetMs` moves to the next tier. */
export const SCAN_TIERS: readonly { maxBytes: number; timeBudgetMs?: number }[] = [
  { maxBytes: 4 * MB, timeBudgetMs: 250 },
  { maxBytes: 128 * MB, timeBudgetMs: 3000 },
  { maxBytes: Infinity },
];

export function formatSize(bytes: number): string {
  return bytes >= 1024 * MB ? `${Number((bytes / 1024 / MB).toFixed(1))} GB` : `${Math.round(bytes / MB)} MB`;
}

/** Thrown by the progress callback to abort an analysis that has exceeded its `timeBudgetMs`. */
export class TimeBudgetError extends Error {}
