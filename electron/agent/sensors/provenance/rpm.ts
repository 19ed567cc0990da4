import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isWithinDirectory } from '../../../instance/raw-path.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { toCanonicalPath, type PackagedFile, type PackageManager } from './package-manager.ts';

const ALGORITHMS_BY_HEX_LENGTH: Record<number, string> = { 32: 'md5', 40: 'sha1', 64: 'sha256', 128: 'sha512' };

function runRpm(...args: string[]): string {
  return execFileSync('rpm', args, {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    timeout: 60_000,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
}

/** Throws if this system has no rpm. */
export function createRpmManager(): PackageManager {
  const databaseDirectory = runRpm('--eval', '%{_dbpath}').trim();
  // Reading the database touches its shared-memory files, so only those that a write changes count.
  const listDataFiles = (): string[] =>
    tryOrUndefined(() => readdirSync(databaseDirectory))?.filter((name) =>
      /^(rpmdb\.sqlite(-wal)?|Packages(\.db)?)$/.test(name),
    ) ?? [];
  return {
    getRevision: () =>
      listDataFiles()
        .map((name) => statSync(`${databaseDirectory}/${name}`, { throwIfNoEntry: false }))
        .map((stats) => stats?.size && stats.mtimeMs)
        .join(),
    isBusy: () =>
      tryOrUndefined(() =>
        readFileSync('/proc/locks', 'utf8').includes(`:${statSync(`${databaseDirectory}/.rpm.lock`).ino} `),
      ) ?? false,
    listFiles(roots) {
      const files = new Map<string, PackagedFile>();
      for (const line of runRpm(
        '--query',
        '--all',
        '--queryformat',
        '[%{=NAME}\\t%{=INSTALLTIME}\\t%{FILEDIGESTS}\\t%{FILENAMES}\\n]',
      ).split('\n')) {
        const [name = '', installSeconds, hex = '', path = ''] = line.split('\t');
        if (
          !roots.some(
            (root) => isWithinDirectory(root, path) || isWithinDirectory(toCanonicalPath(root), toCanonicalPath(path)),
          )
        )
          continue;
        const algorithm = ALGORITHMS_BY_HEX_LENGTH[hex.length];
        files.set(toCanonicalPath(path), {
          package: name,
          installTime: 1000 * Number(installSeconds),
          digest: algorithm ? { algorithm, hex } : undefined,
        });
      }
      return files;
    },
    temporarySuffix: /(;[\da-f]{8}|\.rpm(new|save|orig))$/,
  };
}
