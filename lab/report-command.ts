import type { Command } from 'commander';

/** Makes `command` run the `reports` named in its arguments, or all of them by default. */
export function addReports(command: Command, reports: Record<string, () => void>): void {
  const reportNames = Object.keys(reports);
  command.addArgument(command.createArgument('[name...]', 'all, unless some are named').choices(reportNames));
  command.action((names: string[]) => (names.length > 0 ? names : reportNames).forEach((name) => reports[name]!()));
}
