// Reads pcap and pcapng from chunks of any size.
import { decodeFrame, LINK_HEADERS, type LinkHeader } from './decode.ts';
import { Packet } from './packet.ts';

const MAX_RECORD_BYTES = 16 * 1024 * 1024;
const MAX_INTERFACES = 65_536;
/** The last timestamp that has a four-digit year in ISO 8601. */
const MAX_TIMESTAMP_MS = 253_402_300_799_000;

/** By magic number: the size of a packet's header, and the ticks of its clock in a millisecond. */
const PCAP_VARIANTS: Record<number, { headerBytes: number; ticksPerMs: number }> = {
  0xa1b2c3d4: { headerBytes: 16, ticksPerMs: 1e3 },
  0xa1b23c4d: { headerBytes: 16, ticksPerMs: 1e6 },
  0xa1b2cd34: { headerBytes: 24, ticksPerMs: 1e3 },
};
const BLOCK_TYPES = { section: 0x0a0d0d0a, interface: 1, oldPacket: 2, simplePacket: 3, packet: 6 };
const BYTE_ORDER_MARK = 0x1a2b3c4d;
const OPTION_CODES = { resolution: 9, offset: 14 };

interface Interface {
  link: LinkHeader | undefined;
  ticksPerMs: number;
  offsetMs: number;
}

export function isCapture(start: Buffer): boolean {
  if (start.length < 4) return false;
  const magic = start.readUInt32LE();
  return magic === BLOCK_TYPES.section || magic in PCAP_VARIANTS || start.readUInt32BE() in PCAP_VARIANTS;
}

export class CaptureReader {
  packetCount = 0;
  byteCount = 0;
  /** Link types whose packets are counted and cannot be decoded. */
  readonly unknownLinkTypes = new Set<number>();
  private readonly packet = new Packet();
  private interfaces: Interface[] = [];
  private isLittleEndian = true;
  /** 0 for pcapng. */
  private pcapHeaderBytes: number | undefined;
  private pendingChunks: Buffer[] = [];
  private pendingBytes = 0;
  /** How many bytes the next step needs. */
  private requiredBytes = 24;

  constructor(private readonly onPacket: (packet: Packet) => void) {
    this.packet.time = 0;
  }

  /** Throws at the first corrupt record, after emitting all preceding packets. */
  push(chunk: Buffer): void {
    this.pendingChunks.push(chunk);
    if ((this.pendingBytes += chunk.length) < this.requiredBytes) return;
    const bytes = this.pendingChunks.length === 1 ? chunk : Buffer.concat(this.pendingChunks);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const start = this.pcapHeaderBytes === undefined ? this.readFileHeader(view) : 0;
    const consumedBytes = this.pcapHeaderBytes
      ? this.readRecords(view, start, this.pcapHeaderBytes)
      : this.readBlocks(view);
    this.pendingBytes = bytes.length - consumedBytes;
    this.pendingChunks = this.pendingBytes > 0 ? [bytes.subarray(consumedBytes)] : [];
  }

  end(): void {
    if (this.pendingBytes > 0)
      throw new Error(
        `truncated capture: the last record has ${this.pendingBytes} of ${this.requiredBytes} required bytes`,
      );
  }

  private readFileHeader(view: DataView): number {
    this.isLittleEndian = view.getUint32(0, true) in PCAP_VARIANTS;
    const variant = PCAP_VARIANTS[view.getUint32(0, this.isLittleEndian)];
    this.pcapHeaderBytes = variant?.headerBytes ?? 0;
    if (variant) this.addInterface(view.getUint32(20, this.isLittleEndian) & 0xffff).ticksPerMs = variant.ticksPerMs;
    return 24;
  }

  private addInterface(linkType: number): Interface {
    if (this.interfaces.length === MAX_INTERFACES)
      throw new Error(`unsupported capture: more than ${MAX_INTERFACES} interfaces`);
    const captureInterface = { link: LINK_HEADERS[linkType], ticksPerMs: 1e3, offsetMs: 0 };
    if (!captureInterface.link) this.unknownLinkTypes.add(linkType);
    this.interfaces.push(captureInterface);
    return captureInterface;
  }

  private requireBytes(size: number): number {
    if (size > MAX_RECORD_BYTES)
      throw new Error(`corrupt capture: record length ${size} exceeds ${MAX_RECORD_BYTES} bytes`);
    return (this.requiredBytes = size);
  }

