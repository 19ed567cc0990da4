import type { Command } from 'commander';

export function registerDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description('say what is not covered on this computer, why, and how to fix it')
    .action(async () => (await import('./run.ts')).runDoctor(program.opts()));
}
