import { basename, dirname } from 'node:path';
import type { DirectoryChannel, DirectoryEvent, DirectoryNotifier } from '../../../../native/platform.ts';
import { joinChildPath } from '../../../instance/raw-path.ts';
import type { CoverageLimitation } from '../../../protocol/status.ts';
import { tryOrUndefined, getErrorCode } from '../../../common/errors.ts';
import type { WatchRoot } from '../../config/host-info.ts';
import { getOwnerKey } from '../../core/owner-key.ts';
import { PathResolver, type PathHandle } from '../../config/path-resolver.ts';
import type { Scope } from './scope.ts';
import {
  tryOpenBackend,
  WATCH_LIMIT_MESSAGE,
  type ChangeNotification,
  type WatcherListener,
  type Watcher,
} from './watcher.ts';

const OTHERS_WRITE = 0o002;

interface DirectoryWatch {
  key: string;
  channel: DirectoryChannel;
  /** The directory's owner, unless that is the agent or root. */
  owner?: string;
  /** The monitored paths of this directory. Links can give it several. */
  directoryPaths: Set<string>;
  /** The watch root paths that each individually watched child name belongs to. */
  rootPathsByName: Map<string, Set<string>>;
}

/** A file that is watched through its directory, for one watch root. */
interface FileWatch {
  watch: DirectoryWatch;
  filePath: string;
}

/**
 * The Linux back end, with one watch for each directory. Unlike fs.watch, it reports overflows, preserves names
 * as bytes, and as root reports the writer's PID. inotify covers the file systems that fanotify does not support.
 */
