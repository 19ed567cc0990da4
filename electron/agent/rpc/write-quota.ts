import { HOUR_MS } from '../../common/time.ts';

/** Enough for about 4,000 responses at once. */
const BURST_BYTES = 3 * 2 ** 20;
const BYTES_PER_HOUR = 2 ** 20;
/** The fields that the agent adds to a request's parameters. */
const RECORD_OVERHEAD_BYTES = 512;

export const QUOTA_ERROR = `This was not recorded: you have used your quota of ${BURST_BYTES / 2 ** 20} MB for responses, notes and reviews, which refills by ${BYTES_PER_HOUR / 2 ** 20} MB an hour.`;

/** A token bucket for each ordinary user, of the bytes that their requests add to the history. */
export class WriteQuota {
  /** By user id, the monotonic time at which the bucket is full again. */
  private readonly refillTimes = new Map<string, number>();

  /** Returns false, and charges nothing, if the bucket is empty. */
  tryCharge(userId: string, params: unknown, now = performance.now()): boolean {
    const refillTime = Math.max(now, this.refillTimes.get(userId) ?? 0);
    if (refillTime - now >= (HOUR_MS * BURST_BYTES) / BYTES_PER_HOUR) return false;
    const bytes = RECORD_OVERHEAD_BYTES + Buffer.byteLength(JSON.stringify(params));
    this.refillTimes.set(userId, refillTime + (HOUR_MS * bytes) / BYTES_PER_HOUR);
    return true;
  }
}
