import type { Command } from 'commander';

export function registerStatusCommand(program: Command): void {
  program
    .command('status')
    .description('show whether Picket is running and what it covers')
    .action(async () => (await import('./run.ts')).showStatus(program.opts()));
}
