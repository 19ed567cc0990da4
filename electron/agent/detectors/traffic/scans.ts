import { HOUR_MS, MINUTE_MS } from '../../../common/time.ts';
import { getAddressKey, isPrivate, getSubnetKey } from '../../core/ip-address.ts';
import { ARP, TCP, UDP } from './packets/packet.ts';
import type { Endpoints, Reporter } from './finding.ts';
import { FIRST_EPHEMERAL_PORT, INFRASTRUCTURE_PORTS, WORM_PORTS } from './ports.ts';
import { SlotTable } from './slot-table.ts';

const TABLE_SIZE = 4096;
const PORT_SCAN_THRESHOLDS = { portCount: 15, windowMs: HOUR_MS };
/** An offline host fails to reach many servers of one provider, so public addresses have a higher threshold. */
const SWEEP_THRESHOLDS = { hostCount: 16, publicHostCount: 64, windowMs: 10 * MINUTE_MS };
/** Multiplies the thresholds when the outcome of the attempts is unknown. */
const UNCONFIRMED_THRESHOLD_FACTOR = 2;

class DistinctCounter {
  startTime = 0;
  count = 0;
  private readonly values: number[] = [];

  /** Adds `value`, and returns the number of distinct values in the window. */
  add(value: number, now: number, windowMs: number, isNew: boolean): number {
    if (isNew || now - this.startTime > windowMs) this.count = 0;
    if (this.count === 0) this.startTime = now;
    for (let index = 0; index < this.count; index++) if (this.values[index] === value) return this.count;
    this.values[this.count] = value;
    return ++this.count;
  }
}

/** Detects one client's failed attempts on many ports of a host, or on one port of many hosts. */
export class ScanCheck {
  readonly tables: [portCounter: SlotTable<DistinctCounter>, hostCounter: SlotTable<DistinctCounter>];

  constructor(private readonly reporter: Reporter) {
    const createTable = (windowMs: number): SlotTable<DistinctCounter> =>
      new SlotTable(TABLE_SIZE, windowMs, reporter.seed, () => new DistinctCounter());
    this.tables = [createTable(PORT_SCAN_THRESHOLDS.windowMs), createTable(SWEEP_THRESHOLDS.windowMs)];
  }

  /** Records a refused or unanswered attempt. If `isConfirmed` is false, the outcome is unknown. */
  recordFailure(endpoints: Endpoints, now: number, isConfirmed: boolean): void {
    const { server, port, protocol } = endpoints;
    const client = getAddressKey(endpoints.client);
    const factor = isConfirmed ? 1 : UNCONFIRMED_THRESHOLD_FACTOR;
    // Calls, games and traceroute try one high port after another.
    if ((protocol === TCP && isConfirmed) || (port > 0 && port < (protocol === UDP ? 10_000 : FIRST_EPHEMERAL_PORT))) {
      const portCounter = this.tables[0].acquireEntry(client, getAddressKey(server), protocol, 0, now);
      if (
        portCounter.add(port, now, PORT_SCAN_THRESHOLDS.windowMs, this.tables[0].accessCount === 1) >=
        factor * PORT_SCAN_THRESHOLDS.portCount
      )
        this.reportScan(endpoints, 'port-scan', portCounter, now);
    }
    const isWormPort = protocol === TCP && WORM_PORTS.has(port);
    const isLocalNetwork = protocol === ARP || isPrivate(server);
    if (!isWormPort && !isLocalNetwork && (!isConfirmed || INFRASTRUCTURE_PORTS.has(port))) return;
    const hostCounter = this.tables[1].acquireEntry(client, isWormPort ? 0 : getSubnetKey(server), protocol, port, now);
    const threshold = isWormPort || isLocalNetwork ? SWEEP_THRESHOLDS.hostCount : SWEEP_THRESHOLDS.publicHostCount;
    if (
      hostCounter.add(getAddressKey(server), now, SWEEP_THRESHOLDS.windowMs, this.tables[1].accessCount === 1) >=
      factor * threshold
    )
      this.reportScan(endpoints, 'sweep', hostCounter, now);
  }

  private reportScan(endpoints: Endpoints, kind: 'port-scan' | 'sweep', counter: DistinctCounter, now: number): void {
    this.reporter.reportFinding(endpoints, { kind, count: counter.count, span: now - counter.startTime });
    counter.count = 0;
  }
}
