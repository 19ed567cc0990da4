import { hash } from 'node:crypto';
import { createPathMatcher } from '../../../instance/path-patterns.ts';
import type { WatchRoot } from '../../config/host-info.ts';
import type { BaselineStore } from '../../store/baseline-store.ts';
import type { StateStore } from '../../store/state-store.ts';
import type { FileEntry } from '../../core/file-entry.ts';
import { createRootFinder, type Scope } from './scope.ts';

/** Exclude patterns, as JSON, by watch root. */
type PatternsByRoot = Map<string, string>;

/** Tracks which paths the last complete baseline covered. Finding any other path is not a change. */
export class BaselineCoverage {
  /** The watch roots that have no baseline. */
  readonly newRoots: WatchRoot[];
  /** Whether the watch roots or their patterns differ from those of the baseline. */
  private readonly isOutdated: boolean;
  readonly hasChangedPatterns: boolean;
  private readonly currentCoverage: PatternsByRoot;
  private readonly previousCoverage: PatternsByRoot;
  private readonly findPreviousRoots: (path: string) => string[];
  private readonly matchers = new Map<string, (path: string) => boolean>();
  /** Set if the previous patterns are unknown: a path that is older than the baseline may have been excluded. */
  private unknownPatternsCutoffTime: number | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly state: StateStore,
    private readonly baseline: BaselineStore,
  ) {
    this.currentCoverage = new Map(scope.watchRoots.map(({ path }) => [path, JSON.stringify(scope.getPatterns(path))]));
    const storedCoverage = state.get('baselineCoverage');
    this.previousCoverage = storedCoverage
      ? new Map(Object.entries(storedCoverage).flatMap(([patterns, roots]) => roots.map((root) => [root, patterns])))
      : this.readFingerprints();
    this.findPreviousRoots = createRootFinder(this.previousCoverage.keys());
    this.newRoots = scope.watchRoots.filter(({ path }) => !this.previousCoverage.has(path));
    this.hasChangedPatterns =
      this.unknownPatternsCutoffTime !== undefined ||
      this.currentCoverage
        .entries()
        .some(([root, patterns]) => (this.previousCoverage.get(root) ?? patterns) !== patterns);
    const previousRootCount = storedCoverage ? this.previousCoverage.size : new Set(state.get('baselined')).size;
    this.isOutdated =
      this.hasChangedPatterns || this.newRoots.length > 0 || previousRootCount > this.currentCoverage.size;
  }

  wasUnmonitored(path: string, { ctime, birth }: FileEntry): boolean {
    if (!this.isOutdated) return false;
    if (this.unknownPatternsCutoffTime !== undefined) return Math.max(ctime, birth) <= this.unknownPatternsCutoffTime;
    const patterns = this.findPreviousPatterns(path);
    if (patterns === undefined) return true;
    return this.matchers.getOrInsertComputed(patterns, () => createPathMatcher(JSON.parse(patterns) as string[]))(path);
  }

  /** Yields writes that delete the entries that are out of scope. Those files did not change, so there are no events. */
  *pruneUnmonitoredEntries(deletePaths: (paths: string[]) => void): Generator<() => void> {
    if (!this.isOutdated) return;
    // Saved first, so that pruned paths are not reported as new if the old settings return before the traversal ends.
    if (this.unknownPatternsCutoffTime === undefined) yield () => this.saveCoverage(this.intersectCoverage());
    for (const page of this.baseline.iteratePathPages())
      yield () => deletePaths(page.filter((path) => !this.scope.isMonitored(path)));
  }

  markComplete(): void {
    this.saveCoverage(this.currentCoverage);
  }

  private findPreviousPatterns(path: string): string | undefined {
    const [root] = this.findPreviousRoots(path);
    return root === undefined ? undefined : this.previousCoverage.get(root);
  }

  private intersectCoverage(): PatternsByRoot {
    const coverage: PatternsByRoot = new Map();
    for (const root of [...this.previousCoverage.keys(), ...this.currentCoverage.keys()]) {
      const [previousPatterns, currentPatterns] = [
        this.findPreviousPatterns(root),
        this.currentCoverage.get(this.scope.getRootPath(root)),
      ];
      if (previousPatterns === undefined || currentPatterns === undefined) continue;
      const patterns = [previousPatterns, currentPatterns].flatMap((json) => JSON.parse(json) as string[]);
      coverage.set(root, JSON.stringify([...new Set(patterns)]));
    }
    return coverage;
  }

  private saveCoverage(coverage: PatternsByRoot): void {
    const rootsByPatterns = Object.groupBy(coverage.keys(), (root) => coverage.get(root)!);
    this.state.set('baselineCoverage', rootsByPatterns as Record<string, string[]>);
    this.state.set('baselined', undefined);
  }

  /** Earlier releases stored only a hash of each root with all the patterns. */
  private readFingerprints(): PatternsByRoot {
    const { patterns } = this.scope;
    const fingerprints = new Set(this.state.get('baselined'));
    const roots = [...this.currentCoverage.keys()];
    const matchingRoots = roots.filter((root) =>
      fingerprints.has(hash('sha256', JSON.stringify([root, patterns]), 'base64')),
    );
    const havePatternsChanged =
      fingerprints.size > 0 && matchingRoots.length === 0 && roots.some((root) => this.baseline.getEntryJson(root));
    if (havePatternsChanged) this.unknownPatternsCutoffTime = this.baseline.getNewestTime();
    return new Map((havePatternsChanged ? roots : matchingRoots).map((root) => [root, JSON.stringify(patterns)]));
  }
}
