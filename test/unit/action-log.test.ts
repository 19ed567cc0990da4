import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ActionLog, MAX_SEGMENT_BYTES, type ActionLogEntry } from '../../electron/agent/response/action-log.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

function createEntry(id: string, path = '/a'): ActionLogEntry {
  return { id, time: new Date(0).toISOString(), action: 'file-quarantined', status: 'started', file: { path } };
}

test('the action log is bounded, and keeps the newest entries in order', () => {
  const directory = createTemporaryDirectory();
  const log = new ActionLog(directory);
  const ids = Array.from({ length: 120 }, (_, index) => String(index));
  for (const id of ids) log.appendEntry(createEntry(id, 'a'.repeat(MAX_SEGMENT_BYTES / 10)));
  const totalBytes = readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0);
  expect(totalBytes).toBeLessThan(4.1 * MAX_SEGMENT_BYTES);
  expect(log.listActions().map(({ id }) => id)).toEqual(ids.slice(-40));
});

test('a truncated line does not corrupt the entries around it', () => {
  const directory = createTemporaryDirectory();
  const log = new ActionLog(directory);
  const entries = [createEntry('first', '/line\nbreak\udcff'), createEntry('second')];
  log.appendEntry(entries[0]);
  appendFileSync(join(directory, '1.jsonl'), '\n{"id":"trunc');
  log.appendEntry(entries[1]);
  expect(log.listActions()).toEqual(entries);
});
