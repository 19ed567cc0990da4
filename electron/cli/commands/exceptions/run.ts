import { locateInstance } from '../../../instance/paths.ts';
import { UserError } from '../../../common/errors.ts';
import type { Exception } from '../../../protocol/events/exception.ts';
import { escapeControlCharacters, truncateText } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';
import { exitWhenOutputFails, formatJsonLines, applyColor, writeOutput, type CommonOptions } from '../../output.ts';
import { readExceptions } from '../../store-client.ts';

function formatException({ id, created, message, covers }: Exception): string {
  const terms = Object.entries({ ...covers, facts: undefined }).flatMap(([name, value]) =>
    value ? `      ${applyColor('dim', name.padEnd(9))} ${escapeControlCharacters(truncateText(value, 300))}\n` : [],
  );
  return `${String(id).padStart(4)}  ${applyColor('bold', escapeControlCharacters(message))}  ${applyColor('dim', formatLocalTime(created))}\n${terms.join('')}`;
}

async function printExceptions(exceptions: Exception[], { json }: CommonOptions, emptyMessage: string): Promise<void> {
  if (json) return writeOutput(formatJsonLines(exceptions.map((exception) => ({ ...exception, lessons: undefined }))));
  await writeOutput(exceptions.map(formatException).join(''));
  console.error(
    exceptions.length > 0
      ? '\nAn alert is expected only if all of these are the same. To undo: picket exceptions remove ID'
      : emptyMessage,
  );
}

export async function listExceptions(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  await printExceptions(await readExceptions(locateInstance(options)), options, 'There are no exceptions.');
}

export async function expectIncident(incident: string, options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const { withWriter } = await import('../../store-writer.ts');
  const addedExceptions = await withWriter(locateInstance(options), (writer) =>
    writer.call('expect', { incident, through: Number.MAX_SAFE_INTEGER }),
  );
  await printExceptions(addedExceptions, options, 'All of this incident is expected already.');
}

export async function removeExceptions(ids: string[], options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const invalidId = ids.find((id) => !/^\d{1,15}$/.test(id));
  if (invalidId !== undefined)
    throw new UserError(`"${invalidId}" is not an exception's number. See: picket exceptions`);
  const { withWriter } = await import('../../store-writer.ts');
  await withWriter(locateInstance(options), async (writer) => {
    for (const id of ids.map(Number)) {
      await writer.call('removeException', { id });
      await writeOutput(options.json ? formatJsonLines([{ id, removed: true }]) : `Removed exception ${id}.\n`);
    }
  });
}
