// Distinguishes updates from tampering, by the package manager's digests or by a signature that the OS verifies.
import { existsSync } from 'node:fs';
import { getPlatform } from '../../../../native/platform.ts';
import { createLazyGetter } from '../../../common/lazy.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import type { FileEntry } from '../../core/file-entry.ts';
import { createLogger } from '../../core/logger.ts';
import { createDpkgManager } from './dpkg.ts';
import { toCanonicalPath, type PackagedFile, type PackageManager } from './package-manager.ts';
import { createRpmManager } from './rpm.ts';

/** A package manager records a file shortly after writing it, and its temporary files can exist for a whole upgrade. */
const GRACE_PERIODS_MS = { duringInstall: 30 * SECOND_MS, temporaryFile: 60 * MINUTE_MS };
/** A symbolic link has no digest. It counts as packaged if it was created within this time before the installation. */
const LINK_WINDOW_MS = 5 * MINUTE_MS;

const logger = createLogger('provenance');

const getPackageManager = createLazyGetter((): PackageManager | false => {
  if (!getPlatform().hasPackageDatabase) return false;
  const database = process.env.DPKG_ADMINDIR ?? '/var/lib/dpkg';
  return existsSync(`${database}/info`) ? createDpkgManager(database) : (tryOrUndefined(createRpmManager) ?? false);
});

let cachedIndex: { key: string; files: Map<string, PackagedFile> } | undefined;

function listPackagedFiles(packageManager: PackageManager, roots: string[]): Map<string, PackagedFile> {
  try {
    return packageManager.listFiles(roots);
  } catch (error) {
    logger.warn('Cannot read the package database', error);
    return new Map();
  }
}

export interface Provenance {
  /** The package that lists this path. */
  owner?: string;
  /** Set if the content matches the package's. */
  packaged?: true;
  /** How long to wait for the package database to confirm a change before reporting it. */
  gracePeriodMs?: number;
}

/**
 * A snapshot of the package database, read on first use. The shared index is rebuilt only when the database changes.
 */
export class PackageSnapshot {
  private readonly getSnapshot = createLazyGetter(() => {
    const packageManager = getPackageManager() as PackageManager;
    // Check this before reading the files: if the installation ends in between, they are already recorded.
    const isBusy = packageManager.isBusy();
    const key = `${packageManager.getRevision()} ${this.roots.join()}`;
    if (cachedIndex?.key !== key)
      cachedIndex = {
        key,
        files: listPackagedFiles(packageManager, this.roots),
      };
    return { busy: isBusy, files: cachedIndex.files, suffix: packageManager.temporarySuffix };
  });

  constructor(private readonly roots: string[]) {}

  /** `entry` is absent for a deleted path. `computeDigest` hashes the open file. */
  getProvenance(path: string, entry?: FileEntry, computeDigest?: (algorithm: string) => string): Provenance {
    if (!getPackageManager()) return {};
    const { busy: isBusy, files, suffix } = this.getSnapshot();
    const isTemporary = suffix.test(path);
    const file = files.get(toCanonicalPath(isTemporary ? path.replace(suffix, '') : path));
    const isBeingInstalled = /\.dpkg-(new|tmp)$/.test(path) && file !== undefined;
    if (isBeingInstalled || (isTemporary && isBusy)) return { gracePeriodMs: GRACE_PERIODS_MS.temporaryFile };
    if (file && entry && matchesPackage(file, entry, computeDigest)) return { owner: file.package, packaged: true };
    return {
      owner: isTemporary ? undefined : file?.package,
      gracePeriodMs: isBusy ? GRACE_PERIODS_MS.duringInstall : undefined,
    };
  }
}

function matchesPackage(
  { digest, installTime }: PackagedFile,
  { type, ctime }: FileEntry,
  computeDigest?: (algorithm: string) => string,
): boolean {
  if (digest) return computeDigest?.(digest.algorithm) === digest.hex;
  return (
    type === 'dir' || (type === 'symlink' && ctime <= installTime + SECOND_MS && ctime > installTime - LINK_WINDOW_MS)
  );
}

export function getVerifiedSigner(
  path: string,
  { format }: FileEntry,
  signerLookup = getPlatform().signerLookup,
): string | undefined {
  return format === signerLookup?.format ? signerLookup?.getSigner(path) : undefined;
}
