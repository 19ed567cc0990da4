import type { Command } from 'commander';

export function registerScanCommand(program: Command): void {
  program
    .command('scan')
    .description('scan files and folders for malware; needs no agent')
    .argument('<path...>')
    .action(async (paths: string[]) => (await import('./run.ts')).scanPaths(paths, program.opts()));
}
