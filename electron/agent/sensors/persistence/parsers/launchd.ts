import { tryOrUndefined } from '../../../../common/errors.ts';
import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { addUnparsedFallback, createCommandFact, type SourceFile } from './parser.ts';
import { assertSize, markupLibraries } from './markup.ts';

/** `plist` has no option to stop its XML parser from logging syntax errors, which quote the file. */
function parsePlist(content: Buffer): unknown {
  const { error, warn } = console;
  console.error = console.warn = (): void => {};
  try {
    return markupLibraries!.plist.parse(content);
  } finally {
    Object.assign(console, { error, warn });
  }
}

/** Returns the job's command line, or '' if it has none. `content` is XML, binary or OpenStep, nested at most 512 deep. */
function parseLaunchdCommand(content: Buffer): string {
  assertSize(content.length);
  const job = parsePlist(content) as { Program?: unknown; ProgramArguments?: unknown };
  const values = [job.Program, job.ProgramArguments].flat().filter((value) => typeof value === 'string');
  // A binary list can reference one string many times.
  assertSize(values.reduce((size, value) => size + value.length, 0));
  const commandArgs = values.map((value) => value.trim());
  // The first argument usually repeats the program.
  return [...new Set(commandArgs.slice(0, 2)), ...commandArgs.slice(2)].join(' ');
}

export function parseLaunchdJob({ path, content }: SourceFile): PersistenceFact[] {
  if (!path.endsWith('.plist')) return [];
  const command = tryOrUndefined(() => parseLaunchdCommand(content));
  return addUnparsedFallback(command ? [createCommandFact('boot-or-login', command)] : []);
}
