// The scanner's startup dominates a small scan, so it is spawned while the CLI is still loading.
import { launchScannerEarly } from '../agent/scanner/scanner-launch.ts';

const OPTIONS_WITH_VALUES = ['--data', '--config'];

const args = process.argv.slice(2);
const command = args.find((arg, index) => !arg.startsWith('-') && !OPTIONS_WITH_VALUES.includes(args[index - 1]!));
if (command === 'scan') launchScannerEarly();
