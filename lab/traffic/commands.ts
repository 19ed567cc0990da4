import type { Command } from 'commander';
import { addReports } from '../report-command.ts';
import { isAttackerReported, reportEpisodes } from './episodes.ts';
import { reportAttacks, reportDrift, reportPadding, reportPoisoning } from './frame-reports.ts';

const REPORTS = {
  attacks: reportAttacks,
  episodes: reportEpisodes,
  drift: reportDrift,
  poisoning: reportPoisoning,
  padding: (): void => reportPadding(isAttackerReported),
};

export function addTrafficCommands(lab: Command): void {
  addReports(lab.command('traffic').description('run the traffic detectors and their baselines on captures'), REPORTS);
}
