import type { Command } from 'commander';

export function registerPauseCommands(program: Command): void {
  program
    .command('pause')
    .description('stop monitoring for a while')
    .argument('[length]', 'such as 15m or 2h, up to 24h', '1h')
    .action(async (duration: string) => (await import('./run.ts')).pauseMonitoring(duration, program.opts()));
  program
    .command('resume')
    .description('end a pause')
    .action(async () => (await import('./run.ts')).resumeMonitoring(program.opts()));
}
