import { BoundedMap, memoizeFunction } from '../../../common/bounded-map.ts';
import { getEventType } from '../../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../../protocol/events/record.ts';
import type { Talker } from '../../../protocol/traffic.ts';
import { isMulticastOrBroadcast, isLoopback, parseAddress } from '../../core/ip-address.ts';
import { TCP, UDP } from './packets/packet.ts';
import { AlertThrottler } from './alert-throttler.ts';
import { TrafficChecks } from './checks.ts';
import type { Direction } from './finding.ts';
import { SocketOwners } from './socket-owners.ts';
import { TrafficClock } from './traffic-clock.ts';

const MAX_TALKERS = 100;

const parseCachedAddress = memoizeFunction(parseAddress);

/** Records the owning process of each connection event, and runs the traffic checks when there is no packet capture. */
export class ConnectionDetector {
  readonly owners = new SocketOwners();
  /** True while the packet capture runs the same checks with more detail. */
  isCapturing = false;
  private readonly recentTalkers = new BoundedMap<string, Talker>(MAX_TALKERS);
  private readonly clock = new TrafficClock();
  private readonly pendingAlerts: Alert[] = [];
  private direction: Direction;
  private checks: TrafficChecks | undefined;

  /** Newest first. */
  get talkers(): Talker[] {
    return [...this.recentTalkers.values()].reverse();
  }

  detect(record: PicketRecord): Alert[] {
    const { network, source, destination, process, picket, host } = record;
    if (!destination) return [];
    this.owners.recordEvent(record);
    const type = getEventType(record);
    if (this.isCapturing || (type !== 'network.connect' && type !== 'network.accept')) return [];
    const { ip, port } = destination;
    const server = parseCachedAddress(ip);
    if (server === undefined || isLoopback(server) || isMulticastOrBroadcast(server)) return [];
    const direction = (this.direction = type === 'network.accept' ? 'ingress' : 'egress');
    const transport = network?.transport ?? 'tcp';
    const talker = {
      client: source?.ip ?? '',
      server: ip,
      port,
      transport,
      direction,
      program: process?.name,
    } as const;
    this.recentTalkers.set(`${talker.client} ${ip} ${port} ${transport} ${direction} ${talker.program}`, talker);
    if (picket?.already_open) return [];

    const endpoints = {
      client: parseCachedAddress(talker.client) ?? 0,
      server,
      port,
      protocol: transport === 'udp' ? UDP : TCP,
    };
    const now = this.clock.advance(Date.parse(record['@timestamp']));
    const { scans, floods, bruteForce, beacons } = (this.checks ??= this.createChecks());
    scans.recordFailure(endpoints, now, false);
    if (direction === 'ingress') floods.recordAttempt(endpoints, now);
    bruteForce.recordClosedConnection(endpoints, now);
    beacons.recordConnection(endpoints, now);
    return this.pendingAlerts.splice(0).map((alert) => ({ ...alert, host }));
  }

  private createChecks(): TrafficChecks {
    const { clock, owners } = this;
    const onAlert = (alert: Alert): void => void this.pendingAlerts.push(alert);
    return new TrafficChecks(
      new AlertThrottler({ seed: 0, clock, owners, getDirection: () => this.direction, onAlert }),
    );
  }
}
