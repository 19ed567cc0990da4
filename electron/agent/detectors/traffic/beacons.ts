import { getQuantile } from '../../../ml/statistics.ts';
import { HOUR_MS, SECOND_MS } from '../../../common/time.ts';
import { getAddressKey } from '../../core/ip-address.ts';
import type { Endpoints, Reporter } from './finding.ts';
import { INFRASTRUCTURE_PORTS } from './ports.ts';
import { SlotTable } from './slot-table.ts';

const TABLE_SIZE = 4096;
const MAX_PERIOD_MS = 6 * HOUR_MS;
/** Connections closer together than this count as one. */
const MIN_INTERVAL_MS = SECOND_MS / 2;
const INTERVAL_COUNT = 14;
/** About one in three random intervals is within `tolerance` of the median, so 13 of 14 is unlikely by chance. */
const REGULARITY = { minCount: 13, tolerance: 0.5 };
const MAX_INTERVAL_RATIO = (1 + REGULARITY.tolerance) / (1 - REGULARITY.tolerance);

const sortedIntervals = new Float64Array(INTERVAL_COUNT);

interface ConnectionHistory {
  lastTime: number;
  intervals: number[];
}

/** Detects a client that connects to one service at a nearly constant interval. */
export class BeaconCheck {
  readonly table: SlotTable<ConnectionHistory>;

  constructor(private readonly reporter: Reporter) {
    const createHistory = (): ConnectionHistory => ({ lastTime: 0, intervals: [] });
    this.table = new SlotTable(TABLE_SIZE, MAX_PERIOD_MS, reporter.seed, createHistory);
  }

  recordConnection(endpoints: Endpoints, now: number): void {
    if (INFRASTRUCTURE_PORTS.has(endpoints.port) || this.reporter.getDirection(endpoints) === 'ingress') return;
    const history = this.table.acquireEntry(
      getAddressKey(endpoints.client),
      getAddressKey(endpoints.server),
      endpoints.protocol,
      endpoints.port,
      now,
    );
    const { intervals, lastTime } = history;
    history.lastTime = now;
    if (this.table.accessCount === 1 && intervals.length > 0) intervals.length = 0;
    if (
      this.table.accessCount === 1 ||
      now - lastTime < MIN_INTERVAL_MS ||
      intervals.push(now - lastTime) < INTERVAL_COUNT
    )
      return;

    // Fast path: the last two intervals reject most irregular clients without a sort.
    const ratio = intervals[INTERVAL_COUNT - 1]! / intervals[INTERVAL_COUNT - 2]!;
    if (ratio > MAX_INTERVAL_RATIO || 1 / ratio > MAX_INTERVAL_RATIO) return void intervals.shift();
    sortedIntervals.set(intervals);
    sortedIntervals.sort();
    // The mean of the quartiles is more stable than the median of so few intervals.
    const period = (getQuantile(sortedIntervals, 0.25) + getQuantile(sortedIntervals, 0.75)) / 2;
    const getDeviation = (interval: number): number => Math.abs(interval / period - 1);
    const regularIntervals = intervals.filter((interval) => getDeviation(interval) <= REGULARITY.tolerance);
    if (regularIntervals.length < REGULARITY.minCount) return void intervals.shift();
    this.reporter.reportFinding(endpoints, {
      kind: 'beacon',
      count: INTERVAL_COUNT + 1,
      period,
      jitter: Math.max(...regularIntervals.map(getDeviation)),
    });
    intervals.length = 0;
  }
}
