import type { Command } from 'commander';
import type { ReplayOptions } from './run.ts';

export function registerReplayCommand(program: Command): void {
  program
    .command('replay')
    .description('run recorded events or packets through the detectors, learning from scratch, and print the alerts')
    .argument(
      '<file...>',
      "pcap, pcapng, or JSON Lines from picket events --json or with Sysmon's field names, plain or gzipped; - for standard input",
    )
    .option('--scores', 'print the anomaly score of each event or packet instead')
    .option(
      '--local <address>',
      'an address of the computer that made a capture (default: inferred); can be repeated',
      (address: string, previousValues: string[] | undefined) => [...(previousValues ?? []), address],
    )
    .option('--import', 'also add the events and alerts to the history')
    .action(async (files: string[], options: ReplayOptions) =>
      (await import('./run.ts')).replayFiles(files, { ...program.opts(), ...options }),
    );
}
