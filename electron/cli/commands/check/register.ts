import type { Command } from 'commander';

export function registerCheckCommand(program: Command): void {
  program
    .command('check')
    .description('hash the watched files and compare them with the baseline; the first run records it')
    .option('--accept', 'make the differences the new baseline')
    .action(async (options: { accept?: boolean }) =>
      (await import('./run.ts')).runCheck({ ...program.opts(), ...options }),
    );
}
