import type { DetectorServices } from '../detectors/detector.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { createTrafficModelState } from '../detectors/traffic/model-state.ts';
import { TrafficDetector } from '../detectors/traffic/traffic-detector.ts';
import type { Address } from '../core/ip-address.ts';
import type { Packet } from '../detectors/traffic/packets/packet.ts';
import { LocalAddressEstimator } from './local-address-estimator.ts';

/** The agent's traffic detectors for recorded packets, learning from scratch. */
export class PacketReplay {
  readonly detector: TrafficDetector;
  private addressEstimator = new LocalAddressEstimator();

  /** If `localAddresses` is empty, the local address is inferred from the packets. */
  constructor(
    detectorServices: DetectorServices,
    localAddresses: Address[],
    isLearningEnabled: boolean,
    onAlert: (alert: Alert) => void,
  ) {
    this.detector = new TrafficDetector({
      modelState: createTrafficModelState(),
      network: 'recording',
      detectorServices,
      seed: 0,
      isLearningEnabled,
      isLocal: (address) =>
        localAddresses.length > 0 ? localAddresses.includes(address) : this.addressEstimator.isLocal(address),
      onAlert,
    });
  }

  /** Returns the packet's score. */
  run(packet: Packet): number {
    this.addressEstimator.recordPacket(packet);
    return this.detector.observePacket(packet);
  }

  endFile(): void {
    this.detector.expireAllAttempts();
    this.addressEstimator = new LocalAddressEstimator();
  }
}
