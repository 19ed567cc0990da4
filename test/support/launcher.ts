// The root of a sandbox's process tree. It spawns each command that it receives over IPC, and replies with the PID.
import { spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { getPackagePath } from '../../electron/instance/paths.ts';

const LAUNCHER_SCRIPT = `
  const children = [];
  process.on('message', ([program, ...args]) => {
    const child = require('node:child_process').spawn(program, args, { stdio: 'ignore' });
    children.push(child);
    process.send(child.pid);
  });
  process.on('disconnect', () => { children.forEach((child) => child.kill('SIGKILL')); process.exit(); });`;

/** Returns the path of a copy of the dynamic loader at `loaderPath`, named `node`. */
function copyLoader(loaderPath: string) {
  const bytes = readFileSync(loaderPath);
  const directory = getPackagePath('node_modules', '.cache', `launcher-${hash('sha256', bytes).slice(0, 16)}`);
  if (!existsSync(directory)) {
    mkdirSync(dirname(directory), { recursive: true });
    const temporaryDirectory = mkdtempSync(`${directory}-`);
    writeFileSync(join(temporaryDirectory, 'node'), bytes, { mode: 0o755 });
    chmodSync(temporaryDirectory, 0o755);
    try {
      renameSync(temporaryDirectory, directory);
    } catch (error) {
      // Another worker may have created `directory` first.
      if (!existsSync(directory)) throw error;
      rmSync(temporaryDirectory, { recursive: true });
    }
  }
  return join(directory, 'node');
}

/**
 * Each new agent scans the launcher's executable. Node's 150 MB would cost a second of CPU, twice the agent's start.
 * So on Linux the dynamic loader runs Node, and the executable that the agent sees is the loader's 200 kB.
 */
function getNodeCommand() {
  const memoryMap = process.platform === 'linux' ? readFileSync('/proc/self/maps', 'utf8') : '';
  const loaderPath = /\/\S*\/ld-[^/\s]+$/m.exec(memoryMap)?.[0];
  return loaderPath ? [copyLoader(loaderPath), process.execPath] : [process.execPath];
}

const [NODE_EXECUTABLE, ...NODE_ARGUMENTS] = getNodeCommand();

export function spawnLauncher() {
  return spawn(NODE_EXECUTABLE, [...NODE_ARGUMENTS, '-e', LAUNCHER_SCRIPT], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
}
