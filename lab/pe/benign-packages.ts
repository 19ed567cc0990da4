// Present-day benign software, by publisher. A publisher belongs to one split, so the test split is new to the model.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describeError } from '../../electron/common/errors.ts';
import manifest from './benign-packages.json';

export type Split = keyof typeof manifest;

export interface BenignPackage {
  split: Split;
  publisher: string;
  registry: string;
  name: string;
  version: string;
}

const BENIGN_PACKAGES: BenignPackage[] = Object.entries(manifest).flatMap(([split, publishers]) =>
  Object.entries<string[]>(publishers).flatMap(([publisher, references]) =>
    references.map((reference) => {
      const [, registry = '', name = '', version = ''] = /^(\w+):(.+)=(.+)$/.exec(reference)!;
      return { split: split as Split, publisher, registry, name, version };
    }),
  ),
);

export function getPublisher(name: string): string {
  return BENIGN_PACKAGES.find((entry) => entry.name === name)!.publisher;
}

export function getPackageDirectory(corpus: string, { split, name, version }: BenignPackage): string {
  return join(corpus, split, `${name}-${version}`.replace(/[^\w.-]/g, '_'));
}

/** Unpacks a package. Nothing in it is run. */
function unpackPackage({ registry, name, version }: BenignPackage, cwd: string): void {
  const runCommand = (command: string, ...args: string[]): void =>
    void execFileSync(command, args, { cwd, stdio: 'pipe' });
  const getDownloadName = (): string => readdirSync(cwd)[0]!;
  if (registry === 'conda') {
    const options = ['--platform', 'win-64', '-c', 'conda-forge', '--no-deps', '--no-pyc'];
    runCommand('micromamba', 'create', '-y', '-p', join(cwd, 'files'), ...options, `${name}==${version}`);
  } else if (registry === 'npm') {
    runCommand('npm', 'pack', '--ignore-scripts', `${name}@${version}`);
    runCommand('tar', 'xzf', getDownloadName());
  } else {
    runCommand('apt-get', 'download', `${name}=${version}`);
    runCommand('dpkg-deb', '-x', getDownloadName(), 'files');
  }
}

/** Fetches the `packages` missing from `corpus`, and returns those that are available. */
export function fetchPackages(corpus: string, packages = BENIGN_PACKAGES): BenignPackage[] {
  return packages.filter((entry) => {
    const directory = getPackageDirectory(corpus, entry);
    if (existsSync(directory)) return true;
    const stagingDirectory = join(corpus, 'partial');
    rmSync(stagingDirectory, { recursive: true, force: true });
    mkdirSync(stagingDirectory, { recursive: true });
    mkdirSync(join(corpus, entry.split), { recursive: true });
    try {
      unpackPackage(entry, stagingDirectory);
      renameSync(stagingDirectory, directory);
      return true;
    } catch (error) {
      console.error(`Cannot fetch ${entry.name}: ${describeError(error).split('\n')[0]}`);
      return false;
    }
  });
}
