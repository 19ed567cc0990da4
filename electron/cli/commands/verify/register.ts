import type { Command } from 'commander';

export function registerVerifyCommand(program: Command): void {
  program
    .command('verify')
    .description('check that the history is unaltered')
    .option('--checkpoint <file>', 'also against the checkpoints in this file, such as forwarded heartbeats')
    .action(async (options: { checkpoint?: string }) =>
      (await import('./run.ts')).runVerify({ ...program.opts(), ...options }),
    );
}
