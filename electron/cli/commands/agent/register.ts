import type { Command } from 'commander';

export function registerAgentCommand(program: Command): void {
  program
    .command('agent')
    .description('monitor in the foreground until Ctrl-C')
    .option('--service', 'run for every user of this computer; needs an administrator')
    .action(async (options: { service?: boolean }) =>
      (await import('./run.ts')).runAgent({ ...program.opts(), ...options }),
    );
}
