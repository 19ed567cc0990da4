import type { Command } from 'commander';
import { configureExpectCommand } from '../exceptions/register.ts';

const REVIEW_COMMANDS = [
  ['review', 'acknowledged', 'acknowledge incidents, so that they no longer ask for attention'],
  ['resolve', 'resolved', 'mark incidents as dealt with'],
] as const;

export function registerIncidentsCommand(program: Command): void {
  const incidents = program.command('incidents').description('list, read and review incidents');
  incidents
    .command('list', { isDefault: true })
    .description('show the incidents that wait for review')
    .option('--all', 'also those that are reviewed or never asked for it')
    .action(async (options: { all?: boolean }) =>
      (await import('./run.ts')).listIncidents({ ...program.opts(), ...options }),
    );
  incidents
    .command('show')
    .description("print an incident's alerts, oldest first")
    .argument('<id>')
    .option('--html', 'print its whole story as one HTML page')
    .action(async (id: string, options: { html?: boolean }) =>
      (await import('./run.ts')).showIncident(id, { ...program.opts(), ...options }),
    );
  for (const [name, state, help] of REVIEW_COMMANDS) {
    incidents
      .command(name)
      .description(help)
      .argument('[id...]')
      .option('--all', 'all that wait for review')
      .action(async (ids: string[], options: { all?: boolean }) =>
        (await import('./run.ts')).reviewIncidents(ids, state, { ...program.opts(), ...options }),
      );
  }
  incidents
    .command('reopen')
    .description('make incidents wait for review again')
    .argument('<id...>')
    .action(async (ids: string[]) => (await import('./run.ts')).reviewIncidents(ids, 'open', program.opts()));
  incidents
    .command('note')
    .description('add a note to an incident')
    .argument('<id>')
    .argument('<text...>')
    .action(async (id: string, words: string[]) =>
      (await import('./run.ts')).addIncidentNote(id, words.join(' '), program.opts()),
    );
  configureExpectCommand(incidents.command('expect').argument('<id>'), program);
}
