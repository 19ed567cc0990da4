// Tracks the state of each connection, to determine its initiator and its outcome.
import { MINUTE_MS, SECOND_MS } from '../../../common/time.ts';
import { getAddressKey, isMulticastOrBroadcast, type Address } from '../../core/ip-address.ts';
import { ACK, ARP, FIN, ICMP, PSH, RST, SYN, TCP, UDP, type Packet } from './packets/packet.ts';
import type { TrafficChecks } from './checks.ts';
import type { Endpoints } from './finding.ts';
import { SlotTable } from './slot-table.ts';

const TABLE_SIZE = 16_384;
const FLOW_TTL_MS = 5 * MINUTE_MS;
/** An attempt that has no answer after this long has failed. */
export const RESPONSE_TIMEOUT_MS = 1.5 * SECOND_MS;
const MAX_PENDING_ATTEMPTS = 4096;
/** A one-way stream counts as one attempt per this many packets, which keeps video below the flood threshold. */
const PACKETS_PER_ATTEMPT = 50;
/** A segment with no PSH and this little in it is a keep-alive or padding. */
const MAX_KEEPALIVE_BYTES = 32;

/** `joined` is a flow whose beginning was not seen. */
type Stage = 'waiting' | 'failed' | 'answered' | 'used' | 'joined' | 'ended';

export class Flow implements Endpoints {
  packetCount = 0;
  client: Address = 0;
  server: Address = 0;
  clientPort = 0;
  port = 0;
  protocol = 0;
  stage: Stage = 'joined';
  startTime = 0;
  sentBytes = 0;
  receivedBytes = 0;
  /** Number of changes of payload direction, starting from the client. Even while the client is sending. */
  directionChangeCount = 0;
  isServerFirst = false;
  /** The TCP state transition that the last packet caused, if any. */
  transition: 'began' | 'served' | 'ended' | undefined;
}

export class Flows {
  readonly table: SlotTable<Flow>;
  /** Ring buffer of the unanswered attempts, oldest first, and their start times. */
  private readonly pendingFlows = Array<Flow | undefined>(MAX_PENDING_ATTEMPTS).fill(undefined);
  private readonly pendingStartTimes = new Float64Array(MAX_PENDING_ATTEMPTS);
  private oldestIndex = 0;
  private pendingCount = 0;

  constructor(
    private readonly checks: TrafficChecks,
    seed: number,
  ) {
    this.table = new SlotTable(TABLE_SIZE, FLOW_TTL_MS, seed, () => new Flow());
  }

  get hasPendingAttempts(): boolean {
    return this.pendingCount > 0;
  }

  trackPacket(packet: Packet, now: number): Flow {
    const { protocol, flags, sourcePort, destinationPort } = packet;
    const source = getAddressKey(packet.source);
    const destination = getAddressKey(packet.destination);
    const flow =
      source < destination || (source === destination && sourcePort < destinationPort)
        ? this.table.acquireEntry(source, destination, (sourcePort << 16) | destinationPort, protocol, now)
        : this.table.acquireEntry(destination, source, (destinationPort << 16) | sourcePort, protocol, now);
    const isSyn = (flags & (SYN | ACK)) === SYN;
    // A SYN that is sent again, or seen on two interfaces, is the same attempt. Each echo request is a new one.
    const isNewAttempt = isSyn && (protocol !== TCP || flow.stage === 'ended' || flow.stage === 'joined');
    flow.packetCount = this.table.accessCount;
    flow.transition = undefined;
    if (flow.packetCount === 1 || isNewAttempt) this.initializeFlow(flow, packet, now);
    else if (packet.source === flow.client && sourcePort === flow.clientPort)
      this.handleClientPacket(flow, packet, now);
    else this.handleServerPacket(flow, packet, now);
    return flow;
  }

  /** Fails the unanswered attempts older than RESPONSE_TIMEOUT_MS, or all of them if `shouldExpireAll` is set. */
  expireAttempts(now: number, shouldExpireAll = false): void {
    while (
      this.pendingCount > 0 &&
      (shouldExpireAll || now - this.pendingStartTimes[this.oldestIndex]! > RESPONSE_TIMEOUT_MS)
    )
      this.expireOldestAttempt(now);
  }

  private expireOldestAttempt(now: number): void {
    const flow = this.pendingFlows[this.oldestIndex]!;
    if (flow.stage === 'waiting' && flow.startTime === this.pendingStartTimes[this.oldestIndex])
      this.markFailed(flow, now);
    this.oldestIndex = (this.oldestIndex + 1) % MAX_PENDING_ATTEMPTS;
    this.pendingCount--;
  }

