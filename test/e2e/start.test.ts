import { spawn } from 'node:child_process';
import { appendFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { collectNotifications } from '../support/app.ts';
import { extractCodeBlocks, extractCommands, getMissingResource, runExample } from '../support/doc-examples.ts';
import { EICAR } from '../support/samples.ts';
import { isConfined, Sandbox } from '../support/sandbox.ts';

async function runNpmStart(sandbox: Sandbox, env: NodeJS.ProcessEnv) {
  const npm = spawn('npm', ['start', '--', ...sandbox.cliOptions], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  npm.stderr.on('data', (text) => (sandbox.stderrText += text));
  onTestFinished(async () => {
    npm.kill();
    await expect.poll(() => sandbox.listEvents('action:agent-stopped')).toHaveLength(1);
  });
  await sandbox.waitUntilReady();
}

test.each([
  ['with no display', { DISPLAY: '', WAYLAND_DISPLAY: '' }, /There is no display/],
  // A mirror that fetch refuses by itself, so that nothing is contacted.
  [
    'when Electron cannot be downloaded',
    { ELECTRON_OVERRIDE_DIST_PATH: '', ELECTRON_MIRROR: 'none://', force_no_cache: 'true' },
    /could not be downloaded \(.+\)/,
  ],
  ['when Electron cannot run', { ELECTRON_OVERRIDE_DIST_PATH: '/nonexistent' }, /Electron could not open/],
])('%s, npm start says so and monitors in the terminal', async (_name, env, reason) => {
  const sandbox = new Sandbox();
  await runNpmStart(sandbox, env);
  expect(sandbox.stderrText).toMatch(new RegExp(`${reason.source}.*, so Picket runs in this terminal`));
});

// The defaults watch everything, so this runs only where the home, /etc and the processes are disposable.
test.runIf(isConfined)(
  "with the defaults, npm start opens Picket quietly, it notices EICAR in Downloads, and the README's examples work",
  async () => {
    const sandbox = new Sandbox();
    sandbox.cliOptions.splice(2);
    // The examples use the default data directory.
    symlinkSync(sandbox.dataDirectory, join(sandbox.rootDirectory, 'picket'));
    await runNpmStart(sandbox, {});
    expect(await sandbox.listAlerts('notified:true')).toEqual([]);

    const downloadPath = join(homedir(), 'Downloads', 'try-picket.com');
    writeFileSync(downloadPath, EICAR);
    onTestFinished(() => rmSync(downloadPath));
    appendFileSync(join(homedir(), '.bashrc'), 'run-something\n');
    await sandbox.waitForAlert('.bashrc');
    await expect
      .poll(() => collectNotifications().map(({ summary }) => summary))
      .toContain('A malicious file was found: try-picket.com');

    const eicarExample = extractCodeBlocks('README.md', 'sh').find((block) => block.includes('EICAR'))!;
    onTestFinished(() => rmSync('/tmp/eicar.com'));
    expect(await runExample(eicarExample)).toBeUndefined();
    await sandbox.waitForAlert('path:/tmp/eicar.com verdict:malicious');
    const env = { ...process.env, XDG_DATA_HOME: sandbox.rootDirectory };
    for (const line of extractCommands('README.md').filter((command) => !getMissingResource(command)))
      expect.soft(await runExample(line, { env }), line).toBeUndefined();
  },
  120_000,
);