export class KernelWatcher implements Watcher {
  readonly backend: string;
  readonly attributionLimitation: CoverageLimitation | undefined;
  readonly hasSilentOverflow = false;
  readonly detectsRootCreation = true;
  private readonly channels: DirectoryChannel[];
  private readonly watchesByKey = new Map<string, DirectoryWatch>();
  private readonly watchesByPath = new Map<string, DirectoryWatch>();
  private readonly fileWatchesByRoot = new Map<string, FileWatch[]>();
  private readonly unwatchedPaths = new Set<string>();
  private resolver: PathResolver | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly listener: WatcherListener,
    notifier: DirectoryNotifier,
  ) {
    const channelListener = {
      onEvents: (events: DirectoryEvent[]) =>
        listener.onNotifications(events.flatMap((event) => this.createNotifications(event))),
      onOverflow: () => listener.onOverflow(),
    };
    const fanotify = tryOpenBackend('fanotify', () => notifier.openFanotify(channelListener));
    this.channels = fanotify
      ? [fanotify, ...(tryOpenBackend('inotify', () => [notifier.openInotify(channelListener)]) ?? [])]
      : [notifier.openInotify(channelListener)];
    this.backend = fanotify ? 'fanotify' : 'inotify';
    if (!fanotify)
      this.attributionLimitation = {
        text: 'It does not know which program changed a file.',
        fix: 'Run the agent as root, on Linux 5.9 or later.',
      };
  }

  get watchLimitError(): string | undefined {
    return this.unwatchedPaths.size > 0 ? WATCH_LIMIT_MESSAGE : undefined;
  }

  /** A file is watched through its parent directory, so that its creation or a save by rename is reported. */
  async updateWatchRoot({ path }: WatchRoot, realPath: string | undefined, isDirectory: boolean): Promise<void> {
    // Watched immediately, since a traversal may spend a long time on other roots.
    if (isDirectory) this.watchDirectory(path);
    // A link is watched through its directory too, since the watch on its target does not report its removal.
    const filePaths = isDirectory ? (realPath === path ? [] : [path]) : [...new Set([path, realPath ?? path])];
    const fileWatches = filePaths.flatMap((filePath) => {
      const watch = this.addWatch(dirname(filePath), dirname(filePath));
      return watch ? [{ watch, filePath }] : [];
    });
    this.replaceFileWatches(path, fileWatches);
  }

  async removeWatchRoot(rootPath: string): Promise<void> {
    this.replaceFileWatches(rootPath, []);
  }

  watchDirectory(directory: string): boolean {
    const watch = this.addWatch(directory, this.scope.getRootPath(directory));
    if (!watch || this.watchesByPath.get(directory) === watch) return false;
    this.unwatchDirectory(directory);
    watch.directoryPaths.add(directory);
    this.watchesByPath.set(directory, watch);
    return true;
  }

  unwatchDirectory(directory: string): void {
    const watch = this.watchesByPath.get(directory);
    this.unwatchedPaths.delete(directory);
    this.watchesByPath.delete(directory);
    if (watch?.directoryPaths.delete(directory))
      this.removeUnusedWatch(watch, directory, this.scope.getRootPath(directory));
  }

  async close(): Promise<void> {
    for (const channel of this.channels.splice(0)) channel.close();
  }

  private replaceFileWatches(rootPath: string, fileWatches: FileWatch[]): void {
    const previousWatches = this.fileWatchesByRoot.get(rootPath) ?? [];
    for (const { watch, filePath } of previousWatches) {
      const rootPaths = watch.rootPathsByName.get(basename(filePath));
      if (rootPaths?.delete(rootPath) && rootPaths.size === 0) watch.rootPathsByName.delete(basename(filePath));
    }
    for (const { watch, filePath } of fileWatches)
      watch.rootPathsByName.getOrInsert(basename(filePath), new Set()).add(rootPath);
    if (fileWatches.length > 0) this.fileWatchesByRoot.set(rootPath, fileWatches);
    else this.fileWatchesByRoot.delete(rootPath);
    for (const { watch, filePath } of previousWatches)
      this.removeUnusedWatch(watch, dirname(filePath), dirname(filePath));
  }

  private removeUnusedWatch(watch: DirectoryWatch, directory: string, rootPath: string): void {
    if (watch.directoryPaths.size + watch.rootPathsByName.size > 0 || !this.watchesByKey.delete(watch.key)) return;
    // The kernel has already removed the watch of a deleted directory.
    tryOrUndefined(() => watch.channel.remove(watch.key, () => this.getHandle(directory, rootPath).path));
  }

  /** One resolver serves the calls of a synchronous batch. */
  private getHandle(directory: string, rootPath: string): PathHandle {
    if (!this.resolver) {
      this.resolver = new PathResolver();
      queueMicrotask(() => {
        this.resolver![Symbol.dispose]();
        this.resolver = undefined;
      });
    }
    return this.resolver.getHandle(directory, rootPath);
  }

  private addWatch(directory: string, rootPath: string): DirectoryWatch | undefined {
    const handle = tryOrUndefined(() => this.getHandle(directory, rootPath));
    if (!handle) return undefined;
    const { uid, mode } = handle.stats;
    const isShared = (mode & OTHERS_WRITE) !== 0;
    const owner = uid === 0 || uid === process.geteuid!() ? undefined : getOwnerKey(uid);
    for (const channel of this.channels) {
      try {
        const key = channel.add(handle.path, owner ?? (isShared ? 'shared' : 'own'));
        this.unwatchedPaths.delete(directory);
        return this.watchesByKey.getOrInsertComputed(key, () => ({
          key,
          channel,
          owner,
          directoryPaths: new Set(),
          rootPathsByName: new Map(),
        }));
      } catch (error) {
        // Other errors, such as a deleted or unreadable directory, are recorded in the baseline.
        if (getErrorCode(error) === 'ENOSPC' && this.unwatchedPaths.add(directory).size === 1)
          this.listener.onStatusChange();
      }
    }
    return undefined;
  }

  private createNotifications({ key, name, pid, phase }: DirectoryEvent): ChangeNotification[] {
    const watch = this.watchesByKey.get(key);
    if (!watch) return [];
    const paths = Array.from(watch.directoryPaths, (directory) => (name ? joinChildPath(directory, name) : directory));
    const source = watch.owner ?? (pid ? `pid ${pid}` : undefined);
    return [...paths, ...(watch.rootPathsByName.get(name) ?? [])].map((path) => ({ path, pid, step: phase, source }));
  }
}
