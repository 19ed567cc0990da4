// Signs rpms, the apt repository and the checksums with the key in PICKET_GPG_KEY.
import { hash } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../electron/common/errors.ts';
import { PUBLISHER, type Release } from './release.ts';
import { runTool } from './tools.ts';

const CHECKSUMS_FILE = 'SHA256SUMS';
const PUBLIC_KEY_FILE = 'picket.asc';
/** Regenerated on each run, so that no stale checksum or signature remains in the output directory. */
const INDEX_FILES = ['Packages', 'Release', 'InRelease', PUBLIC_KEY_FILE, CHECKSUMS_FILE, `${CHECKSUMS_FILE}.asc`];

/**
 * Imports the key into a temporary keyring, which is deleted when `sign` returns. Without a key, `sign` is not called.
 */
function withSigningKey({ workDirectory }: Release, sign: (gpgHome: string, fingerprint: string) => void): void {
  const { PICKET_GPG_KEY: key, PICKET_GPG_PASSPHRASE: passphrase = '' } = process.env;
  if (!key) return;
  const gpgHome = mkdtempSync(join(workDirectory, 'gpg-'));
  writeFileSync(join(gpgHome, 'passphrase'), passphrase);
  const settings = ['batch', 'pinentry-mode loopback', `passphrase-file ${gpgHome}/passphrase`, 'digest-algo SHA256'];
  writeFileSync(join(gpgHome, 'gpg.conf'), settings.join('\n'));
  try {
    runTool('gpg', ['--homedir', gpgHome, '--import'], { input: existsSync(key) ? readFileSync(key) : key });
    const listing = runTool('gpg', ['--homedir', gpgHome, '--with-colons', '--list-secret-keys']);
    const fingerprint = /^fpr:+(\w+):/m.exec(listing)?.[1];
    if (!fingerprint) throw new UserError('PICKET_GPG_KEY holds no private key. Use: gpg --armor --export-secret-keys');
    sign(gpgHome, fingerprint);
  } finally {
    runTool('gpgconf', ['--homedir', gpgHome, '--kill', 'all']);
    rmSync(gpgHome, { recursive: true, force: true });
  }
}

export function signRpm(release: Release, path: string): void {
  withSigningKey(release, (gpgHome, fingerprint) => {
    const macros = [`_gpg_path ${gpgHome}`, `_gpg_name ${fingerprint}`, '__gpg /usr/bin/gpg'];
    runTool('rpmsign', [...macros.flatMap((macro) => ['--define', macro]), '--addsign', path]);
  });
}

/** Writes the index of a flat apt repository, which any static web server can serve. */
function indexDebs({ outputDirectory, developmentTimestamp }: Release): void {
  writeFileSync(
    join(outputDirectory, 'Packages'),
    runTool('apt-ftparchive', ['packages', '.'], { cwd: outputDirectory }),
  );
  const fields = { Origin: PUBLISHER, Label: developmentTimestamp ? 'Picket development builds' : 'Picket' };
  const options = Object.entries(fields).map(([name, value]) => `-oAPT::FTPArchive::Release::${name}=${value}`);
  writeFileSync(
    join(outputDirectory, 'Release'),
    runTool('apt-ftparchive', [...options, 'release', '.'], { cwd: outputDirectory }),
  );
}

export function signOutputDirectory(release: Release): void {
  const { outputDirectory } = release;
  for (const name of INDEX_FILES) rmSync(join(outputDirectory, name), { force: true });
  const files = readdirSync(outputDirectory, { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? [entry.name] : [],
  );
  const hasDebs = files.some((name) => name.endsWith('.deb'));
  if (hasDebs) indexDebs(release);
  const lines = files.sort().map((name) => `${hash('sha256', readFileSync(join(outputDirectory, name)))}  ${name}\n`);
  writeFileSync(join(outputDirectory, CHECKSUMS_FILE), lines.join(''));
  withSigningKey(release, (gpgHome) => {
    const runGpg = (...args: string[]): string =>
      runTool('gpg', ['--homedir', gpgHome, '--armor', ...args], { cwd: outputDirectory });
    runGpg('--output', PUBLIC_KEY_FILE, '--export');
    runGpg('--detach-sign', CHECKSUMS_FILE);
    if (hasDebs) runGpg('--output', 'InRelease', '--clearsign', 'Release');
  });
}
