import { loadConfig } from '../../../agent/config/config.ts';
import { checkFiles } from '../../../agent/sensors/file/check.ts';
import { openForReading } from '../../../agent/store/database.ts';
import { lockInstance } from '../../../agent/store/instance-lock.ts';
import { openForWriting } from '../../../agent/store/open-for-writing.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { UserError } from '../../../common/errors.ts';
import { isAlert, type PicketRecord } from '../../../protocol/events/record.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import { formatDiff, formatRecords } from '../../format.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  ProgressLine,
  type CommonOptions,
} from '../../output.ts';

const INDENT = ' '.repeat(10);

function formatDifference(record: PicketRecord): string {
  if (isAlert(record)) return formatRecords([record]);
  const { event, file, picket, error } = record;
  const notes = [
    ...(picket?.changes ?? []),
    ...(picket?.persistence?.entries.slice(0, 5).map(({ text }) => text) ?? []),
    ...(picket?.update ? [`This came with an update of ${picket.update}.`] : []),
    ...(error ? [error.message] : []),
  ];
  const style = event.action === 'created' ? 'green' : event.action === 'deleted' ? 'red' : 'yellow';
  const heading = `${applyColor(style, event.action.padEnd(8))}  ${escapeControlCharacters(file!.path)}\n`;
  return (
    heading +
    notes.map((note) => `${INDENT}${escapeControlCharacters(note)}\n`).join('') +
    formatDiff(picket?.diff, INDENT)
  );
}

/** A running agent owns the baseline. The command then opens it read-only, and --accept goes through the agent. */
export async function runCheck(options: CommonOptions & { accept?: boolean }): Promise<void> {
  exitWhenOutputFails();
  process.umask(0o077);
  const { json, accept: shouldAccept = false } = options;
  const instance = locateInstance(options);
  const config = loadConfig(instance);
  const agent = await RpcClient.open(instance);
  if (agent && !(await agent.call('status', {})).ready)
    throw new UserError('The agent is paused, or still taking its baseline. Try again when it is ready.');
  const releaseLock = agent ? undefined : lockInstance(instance);
  const database = agent
    ? openForReading(instance.database)!
    : openForWriting(instance.database, (openedDatabase) => openedDatabase);

  const progress = new ProgressLine(!json);
  let differenceCount = 0;
  const { fileCount, unreadableCount, newRootCount, problems } = await checkFiles(config, instance, database, {
    shouldAccept,
    onProgress: (count) => progress.showText(`Checking… ${formatCount(count, 'file')} so far`),
    onRecords(records) {
      if (records.length === 0) return;
      differenceCount += records.length;
      progress.clear();
      process.stdout.write(json ? formatJsonLines(records) : records.map(formatDifference).join(''));
    },
  });
  progress.clear();
  if (shouldAccept) await agent?.call('rehash', {});
  agent?.close();
  database.close();
  releaseLock?.();

  if (agent && newRootCount > 0)
    problems.push(
      `The running agent has other settings, so ${formatCount(newRootCount, 'place')} of these have no baseline.`,
    );
  for (const problem of problems) console.error(`picket: ${escapeControlCharacters(problem)}`);
  if (unreadableCount > 0) console.error(`${formatCount(unreadableCount, 'path')} could not be read.`);
  process.exitCode =
    differenceCount > 0 && !shouldAccept
      ? EXIT_CODE.findings
      : problems.length > 0
        ? EXIT_CODE.error
        : EXIT_CODE.success;
  if (json) return;
  if (newRootCount === config.files.watch.length && !agent)
    console.log(`Recorded the baseline of ${formatCount(fileCount, 'file')}.`);
  else if (differenceCount === 0) console.log(`Checked ${formatCount(fileCount, 'file')}: nothing has changed.`);
  else
    console.log(
      `\nChecked ${formatCount(fileCount, 'file')}: ${formatCount(differenceCount, 'difference')}${shouldAccept ? ', now accepted.' : '. To accept, add --accept.'}`,
    );
}
