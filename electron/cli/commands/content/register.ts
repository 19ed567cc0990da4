import type { Command } from 'commander';

export function registerContentCommand(program: Command): void {
  const content = program.command('content').description('manage rules, threat lists and models');
  content
    .command('add')
    .description('install a pack from a file, folder or archive; the same path again updates it')
    .argument('<path...>')
    .option('--name <name>', 'what to call the pack; replaces a pack of that name')
    .action(async (paths: string[], options: { name?: string }) =>
      (await import('./run.ts')).addContent(paths, { ...program.opts(), ...options }),
    );
  content
    .command('list')
    .description('show the installed packs')
    .action(async () => (await import('./run.ts')).listContent(program.opts()));
  content
    .command('remove')
    .description('remove packs')
    .argument('<name...>')
    .action(async (names: string[]) => (await import('./run.ts')).removeContent(names, program.opts()));
  content
    .command('update')
    .description('download the public packs, or only those named')
    .argument('[name...]')
    .option('--mirror <url>', 'a folder on your own server that holds the same files')
    .action(async (names: string[], options: { mirror?: string }) =>
      (await import('./run.ts')).updateContent(names, { ...program.opts(), ...options }),
    );
}
