import { BoundedMap } from '../../../common/bounded-map.ts';
import type { Alert } from '../../../protocol/events/record.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../common/time.ts';
import { isAgentPeer } from '../../http/agent-peers.ts';
import { getAddressKey } from '../../core/ip-address.ts';
import type { Direction, Endpoints, Finding, TrafficPattern, Reporter } from './finding.ts';
import type { SocketOwners } from './socket-owners.ts';
import { createTrafficAlert } from './traffic-alert.ts';
import type { TrafficClock } from './traffic-clock.ts';

const MAX_EPISODES = 8192;
/** A finding after this long without one begins a new episode. */
const EPISODE_IDLE_TIMEOUT_MS = 5 * MINUTE_MS;
/** Per finding kind, so that spoofed scans cannot suppress a real brute-force alert. */
const MAX_ALERTS_PER_MINUTE = 30;
/** These kinds continue while their process runs, so they raise one alert per day. */
const PERSISTENT_KINDS: TrafficPattern['kind'][] = ['beacon', 'unusual-traffic', 'slow-guessing', 'repeated-requests'];

export interface AlertThrottlerDependencies {
  seed: number;
  clock: TrafficClock;
  owners: SocketOwners;
  getDirection: (endpoints: Endpoints) => Direction;
  onAlert: (alert: Alert, finding: Finding) => void;
}

function getEpisodeKey(finding: Finding): string {
  const { kind, port, protocol } = finding;
  const [client, server] = [getAddressKey(finding.client), getAddressKey(finding.server)];
  if (kind === 'flood') return `${kind} ${finding.hasMainSource && client} ${server}`;
  if (kind === 'sweep') return `${kind} ${client} ${protocol} ${port}`;
  return `${kind} ${client} ${server} ${kind === 'port-scan' || kind === 'unusual-traffic' ? '' : port}`;
}

/** Raises one alert per episode of findings, and another for each hour that the episode lasts. */
export class AlertThrottler implements Reporter {
  /** Number of alerts dropped by MAX_ALERTS_PER_MINUTE. */
  droppedAlertCount = 0;
  readonly seed: number;
  readonly getDirection: AlertThrottlerDependencies['getDirection'];
  private readonly episodes = new BoundedMap<string, { lastAlertTime: number; lastFindingTime: number; span: number }>(
    MAX_EPISODES,
  );
  private readonly rateWindows = new Map<string, { startTime: number; alertCount: number }>();

  constructor(private readonly dependencies: AlertThrottlerDependencies) {
    this.seed = dependencies.seed;
    this.getDirection = dependencies.getDirection;
  }

  reportFinding(endpoints: Endpoints, pattern: TrafficPattern): void {
    const { clock, owners, onAlert } = this.dependencies;
    const { now } = clock;
    const { client, server, port, protocol } = endpoints;
    const finding: Finding = { client, server, port, protocol, ...pattern };
    // Picket's own connections make no events, so they have no owner.
    if (
      isAgentPeer(server, port) &&
      this.getDirection(endpoints) === 'egress' &&
      !owners.findOwner(endpoints, 'egress')
    )
      return;
    const key = getEpisodeKey(finding);
    const episode = this.episodes.get(key);
    const span = 'span' in pattern ? pattern.span : 0;
    if (episode) {
      // The idle timeout grows with `span`, because a slow attack needs that long to produce its next finding.
      const isSameEpisode = PERSISTENT_KINDS.includes(pattern.kind)
        ? now - episode.lastAlertTime < DAY_MS
        : now - episode.lastAlertTime < HOUR_MS &&
          now - episode.lastFindingTime < EPISODE_IDLE_TIMEOUT_MS + Math.min(span, 2 * episode.span);
      episode.lastFindingTime = now;
      episode.span = span;
      if (isSameEpisode) return;
    }
    if (!this.tryAcquireQuota(pattern.kind, now)) {
      this.droppedAlertCount++;
      return;
    }
    this.episodes.set(key, { lastAlertTime: now, lastFindingTime: now, span });
    const direction = this.getDirection(finding);
    onAlert(createTrafficAlert(finding, direction, owners.findOwner(finding, direction), clock.timestamp), finding);
  }

  private tryAcquireQuota(kind: string, now: number): boolean {
    const rateWindow = this.rateWindows.get(kind);
    if (rateWindow && now - rateWindow.startTime < MINUTE_MS) return ++rateWindow.alertCount <= MAX_ALERTS_PER_MINUTE;
    this.rateWindows.set(kind, { startTime: now, alertCount: 1 });
    return true;
  }
}
