// Each `register.ts` imports its `run.ts` only when the command runs, which keeps startup quick.
import { Command } from 'commander';
import { version } from '../../package.json';
import { UserError } from '../common/errors.ts';
import { registerAgentCommand } from './commands/agent/register.ts';
import { registerCheckCommand } from './commands/check/register.ts';
import { registerContentCommand } from './commands/content/register.ts';
import { registerDoctorCommand } from './commands/doctor/register.ts';
import { registerExceptionsCommand } from './commands/exceptions/register.ts';
import { registerFamilyCommand } from './commands/family/register.ts';
import { registerFleetCommand } from './commands/fleet/register.ts';
import { registerHistoryCommands } from './commands/history/register.ts';
import { registerIncidentsCommand } from './commands/incidents/register.ts';
import { registerPauseCommands } from './commands/pause/register.ts';
import { registerPolicyCommand } from './commands/policy/register.ts';
import { registerProcessCommand } from './commands/process/register.ts';
import { registerQuarantineCommand } from './commands/quarantine/register.ts';
import { registerReplayCommand } from './commands/replay/register.ts';
import { registerRobustnessCommand } from './commands/robustness/register.ts';
import { registerScanCommand } from './commands/scan/register.ts';
import { registerSelftestCommand } from './commands/selftest/register.ts';
import { registerServiceCommand } from './commands/service/register.ts';
import { registerStatusCommand } from './commands/status/register.ts';
import { registerVerifyCommand } from './commands/verify/register.ts';

/** An unset shell variable gives an empty value, which would select the current directory or no checkpoint. */
function rejectEmptyOptions(command: Command): void {
  const emptyOption = command.options.find((option) => command.getOptionValue(option.attributeName()) === '');
  if (emptyOption) throw new UserError(`${emptyOption.long} is empty.`);
}

export const program = new Command('picket')
  .description('Watches files, processes and connections on this computer, and says when something is wrong.')
  .version(version)
  .option('--data <dir>', 'the folder of a self-contained instance')
  .option('--config <file>', 'the configuration (default: config.yaml in the data folder)')
  .option('--json', 'print JSON Lines')
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', '\nExit status: 0 nothing found, or done; 1 something found; 2 error.')
  .showHelpAfterError('For the commands and options, add --help.')
  .hook('preAction', (root, command) => [root, command].forEach(rejectEmptyOptions))
  .exitOverride();

// `--help` lists the commands in this order.
registerAgentCommand(program);
registerStatusCommand(program);
registerHistoryCommands(program);
registerScanCommand(program);
registerContentCommand(program);
registerCheckCommand(program);
registerReplayCommand(program);
registerIncidentsCommand(program);
registerExceptionsCommand(program);
registerQuarantineCommand(program);
registerProcessCommand(program);
registerPauseCommands(program);
registerFamilyCommand(program);
registerRobustnessCommand(program);
registerServiceCommand(program);
registerVerifyCommand(program);
registerSelftestCommand(program);
registerDoctorCommand(program);
registerPolicyCommand(program);
registerFleetCommand(program);
