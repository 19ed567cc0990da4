import type { Command } from 'commander';

export function registerSelftestCommand(program: Command): void {
  program
    .command('selftest')
    .description('trigger each detector harmlessly, and report which alerts arrived')
    .option('--live', 'only send a test alert through the running agent')
    .action(async (options: { live?: boolean }) =>
      (await import('./run.ts')).runSelftest({ ...program.opts(), ...options }),
    );
}
