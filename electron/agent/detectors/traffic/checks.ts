import { BeaconCheck } from './beacons.ts';
import type { Reporter } from './finding.ts';
import { FloodCheck } from './floods.ts';
import { BruteForceCheck } from './brute-force.ts';
import { ScanCheck } from './scans.ts';

/** Threshold checks for patterns that span frames. Their input is packets, or connection events without a capture. */
export class TrafficChecks {
  readonly scans: ScanCheck;
  readonly floods: FloodCheck;
  readonly bruteForce: BruteForceCheck;
  readonly beacons: BeaconCheck;

  constructor(reporter: Reporter) {
    this.scans = new ScanCheck(reporter);
    this.floods = new FloodCheck(reporter);
    this.bruteForce = new BruteForceCheck(reporter);
    this.beacons = new BeaconCheck(reporter);
  }

  get evictionCount(): number {
    const tables = [...this.scans.tables, this.floods.table, this.bruteForce.table, this.beacons.table];
    return tables.reduce((sum, { evictionCount }) => sum + evictionCount, 0);
  }
}
