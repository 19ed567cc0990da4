import { SECOND_MS } from '../../../common/time.ts';
import type { ChangeNotification } from './watcher.ts';

/** A write counts as complete after this time without a notification for its path. */
const DEBOUNCE_DELAY_MS = 100;
/** The delay after a close, which allows for the chmod or rename that often follows. */
const CLOSED_FILE_DELAY_MS = 10;
/** More pending paths than this indicate a burst, which gets the full delay so that it is batched. */
const BURST_THRESHOLD = 4;
/** Temporary names that editors, downloads and installers use during a save. */
const TEMPORARY_NAME_PATTERN =
  /([~+#-]|\.(te?mp|sw.|bak|new|old|lock|part|crdownload|dpkg-\w+)|;[\da-f]{8})$|\/\.(#|goutputstream)[^/]*$/i;
const TICK_INTERVAL_MS = 25;
/** A path is flushed after this time regardless, or continuous writes would hide it. */
const MAX_WAIT_MS = 5 * SECOND_MS;
const MAX_BACKOFF_MS = 10 * SECOND_MS;
const MAX_PENDING_PATHS = 100_000;

/** Debounces change notifications by path, so that one write causes one inspection. */
export class Debouncer {
  private readonly pendingPaths = new Map<
    string,
    { firstNotificationTime: number; deadline: number; isComplete: boolean; source?: string }
  >();
  private readonly backoffs = new Map<string, { expiryTime: number; delayMs: number }>();
  private timer: NodeJS.Timeout | undefined;

  /** `getExtraDelayMs` extends the delay, so that the trace event that identifies the writer arrives first. */
  constructor(
    private readonly onFlush: (paths: string[], sources: (string | undefined)[]) => void,
    private readonly getExtraDelayMs: () => number,
  ) {}

  /** Returns the number of rejected notifications. */
  add(notifications: ChangeNotification[]): number {
    const { pendingPaths } = this;
    const now = performance.now();
    let rejectedCount = 0;
    for (const { path, source, step = 'under way' } of notifications) {
      const pendingWrite = pendingPaths.get(path);
      const isComplete = step === 'touched' ? (pendingWrite?.isComplete ?? true) : step !== 'under way';
      if (!pendingWrite && pendingPaths.size >= MAX_PENDING_PATHS) rejectedCount++;
      else
        pendingPaths.set(path, {
          firstNotificationTime: pendingWrite?.firstNotificationTime ?? now,
          deadline: now + DEBOUNCE_DELAY_MS,
          isComplete,
          source: pendingWrite?.source ?? source,
        });
    }
    if (pendingPaths.size > 0) this.timer ??= setInterval(() => this.flushDuePaths(), TICK_INTERVAL_MS);
    if (
      pendingPaths.size <= BURST_THRESHOLD &&
      !notifications.some(({ path, step }) => step === 'finished' && TEMPORARY_NAME_PATTERN.test(path))
    )
      this.shortenDelays(notifications, now);
    return rejectedCount;
  }

  get size(): number {
    return this.pendingPaths.size;
  }

  has(path: string): boolean {
    return this.pendingPaths.has(path);
  }

  /** For a growing log or download: each call doubles the delay before the next flush of `path`. */
  increaseBackoff(path: string): void {
    const delayMs = Math.min(MAX_BACKOFF_MS, 2 * (this.backoffs.get(path)?.delayMs ?? DEBOUNCE_DELAY_MS));
    this.backoffs.set(path, { expiryTime: performance.now() + delayMs, delayMs });
  }

  /** Removes and returns all pending paths, and stops the timer. */
  drainPaths(): string[] {
    const paths = [...this.pendingPaths.keys()];
    this.pendingPaths.clear();
    this.flushDuePaths();
    return paths;
  }

  /** Both paths of a rename arrive in one batch, so they get the same deadline. */
  private shortenDelays(notifications: ChangeNotification[], now: number): void {
    const completedWrites = notifications
      .map(({ path }) => this.pendingPaths.get(path)!)
      .filter((pendingWrite) => pendingWrite.isComplete);
    for (const pendingWrite of completedWrites) pendingWrite.deadline = now + CLOSED_FILE_DELAY_MS;
    if (completedWrites.length > 0) setTimeout(() => this.flushDuePaths(), CLOSED_FILE_DELAY_MS + 1);
  }

  private flushDuePaths(): void {
    const now = performance.now();
    const extraDelayMs = this.getExtraDelayMs();
    const paths: string[] = [];
    const sources: (string | undefined)[] = [];
    for (const [path, { firstNotificationTime, deadline, source }] of this.pendingPaths) {
      if (
        (now < deadline + extraDelayMs && now - firstNotificationTime < MAX_WAIT_MS) ||
        now < (this.backoffs.get(path)?.expiryTime ?? 0)
      )
        continue;
      this.pendingPaths.delete(path);
      paths.push(path);
      sources.push(source);
    }
    for (const [path, { expiryTime }] of this.backoffs)
      if (now > expiryTime + MAX_BACKOFF_MS) this.backoffs.delete(path);
    if (this.pendingPaths.size === 0) {
      clearInterval(this.timer);
      this.timer = undefined;
    }
    if (paths.length > 0) this.onFlush(paths, sources);
  }
}
