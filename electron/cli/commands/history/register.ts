import type { Command } from 'commander';
import type { HistoryOptions } from './run.ts';

const QUERY_HELP = `
A query is words, "phrases" and field:value terms, all of which must match:
  picket events curl user:alice          picket alerts "severity:>=high"
  picket events path:Downloads NOT .tmp  picket events process:ssh OR process:scp
Times are ages (30m, 2h, 7d), today, yesterday, a weekday, or 2027-01-31 14:00.`;

export function registerHistoryCommands(program: Command): void {
  for (const kind of ['event', 'alert'] as const) {
    program
      .command(`${kind}s`)
      .description(`search the history of ${kind}s, newest first`)
      .argument('[query...]')
      .option('--since <time>', 'nothing older than this')
      .option('--until <time>', 'nothing newer than this')
      .option('--limit <n>', 'at most this many; 0 for all', '100')
      .option('--follow', 'print oldest first, and keep printing new ones')
      .option('--csv', 'print CSV')
      .addHelpText('after', QUERY_HELP)
      .action(async (queryTerms: string[], options: HistoryOptions) =>
        (await import('./run.ts')).showHistory(kind, queryTerms, { ...program.opts(), ...options }),
      );
  }
}
