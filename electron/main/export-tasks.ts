import { createWriteStream, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { app, dialog, type BrowserWindow } from 'electron';
import { formatCsv } from '../instance/export/csv.ts';
import { renderIncidentReport } from '../instance/export/incident-report.ts';
import { iteratePages } from '../instance/paging.ts';
import type { TaskParams, TaskResult } from '../protocol/rpc/desktop-tasks.ts';
import { describeError, UserError } from '../common/errors.ts';
import { toEscapedJson } from '../common/text.ts';
import { formatLocalTime } from '../common/time.ts';
import type { Supervisor } from './supervisor.ts';

/** Writes to a temporary file and renames it, so that an existing file is replaced atomically. */
async function saveWithDialog(
  window: BrowserWindow,
  defaultFileName: string,
  chunks: Iterable<string> | AsyncIterable<string>,
): Promise<string | undefined> {
  const { canceled, filePath } = await dialog.showSaveDialog(window, {
    defaultPath: join(app.getPath('downloads'), defaultFileName),
  });
  if (canceled || !filePath) return undefined;
  const temporaryPath = `${filePath}.${process.pid}.part`;
  try {
    await pipeline(chunks, createWriteStream(temporaryPath, { flags: 'wx', mode: 0o600 }));
    renameSync(temporaryPath, filePath);
    return filePath;
  } catch (error) {
    rmSync(temporaryPath, { force: true });
    throw new UserError(`Cannot save ${filePath}: ${describeError(error).replace(/\.$/, '')}.`);
  }
}

export async function exportRecords(
  window: BrowserWindow,
  supervisor: Supervisor,
  { filter, format }: TaskParams<'exportRecords'>,
): Promise<TaskResult<'exportRecords'>> {
  let recordCount = 0;
  async function* generateChunks(): AsyncGenerator<string> {
    // Without the byte order mark, Excel does not decode the file as UTF-8.
    if (format === 'csv') yield `\ufeff${formatCsv([], true)}`;
    for await (const { records } of iteratePages(supervisor, { ...filter, limit: Infinity })) {
      recordCount += records.length;
      yield format === 'csv'
        ? formatCsv(records, false)
        : records.map((record) => `${toEscapedJson(record)}\n`).join('');
    }
  }
  const path = await saveWithDialog(
    window,
    `picket-history-${formatLocalTime(new Date().toISOString()).slice(0, 10)}.${format}`,
    generateChunks(),
  );
  return path ? { path, records: recordCount } : null;
}

export async function exportIncident(
  window: BrowserWindow,
  supervisor: Supervisor,
  { incident }: TaskParams<'exportIncident'>,
): Promise<TaskResult<'exportIncident'>> {
  const report = renderIncidentReport(await supervisor.call('incident', { incident }));
  const path = await saveWithDialog(window, `picket-incident-${incident}.html`, [report]);
  return path ? { path } : null;
}
