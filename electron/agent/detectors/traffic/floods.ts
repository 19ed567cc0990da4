import { SECOND_MS } from '../../../common/time.ts';
import { getAddressKey, type Address } from '../../core/ip-address.ts';
import { TCP } from './packets/packet.ts';
import type { Endpoints, Reporter } from './finding.ts';
import { SlotTable } from './slot-table.ts';

const TABLE_SIZE = 2048;
const WINDOW_MS = 10 * SECOND_MS;
/** Attempts per window. The host threshold is higher, so that a scan of common ports is not reported as a flood. */
const MIN_ATTEMPTS = { perPort: 500, perHost: 5000 };
/** Above this ratio of completed attempts, the load is considered legitimate. */
const MAX_COMPLETED_RATIO = 0.25;
/** This many TCP connections in a window are a flood even if they complete. */
const TCP_FLOOD_CONNECTION_COUNT = 10_000;
const ALL_PORTS = -1;

class TargetLoad {
  startTime = 0;
  attemptCount = 0;
  completedCount = 0;
  /** Boyer and Moore's majority vote. */
  majorityCandidate: Address = 0;
  majorityCount = 0;
  /** Filled only after `attemptCount` reaches half of the threshold. */
  readonly sources = new Set<Address>();

  clear(now: number): void {
    this.startTime = now;
    if (2 * this.attemptCount > MIN_ATTEMPTS.perPort) this.sources.clear();
    this.attemptCount = this.completedCount = this.majorityCount = 0;
  }
}

/** Counts attempts per target, so that it also detects distributed floods. */
export class FloodCheck {
  readonly table: SlotTable<TargetLoad>;

  constructor(private readonly reporter: Reporter) {
    this.table = new SlotTable(TABLE_SIZE, WINDOW_MS, reporter.seed, () => new TargetLoad());
  }

  recordAttempt(endpoints: Endpoints, now: number): void {
    this.countAttempt(endpoints, this.getLoad(endpoints, endpoints.port, now), MIN_ATTEMPTS.perPort, now);
    this.countAttempt(endpoints, this.getLoad(endpoints, ALL_PORTS, now), MIN_ATTEMPTS.perHost, now);
  }

  /** Records an attempt that led to a data exchange. */
  recordCompletion(endpoints: Endpoints, now: number): void {
    this.getLoad(endpoints, endpoints.port, now).completedCount++;
    this.getLoad(endpoints, ALL_PORTS, now).completedCount++;
  }

  private getLoad({ server, protocol }: Endpoints, port: number, now: number): TargetLoad {
    const load = this.table.acquireEntry(getAddressKey(server), protocol, port, 0, now);
    if (this.table.accessCount === 1 || now - load.startTime > WINDOW_MS) load.clear(now);
    return load;
  }

  private countAttempt(endpoints: Endpoints, load: TargetLoad, threshold: number, now: number): void {
    const { client, server, protocol } = endpoints;
    if (load.majorityCount === 0) load.majorityCandidate = client;
    load.majorityCount += load.majorityCandidate === client ? 1 : -1;
    const attemptCount = ++load.attemptCount;
    if (2 * attemptCount > threshold && load.sources.size < MIN_ATTEMPTS.perPort / 2) load.sources.add(client);
    if (
      attemptCount < threshold ||
      (load.completedCount > MAX_COMPLETED_RATIO * attemptCount &&
        (protocol !== TCP || attemptCount < TCP_FLOOD_CONNECTION_COUNT))
    )
      return;
    const sourceCount = load.sources.size;
    this.reporter.reportFinding(
      {
        client: load.majorityCandidate,
        server,
        port: threshold === MIN_ATTEMPTS.perPort ? endpoints.port : 0,
        protocol,
      },
      {
        kind: 'flood',
        count: attemptCount,
        span: now - load.startTime,
        sources: sourceCount,
        hasMainSource: 4 * load.majorityCount > attemptCount,
      },
    );
    load.clear(now);
  }
}
