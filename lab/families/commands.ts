import type { Command } from 'commander';
import { resolve } from 'node:path';
import { writeCommonText } from './common-text.ts';
import { trainNetworks } from './networks.ts';
import { reportOneShot } from './one-shot-report.ts';
import { calibrateFamilies } from './open-set.ts';
import { reportReleases } from './release-report.ts';

export function addFamilyCommands(lab: Command): void {
  lab
    .command('families')
    .description('N-way one-shot accuracy on malware families that were held out')
    .action(reportOneShot);
  lab
    .command('families-train <dir>')
    .description('train the Siamese networks on the benign packages and the malware images; needs tfjs-node')
    .action(trainNetworks);
  lab
    .command('families-calibrate <dir>')
    .description('weigh the network, TLSH and shared text, and set the threshold')
    .action(calibrateFamilies);
  lab
    .command('families-releases <dir>')
    .description('teach picket 20 harmless programs, and scan their other releases and unrelated files')
    .action((corpus: string) => reportReleases(resolve(corpus)));
  lab
    .command('families-text <dir>')
    .description('rebuild the bitmap of common text, which voids every taught family')
    .action(writeCommonText);
}
