import type { Command } from 'commander';

export function registerRobustnessCommand(program: Command): void {
  program
    .command('robustness')
    .description('measure how easily the models are evaded, on rows of numbers alone; for administrators')
    .action(async () => (await import('./run.ts')).reportRobustness(program.opts()));
}
