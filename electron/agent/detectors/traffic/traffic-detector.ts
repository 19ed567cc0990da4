import type { SampleLabel } from '../../../ml/reliability-gate.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import type { Alert } from '../../../protocol/events/record.ts';
import { isActionableSeverity } from '../../../protocol/events/severity.ts';
import { DAY_MS } from '../../../common/time.ts';
import type { Talker, TrafficView } from '../../../protocol/traffic.ts';
import { addressToString, type Address } from '../../core/ip-address.ts';
import type { DetectorServices } from '../detector.ts';
import { getTransportName, UNDECODED, type Packet } from './packets/packet.ts';
import { AlertThrottler } from './alert-throttler.ts';
import { TrafficChecks } from './checks.ts';
import { Conversations, getHostPairKey, type Conversation } from './conversations.ts';
import { FrameEncoder, PACKETS_PER_FRAME } from './encoding.ts';
import type { Direction, Endpoints, Finding } from './finding.ts';
import { Flows } from './flows.ts';
import { ENSEMBLE_SETTINGS, FrameScorer, tryAcquireTrainingQuota, WEIGHT_VECTORS } from './frame-scorer.ts';
import {
  selectNetworkState,
  recordFrameScore,
  recordModelUpdate,
  type NetworkModelState,
  type TrafficModelState,
} from './model-state.ts';
import { TrafficClock } from './traffic-clock.ts';

/** A conversation is reported when this many frames in a row have four times the error that is normal. */
const ANOMALY_THRESHOLDS = { frameCount: 4, score: 0.8 };
/** With fewer updates, the ensemble has too little training data to raise alerts. */
const MIN_UPDATES_BEFORE_ALERTS = 4;
const MAX_RECENT_ALERTS = 4096;
const MAX_TALKERS = 100;

export interface TrafficDetectorDependencies {
  modelState: TrafficModelState;
  network: string;
  detectorServices: DetectorServices;
  seed: number;
  /** Whether the ensemble runs. The checks always do. */
  isLearningEnabled: boolean;
  isLocal: (address: Address) => boolean;
  onAlert: (alert: Alert) => void;
}

/** Runs packets through the checks and the ensemble. It reads no clock, and its memory has a fixed limit. */
export class TrafficDetector {
  private readonly clock: TrafficClock;
  private readonly throttler: AlertThrottler;
  private readonly checks: TrafficChecks;
  private readonly flows: Flows;
  private readonly conversations: Conversations;
  private readonly encoder = new FrameEncoder(WEIGHT_VECTORS);
  /** The last alert on each pair of hosts. */
  private readonly recentAlerts = new BoundedMap<number, { alert: Alert; time: number }>(MAX_RECENT_ALERTS);
  private network!: NetworkModelState;
  private scorer!: FrameScorer;

  constructor(private readonly dependencies: TrafficDetectorDependencies) {
    const { seed, modelState, detectorServices } = dependencies;
    this.clock = new TrafficClock(modelState.now);
    this.throttler = new AlertThrottler({
      seed,
      clock: this.clock,
      owners: detectorServices.connections.owners,
      getDirection: (endpoints) => this.getDirection(endpoints),
      onAlert: (alert, finding) => this.emitAlert(alert, finding),
    });
    this.checks = new TrafficChecks(this.throttler);
    this.flows = new Flows(this.checks, seed);
    this.conversations = new Conversations(seed);
    this.selectNetwork(dependencies.network);
  }

  /** Numbers of table entries evicted and of alerts dropped by the rate limit. */
  get dropCounts(): { entryCount: number; alertCount: number } {
    const entryCount =
      this.flows.table.evictionCount + this.conversations.table.evictionCount + this.checks.evictionCount;
    return { entryCount, alertCount: this.throttler.droppedAlertCount };
  }

  /** Whether an attempt is unanswered, so that `advanceClock` may produce a finding. */
  get hasPendingAttempts(): boolean {
    return this.flows.hasPendingAttempts;
  }

  /** Each network has its own ensemble, so that a change of network is no anomaly. */
  selectNetwork(name: string): void {
    this.dependencies.network = name;
    this.network = selectNetworkState(this.dependencies.modelState, name);
    this.scorer = new FrameScorer(this.network.ensemble, (endpoints) => this.getLabel(endpoints));
  }

  /** Returns the score of the last frame of the packet's conversation. */
  observePacket(packet: Packet): number {
    if (packet.protocol === UNDECODED) return 0;
    try {
      const now = this.clock.advance(packet.time);
      this.flows.expireAttempts(now);
      const conversation = this.conversations.add(packet, this.flows.trackPacket(packet, now), now);
      if (conversation.isFrameFull && this.dependencies.isLearningEnabled) this.scoreFrame(conversation, now);
      return conversation.score;
    } catch (error) {
      this.reportFailure(error);
      return 0;
    }
  }

