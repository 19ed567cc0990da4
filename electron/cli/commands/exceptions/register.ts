import type { Command } from 'commander';

/** `exceptions add` and `incidents expect` are two names for one command. */
export function configureExpectCommand(command: Command, program: Command): void {
  command
    .description("make a narrow exception for each of an incident's alerts, and teach the models")
    .action(async (incident: string) => (await import('./run.ts')).expectIncident(incident, program.opts()));
}

export function registerExceptionsCommand(program: Command): void {
  const exceptions = program.command('exceptions').description('manage what has been called expected');
  exceptions
    .command('list', { isDefault: true })
    .description('show the exceptions and what each covers')
    .action(async () => (await import('./run.ts')).listExceptions(program.opts()));
  configureExpectCommand(exceptions.command('add').argument('<incident>'), program);
  exceptions
    .command('remove')
    .description('undo exceptions, and what they taught')
    .argument('<id...>')
    .action(async (ids: string[]) => (await import('./run.ts')).removeExceptions(ids, program.opts()));
}
