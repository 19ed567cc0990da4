// Reads dpkg's database, as dpkg(1) and deb-md5sums(5) describe it.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isWithinDirectory } from '../../../instance/raw-path.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { toCanonicalPath, type PackagedFile, type PackageManager } from './package-manager.ts';

function readTextOrEmpty(path: string): string {
  return tryOrUndefined(() => readFileSync(path, 'utf8')) ?? '';
}

export function createDpkgManager(databaseDirectory: string): PackageManager {
  const getModificationTime = (name: string): number =>
    statSync(`${databaseDirectory}/${name}`, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const listJournalFiles = (): string[] =>
    tryOrUndefined(() => readdirSync(`${databaseDirectory}/updates`).sort()) ?? [];

  const listFiles = (roots: string[]): Map<string, PackagedFile> => {
    const files = new Map<string, PackagedFile>();
    const canonicalRoots = roots.map(toCanonicalPath);
    const needles = canonicalRoots.includes('/usr') ? [...canonicalRoots, '/bin', '/sbin', '/lib'] : canonicalRoots;
    const isUnderRoots = (path: string): boolean => needles.some((root) => isWithinDirectory(root, path));
    // A prefilter that scans each list once. It can match extra paths, which `isUnderRoots` removes.
    const escapedRoots = needles.map((root) => RegExp.escape(root.replace(/\/$/, '')));
    const candidatePattern = new RegExp(`^(?:/usr)?(?:${escapedRoots.join('|')})(?:/.*)?$`, 'gm');
    const setDigest = (path: string, hex: string): void => {
      const file = files.get(toCanonicalPath(path));
      if (file) file.digest = { algorithm: 'md5', hex };
    };

    for (const name of readdirSync(`${databaseDirectory}/info`).filter((file) => file.endsWith('.list'))) {
      const paths = (readTextOrEmpty(`${databaseDirectory}/info/${name}`).match(candidatePattern) ?? [])
        .map(toCanonicalPath)
        .filter(isUnderRoots);
      if (paths.length === 0) continue;
      const owner: PackagedFile = {
        package: name.replace(/(:[\w-]+)?\.list$/, ''),
        installTime: getModificationTime(`info/${name}`),
      };
      for (const path of paths) files.set(path, { ...owner });
      for (const [, hex, path] of readTextOrEmpty(
        `${databaseDirectory}/info/${name.replace(/list$/, 'md5sums')}`,
      ).matchAll(/^(\w{32}) +\*?(.+)/gm))
        setDigest(`/${path}`, hex!);
    }
    // Configuration files have their digests in the status file, which the journal of a running dpkg amends.
    for (const name of ['status', ...listJournalFiles().map((entry) => `updates/${entry}`)]) {
      for (const [, path, hex] of readTextOrEmpty(`${databaseDirectory}/${name}`).matchAll(
        /^ (\/.+) ([\da-f]{32})(?: [a-z-]+)*$/gm,
      ))
        setDigest(path!, hex!);
    }
    return files;
  };

  return {
    getRevision: () => ['status', 'info', 'updates'].map(getModificationTime).join(),
    isBusy: () => listJournalFiles().length > 0,
    listFiles,
    temporarySuffix: /\.dpkg-(new|tmp|dist|old|remove|backup)$/,
  };
}
