import { execFile, execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { assert } from 'vitest';

/** Runs `npm run package` with no signing keys in its environment other than `signingKeys`. */
export function runPackageScript(args: string[], signingKeys: NodeJS.ProcessEnv = {}) {
  const { PATH, HOME, ELECTRON_OVERRIDE_DIST_PATH } = process.env;
  const env = { PATH, HOME, ELECTRON_OVERRIDE_DIST_PATH, ...signingKeys };
  return new Promise<{ status: number; output: string }>((resolve) => {
    const child = execFile('npm', ['run', '-s', 'package', '--', ...args], { env }, (_error, stdout, stderr) =>
      resolve({ status: child.exitCode!, output: stdout + stderr }),
    );
  });
}

/** Returns the output directory, and functions that find a file in it by name pattern. */
export async function buildPackages(args: string[], signingKeys: NodeJS.ProcessEnv) {
  const directory = mkdtempSync(join(tmpdir(), 'picket-release-'));
  const { status, output } = await runPackageScript([...args, '--out', directory], signingKeys);
  assert.equal(status, 0, output);
  const findFileName = (pattern: RegExp) => readdirSync(directory).find((file) => pattern.test(file))!;
  return { directory, findFileName, findPath: (pattern: RegExp) => join(directory, findFileName(pattern)) };
}

export type BuiltPackages = Awaited<ReturnType<typeof buildPackages>>;

export function createTemporaryGpgKey() {
  const home = mkdtempSync(join(tmpdir(), 'picket-gpg-'));
  const passphrase = 'two words';
  const runGpg = (...args: string[]) =>
    execFileSync(
      'gpg',
      ['--homedir', home, '--batch', '--pinentry-mode=loopback', '--passphrase', passphrase, ...args],
      {
        encoding: 'utf8',
        stdio: 'pipe',
      },
    );
  runGpg('--quick-generate-key', 'Picket tests', 'rsa2048', 'sign', '1d');
  const key = runGpg('--armor', '--export-secret-keys');
  execFileSync('gpgconf', ['--homedir', home, '--kill', 'all']);
  return { PICKET_GPG_KEY: key, PICKET_GPG_PASSPHRASE: passphrase };
}
