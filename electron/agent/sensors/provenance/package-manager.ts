/** The package database's record of a path. */
export interface PackagedFile {
  package: string;
  /** Absent for directories and symbolic links. */
  digest?: { algorithm: string; hex: string };
  /** When the package's files were last installed. */
  installTime: number;
}

export interface PackageManager {
  /** Changes whenever the database does. */
  getRevision(): string;
  /** Whether an installation is in progress. */
  isBusy(): boolean;
  /** Every packaged file that lies under one of `roots`, by its canonical path. */
  listFiles(roots: string[]): Map<string, PackagedFile>;
  /** Matches the suffix of the temporary files that it writes and then renames. */
  temporarySuffix: RegExp;
}

/** Normalizes merged-/usr aliases: a package can list /bin/ls for /usr/bin/ls, or the reverse. */
export function toCanonicalPath(path: string): string {
  return path.replace(/^\/usr(?=\/(s?bin|lib\w*)(\/|$))/, '');
}
