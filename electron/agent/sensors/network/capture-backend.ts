import type { PacketSource } from '../../../../native/platform.ts';
import type { Capture } from '../../../../native/capture.ts';
import { decodeFrame, decodeNetwork, LINK_HEADERS } from '../../detectors/traffic/packets/decode.ts';
import { Packet } from '../../detectors/traffic/packets/packet.ts';

export interface CaptureBackend extends Pick<PacketSource, 'name' | 'remediation' | 'capturesAllInterfaces'> {
  /** `onPacket` receives the same reused object each time. `wrapBatch` wraps each batch, and must call `read`. */
  open(
    device: Parameters<PacketSource['open']>[0],
    onPacket: (packet: Packet) => void,
    wrapBatch: (read: () => void) => void,
  ): Capture;
}

/** Decodes the headers of the packets from `source`. */
export function createCaptureBackend(source: PacketSource): CaptureBackend {
  const { name, remediation, capturesAllInterfaces, includesLinkHeader } = source;
  return {
    name,
    remediation,
    capturesAllInterfaces,
    open(device, onPacket, wrapBatch) {
      const packet = new Packet();
      const decodePacket = (
        view: DataView,
        offset: number,
        end: number,
        type: number,
        time: number,
        length: number,
      ): void => {
        packet.time = time;
        packet.length = length;
        if (includesLinkHeader) decodeFrame(view, offset, end, LINK_HEADERS[type], packet);
        else decodeNetwork(view, offset, end, type, packet);
        onPacket(packet);
      };
      return source.open(device, { onPacket: decodePacket, wrapBatch });
    },
  };
}