  private readRecords(view: DataView, offset: number, headerBytes: number): number {
    const { isLittleEndian } = this;
    const { link, ticksPerMs } = this.interfaces[0]!;
    const size = view.byteLength;
    while (offset + this.requireBytes(headerBytes) <= size) {
      const end = offset + this.requireBytes(headerBytes + view.getUint32(offset + 8, isLittleEndian));
      if (end > size) break;
      this.packet.time =
        1000 * view.getUint32(offset, isLittleEndian) + view.getUint32(offset + 4, isLittleEndian) / ticksPerMs;
      this.emitPacket(view, offset + headerBytes, end, view.getUint32(offset + 12, isLittleEndian), link);
      offset = end;
    }
    return offset;
  }

  private readBlocks(view: DataView): number {
    let offset = 0;
    while (offset + this.requireBytes(12) <= view.byteLength) {
      const type = view.getUint32(offset, this.isLittleEndian);
      if (type === BLOCK_TYPES.section) this.isLittleEndian = view.getUint32(offset + 8, true) === BYTE_ORDER_MARK;
      const size = this.requireBytes(view.getUint32(offset + 4, this.isLittleEndian));
      if (offset + size > view.byteLength) break;
      if (size < 12 || view.getUint32(offset + size - 4, this.isLittleEndian) !== size)
        throw new Error(`corrupt capture: block length ${size} is below 12 or differs from the trailing length`);
      if (type === BLOCK_TYPES.section) this.interfaces = [];
      else if (type === BLOCK_TYPES.interface) this.readInterface(view, offset + 8, offset + size - 4);
      else if (type === BLOCK_TYPES.packet || type === BLOCK_TYPES.oldPacket || type === BLOCK_TYPES.simplePacket)
        this.readPacket(view, type, offset + 8, offset + size - 4);
      offset += size;
    }
    return offset;
  }

  private readInterface(view: DataView, start: number, end: number): void {
    const { isLittleEndian } = this;
    if (start + 8 > end)
      throw new Error(`corrupt capture: interface block body has ${end - start} bytes; expected at least 8`);
    const captureInterface = this.addInterface(view.getUint16(start, isLittleEndian));
    for (let offset = start + 8, size = 0; offset + 8 <= end; offset += 4 + ((size + 3) & ~3)) {
      const code = view.getUint16(offset, isLittleEndian);
      size = view.getUint16(offset + 2, isLittleEndian);
      const exponent = view.getUint8(offset + 4);
      if (code === OPTION_CODES.resolution)
        captureInterface.ticksPerMs = (exponent & 128 ? 2 : 10) ** (exponent & 127) / 1000;
      if (code === OPTION_CODES.offset && offset + 12 <= end)
        captureInterface.offsetMs = 1000 * Number(view.getBigInt64(offset + 4, isLittleEndian));
    }
  }

  private readPacket(view: DataView, type: number, offset: number, end: number): void {
    const { isLittleEndian } = this;
    const isSimpleBlock = type === BLOCK_TYPES.simplePacket;
    const dataOffset = offset + (isSimpleBlock ? 4 : 20);
    if (dataOffset > end)
      throw new Error(
        `corrupt capture: packet block body has ${end - offset} bytes; expected at least ${dataOffset - offset}`,
      );
    const interfaceId = isSimpleBlock
      ? 0
      : type === BLOCK_TYPES.packet
        ? view.getUint32(offset, isLittleEndian)
        : view.getUint16(offset, isLittleEndian);
    const captureInterface = this.interfaces[interfaceId];
    if (!captureInterface) throw new Error(`corrupt capture: packet refers to undefined interface ${interfaceId}`);
    // A simple block has no time of its own.
    if (!isSimpleBlock) {
      const ticks = 2 ** 32 * view.getUint32(offset + 4, isLittleEndian) + view.getUint32(offset + 8, isLittleEndian);
      this.packet.time = Math.max(
        0,
        Math.min(MAX_TIMESTAMP_MS, captureInterface.offsetMs + ticks / captureInterface.ticksPerMs),
      );
    }
    const length = view.getUint32(dataOffset - 4, isLittleEndian);
    const capturedBytes = isSimpleBlock ? length : view.getUint32(offset + 12, isLittleEndian);
    this.emitPacket(view, dataOffset, Math.min(end, dataOffset + capturedBytes), length, captureInterface.link);
  }

  private emitPacket(view: DataView, offset: number, end: number, length: number, link: LinkHeader | undefined): void {
    this.packetCount++;
    this.byteCount += length;
    this.packet.length = length;
    decodeFrame(view, offset, end, link, this.packet);
    this.onPacket(this.packet);
  }
}
