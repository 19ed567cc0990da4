// From packets to a frame's frequency features.
import { Spectrum } from '../../../ml/spectrum.ts';
import { FIN, RST, SYN, TCP, UDP, type Packet } from './packets/packet.ts';

/** C in the paper. */
export const PACKETS_PER_FRAME = 32;
/** R in the paper. */
const LOG_SCALE = 4;
/** Segmentation offload merges and splits segments, so a greater length carries no information about the sender. */
const MAX_PACKET_BYTES = 1500;
const MAX_GAP_BITS = 24;
export const MAX_CHURN = 31;

/** Weight of each packet feature in the signal. Features are from 0 to 1. */
export interface FeatureWeights {
  length: number;
  protocol: number;
  gap: number;
  opens: number;
  closes: number;
  churn: number;
}

const NORMALIZED_SIZES = Float64Array.from(
  { length: MAX_PACKET_BYTES + 1 },
  (_, length) => Math.log(Math.max(1, length / 64)) / Math.log(MAX_PACKET_BYTES / 64),
);

/** Packs a packet's features into one integer, which is buffered until the frame is full. */
export function packFeatures({ length, protocol, flags }: Packet, gapMs: number, churn: number): number {
  const gapBits = 32 - Math.clz32(Math.min(1000 * gapMs, 2 ** MAX_GAP_BITS - 1));
  const protocolCode = protocol === TCP ? 0 : protocol === UDP ? 1 : 2;
  const synBit = protocol === TCP && flags & SYN ? 1 : 0;
  const closeBit = flags & (FIN | RST) ? 1 : 0;
  return (
    Math.min(length, MAX_PACKET_BYTES) |
    (gapBits << 11) |
    (protocolCode << 16) |
    (synBit << 18) |
    (closeBit << 19) |
    (churn << 20)
  );
}

export class FrameEncoder {
  private readonly spectrum = new Spectrum(PACKETS_PER_FRAME, LOG_SCALE);
  private readonly signal = new Float64Array(PACKETS_PER_FRAME);
  private readonly row: Float64Array;

  /** Each weight vector reduces the frame to one signal. The spectra of the signals are concatenated. */
  constructor(private readonly vectors: FeatureWeights[]) {
    this.row = new Float64Array(vectors.length * this.spectrum.binCount);
  }

  /** The row is valid until the next call. */
  encodeFrame(frame: number[]): Float64Array {
    const { signal, spectrum, vectors, row } = this;
    for (let vectorIndex = 0; vectorIndex < vectors.length; vectorIndex++) {
      const { length, protocol, gap, opens, closes, churn } = vectors[vectorIndex]!;
      for (let index = 0; index < PACKETS_PER_FRAME; index++) {
        const packedFeatures = frame[index]!;
        signal[index] =
          length * NORMALIZED_SIZES[packedFeatures & 2047]! +
          (gap / MAX_GAP_BITS) * ((packedFeatures >> 11) & 31) +
          (protocol / 2) * ((packedFeatures >> 16) & 3) +
          opens * ((packedFeatures >> 18) & 1) +
          closes * ((packedFeatures >> 19) & 1) +
          (churn / MAX_CHURN) * (packedFeatures >> 20);
      }
      spectrum.write(signal, row, vectorIndex * spectrum.binCount);
    }
    return row;
  }
}
