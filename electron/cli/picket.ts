import './early-scanner.ts';
import { CommanderError } from 'commander';
import { UserError } from '../common/errors.ts';
import { escapeControlCharacters } from '../common/text.ts';
import { EXIT_CODE } from './output.ts';
import { program } from './program.ts';

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? EXIT_CODE.success : EXIT_CODE.error);
  console.error(error instanceof UserError ? `picket: ${escapeControlCharacters(error.message)}` : error);
  process.exit(EXIT_CODE.error);
});
