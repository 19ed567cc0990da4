import { dirname } from 'node:path';
import { joinChildPath } from '../../../instance/raw-path.ts';
import type { BaselineStore } from '../../store/baseline-store.ts';
import type { Actor } from '../../../protocol/events/record.ts';
import { deserializeEntry, type MonitoringPolicy } from '../../core/file-entry.ts';
import type { Scope } from './scope.ts';
import { canWriterRead } from './writer-access.ts';

/** A larger directory's baseline entries are fetched one by one, so that memory stays bounded. */
const MAX_PREFETCHED_ENTRIES = 20_000;

export interface Visit {
  path: string;
  rootPath: string;
  policy: MonitoringPolicy;
  /** A notified file is read even if its stat fingerprint is unchanged: two writes can have the same timestamp. */
  isNotified: boolean;
  /** Whether to visit the children of a directory whose baseline entry is unchanged. */
  shouldDescend: boolean;
  /** The serialized baseline entry at the time when the visit was dequeued. */
  storedJson?: string;
  /** The queue to which a directory's children are added. */
  queue: VisitQueue;
  /** Set for a deleted directory and its descendants, which are visited in post-order. */
  removal?: { writer?: Actor; isRefused?: boolean };
}

interface PendingDirectory {
  directoryVisit: Visit;
  names: string[];
  storedEntries?: Map<string, string>;
  isPrepared: boolean;
}

/** Paths pending inspection, depth first. A directory holds only its child names until they are dequeued. */
export class VisitQueue {
  private readonly pathVisits: Visit[] = [];
  private readonly pendingDirectories: PendingDirectory[] = [];
  private readonly removals: Iterator<Visit, undefined>[] = [];

  /** With `isTraversal` every watch root is queued separately, so nested roots are skipped as children. */
  constructor(
    private readonly scope: Scope,
    private readonly baseline: BaselineStore,
    private readonly isTraversal: boolean,
  ) {}

  get isEmpty(): boolean {
    return this.pathVisits.length + this.pendingDirectories.length + this.removals.length === 0;
  }

  get pendingCount(): number {
    return this.pathVisits.length;
  }

  add(path: string): void {
    this.pathVisits.push(this.createVisit(path, !this.isTraversal));
  }

  requeueVisits(visits: Visit[]): void {
    this.pathVisits.unshift(...visits);
  }

  /**
   * Queues the baseline's descendants of the deleted `directory`, and then `directory` again. `isRefused` is true if it is
   * now a link that is not followed.
   */
  addRemoval(directory: string, writer: Actor | undefined, isRefused: boolean): void {
    this.removals.push(this.listRemoval(directory, writer, isRefused));
  }

  /** Queues the directory's children: `names` from the disk, and those in the baseline. */
  addChildren(directoryVisit: Visit, names: string[]): void {
    this.pendingDirectories.push({ directoryVisit, names, isPrepared: false });
  }

  dequeueBatch(limit: number): Visit[] {
    const visits = this.pathVisits.splice(0, limit);
    while (visits.length < limit && this.removals.length > 0) {
      const { value } = this.removals[0]!.next();
      if (value) visits.push(value);
      else this.removals.shift();
    }
    for (const visit of visits) visit.storedJson = this.baseline.getEntryJson(visit.path);
    while (visits.length < limit && this.pendingDirectories.length > 0) {
      const pendingDirectory = this.pendingDirectories.at(-1)!;
      if (!pendingDirectory.isPrepared) this.loadStoredChildren(pendingDirectory);
      const { directoryVisit, names, storedEntries } = pendingDirectory;
      for (const name of names.splice(-(limit - visits.length))) {
        const path = joinChildPath(directoryVisit.path, name);
        const isWatchRoot = this.scope.isWatchRoot(path);
        const rootPath = isWatchRoot ? path : directoryVisit.rootPath;
        if ((isWatchRoot && this.isTraversal) || this.scope.isExcluded(path, rootPath)) continue;
        const policy = isWatchRoot ? this.scope.getPolicy(path) : directoryVisit.policy;
        visits.push({
          path,
          rootPath,
          policy,
          isNotified: false,
          shouldDescend: this.isTraversal,
          storedJson: storedEntries ? storedEntries.get(name) : this.baseline.getEntryJson(path),
          queue: this,
        });
      }
      if (names.length === 0) this.pendingDirectories.pop();
    }
    return visits;
  }

  private createVisit(path: string, isNotified: boolean): Visit {
    const { scope } = this;
    return {
      path,
      rootPath: scope.getRootPath(path),
      policy: scope.getPolicy(path),
      isNotified,
      shouldDescend: true,
      queue: this,
    };
  }

  private *listRemoval(directory: string, writer: Actor | undefined, isRefused: boolean): Generator<Visit, undefined> {
    // The writer sees the events that name them, and may have moved a directory that they cannot list.
    const canListByPath = new Map<string, boolean>();
    const canList = (path: string): boolean =>
      canListByPath.getOrInsertComputed(path, () => {
        const json = this.baseline.getEntryJson(path);
        return (
          json !== undefined &&
          canWriterRead(writer, deserializeEntry(json)) &&
          (path === directory || canList(dirname(path)))
        );
      });
    for (const path of this.baseline.listDescendants(directory))
      yield {
        ...this.createVisit(path, false),
        removal: { writer: writer && canList(dirname(path)) ? writer : undefined, isRefused },
      };
    yield { ...this.createVisit(directory, false), removal: { writer } };
  }

  private loadStoredChildren(pendingDirectory: PendingDirectory): void {
    const { path } = pendingDirectory.directoryVisit;
    pendingDirectory.storedEntries = this.baseline.readEntries(path, MAX_PREFETCHED_ENTRIES);
    const names = new Set(pendingDirectory.names);
    for (const name of pendingDirectory.storedEntries?.keys() ?? this.baseline.listNames(path)) names.add(name);
    // Names are taken from the end, and SQLite inserts rows fastest in ascending order.
    pendingDirectory.names = [...names].sort().reverse();
    pendingDirectory.isPrepared = true;
  }
}
