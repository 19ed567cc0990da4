import { DAY_MS, MINUTE_MS } from '../../../common/time.ts';

/** A monotonic clock, derived from timestamps that may be out of order, set back, or from another recording. */
export class TrafficClock {
  /** The last timestamp passed to `advance`. */
  timestamp = NaN;
  private referenceTime = NaN;

  constructor(public now = 0) {}

  advance(timestamp: number): number {
    const elapsedMs = timestamp - this.referenceTime;
    this.timestamp = timestamp;
    if (elapsedMs <= 0 && elapsedMs > -MINUTE_MS) return this.now;
    this.referenceTime = timestamp;
    return (this.now += elapsedMs > 0 ? Math.min(elapsedMs, DAY_MS) : MINUTE_MS);
  }
}
