import { resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { runAction, type ResponseAction } from '../../../agent/response/action.ts';
import {
  DELETE_QUARANTINED_FILE,
  QUARANTINE_FILE,
  RESTORE_FILE,
  type FileTarget,
} from '../../../agent/response/actions/quarantine-file.ts';
import { quarantineTarget } from '../../../agent/response/automatic-quarantine.ts';
import { Quarantine } from '../../../agent/response/quarantine.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { findAllRecords } from '../../../instance/paging.ts';
import { locateInstance, type Instance } from '../../../instance/paths.ts';
import { describeError, getErrorCode, UserError } from '../../../common/errors.ts';
import type { Stored } from '../../../protocol/events/record.ts';
import {
  describeOtherLinks,
  formatRestoreMessage,
  type QuarantinedFile,
  type QuarantineTarget,
} from '../../../protocol/response.ts';
import { formatCount, escapeControlCharacters } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';
import {
  EXIT_CODE,
  exitWhenOutputFails,
  formatJsonLines,
  applyColor,
  writeOutput,
  type CommonOptions,
} from '../../output.ts';

/** Runs and records `action` on each target, continuing after a failure. None runs if the history cannot be written. */
async function runFileActions<Target, UndoData>(
  instance: Instance,
  options: CommonOptions,
  action: ResponseAction<Target, QuarantinedFile, UndoData>,
  targets: Target[],
  formatters: { formatFailure(path: string, error: unknown): string; formatSuccess(file: QuarantinedFile): string },
): Promise<void> {
  exitWhenOutputFails();
  // Fails before any file is modified if the agent is unresponsive.
  await RpcClient.fetchStatus(instance);
  const { withWriter } = await import('../../store-writer.ts');
  await withWriter(instance, async (writer) => {
    for (const target of targets) {
      const subject = action.getSubject(target);
      const response = { action: action.name, file: { path: subject.file!.path }, incident: subject.incident };
      const file = await runAction(action, target, { instance }).catch(async (error: unknown) => {
        console.error(`picket: ${escapeControlCharacters(formatters.formatFailure(response.file.path, error))}`);
        process.exitCode = EXIT_CODE.error;
        await writer.call('recordResponse', { ...response, error: describeError(error) });
      });
      if (!file) continue;
      await writer.call('recordResponse', { ...response, file: { path: file.path, sha256: file.sha256 } });
      await writeOutput(
        options.json ? formatJsonLines([file]) : `${escapeControlCharacters(formatters.formatSuccess(file))}\n`,
      );
    }
  });
}

async function getFileRecord(instance: Instance, text: string): Promise<Stored & Required<Pick<Stored, 'file'>>> {
  const sequence = /^\d{1,15}$/.test(text) ? Number(text) : 0;
  const { withReader } = await import('../../store-client.ts');
  const [record] =
    (await withReader(instance, (reader) =>
      findAllRecords(reader, { after: sequence - 1, before: sequence + 1, limit: 1 }),
    )) ?? [];
  if (!record?.file) throw new UserError(`There is no record ${text} that is about a file.`);
  return { ...record, file: record.file };
}

export interface AddOptions extends CommonOptions {
  record?: string[];
  stdin?: boolean;
}

/** The window and the agent send JSON, since arguments cannot carry a path that is not UTF-8. */
async function readTargetsFromStdin(): Promise<QuarantineTarget[]> {
  const { TASKS } = await import('../../../protocol/rpc/desktop-tasks.ts');
  const input = TASKS.quarantine.params.safeParse(await json(process.stdin).catch(() => undefined)).data;
  if (!input) throw new UserError('Standard input must be JSON of the form {"files": [{"path", "sha256"}]}.');
  return input.files;
}

async function getRecordTarget(instance: Instance, sequence: string): Promise<QuarantineTarget> {
  const { file, picket, message } = await getFileRecord(instance, sequence);
  if (!file.hash)
    throw new UserError(`Record ${sequence} has no file.hash to compare the file with. Give the file's path instead.`);
  return { path: file.path, sha256: file.hash.sha256, incident: picket?.incident, reason: message };
}

/** Prints one result a line. The agent records them, so this works while the history cannot be written. */
export async function runAutomaticQuarantine(options: CommonOptions): Promise<void> {
  const instance = locateInstance(options);
  for (const target of await readTargetsFromStdin())
    await writeOutput(formatJsonLines([await quarantineTarget(instance, target)]));
}

export async function addToQuarantine(paths: string[], options: AddOptions): Promise<void> {
  const { record: sequences = [], stdin } = options;
  if (paths.length + sequences.length === 0 && !stdin)
    throw new UserError('Name a file, or give --record with the number of its alert.');
  const instance = locateInstance(options);
  const targets: FileTarget[] = [
    ...paths.map((path) => ({ path: resolve(path) })),
    ...(stdin ? await readTargetsFromStdin() : []),
  ];
  for (const sequence of sequences) {
    const target = await getRecordTarget(instance, sequence);
    const isDuplicate = targets.some(
      ({ path, sha256 = target.sha256 }) => path === target.path && sha256 === target.sha256,
    );
    if (!isDuplicate) targets.push(target);
  }
  await runFileActions(instance, options, QUARANTINE_FILE, targets, {
    formatFailure: (path, error) => `Cannot quarantine ${path}: ${describeError(error)}.`,
    formatSuccess: (file) =>
      `Quarantined ${file.path}.${describeOtherLinks(file)} To undo: picket quarantine restore ${file.id}`,
  });
}

export async function restoreFromQuarantine(ids: string[], options: CommonOptions & { to?: string }): Promise<void> {
  if (options.to !== undefined && ids.length > 1) throw new UserError('--to takes one file at a time.');
  const instance = locateInstance(options);
  const quarantine = new Quarantine(instance);
  const destinationPath = options.to && resolve(options.to);
  const targets = ids.map((id) => ({ file: quarantine.findFile(id), destinationPath }));
  await runFileActions(instance, options, RESTORE_FILE, targets, {
    formatFailure: (path, error) =>
      `Cannot restore ${path}: ${getErrorCode(error) === 'ENOENT' ? 'its folder is gone' : describeError(error)}. It stays in quarantine.`,
    formatSuccess: formatRestoreMessage,
  });
}

export async function deleteFromQuarantine(ids: string[], options: CommonOptions): Promise<void> {
  const instance = locateInstance(options);
  const quarantine = new Quarantine(instance);
  const files = ids.map((id) => quarantine.findFile(id));
  await runFileActions(instance, options, DELETE_QUARANTINED_FILE, files, {
    formatFailure: (path, error) => `Cannot delete the quarantined ${path}: ${describeError(error)}.`,
    formatSuccess: ({ path }) => `Deleted the quarantined ${path} for good.`,
  });
}

export async function listQuarantine(options: CommonOptions): Promise<void> {
  exitWhenOutputFails();
  const files = new Quarantine(locateInstance(options)).listFiles();
  if (options.json) return writeOutput(formatJsonLines(files));
  for (const { id, quarantined, path, size } of files)
    await writeOutput(
      `${id}  ${applyColor('dim', formatLocalTime(quarantined))}  ${escapeControlCharacters(path)}  ${applyColor('dim', formatCount(size, 'byte'))}\n`,
    );
  if (files.length === 0) console.error('Nothing is in quarantine.');
}