  /** Expires unanswered attempts while no packets arrive. */
  advanceClock(timestamp: number): void {
    this.expireAttempts(this.clock.advance(timestamp), false);
  }

  /** Call at the end of a recording, to fail all unanswered attempts. */
  expireAllAttempts(): void {
    this.expireAttempts(this.clock.now, true);
  }

  getView(): TrafficView {
    const { ensemble, updates } = this.network;
    const { modelState, network, isLearningEnabled } = this.dependencies;
    const talkers = this.conversations.table
      .getLiveEntries(this.clock.now)
      .sort((a, b) => Number(b.score > 0.5) - Number(a.score > 0.5) || b.byteCount - a.byteCount)
      .slice(0, MAX_TALKERS)
      .map((conversation) => this.toTalker(conversation));
    if (!isLearningEnabled) return { talkers };
    const progress = ensemble.members.length > 0 ? 1 : ensemble.gate.block.length / ENSEMBLE_SETTINGS.initialRowCount;
    const pendingSubjectCount = ensemble.gate.probation.size;
    return {
      talkers,
      ensemble: { network, progress, onProbation: pendingSubjectCount, scores: modelState.scores, updates },
    };
  }

  private expireAttempts(now: number, includesRecent: boolean): void {
    try {
      this.flows.expireAttempts(now, includesRecent);
    } catch (error) {
      this.reportFailure(error);
    }
  }

  private reportFailure(error: unknown): void {
    const { detectorServices, onAlert } = this.dependencies;
    for (const alert of detectorServices.failures.recordFailure('traffic', error)) onAlert(alert);
  }

  private toTalker(conversation: Conversation): Talker {
    const { client, server, port, protocol, packetCount, byteCount, score } = conversation;
    const direction = this.getDirection(conversation);
    return {
      client: addressToString(client),
      server: addressToString(server),
      port,
      transport: getTransportName(protocol),
      direction,
      program: this.dependencies.detectorServices.connections.owners.findOwner(conversation, direction)?.process.name,
      packets: packetCount,
      bytes: byteCount,
      score: score || undefined,
    };
  }

  private getDirection({ client, server }: Endpoints): Direction {
    const { isLocal } = this.dependencies;
    return isLocal(server) ? 'ingress' : isLocal(client) ? 'egress' : undefined;
  }

  private scoreFrame(conversation: Conversation, now: number): void {
    const { scorer, network, clock } = this;
    const { modelState } = this.dependencies;
    const row = this.encoder.encodeFrame(conversation.frame);
    const score = (conversation.score = scorer.scoreRow(row));
    modelState.now = now;
    if (scorer.state.members.length > 0) recordFrameScore(modelState, clock.timestamp, score);
    conversation.anomalousFrameCount = score > ANOMALY_THRESHOLDS.score ? conversation.anomalousFrameCount + 1 : 0;
    if (
      conversation.anomalousFrameCount === ANOMALY_THRESHOLDS.frameCount &&
      scorer.state.updates >= MIN_UPDATES_BEFORE_ALERTS
    )
      this.throttler.reportFinding(conversation, {
        kind: 'unusual-traffic',
        count: ANOMALY_THRESHOLDS.frameCount * PACKETS_PER_FRAME,
        score,
      });
    const update = tryAcquireTrainingQuota(conversation, now) && scorer.offerFrame(conversation, row, score, now);
    if (update) recordModelUpdate(network, { time: clock.timestamp, ...update });
  }

  private emitAlert(alert: Alert, finding: Finding): void {
    const previousAlert = this.findRecentAlert(finding);
    const hasReportedAttack = previousAlert && isActionableSeverity(previousAlert.picket.severity);
    // Suppresses low-severity findings for a host pair that already has an attack alert.
    if (hasReportedAttack && !isActionableSeverity(alert.picket.severity)) return;
    this.recentAlerts.set(getHostPairKey(finding), { alert, time: this.clock.now });
    this.dependencies.onAlert(alert);
  }

  private findRecentAlert(endpoints: Endpoints): Alert | undefined {
    const recentAlert = this.recentAlerts.get(getHostPairKey(endpoints));
    return recentAlert && this.clock.now - recentAlert.time < DAY_MS ? recentAlert.alert : undefined;
  }

  private getLabel(endpoints: Endpoints): SampleLabel {
    const { detectorServices } = this.dependencies;
    const alert = this.findRecentAlert(endpoints);
    if (alert && detectorServices.incidents.isExpected(alert)) return 'expected';
    if (alert && isActionableSeverity(alert.picket.severity)) return 'incident';
    const owner = detectorServices.connections.owners.findOwner(endpoints, this.getDirection(endpoints));
    return owner && detectorServices.incidents.isInOpenIncident(owner.process.entity_id) ? 'incident' : undefined;
  }
}
