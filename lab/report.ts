import { formatInteger } from '../electron/common/text.ts';

export function formatPercent(numerator: number, denominator: number, digits = 1): string {
  return denominator === 0 ? 'n/a' : `${((100 * numerator) / denominator).toFixed(digits)}%`;
}

/** Prints Markdown, ready for the docs. */
export function printTable(title: string, rows: Record<string, string | number>[]): void {
  const headings = Object.keys(rows[0] ?? {});
  const cells = [headings, ...rows.map((row) => headings.map((heading) => String(row[heading])))];
  const widths = headings.map((_, column) => Math.max(...cells.map((line) => line[column]!.length)));
  cells.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  const lines = cells.map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`);
  console.log(`\n${title}\n\n${lines.join('\n')}`);
}

export function timeOperation<T>(operation: () => T): { result: T; seconds: number } {
  const startTime = performance.now();
  const result = operation();
  return { result, seconds: (performance.now() - startTime) / 1000 };
}

export function formatMilliseconds(seconds: number): string {
  return `${formatInteger(Math.round(1000 * seconds))} ms`;
}
