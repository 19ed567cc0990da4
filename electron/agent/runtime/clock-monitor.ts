import { uptime } from 'node:os';
import type { Alert } from '../../protocol/events/record.ts';
import { MINUTE_MS, SECOND_MS } from '../../common/time.ts';
import { createClockChangedAlert } from '../core/health-records.ts';

/** NTP corrections are smaller than this. */
const MIN_CLOCK_CHANGE_MS = 5 * MINUTE_MS;

/** Relative to the current system clock. Uptime includes sleep, so the result changes only when the clock is set. */
export function getBootTime(): number {
  return Date.now() - uptime() * SECOND_MS;
}

/** Detects changes of the system clock, which explain discontinuities in record timestamps. */
export class ClockMonitor {
  private bootTime = getBootTime();

  detectClockChange(): Alert | undefined {
    const previousBootTime = this.bootTime;
    this.bootTime = getBootTime();
    const offsetMs = this.bootTime - previousBootTime;
    return Math.abs(offsetMs) < MIN_CLOCK_CHANGE_MS
      ? undefined
      : createClockChangedAlert(new Date(Date.now() - offsetMs), new Date());
  }
}
