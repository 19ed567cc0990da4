import { existsSync, readFileSync } from 'node:fs';
import { app, dialog, type BrowserWindow } from 'electron';
import type { Instance } from '../instance/paths.ts';
import { TASKS, type CommandTask, type Task, type TaskParams, type TaskResult } from '../protocol/rpc/desktop-tasks.ts';
import { tryOrUndefined } from '../common/errors.ts';
import { parseParams } from '../protocol/rpc/requests.ts';
import { runCommandTask } from './command-tasks.ts';
import { exportIncident, exportRecords } from './export-tasks.ts';
import { getFileStates } from './file-states.ts';
import type { Notifier } from './notifier.ts';
import type { PreferenceStore } from './preferences.ts';
import type { Supervisor } from './supervisor.ts';
import type { UserScan } from './user-scan.ts';

export type TaskRunner = (window: BrowserWindow, message: unknown) => unknown;

type TaskHandlers = {
  [T in Exclude<Task, CommandTask>]: (
    window: BrowserWindow,
    params: TaskParams<T>,
  ) => TaskResult<T> | Promise<TaskResult<T>>;
};

async function choosePath(window: BrowserWindow, { pathKind }: TaskParams<'choosePath'>): Promise<string | null> {
  if (pathKind === 'new-file') return (await dialog.showSaveDialog(window, {})).filePath || null;
  return (
    (await dialog.showOpenDialog(window, { properties: [pathKind === 'file' ? 'openFile' : 'openDirectory'] }))
      .filePaths[0] ?? null
  );
}

function isRunning(pid: number): boolean {
  return /^State:\s+[RSD]/m.test(tryOrUndefined(() => readFileSync(`/proc/${pid}/status`, 'utf8')) ?? '');
}

export function createTaskRunner(
  instance: Instance,
  supervisor: Supervisor,
  preferences: PreferenceStore,
  notifier: Notifier,
  scan: UserScan,
): TaskRunner {
  const handlers: TaskHandlers = {
    preferences: (_, changes) => preferences.applyChanges(changes),
    choosePath,
    exportRecords: (window, params) => exportRecords(window, supervisor, params),
    exportIncident: (window, params) => exportIncident(window, supervisor, params),
    getFileStates: (_, { files }) => getFileStates(files),
    getRunningPids: (_, { pids }) => pids.filter(isRunning),
    async sendTestAlert() {
      const results = (await runCommandTask(instance, 'selftest', { live: true })) as TaskResult<'selftest'>;
      const { trigger, arrived: hasPassed, alert } = results.find(({ detector }) => detector === 'agent') ?? {};
      return { trigger, notification: hasPassed ? await notifier.getOutcome(alert!) : undefined };
    },
    // Electron returns the home directory if there is no documents directory.
    getDocumentDirectories: () =>
      [app.getPath('documents')].filter((directory) => directory !== app.getPath('home') && existsSync(directory)),
    startScan: (_, { paths }) => scan.start(paths),
    async chooseAndScan(window, { pathKind }) {
      const { filePaths } = await dialog.showOpenDialog(window, {
        buttonLabel: 'Scan',
        properties: [pathKind === 'files' ? 'openFile' : 'openDirectory', 'multiSelections'],
      });
      scan.start(filePaths);
    },
    stopScan: () => scan.stop(),
  };
  return (window, message) => {
    const { task, params } = message as { task: Task; params: unknown };
    const parsedParams = parseParams(TASKS, task, params);
    return task in handlers
      ? handlers[task as keyof TaskHandlers](window, parsedParams as never)
      : runCommandTask(instance, task as CommandTask, parsedParams as never);
  };
}
