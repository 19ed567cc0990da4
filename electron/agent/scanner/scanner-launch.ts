// Keep the imports minimal: `picket scan` runs this module before it loads anything else.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { getEntryPoint, getPackagePath } from '../../instance/paths.ts';

const MAX_HEAP_MEGABYTES = 768;

export type ScannerProcess = ChildProcessByStdio<Writable, Readable, null>;

let earlyProcess: ScannerProcess | undefined;

function spawnScanner(): ScannerProcess {
  // Node's permission model denies the scanner every other file, the network, and new processes.
  const readPermissions = ['dist', 'resources'].map((directory) => `--allow-fs-read=${getPackagePath(directory, '*')}`);
  const flags = ['--permission', ...readPermissions, '--no-warnings', `--max-old-space-size=${MAX_HEAP_MEGABYTES}`];
  return spawn(process.execPath, [...flags, getEntryPoint('scanner')], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {},
    windowsHide: true,
  });
}

/** The caller must call `acquireScannerProcess` or exit. A spawn error is ignored, because the retry reports it. */
export function launchScannerEarly(): void {
  const clearEarlyProcess = (): void => (earlyProcess = undefined);
  earlyProcess = spawnScanner().on('error', clearEarlyProcess).on('exit', clearEarlyProcess);
}

export function acquireScannerProcess(): ScannerProcess {
  const child = earlyProcess ?? spawnScanner();
  earlyProcess = undefined;
  return child;
}
