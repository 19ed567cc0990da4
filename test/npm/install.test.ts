// Installs from npm's two sources, outside the checkout.
import { execFile, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { createTemporaryDirectory } from '../support/temporary-directory.ts';
import { EICAR } from '../support/samples.ts';
import { terminateProcess, parseLines, Sandbox } from '../support/sandbox.ts';

/** The environment without the variables that npm and Vitest add. */
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV|VITEST)/.test(name)));
env.PATH = env.PATH!.replace(/[^:]*node_modules[^:]*:/g, '');
const runNpm = (cwd: string, ...args: string[]) => promisify(execFile)('npm', args, { cwd, env });

async function packTarball() {
  const directory = createTemporaryDirectory();
  const { stdout } = await runNpm(getPackagePath(), 'pack', '--silent', '--pack-destination', directory);
  return join(directory, stdout.trim());
}

test.each([
  ['the packed tarball', packTarball],
  ['a git URL, at the last commit', async () => `git+${pathToFileURL(getPackagePath()).href}`],
])('npm install of %s gives a picket that monitors and scans', async (_name, getSource) => {
  const projectDirectory = createTemporaryDirectory();
  writeFileSync(join(projectDirectory, 'package.json'), '{}');
  await runNpm(projectDirectory, 'install', await getSource());
  const picketPath = join(projectDirectory, 'node_modules', '.bin', 'picket');
  const sandbox = new Sandbox();
  const agent = spawn(picketPath, ['agent', ...sandbox.cliOptions], { stdio: 'inherit', env, cwd: projectDirectory });
  onTestFinished(() => terminateProcess(agent).then(() => {}));
  await sandbox.waitUntilReady();
  const samplePath = join(sandbox.watchedDirectory, 'eicar.com');
  writeFileSync(samplePath, EICAR);
  const runJsonCommand = (...args: string[]) =>
    promisify(execFile)(picketPath, [...args, '--json', ...sandbox.cliOptions], { env, cwd: projectDirectory })
      .catch((error) => error)
      .then(({ stdout }) => parseLines(stdout));
  await expect
    .poll(() => runJsonCommand('alerts', 'verdict:malicious'))
    .toMatchObject([{ file: { path: samplePath } }]);
  expect(await runJsonCommand('scan', samplePath)).toMatchObject([{ picket: { verdict: 'malicious' } }]);
});
