import type { FileChangePhase } from '../../../../native/platform.ts';
import type { CoverageLimitation } from '../../../protocol/status.ts';
import type { WatchRoot } from '../../config/host-info.ts';
import { getErrorCode } from '../../../common/errors.ts';
import { createLogger } from '../../core/logger.ts';

const logger = createLogger('files');

export interface ChangeNotification {
  path: string;
  /** The writer's PID and the phase of the write, if the back end reports them. */
  pid?: number;
  step?: FileChangePhase;
  /** Notifications with the same source share one queue. The default is the watch root. */
  source?: string;
}

export interface WatcherListener {
  onNotifications(notifications: ChangeNotification[]): void;
  /** Notifications were lost, so a rescan is required. */
  onOverflow(): void;
  onStatusChange(): void;
}

/** Reports which paths may have changed. The reconciler determines the actual changes from the baseline. */
export interface Watcher {
  readonly backend: string;
  /** Why some changes are found only by rescans. */
  readonly watchLimitError: string | undefined;
  /** Absent if the back end identifies the writing process. */
  readonly attributionLimitation: CoverageLimitation | undefined;
  /** Whether it can lose notifications without reporting an overflow. */
  readonly hasSilentOverflow: boolean;
  /** Whether it reports the creation of a missing watch root in an existing directory. */
  readonly detectsRootCreation: boolean;
  /** Called at start, and when `watchRoot` is created, deleted or replaced. `realPath` is absent if it is inaccessible. */
  updateWatchRoot(watchRoot: WatchRoot, realPath: string | undefined, isDirectory: boolean): Promise<void>;
  /** Called when `rootPath` is no longer a watch root. Its directories are unwatched separately. */
  removeWatchRoot(rootPath: string): Promise<void>;
  /** Called for each directory that is found. Returns true if the watch is new. */
  watchDirectory(directory: string): boolean;
  unwatchDirectory(directory: string): void;
  close(): Promise<void>;
}

/** Returns undefined if `open` fails, so that the caller can fall back. EPERM is expected without privileges. */
export function tryOpenBackend<T>(name: string, open: () => T): T | undefined {
  try {
    return open();
  } catch (error) {
    logger[getErrorCode(error) === 'EPERM' ? 'info' : 'warn'](`${name} could not be opened`, error);
    return undefined;
  }
}

export const WATCH_LIMIT_MESSAGE =
  'the system has no file watches left (raise fs.inotify.max_user_watches, or exclude large folders)';
