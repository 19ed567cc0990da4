import { Option, type Command } from 'commander';
import type { FleetOptions } from './run.ts';

const CLUSTER_OPTIONS = {
  'url <url>': 'the OpenSearch server',
  'index <prefix>': "what the indices' names start with (default: picket)",
  'username <name>': 'an account on the server',
  'password-file <file>': 'holds its password',
  'api-key-file <file>': 'holds an encoded Elasticsearch API key',
  'ca-file <file>': "the authority that signed the server's certificate",
  'cert-file <file>': 'a client certificate',
  'key-file <file>': 'its key',
};

export function registerFleetCommand(program: Command): void {
  const fleet = program.command('fleet').description('ask the OpenSearch server that agents forward to');
  for (const [flags, description] of Object.entries(CLUSTER_OPTIONS)) {
    const variable = `PICKET_FLEET_${flags.split(' ')[0]!.toUpperCase().replaceAll('-', '_')}`;
    fleet.addOption(new Option(`--${flags}`, description).env(variable));
  }
  const getFleetOptions = (): FleetOptions => ({ ...program.opts(), ...fleet.opts() });
  fleet
    .command('setup')
    .description('install the index template and the queries; do this before agents send')
    .option('--shards <n>', "the number of shards for each day's events", '1')
    .action(async ({ shards }: { shards: string }) =>
      (await import('./run.ts')).installFleetTemplate(shards, getFleetOptions()),
    );
  fleet
    .command('incidents')
    .description('list the open incidents of every machine, the worst first')
    .action(async () => (await import('./run.ts')).listOpenIncidents(getFleetOptions()));
  fleet
    .command('silent')
    .description('list the machines whose heartbeats have stopped')
    .option('--since <time>', 'silent since this time at least', '15m')
    .action(async ({ since }: { since: string }) =>
      (await import('./run.ts')).listSilentHosts(since, getFleetOptions()),
    );
  fleet
    .command('hash')
    .description('list the machines that have seen a file')
    .argument('<hash>', 'its SHA-256')
    .action(async (hash: string) => (await import('./run.ts')).findHash(hash, getFleetOptions()));
}
