// `npm start`: builds Picket and opens it, or says why it cannot and monitors in the terminal.
import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { getEntryPoint, getPackagePath } from '../electron/instance/paths.ts';
import { describeError } from '../electron/common/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../electron/common/time.ts';
import { buildBundles } from './bundle.ts';

const DOWNLOAD_TIMEOUT_MS = 10 * MINUTE_MS;
/** An Electron exit within this time is a failed launch: a missing library, sandbox or display. */
const STARTUP_WINDOW_MS = 10 * SECOND_MS;

const require = createRequire(import.meta.url);
const options = process.argv.slice(2);
const parentPid = process.ppid;
let child: ChildProcess | undefined;
let isInterrupted = false;

function handleInterrupt(): void {
  // On Windows, `kill` terminates the child at once, and the console has already sent it Ctrl+C.
  if (!isInterrupted && process.platform !== 'win32') child?.kill('SIGTERM');
  isInterrupted = true;
}

async function runChild(executable: string, args: string[], env: NodeJS.ProcessEnv): Promise<number | NodeJS.Signals> {
  // npm runs scripts in the package, but paths in the options are relative to where the user typed them.
  if (isInterrupted) return 0;
  child = spawn(executable, [...args, ...options], { stdio: 'inherit', env, cwd: process.env.INIT_CWD });
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code ?? signal;
}

function fetchElectron(): string {
  if (!process.env.ELECTRON_OVERRIDE_DIST_PATH) {
    console.error('Getting Electron ready. The first time, this downloads about 100 MB.');
    const installerPath = require.resolve('electron/install.js');
    const { status, stderr, error } = spawnSync(process.execPath, [installerPath], {
      encoding: 'utf8',
      timeout: DOWNLOAD_TIMEOUT_MS,
    });
    const cause = error?.message ?? /^\w*Error\b.*/m.exec(stderr)?.[0] ?? stderr.trim();
    if (status !== 0) throw new Error(`Electron's binary could not be downloaded (${cause})`);
  }
  return require('electron') as string;
}

async function openApp(): Promise<void> {
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (process.platform === 'linux' && !DISPLAY && !WAYLAND_DISPLAY) throw new Error('There is no display');
  const electronPath = fetchElectron();
  // Editors built on Electron leave ELECTRON_RUN_AS_NODE set in their terminals.
  const env = { ...process.env, PICKET_NODE: process.execPath, ELECTRON_RUN_AS_NODE: undefined };
  const startTime = performance.now();
  const exitStatus = await runChild(
    electronPath,
    [...(process.getuid?.() === 0 ? ['--no-sandbox'] : []), getPackagePath()],
    env,
  ).catch(describeError);
  if (exitStatus === 0 || isInterrupted) return;
  if (performance.now() - startTime < STARTUP_WINDOW_MS)
    throw new Error(
      `Electron could not open (${typeof exitStatus === 'number' ? `status ${exitStatus}` : exitStatus})`,
    );
  process.exitCode = 2;
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, handleInterrupt);
// A signal sent to npm reaches only the intermediate shell, so poll for that shell's exit.
setInterval(() => process.ppid !== parentPid && handleInterrupt(), SECOND_MS).unref();
await buildBundles();
try {
  await openApp();
} catch (error) {
  console.error(`${describeError(error)}, so Picket runs in this terminal, with no window or tray icon.`);
  process.exitCode = (await runChild(process.execPath, [getEntryPoint('picket'), 'agent'], process.env)) === 0 ? 0 : 2;
}
