import { Option, type Command } from 'commander';
import type { AddOptions } from './run.ts';

export function registerQuarantineCommand(program: Command): void {
  const quarantine = program.command('quarantine').description('hold files inert, and give them back');
  quarantine
    .command('add')
    .description('move files into quarantine')
    .argument('[path...]')
    .option(
      '--record <n>',
      'the file of the alert with this event.sequence, if it has not changed since; can be repeated',
      (sequence: string, previousValues: string[] | undefined) => [...(previousValues ?? []), sequence],
    )
    .addOption(new Option('--stdin').hideHelp())
    .action(async (paths: string[], options: AddOptions) =>
      (await import('./run.ts')).addToQuarantine(paths, { ...program.opts(), ...options }),
    );
  quarantine
    .command('worker', { hidden: true })
    .action(async () => (await import('./run.ts')).runAutomaticQuarantine(program.opts()));
  quarantine
    .command('list', { isDefault: true })
    .description('show what is in quarantine')
    .action(async () => (await import('./run.ts')).listQuarantine(program.opts()));
  quarantine
    .command('restore')
    .description('put files back as they were; overwrites nothing')
    .argument('<id...>')
    .option('--to <path>', 'another place for it')
    .action(async (ids: string[], options: { to?: string }) =>
      (await import('./run.ts')).restoreFromQuarantine(ids, { ...program.opts(), ...options }),
    );
  quarantine
    .command('delete')
    .description('delete quarantined files for good')
    .argument('<id...>')
    .action(async (ids: string[]) => (await import('./run.ts')).deleteFromQuarantine(ids, program.opts()));
}