  private markFailed(flow: Flow, now: number): void {
    flow.stage = 'failed';
    this.checks.scans.recordFailure(flow, now, true);
  }

  private initializeFlow(flow: Flow, packet: Packet, now: number): void {
    const { protocol, flags, source, destination, sourcePort, destinationPort } = packet;
    const isGroupDestination = isMulticastOrBroadcast(destination);
    const isFromServicePort = sourcePort < destinationPort && sourcePort < 1024;
    // With neither ACK nor RST, a TCP segment is a SYN or one of a scanner's odd probes.
    const isRequest =
      protocol === TCP
        ? (flags & (ACK | RST)) === 0 && destinationPort > 0
        : protocol === UDP
          ? !isFromServicePort && destinationPort > 0
          : flags === SYN;
    const isReversed = !isRequest && !isGroupDestination && ((flags & SYN) !== 0 || sourcePort < destinationPort);
    flow.client = isReversed ? destination : source;
    flow.server = isReversed ? source : destination;
    flow.clientPort = isReversed ? destinationPort : sourcePort;
    flow.port = isReversed ? sourcePort : destinationPort;
    flow.protocol = protocol;
    flow.stage = isRequest && !isGroupDestination ? 'waiting' : 'joined';
    flow.startTime = now;
    flow.sentBytes = flow.receivedBytes = flow.directionChangeCount = 0;
    flow.isServerFirst = false;
    if (protocol === TCP && isRequest) flow.transition = 'began';
    if (isGroupDestination) return;
    // RST packets are not counted, because they are often the target's response to a flood.
    if (protocol !== ARP && !(flags & RST))
      this.checks.floods.recordAttempt(
        isReversed ? { client: source, server: destination, port: destinationPort, protocol } : flow,
        now,
      );
    if (!isRequest) return;
    if (protocol !== ARP && protocol !== ICMP) this.checks.beacons.recordConnection(flow, now);
    if (this.pendingCount === MAX_PENDING_ATTEMPTS) this.expireOldestAttempt(now);
    const index = (this.oldestIndex + this.pendingCount++) % MAX_PENDING_ATTEMPTS;
    this.pendingFlows[index] = flow;
    this.pendingStartTimes[index] = now;
  }

  private handleClientPacket(flow: Flow, packet: Packet, now: number): void {
    const { stage } = flow;
    if (stage === 'answered' || stage === 'used') return this.handleEstablishedPacket(flow, packet, true, now);
    if (stage !== 'waiting' && stage !== 'failed') return;
    // The client acknowledged a response that the capture missed.
    if (packet.flags & ACK) flow.stage = 'answered';
    else if (flow.packetCount % PACKETS_PER_ATTEMPT === 0) this.checks.floods.recordAttempt(flow, now);
  }

  private handleServerPacket(flow: Flow, packet: Packet, now: number): void {
    const { stage, protocol } = flow;
    const isReset = (packet.flags & RST) !== 0;
    if (stage === 'answered' || stage === 'used') return this.handleEstablishedPacket(flow, packet, false, now);
    // A lone ACK that is answered with RST indicates an ACK scan.
    if (isReset && (stage === 'waiting' || (stage === 'joined' && flow.packetCount === 2 && flow.port < 1024)))
      this.markFailed(flow, now);
    if (isReset || (stage !== 'waiting' && stage !== 'failed')) return;
    flow.stage = protocol === TCP ? 'answered' : 'ended';
    if (protocol === UDP) this.checks.floods.recordCompletion(flow, now);
  }

  private handleEstablishedPacket(flow: Flow, { flags, payload }: Packet, isFromClient: boolean, now: number): void {
    if (payload > (flags & PSH ? 0 : MAX_KEEPALIVE_BYTES)) {
      if (flow.stage === 'answered') {
        flow.stage = 'used';
        flow.isServerFirst = !isFromClient;
        this.checks.floods.recordCompletion(flow, now);
      }
      if (!isFromClient && flow.receivedBytes === 0) flow.transition = 'served';
      if (isFromClient) flow.sentBytes += payload;
      else flow.receivedBytes += payload;
      if (isFromClient !== (flow.directionChangeCount % 2 === 0)) flow.directionChangeCount++;
    }
    if (!(flags & (FIN | RST))) return;
    const { sentBytes, receivedBytes, isServerFirst, directionChangeCount, startTime } = flow;
    flow.stage = flow.transition = 'ended';
    this.checks.bruteForce.recordClosedConnection(flow, now, {
      sentBytes,
      receivedBytes,
      durationMs: now - startTime,
      isDialogue: isServerFirst || directionChangeCount >= 3,
    });
  }
}
