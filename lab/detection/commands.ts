import type { Command } from 'commander';
import { addReports } from '../report-command.ts';
import { reportAttacks } from './attacks.ts';
import { reportLaptop } from './laptop.ts';
import { reportOneLiners } from './one-liners.ts';
import { reportPoisoning } from './poisoning.ts';
import { reportSequences } from './sequences.ts';
import { reportSplices } from './splices.ts';
import { reportTimeSeries } from './time-series.ts';

const REPORTS: Record<string, () => void> = {
  laptop: reportLaptop,
  splices: reportSplices,
  attacks: reportAttacks,
  'one-liners': reportOneLiners,
  'time-series': reportTimeSeries,
  sequences: reportSequences,
  poisoning: reportPoisoning,
};

export function addDetectionCommands(lab: Command): void {
  addReports(lab.command('detection').description('run the rules and learned behaviour on recordings'), REPORTS);
}
