import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openActionLog, runAction } from '../../electron/agent/response/action.ts';
import { controlProcess, PROCESS_ACTIONS } from '../../electron/agent/response/actions/control-process.ts';
import { QUARANTINE_FILE, RESTORE_FILE } from '../../electron/agent/response/actions/quarantine-file.ts';
import { getEntryPoint, locateInstance } from '../../electron/instance/paths.ts';
import { isLinux, runPicket } from '../support/sandbox.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';

function createFixture() {
  const instance = locateInstance({ data: createTemporaryDirectory() });
  const path = join(fs.realpathSync(createTemporaryDirectory()), 'sample');
  fs.writeFileSync(path, 'content');
  const listActions = () => openActionLog(instance).listActions();
  return {
    instance,
    path,
    listActions,
    listOutcomes: () => listActions().map(({ action, status }) => `${action} ${status}`),
    getLastUndoData: () => listActions().at(-1)!.undoData as never,
    runCli: (...args: string[]) => runPicket([...args, '--data', instance.data]),
  };
}

test('a quarantine and a restore are undone from the undo data in the log', async () => {
  const { instance, path, runCli, listOutcomes, getLastUndoData } = createFixture();
  await runCli('quarantine', 'add', path);
  await QUARANTINE_FILE.undo!(getLastUndoData(), { instance });
  expect(fs.readFileSync(path, 'utf8')).toBe('content');
  const restoreUndoData = getLastUndoData();
  fs.writeFileSync(path, 'edited');
  await expect(RESTORE_FILE.undo!(restoreUndoData, { instance })).rejects.toThrow('Content has changed');
  fs.writeFileSync(path, 'content');
  await RESTORE_FILE.undo!(restoreUndoData, { instance });
  expect(fs.existsSync(path)).toBe(false);
  await runCli('quarantine', 'delete', (getLastUndoData() as { id: string }).id);
  await expect(runAction(QUARANTINE_FILE, { path: instance.database }, { instance })).rejects.toThrow("Picket's own");
  expect(listOutcomes()).toEqual([
    'file-quarantined succeeded',
    'file-restored succeeded',
    'file-quarantined failed',
    'file-quarantined succeeded',
    'quarantine-deleted succeeded',
    'file-quarantined refused',
  ]);
});

test.runIf(isLinux)('a suspension is undone from the undo data in the log, and an end has none', async () => {
  const { instance, runCli, listOutcomes, getLastUndoData } = createFixture();
  const child = spawn('sleep', ['60']);
  onTestFinished(() => void child.kill('SIGKILL'));
  const isStopped = () => fs.readFileSync(`/proc/${child.pid}/status`, 'utf8').includes('(stopped)');
  await runCli('process', 'suspend', String(child.pid));
  await expect.poll(isStopped).toBe(true);
  await PROCESS_ACTIONS.suspend.undo!(getLastUndoData(), { instance });
  await expect.poll(isStopped).toBe(false);
  await controlProcess('end', `${child.pid}-1`, undefined, { instance });
  await controlProcess('end', String(child.pid), undefined, { instance });
  await expect.poll(() => child.signalCode).toBe('SIGKILL');
  expect(getLastUndoData()).toBeUndefined();
  expect(listOutcomes()).toEqual([
    'process-suspended succeeded',
    'process-resumed succeeded',
    'process-ended refused',
    'process-ended succeeded',
  ]);
});

test.runIf(isLinux)('an automatic quarantine that is killed leaves its intent and the original file', async () => {
  const { instance, path, listActions } = createFixture();
  fs.truncateSync(path, 2 ** 32);
  const worker = spawn(process.execPath, [getEntryPoint('picket'), 'quarantine', 'worker', '--data', instance.data]);
  onTestFinished(() => void worker.kill('SIGKILL'));
  worker.stdin.end(JSON.stringify({ files: [{ path, sha256: '0'.repeat(64) }] }));
  await expect.poll(listActions, { interval: 10, timeout: 10_000 }).toHaveLength(1);
  worker.kill('SIGKILL');
  await once(worker, 'exit');
  expect(listActions()).toMatchObject([{ status: 'started', automatic: true, file: { path } }]);
  expect(fs.statSync(path).size).toBe(2 ** 32);
});

test('an action runs, with a warning, if the log cannot be written', async () => {
  const { instance, path, runCli } = createFixture();
  fs.writeFileSync(join(instance.data, 'actions'), 'not a directory');
  expect(await runCli('quarantine', 'add', path)).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('Cannot append to the action log'),
  });
  expect(fs.existsSync(path)).toBe(false);
});
