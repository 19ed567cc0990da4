import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { app, BrowserWindow } from 'electron';
import type { Supervisor } from './supervisor.ts';

/**
 * An upgrade replaces the executable of a running app and restarts the service last, so a reconnection triggers the
 * check.
 */
export function restartAfterUpgrade(supervisor: Supervisor): void {
  const getExecutableInode = (): number | undefined => statSync(process.execPath, { throwIfNoEntry: false })?.ino;
  const initialInode = getExecutableInode();
  let lastPhase = supervisor.state.phase;
  let isRestarting = false;
  supervisor.on('state', ({ phase }) => {
    const hasFinishedStarting = lastPhase === 'starting' && phase !== 'starting';
    lastPhase = phase;
    if (!hasFinishedStarting || isRestarting || (getExecutableInode() ?? initialInode) === initialInode) return;
    isRestarting = true;
    const args = process.argv.slice(1).filter((argument) => argument !== '--hidden');
    if (BrowserWindow.getAllWindows().length === 0) args.push('--hidden');
    // Not `app.relaunch`, which runs the old executable again.
    app.releaseSingleInstanceLock();
    spawn(process.execPath, args, { detached: true, stdio: 'ignore' }).unref();
    app.quit();
  });
}
