// Types and constants shared by the packet capture back ends.

/** Large enough for the link, IP and transport headers. The kernel truncates each packet to this length. */
export const SNAPSHOT_BYTES = 128;
export const BUFFER_BYTES = 8 * 1024 * 1024;
/** Maximum delay between a packet's transmission and its delivery to the agent. */
export const MAX_CAPTURE_DELAY_MS = 2200;

export interface CaptureListener {
  /**
   * The packet is `view` from `offset` to `end`, valid only during the call. From a packet socket it starts after the
   * link header and `type` is its EtherType. From libpcap, `type` is the link type. `length` is its size on the wire.
   */
  onPacket: (view: DataView, offset: number, end: number, type: number, time: number, length: number) => void;
  /** Wraps the processing of each batch, and must call `read`. */
  wrapBatch: (read: () => void) => void;
}

export interface Capture {
  /** True if the interface went down or was removed. The capture must then be reopened. */
  readonly hasFailed: boolean;
  /** Returns the number of packets that the kernel dropped since the previous call. */
  takeDroppedCount(): number;
  close(): void;
}
