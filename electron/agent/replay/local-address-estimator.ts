import { isMulticastOrBroadcast, isPrivate, type Address } from '../core/ip-address.ts';
import { UNDECODED, type Packet } from '../detectors/traffic/packets/packet.ts';

const SAMPLE_SIZE = 512;
/** After SAMPLE_SIZE packets, one in this many is sampled. It is odd, to avoid aliasing with request-reply pairs. */
const SAMPLING_STRIDE = 15;
/** An address with at least this ratio of the highest count is also a candidate. */
const TIE_RATIO = 0.9;

/** Infers the address of the capturing host: the address that occurs in most of the recent packets. */
export class LocalAddressEstimator {
  private readonly sample: Address[] = [];
  private packetCount = 0;
  private sampledCount = 0;
  private nextInference = 0;
  private localAddress: Address | undefined;

  recordPacket({ protocol, source, destination }: Packet): void {
    if (++this.packetCount > SAMPLE_SIZE && this.packetCount % SAMPLING_STRIDE !== 0) return;
    if (protocol === UNDECODED || isMulticastOrBroadcast(destination)) return;
    const index = 2 * (this.sampledCount++ % SAMPLE_SIZE);
    this.sample[index] = source;
    this.sample[index + 1] = destination;
  }

  isLocal(address: Address): boolean {
    if (this.sampledCount >= this.nextInference) this.inferLocalAddress();
    return address === this.localAddress;
  }

  private inferLocalAddress(): void {
    this.nextInference = this.sampledCount + Math.min(SAMPLE_SIZE, 1 + this.sampledCount / 2);
    const counts = new Map<Address, number>();
    for (const address of this.sample) counts.set(address, (counts.get(address) ?? 0) + 1);
    const minCount = Math.max(this.sample.length / 4, TIE_RATIO * Math.max(...counts.values()));
    const candidates = [...counts.keys()].filter((address) => counts.get(address)! >= minCount);
    const preferredCandidates = candidates.length > 1 ? candidates.filter(isPrivate) : candidates;
    if (preferredCandidates.length === 1) this.localAddress = preferredCandidates[0];
    else if (!candidates.includes(this.localAddress!)) this.localAddress = undefined;
  }
}
