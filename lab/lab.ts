import { Command, Option } from 'commander';
import { UserError } from '../electron/common/errors.ts';
import { addDetectionCommands } from './detection/commands.ts';
import { addFamilyCommands } from './families/commands.ts';
import { reportOutliers } from './outliers.ts';
import { addPeCommands } from './pe/commands.ts';
import { addTrafficCommands } from './traffic/commands.ts';
import { reportVaasi } from './vaasi.ts';

const lab = new Command('npm run lab --').description('Trains and evaluates on the data sets in PICKET_DATA.');
addPeCommands(lab);
lab.command('outliers').description('compare the outlier detectors with scikit-learn').action(reportOutliers);
addDetectionCommands(lab);
addTrafficCommands(lab);
addFamilyCommands(lab);
lab
  .command('vaasi')
  .description("print the VAASI paper's table on BATADAL")
  .addOption(
    new Option('--part <n>', 'which third of the days to attack; 1 was used for tuning')
      .choices(['0', '1', '2'])
      .default('0'),
  )
  .action(reportVaasi);

try {
  await lab.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  lab.error(error.message, { exitCode: 2 });
}
