import type { Release } from '../../protocol/outbound-status.ts';

/** The stored delivery progress of one destination. */
export interface Cursor {
  name: string;
  /** Every record up to this one has arrived, is in `rejected`, or is counted as lost. */
  sequence: number;
  /** The last sequence number when the destination was added. */
  began: number;
  lost: number;
  /** How many of the `lost` records have been reported in a `gap` record. */
  announced: number;
  /** Sequence numbers of the records that the receiver rejected, in ascending order. They are retried. */
  rejected?: number[];
  /** The latest record to join `rejected`. `time` is in milliseconds since the epoch. */
  lastRejection?: { time: number; cause: string };
}

/** The stored state of one kind of check. Times are wall-clock times, so that suspend and restarts count. */
export interface CheckState {
  /** The serialized settings of the last run. A change makes the check due immediately. */
  settings: string;
  tried: number;
  succeeded?: number;
  failing?: { since: number; count: number; error: string };
  latest?: Release;
}

/** The state keys that forwarding and updates persist across restarts. */
export interface OutboundState {
  forwarded: Cursor[];
  updateChecks: { content?: CheckState; releases?: CheckState };
}
