import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { HOST_PLATFORM } from '../../../instance/host-platform.ts';
import { createPathMatcher } from '../../../instance/path-patterns.ts';
import type { Instance } from '../../../instance/paths.ts';
import { isWithinDirectory } from '../../../instance/raw-path.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import type { Config } from '../../config/config.ts';
import type { WatchRoot } from '../../config/host-info.ts';
import { listOutputPaths } from '../../config/sink-file-names.ts';
import { excludesEntireRoot, isExplicitRootPattern } from './exclusions.ts';
import { getInspectionLevel, type MonitoringPolicy } from '../../core/file-entry.ts';

function getMaxLength(paths: IteratorObject<string>): number {
  return paths.reduce((length, path) => Math.max(length, path.length), 0);
}

/** Finds the members of `rootPaths` that contain a path, innermost first, at a cost that does not grow with its depth. */
export function createRootFinder(rootPaths: Iterable<string>): (path: string) => string[] {
  const roots = new Set(rootPaths);
  const maxLength = getMaxLength(roots.values());
  return (path) => {
    const containingRoots: string[] = [];
    let ancestor = path.slice(0, maxLength + 2);
    for (let previous = ''; ancestor !== previous; previous = ancestor, ancestor = dirname(ancestor))
      if (roots.has(ancestor)) containingRoots.push(ancestor);
    return containingRoots;
  };
}

/** The monitored paths and their policies. */
export class Scope {
  watchRoots: readonly WatchRoot[] = [];
  readonly patterns: string[];
  readonly baselineMegabytes: number;
  /** The integrity and persistence roots, whose files are checked against the package manager. */
  provenanceRoots: string[] = [];
  private readonly rootsByPath = new Map<string, WatchRoot[]>();
  private aliases: [realRootPath: string, configuredPath: string][] = [];
  private maxRootLength = 0;
  private findRoots = createRootFinder([]);
  private readonly matchers = new Map<string, (path: string) => boolean>();
  private readonly exclusions = new Map<
    string | undefined,
    { patterns: string[]; matchesPath: (path: string) => boolean }
  >();

  /** `ownDirectories` are those that Picket writes to. Monitoring them would cause an endless loop of events. */
  constructor(
    {
      watch,
      exclude,
      baselineMegabytes = Infinity,
    }: Pick<Config['files'], 'watch' | 'exclude'> & Partial<Config['files']>,
    private readonly ownDirectories: string[],
  ) {
    this.patterns = exclude;
    this.baselineMegabytes = baselineMegabytes;
    this.setWatchRoots(watch);
  }

  /** An unchanged root keeps its object identity. */
  setWatchRoots(watchRoots: readonly WatchRoot[]): void {
    const previousRoots = new Map(this.watchRoots.map((root) => [JSON.stringify(root), root]));
    const watch = (this.watchRoots = watchRoots.map((root) => previousRoots.get(JSON.stringify(root)) ?? root));
    this.rootsByPath.clear();
    this.exclusions.clear();
    this.provenanceRoots = watch.filter(getInspectionLevel).map(({ path }) => path);
    for (const watchRoot of watch) this.rootsByPath.getOrInsert(watchRoot.path, []).push(watchRoot);
    const aliasedRoots = HOST_PLATFORM.tracesRealPaths ? watch : [];
    this.aliases = aliasedRoots.map(({ path }) => [tryOrUndefined(() => realpathSync.native(path)) ?? path, path]);
    this.maxRootLength = getMaxLength(this.rootsByPath.keys());
    this.findRoots = createRootFinder(this.rootsByPath.keys());
  }

  isExcluded(path: string, rootPath = this.findRoots(path)[0]): boolean {
    return this.isOwnPath(path) || this.getExclusion(rootPath).matchesPath(path);
  }

  isOwnPath(path: string): boolean {
    return this.ownDirectories.some((directory) => isWithinDirectory(directory, path));
  }

  isMonitored(path: string): boolean {
    const [rootPath] = this.findRoots(path);
    return rootPath !== undefined && !this.isExcluded(path, rootPath);
  }

  /** The innermost watch root that contains `path`, or `path` itself if there is none. */
  getRootPath(path: string): string {
    return this.findRoots(path)[0] ?? path;
  }

  /** The exclude patterns that apply below `rootPath`. */
  getPatterns(rootPath: string): string[] {
    return this.getExclusion(rootPath).patterns;
  }

  /** A pattern that excludes this entire root, unless the root is a default one and the pattern names it. */
  findExcludingPattern({ path, optional }: WatchRoot): string | undefined {
    return this.getPatterns(path).find(
      (pattern) =>
        excludesEntireRoot(this.getMatcher([pattern]), path) && !(optional && isExplicitRootPattern(pattern, path)),
    );
  }

  getPolicy(path: string): MonitoringPolicy {
    const watchRoots = this.getContainingRoots(path);
    return {
      integrity: watchRoots.some(({ integrity }) => integrity),
      persistence: watchRoots.find(({ persistence }) => persistence)?.persistence,
    };
  }

  isWatchRoot(path: string): boolean {
    // The length test saves hashing a long path.
    return path.length <= this.maxRootLength && this.rootsByPath.has(path);
  }

  /** Maps a traced real path to its configured form, such as /private/tmp to /tmp. */
  toConfiguredPath(realPath: string): string {
    const [realRootPath = '', configuredPath = ''] =
      this.aliases.find(([directory]) => isWithinDirectory(directory, realPath)) ?? [];
    return configuredPath + realPath.slice(realRootPath.length);
  }

  private getMatcher(patterns: string[]): (path: string) => boolean {
    return this.matchers.getOrInsertComputed(JSON.stringify(patterns), () => createPathMatcher(patterns));
  }

  /** A pattern that would exclude an entire default persistence or integrity root applies only if it names that root. */
  private getExclusion(rootPath: string | undefined): { patterns: string[]; matchesPath: (path: string) => boolean } {
    return this.exclusions.getOrInsertComputed(rootPath, () => {
      const isProtected =
        rootPath !== undefined &&
        this.rootsByPath.get(rootPath)?.some((root) => root.optional && getInspectionLevel(root));
      const patterns = this.patterns.filter(
        (pattern) =>
          !isProtected ||
          !excludesEntireRoot(this.getMatcher([pattern]), rootPath) ||
          isExplicitRootPattern(pattern, rootPath),
      );
      return { patterns, matchesPath: this.getMatcher(patterns) };
    });
  }

  /** Innermost first. */
  private getContainingRoots(path: string): WatchRoot[] {
    return this.findRoots(path).flatMap((rootPath) => this.rootsByPath.get(rootPath)!);
  }
}

export function createScope({ files, forward }: Pick<Config, 'files' | 'forward'>, { data }: Instance): Scope {
  return new Scope(files, [
    data,
    tryOrUndefined(() => realpathSync(data)) ?? data,
    ...forward.to.flatMap(listOutputPaths),
  ]);
}
