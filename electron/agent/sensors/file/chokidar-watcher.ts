import { dirname, join, resolve } from 'node:path';
import { watch, type FSWatcher } from 'chokidar';
import { isWithinDirectory } from '../../../instance/raw-path.ts';
import { describeError, getErrorCode, isNotFoundError } from '../../../common/errors.ts';
import type { WatchRoot } from '../../config/host-info.ts';
import type { Scope } from './scope.ts';
import { WATCH_LIMIT_MESSAGE, type WatcherListener, type Watcher } from './watcher.ts';

interface Subscription {
  watcher: FSWatcher;
  resolveReady(): void;
  errorMessage?: string;
}

/** The portable back end. chokidar watches a whole tree with FSEvents on macOS, and with one handle on Windows. */
export class ChokidarWatcher implements Watcher {
  readonly backend = 'chokidar';
  readonly hasSilentOverflow = true;
  readonly detectsRootCreation = false;
  readonly attributionLimitation = { text: 'It does not know which program changed a file.' };
  private readonly subscriptions = new Map<string, Subscription>();
  private isClosed = false;

  constructor(
    private readonly scope: Scope,
    private readonly listener: WatcherListener,
  ) {}

  get watchLimitError(): string | undefined {
    return [...this.subscriptions.values()].find(({ errorMessage }) => errorMessage)?.errorMessage;
  }

  async updateWatchRoot({ path }: WatchRoot, realPath: string | undefined): Promise<void> {
    await this.removeWatchRoot(path);
    if (realPath !== undefined && !this.isClosed)
      await new Promise<void>((resolveReady) => this.addSubscription(path, realPath, resolveReady));
  }

  watchDirectory(): boolean {
    return false;
  }

  unwatchDirectory(): void {}

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.subscriptions.keys()].map((path) => this.removeWatchRoot(path)));
  }

  async removeWatchRoot(rootPath: string): Promise<void> {
    const subscription = this.subscriptions.get(rootPath);
    this.subscriptions.delete(rootPath);
    subscription?.resolveReady();
    await subscription?.watcher.close();
  }

  private addSubscription(rootPath: string, realPath: string, resolveReady: () => void): void {
    const toConfiguredPath = (path: string): string => join(rootPath, resolve(path).slice(realPath.length));
    const notifyPathChange = (path: string): void => {
      // A name that is not UTF-8 arrives with U+FFFD in it. Listing its parent directory finds the real name.
      if (isWithinDirectory(realPath, path))
        this.listener.onNotifications([
          { path: toConfiguredPath(path.includes('\ufffd') && path !== realPath ? dirname(path) : path) },
        ]);
    };
    const watcher = watch(realPath, {
      atomic: false,
      followSymlinks: false,
      ignoreInitial: true,
      ignorePermissionErrors: true,
      ignored: (path) => this.scope.isExcluded(toConfiguredPath(path)),
    });
    const subscription: Subscription = { watcher, resolveReady };
    this.subscriptions.set(rootPath, subscription);
    watcher.once('ready', resolveReady);
    watcher.on('all', (_event, path) => notifyPathChange(resolve(path)));
    // chokidar's own events omit changes that preserve the timestamps, and names that it cannot decode.
    watcher.on('raw', (_event, name, details) => {
      const { watchedPath } = details as { watchedPath?: string };
      // Windows gives no name when its buffer has overflowed.
      if (name === null) this.listener.onOverflow();
      else if (watchedPath !== undefined) notifyPathChange(resolve(watchedPath, name));
    });
    watcher.on('error', (error) => {
      if (isNotFoundError(error) || getErrorCode(error) === 'ELOOP') return;
      subscription.errorMessage ??= getErrorCode(error) === 'ENOSPC' ? WATCH_LIMIT_MESSAGE : describeError(error);
      this.listener.onStatusChange();
    });
  }
}
