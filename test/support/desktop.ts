// Gives the tests' X display a real tray and a real notification server.
import { execFileSync, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

export async function setup() {
  const processes = [
    spawn('trayer', ['--edge', 'top', '--align', 'right', '--widthtype', 'pixel', '--width', '40'], {
      stdio: 'ignore',
    }),
    spawn('dunst', { stdio: 'ignore' }),
  ];
  await sleep(500);
  execFileSync('dunstctl', ['count']);
  return () => processes.forEach((child) => child.kill());
}
