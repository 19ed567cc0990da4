// Rate limiting for notifications. It delays and groups alerts, and never drops one.
import type { Severity } from '../protocol/events/severity.ts';
import { MINUTE_MS, SECOND_MS } from '../common/time.ts';

const FIRST_DELAY_MS = SECOND_MS;
/** After this long without a notification, the burst count is reset. */
const RESET_AFTER_MS = 10 * MINUTE_MS;

export interface RateLimit {
  /** How many notifications are shown without delay. After that the delay doubles, up to `maxDelayMs`. */
  burstSize: number;
  maxDelayMs: number;
}

export interface PendingAlert {
  sequence: number;
  incident: string;
  severity: Severity;
  title: string;
  body: string;
  /** Set if the alert was delayed, since its incident may have been reviewed in the meantime. */
  isDelayed: boolean;
}

/** Times are milliseconds on a monotonic clock. */
export class NotificationQueue {
  /** Oldest first. */
  pending: PendingAlert[] = [];
  private shownCount = 0;
  private lastShownMs = -Infinity;

  constructor(private readonly limit: RateLimit) {}

  isDue(nowMs: number): boolean {
    const { burstSize, maxDelayMs } = this.limit;
    const excessCount = this.shownCount - burstSize;
    const delayMs = excessCount < 0 ? 0 : Math.min(maxDelayMs, FIRST_DELAY_MS * 2 ** excessCount);
    return this.pending.length > 0 && nowMs - this.lastShownMs >= delayMs;
  }

  /** Removes the alerts that are due. Each group that it returns is one notification. */
  takeGroups(nowMs: number): PendingAlert[][] {
    if (!this.isDue(nowMs)) return [];
    if (nowMs - this.lastShownMs > RESET_AFTER_MS) this.shownCount = 0;
    const { burstSize } = this.limit;
    const alerts = this.pending.splice(0);
    const fitsBurst = this.shownCount + alerts.length <= burstSize;
    this.shownCount = fitsBurst ? this.shownCount + alerts.length : Math.max(this.shownCount, burstSize) + 1;
    this.lastShownMs = nowMs;
    return fitsBurst ? alerts.map((alert) => [alert]) : [alerts];
  }

  /** Puts back alerts that could not be shown. They are retried after a delay. */
  requeueAlerts(alerts: PendingAlert[]): void {
    this.pending = [...this.pending, ...alerts].sort((a, b) => a.sequence - b.sequence);
    this.shownCount = Math.max(this.shownCount, this.limit.burstSize + 1);
  }
}
