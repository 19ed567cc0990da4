import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import { getAddressKey } from '../../core/ip-address.ts';
import type { Endpoints, TrafficPattern, Reporter } from './finding.ts';
import { INFRASTRUCTURE_PORTS, LOGIN_PORTS, WEB_PORTS } from './ports.ts';
import { SlotTable } from './slot-table.ts';

const TABLE_SIZE = 2048;
const MAX_RECENT_ATTEMPTS = 64;
/** A connection above either limit is considered a successful login. */
const FAILED_LOGIN_LIMITS = { bytes: 16_384, durationMs: 3 * MINUTE_MS };
const THRESHOLDS = {
  atLoginPort: { count: 10, windowMs: 2 * MINUTE_MS },
  slowly: { count: 30, windowMs: HOUR_MS },
  elsewhere: { count: 20, windowMs: 30 * SECOND_MS },
  /** Polling also uses one request and one response, so this threshold needs a higher rate. */
  withoutDialogue: { count: 30, windowMs: 5 * SECOND_MS },
  requests: { count: 20, windowMs: 15 * MINUTE_MS },
};
/** Scripts on this computer run git and ssh in loops. */
const EGRESS_THRESHOLD_FACTOR = 2;
/** Polling repeats the same request, whereas an attacker's requests differ in size. */
const MIN_DISTINCT_REQUESTS = 10;

/** A connection that has ended. Sizes are bytes of payload. */
export interface Exchange {
  durationMs: number;
  sentBytes: number;
  receivedBytes: number;
  /** Whether the server sent data first, or there was more than one round trip. */
  isDialogue: boolean;
}

interface AttemptHistory {
  /** Oldest first. */
  attempts: { time: number; sentBytes: number; receivedBytes: number }[];
}

export function isSimilarReplySize(size: number, otherSize: number): boolean {
  return Math.abs(size - otherSize) <= 16 + otherSize / 50;
}

/** Infers failed logins from headers: many short connections with replies of similar size. */
export class BruteForceCheck {
  readonly table: SlotTable<AttemptHistory>;

  constructor(private readonly reporter: Reporter) {
    this.table = new SlotTable<AttemptHistory>(TABLE_SIZE, HOUR_MS, reporter.seed, () => ({ attempts: [] }));
  }

  /** Without `exchange`, the sizes are unknown and only LOGIN_PORTS are checked. */
  recordClosedConnection(endpoints: Endpoints, now: number, exchange?: Exchange): void {
    const { port } = endpoints;
    const { sentBytes = 0, receivedBytes = 0, durationMs = 0 } = exchange ?? {};
    const isLoginPort = LOGIN_PORTS.has(port);
    if (
      exchange
        ? sentBytes === 0 ||
          sentBytes + receivedBytes > FAILED_LOGIN_LIMITS.bytes ||
          durationMs > FAILED_LOGIN_LIMITS.durationMs
        : !isLoginPort
    )
      return;
    const isEgress = this.reporter.getDirection(endpoints) === 'egress';
    if (INFRASTRUCTURE_PORTS.has(port) || (isEgress && WEB_PORTS.has(port))) return;

    const history = this.table.acquireEntry(
      getAddressKey(endpoints.client),
      getAddressKey(endpoints.server),
      port,
      0,
      now,
    );
    if (this.table.accessCount === 1) history.attempts = [];
    if (history.attempts.push({ time: now, sentBytes, receivedBytes }) > MAX_RECENT_ATTEMPTS) history.attempts.shift();
    if (history.attempts.length < THRESHOLDS.atLoginPort.count) return;
    const similarAttempts = history.attempts.filter((attempt) =>
      isSimilarReplySize(attempt.receivedBytes, receivedBytes),
    );
    const factor = isEgress ? EGRESS_THRESHOLD_FACTOR : 1;
    const reportIfExceeded = (
      kind: Extract<TrafficPattern, { span: number; sources?: never }>['kind'],
      thresholdName: keyof typeof THRESHOLDS,
    ): boolean => {
      const count = factor * THRESHOLDS[thresholdName].count;
      const spanMs = now - (similarAttempts.at(-count)?.time ?? -Infinity);
      if (spanMs > THRESHOLDS[thresholdName].windowMs) return false;
      if (
        thresholdName === 'requests' &&
        new Set(similarAttempts.map((otherSize) => otherSize.sentBytes)).size < MIN_DISTINCT_REQUESTS
      )
        return false;
      this.reporter.reportFinding(endpoints, { kind, count, span: spanMs });
      history.attempts = [];
      return true;
    };
    if (isLoginPort) {
      if (!reportIfExceeded('password-guessing', 'atLoginPort') && !isEgress)
        reportIfExceeded('slow-guessing', 'slowly');
    } else if (WEB_PORTS.has(port)) reportIfExceeded('repeated-requests', 'requests');
    else if (exchange!.isDialogue) reportIfExceeded('password-guessing', 'elsewhere');
    else if (!isEgress) reportIfExceeded('password-guessing', 'withoutDialogue');
  }
}
