import type { Command } from 'commander';
import { reportAttacks } from './attack-report.ts';
import { writeBenignTable } from './benign-corpus.ts';
import { reportBenign } from './benign-report.ts';
import { reportPaper } from './paper.ts';
import { reportReferences } from './references.ts';
import { trainPe } from './train.ts';
import { writeTrustRoots } from './trust-roots.ts';

export function addPeCommands(lab: Command): void {
  const addDirectoryOptions = (command: Command): Command =>
    command
      .option('--benign <dir>', 'your own harmless programs')
      .option('--malware <dir>', 'your own malware samples');
  addDirectoryOptions(lab.command('pe')).description("print the stacking paper's tables").action(reportPaper);
  addDirectoryOptions(lab.command('pe-train'))
    .description('train the PE stack and print the figures of its model card')
    .option('--out <file>', 'write a model for picket content add, and leave the shipped one alone')
    .option('--hold-out-tables', 'also train without each public table in turn')
    .action(trainPe);
  lab.command('pe-attack').description('attack the stack before and after its hardening').action(reportAttacks);
  lab
    .command('pe-corpus <dir>')
    .description('fetch the benign packages and tabulate their headers')
    .action(writeBenignTable);
  lab
    .command('pe-benign <dir>')
    .description('run picket scan on the publishers that training never saw')
    .option('--split <name>', 'train, to choose thresholds without a look at the test split', 'test')
    .action(reportBenign);
  lab
    .command('pe-references <dir>')
    .description("compare with EMBER's vectors and with osslsigncode")
    .action(reportReferences);
  lab
    .command('pe-roots <dir>')
    .description("rebuild the pinned roots from a .NET SDK's trustedroots")
    .action(writeTrustRoots);
}
