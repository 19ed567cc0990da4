import { spawnSync } from 'node:child_process';
import { getEntryPoint } from '../../electron/instance/paths.ts';
import type { ScanResult } from '../../electron/protocol/events/record.ts';
import { getDataPath } from '../data.ts';
import { withTemporaryDirectory } from '../temporary-directory.ts';

export function getAddEmberCommand(): string[] {
  return ['content', 'add', getDataPath('pe/ember2024-model')];
}

/** Runs `setupCommands` and then the built `picket scan`, in a temporary instance. */
export function runScan(paths: string[], setupCommands: string[][]): ScanResult[] {
  return withTemporaryDirectory((dataDirectory) => {
    const runPicket = (...args: string[]): string =>
      spawnSync(process.execPath, [getEntryPoint('picket'), '--data', dataDirectory, '--json', ...args], {
        encoding: 'utf8',
        maxBuffer: 2 ** 30,
        stdio: ['ignore', 'pipe', 'inherit'],
      }).stdout;
    for (const command of setupCommands) runPicket(...command);
    const lines = runPicket('scan', ...paths).split('\n');
    return lines.filter(Boolean).map((line) => JSON.parse(line) as ScanResult);
  });
}
