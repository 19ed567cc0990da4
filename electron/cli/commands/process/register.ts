import type { Command } from 'commander';
import { PROCESS_VERBS } from '../../../protocol/response.ts';

const PROCESS_HELP = {
  suspend: 'freeze a process and all that it started',
  resume: 'let a suspended process and all that it started go on',
  end: 'end a process and all that it started, at once',
};

export function registerProcessCommand(program: Command): void {
  const processes = program.command('process').description('suspend, resume or end a process tree');
  for (const verb of PROCESS_VERBS) {
    processes
      .command(verb)
      .description(PROCESS_HELP[verb])
      .argument('<process>', 'its process.entity_id, which no later process can have, or its pid')
      .option('--incident <id>', 'the incident to record it in')
      .action(async (target: string, options: { incident?: string }) =>
        (await import('./run.ts')).actOnProcess(verb, target, { ...program.opts(), ...options }),
      );
  }
}
