import { TrafficChecks } from '../../electron/agent/detectors/traffic/checks.ts';
import {
  Conversations,
  getHostPairKey,
  type Conversation,
} from '../../electron/agent/detectors/traffic/conversations.ts';
import { PACKETS_PER_FRAME } from '../../electron/agent/detectors/traffic/encoding.ts';
import type { Endpoints } from '../../electron/agent/detectors/traffic/finding.ts';
import { Flows } from '../../electron/agent/detectors/traffic/flows.ts';
import { tryAcquireTrainingQuota } from '../../electron/agent/detectors/traffic/frame-scorer.ts';
import { UNDECODED } from '../../electron/agent/detectors/traffic/packets/packet.ts';
import type { LabelledPacket } from './captures.ts';

export interface Frame extends Endpoints {
  time: number;
  features: number[];
  churn: number;
  /** Set if any of its packets is an attack's. */
  attack: string | undefined;
  isWarmUp: boolean;
  /** Whether the frame is within its conversation's training quota. All methods train on the same frames. */
  isTrainingSample: boolean;
  /** Whether the heuristic checks had already reported an attack between the frame's hosts. */
  hasReportedAttack: boolean;
}

/** Cuts a stream into frames as the product does. */
export function extractFrames(stream: LabelledPacket[]): Frame[] {
  const reportedPairs = new Set<number>();
  const checks = new TrafficChecks({
    seed: 0,
    getDirection: () => undefined,
    reportFinding: (endpoints, { kind }) => {
      if (kind !== 'beacon' && kind !== 'slow-guessing' && kind !== 'repeated-requests')
        reportedPairs.add(getHostPairKey(endpoints));
    },
  });
  const flows = new Flows(checks, 0);
  const conversations = new Conversations(0);
  const attacks = new Map<Conversation, string | undefined>();
  const frames: Frame[] = [];
  for (const packet of stream) {
    if (packet.protocol === UNDECODED) continue;
    const { time, isWarmUp } = packet;
    flows.expireAttempts(time);
    const conversation = conversations.add(packet, flows.trackPacket(packet, time), time);
    const attack =
      packet.attack ?? (conversation.packetCount % PACKETS_PER_FRAME === 1 ? undefined : attacks.get(conversation));
    attacks.set(conversation, attack);
    if (!conversation.isFrameFull) continue;
    const { client, server, port, protocol, frame, churn } = conversation;
    const endpoints = { client, server, port, protocol };
    const isTrainingSample = tryAcquireTrainingQuota(conversation, time);
    frames.push({
      ...endpoints,
      time,
      churn,
      features: [...frame],
      attack,
      isWarmUp,
      isTrainingSample,
      hasReportedAttack: reportedPairs.has(getHostPairKey(endpoints)),
    });
  }
  return frames;
}
