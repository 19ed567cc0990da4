// Frames are built per host pair, so that a large download cannot mask a low-volume attack from another host.
import { HOUR_MS, MINUTE_MS } from '../../../common/time.ts';
import { getAddressKey, type Address } from '../../core/ip-address.ts';
import type { Packet } from './packets/packet.ts';
import { PACKETS_PER_FRAME, MAX_CHURN, packFeatures } from './encoding.ts';
import type { Endpoints } from './finding.ts';
import type { Flow } from './flows.ts';
import { isSimilarReplySize } from './brute-force.ts';
import { SlotTable } from './slot-table.ts';

const TABLE_SIZE = 4096;
/** Churn decays to about a third after this much payload or time. */
const CHURN_DECAY = { bytes: 65_536, timeMs: 10 * MINUTE_MS };

/** All packets of one protocol between two hosts. The endpoints are those of the flow that began it or last filled a frame. */
export class Conversation implements Endpoints {
  packetCount = 0;
  client: Address = 0;
  server: Address = 0;
  port = 0;
  protocol = 0;
  byteCount = 0;
  lastPacketTime = 0;
  /** Recent TCP connections that got no reply, or the same reply as the one before. A frame is too short to show many. */
  churn = 0;
  lastReplyBytes = 0;
  readonly frame: number[] = [];
  /** Score of the last frame. */
  score = 0;
  /** Number of consecutive frames, up to the last, that scored above the anomaly threshold. */
  anomalousFrameCount = 0;
  /** Rate limiter state: no frame is offered for training before this time. */
  nextTrainingTime = -Infinity;

  get isFrameFull(): boolean {
    return this.packetCount % PACKETS_PER_FRAME === 0;
  }

  computeChurnDelta({ transition, receivedBytes }: Flow): number {
    if (transition !== 'ended') return transition === undefined ? 0 : transition === 'began' ? 1 : -1;
    if (receivedBytes === 0) return 0;
    const isRepeated = isSimilarReplySize(receivedBytes, this.lastReplyBytes);
    this.lastReplyBytes = receivedBytes;
    return Number(isRepeated);
  }
}

/** Symmetric in `client` and `server`. */
export function getHostPairKey({ client, server }: Endpoints): number {
  const [a, b] = [getAddressKey(client), getAddressKey(server)];
  return Math.imul(Math.min(a, b), 0x9e3779b1) ^ Math.max(a, b);
}

export class Conversations {
  readonly table: SlotTable<Conversation>;

  constructor(seed: number) {
    this.table = new SlotTable(TABLE_SIZE, HOUR_MS, seed, () => new Conversation());
  }

  add(packet: Packet, flow: Flow, now: number): Conversation {
    const source = getAddressKey(packet.source);
    const destination = getAddressKey(packet.destination);
    const conversation = this.table.acquireEntry(
      Math.min(source, destination),
      Math.max(source, destination),
      packet.protocol,
      0,
      now,
    );
    conversation.packetCount = this.table.accessCount;
    const isNew = conversation.packetCount === 1;
    if (isNew) {
      conversation.byteCount =
        conversation.score =
        conversation.anomalousFrameCount =
        conversation.churn =
        conversation.lastReplyBytes =
          0;
      conversation.lastPacketTime = now;
      conversation.nextTrainingTime = -Infinity;
    }
    if (isNew || conversation.isFrameFull) {
      conversation.client = flow.client;
      conversation.server = flow.server;
      conversation.port = flow.port;
      conversation.protocol = flow.protocol;
    }
    const gapMs = now - conversation.lastPacketTime;
    const decayedChurn = conversation.churn / (1 + packet.payload / CHURN_DECAY.bytes + gapMs / CHURN_DECAY.timeMs);
    conversation.churn = Math.max(0, Math.min(MAX_CHURN, decayedChurn + conversation.computeChurnDelta(flow)));
    conversation.frame[(conversation.packetCount - 1) % PACKETS_PER_FRAME] = packFeatures(
      packet,
      gapMs,
      conversation.churn,
    );
    conversation.lastPacketTime = now;
    conversation.byteCount += packet.length;
    return conversation;
  }
}
