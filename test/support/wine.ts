import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const resolveDrivePath = (...segments: string[]) => join(process.env.WINEPREFIX!, 'drive_c', ...segments);

/** Creates a temporary Wine prefix, and returns a function that removes it. */
export function createWinePrefix() {
  if (!process.env.PICKET_WINDOWS_INPUTS || !process.env.PICKET_CONFINED)
    throw new Error(
      'The Wine tests need PICKET_WINDOWS_INPUTS and PICKET_CONFINED. See docs/developer/development.md.',
    );
  const prefix = mkdtempSync(join(tmpdir(), 'picket-wine-'));
  Object.assign(process.env, {
    WINEPREFIX: prefix,
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mscoree,mshtml=',
    DISPLAY: '',
  });
  execFileSync('wine', ['winecfg', '-v', 'win10'], { stdio: 'ignore' });
  return () => {
    execFileSync('wine', ['wineboot', '--kill'], { stdio: 'ignore' });
    rmSync(prefix, { recursive: true, force: true, maxRetries: 10 });
  };
}

let outputCount = 0;
/** Output goes to a file, because a pipe can fail under Wine. */
export function startInWine(...command: string[]) {
  const outputPath = resolveDrivePath(`output-${process.pid}-${++outputCount}`);
  const descriptor = openSync(outputPath, 'w');
  const child = spawn('wine', command, { stdio: ['ignore', descriptor, descriptor] });
  closeSync(descriptor);
  return { child, readOutput: () => readFileSync(outputPath, 'utf8') };
}

export async function runInWine(...command: string[]) {
  const { child, readOutput } = startInWine(...command);
  const [status] = await once(child, 'exit');
  return { status, text: readOutput() };
}
