import type { Command } from 'commander';

export function registerFamilyCommand(program: Command): void {
  const family = program.command('family').description('teach malware families from single samples');
  family
    .command('add')
    .description('remember a program or script as a family; the same name again adds a sample')
    .argument('<name>')
    .argument('<file>')
    .action(async (name: string, file: string) => (await import('./run.ts')).addFamily(name, file, program.opts()));
  family
    .command('list')
    .description('show the taught families')
    .action(async () => (await import('./run.ts')).listFamilies(program.opts()));
  family
    .command('remove')
    .description('forget families')
    .argument('<name...>')
    .action(async (names: string[]) => (await import('./run.ts')).removeFamilies(names, program.opts()));
  family
    .command('export')
    .description('print all families, or those named, for another machine; the samples are not in it')
    .argument('[name...]')
    .option('--out <file>', 'write to a new file instead')
    .action(async (names: string[], options: { out?: string }) =>
      (await import('./run.ts')).exportFamilies(names, { ...program.opts(), ...options }),
    );
  family
    .command('import')
    .description('add exported families to those that are here')
    .argument('<file...>')
    .action(async (files: string[]) => (await import('./run.ts')).importFamilies(files, program.opts()));
}
