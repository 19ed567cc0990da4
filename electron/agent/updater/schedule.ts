import { HOUR_MS, MINUTE_MS } from '../../common/time.ts';
import type { CheckState } from '../store/outbound-state.ts';

const INITIAL_RETRY_DELAY_MS = 5 * MINUTE_MS;

export function isDue(
  checkState: CheckState | undefined,
  settings: string,
  intervalHours: number,
  now: number,
): boolean {
  if (checkState?.settings !== settings) return true;
  const retryDelayMs = checkState.failing ? INITIAL_RETRY_DELAY_MS * 2 ** (checkState.failing.count - 1) : Infinity;
  // A time in the future means that the clock was wrong.
  return Math.abs(now - checkState.tried) >= Math.min(intervalHours * HOUR_MS, retryDelayMs);
}
