import { constants } from 'node:fs';
import { access, stat } from 'node:fs/promises';
import { HOST_PLATFORM } from '../../../instance/host-platform.ts';
import { describeError, isNotFoundError } from '../../../common/errors.ts';
import { formatCount } from '../../../common/text.ts';
import { countUnwatchedHomes, type WatchRoot } from '../../config/host-info.ts';
import { PathResolver, RefusedLinkError } from '../../config/path-resolver.ts';
import { createLogger } from '../../core/logger.ts';
import type { Scope } from './scope.ts';

const FULL_DISK_ACCESS_ADVICE =
  ' Give the program that starts Picket Full Disk Access in System Settings, under Privacy & Security.';

const logger = createLogger('files');

export interface WatchRootState {
  watchRoot: WatchRoot;
  /** Changes when the path resolves to another file. */
  identity: string;
  /** Absent if the root is missing or inaccessible. */
  realPath?: string;
  isDirectory: boolean;
  problem?: string;
  isRefused?: boolean;
}

function findRefusal(path: string): RefusedLinkError | undefined {
  using resolver = new PathResolver();
  try {
    resolver.getHandle(path, path);
  } catch (error) {
    if (error instanceof RefusedLinkError) return error;
  }
  return undefined;
}

async function readRootState(watchRoot: WatchRoot, previousState: WatchRootState | undefined): Promise<WatchRootState> {
  const { path, optional } = watchRoot;
  try {
    const stats = await stat(path);
    const identity = `${stats.dev} ${stats.ino} ${stats.birthtimeMs} ${stats.mode}`;
    if (identity === previousState?.identity) return previousState;
    if (stats.isDirectory()) await access(path, constants.R_OK | constants.X_OK);
    using resolver = new PathResolver();
    return { watchRoot, identity, realPath: resolver.getHandle(path, path).realPath, isDirectory: stats.isDirectory() };
  } catch (cause) {
    // `stat` follows every link, so its error could reveal whether a name exists in a private directory.
    const error = findRefusal(path) ?? cause;
    const isRefused = error instanceof RefusedLinkError;
    const isDeniedByMacOs = HOST_PLATFORM.requiresFullDiskAccess && (error as NodeJS.ErrnoException).code === 'EPERM';
    const problem =
      isNotFoundError(error) && !isRefused
        ? `${path} does not exist. Picket will watch it as soon as it does.`
        : `${path} cannot be watched: ${describeError(error)}.${isDeniedByMacOs ? FULL_DISK_ACCESS_ADVICE : ''}`;
    if (isRefused && optional && problem !== previousState?.identity) logger.warn(problem);
    return {
      watchRoot,
      isRefused,
      identity: problem,
      isDirectory: false,
      problem: optional && !isDeniedByMacOs ? undefined : problem,
    };
  }
}

/** Reports the watch roots that the configuration implicitly leaves unmonitored. */
function listScopeProblems(scope: Scope): string[] {
  const problems = scope.watchRoots
    .filter(({ path, optional }) => !optional && scope.isOwnPath(path))
    .map(({ path }) => `${path} is not watched, because it is in Picket's data folder.`);
  for (const [pattern, roots] of Map.groupBy(scope.watchRoots, (root) => scope.findExcludingPattern(root))) {
    if (pattern === undefined) continue;
    const otherRootsText = roots.length > 1 ? ` and of ${formatCount(roots.length - 1, 'other place')}` : '';
    problems.push(`The pattern ${pattern} in files.exclude leaves out all of ${roots[0]!.path}${otherRootsText}.`);
  }
  const homeCount = scope.watchRoots.some(({ optional }) => optional) ? countUnwatchedHomes() : 0;
  if (homeCount > 0) problems.push(`There are too many homes, so ${formatCount(homeCount, 'home')} cannot be watched.`);
  return problems;
}

/** Tracks the existence and the real path of each watch root. */
export class WatchRootTracker {
  private readonly rootStates = new Map<WatchRoot, WatchRootState>();

  private scopeProblems: string[];

  constructor(private readonly scope: Scope) {
    this.scopeProblems = listScopeProblems(scope);
  }

  get accessibleCount(): number {
    return new Set(
      [...this.rootStates.values()].filter(({ realPath }) => realPath).map(({ watchRoot }) => watchRoot.path),
    ).size;
  }

  get problems(): string[] {
    const rootStates = [...this.rootStates.values()];
    const problems = [...this.scopeProblems, ...rootStates.flatMap(({ problem }) => problem ?? [])];
    // Every user of a service can read the status, so it names no path in a home.
    const refusedCount = rootStates.filter(({ isRefused, watchRoot }) => isRefused && watchRoot.optional).length;
    if (refusedCount > 0)
      problems.push(
        `${formatCount(refusedCount, 'default place')} cannot be watched, because a user's link leads to something that is not theirs. The agent's log names each link: add its target to files.watch and the link to files.exclude.`,
      );
    return problems;
  }

  /** Call it after the scope's watch roots change. */
  dropRemovedRoots(): void {
    for (const watchRoot of new Set(this.rootStates.keys()).difference(new Set(this.scope.watchRoots)))
      this.rootStates.delete(watchRoot);
    this.scopeProblems = listScopeProblems(this.scope);
  }

  /** Returns the roots that changed since the last call. `includeOptional` adds the default roots, which are numerous. */
  async pollRoots(includeOptional = true): Promise<WatchRootState[]> {
    const watchRoots = this.scope.watchRoots.filter(
      ({ path, optional }) => (includeOptional || !optional) && !this.scope.isExcluded(path),
    );
    const currentStates = await Promise.all(
      watchRoots.map((watchRoot) => readRootState(watchRoot, this.rootStates.get(watchRoot))),
    );
    const changedStates = currentStates.filter(
      ({ watchRoot, identity }) => identity !== this.rootStates.get(watchRoot)?.identity,
    );
    for (const rootState of changedStates) this.rootStates.set(rootState.watchRoot, rootState);
    return changedStates;
  }
}
