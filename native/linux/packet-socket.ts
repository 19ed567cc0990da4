// Captures headers through a packet socket with a TPACKET_V3 ring, so that a batch of packets costs no system call.
import { closeSync } from 'node:fs';
import { BUFFER_BYTES, SNAPSHOT_BYTES, type Capture, type CaptureListener } from '../capture.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, type NativeFunction } from '../common/ffi.ts';
import { bindSystemCall, createSystemError, watchReadable } from './libc.ts';

const AF_PACKET = 17;
/** SOCK_DGRAM, which strips every kind of link header, with SOCK_NONBLOCK and SOCK_CLOEXEC. */
const SOCKET_TYPE = 2 | 0o4000 | 0o2000000;
const ETH_P_ALL = 3;
const SOL_SOCKET = 1;
const SO_ERROR = 4;
const SO_ATTACH_FILTER = 26;
const SOL_PACKET = 263;
const PACKET_RX_RING = 5;
const PACKET_STATISTICS = 6;
const PACKET_VERSION = 10;
const TPACKET_V3 = 2;
const ARPHRD_LOOPBACK = 772;
const PACKET_OUTGOING = 4;
const ETHERNET_HEADER_BYTES = 14;
/** The kernel retires a block when it is full, or after one to two times this timeout. Each block wakes the agent. */
const BLOCK_TIMEOUT_MS = 500;
const BLOCK_BYTES = 128 * 1024;
const BLOCK_COUNT = BUFFER_BYTES / 2 / BLOCK_BYTES;
const FRAME_BYTES = 2048;
/** Offsets in tpacket_block_desc, and in tpacket3_hdr with the sockaddr_ll that follows it. */
const BLOCK_OFFSETS = { status: 8, packetCount: 12, firstPacket: 16 };
const HEADER_OFFSETS = {
  next: 0,
  seconds: 4,
  nanoseconds: 8,
  capturedLength: 12,
  length: 16,
  network: 26,
  etherType: 50,
};

const createSocket = bindSystemCall('int socket(int, int, int)');
const bindSocket = bindSystemCall('int bind(int, void *, uint32_t)');
const setOption = bindSystemCall('int setsockopt(int, int, int, void *, uint32_t)');
const getOption = bindSystemCall('int getsockopt(int, int, int, void *, void *)');
const getInterfaceIndex = bindSystemCall('uint32_t if_nametoindex(const char *)');
const unmapMemory = bindSystemCall('int munmap(void *, size_t)');
const getMmap = createLazyGetter(
  () => getFfi().load(null).func('void *mmap(void *, size_t, int, int, int, long)') as NativeFunction<bigint>,
);

function packUint32(...values: number[]): Buffer {
  return Buffer.from(Uint32Array.from(values).buffer);
}

/**
 * Attaches a classic BPF filter that truncates packets. Loopback delivers each packet twice: the filter drops the
 * outgoing copy, or both copies unless `includesLoopback`.
 */
function attachFilter(descriptor: number, includesLoopback: boolean): void {
  const [loadOpcode, jumpIfEqualOpcode, returnOpcode] = [0x20, 0x15, 0x06];
  const [packetType, hardwareType] = [-0x1000 + 4, -0x1000 + 28];
  const instructions = [
    [loadOpcode, 0, 0, hardwareType],
    [jumpIfEqualOpcode, includesLoopback ? 0 : 2, 3, ARPHRD_LOOPBACK],
    [loadOpcode, 0, 0, packetType],
    [jumpIfEqualOpcode, 0, 1, PACKET_OUTGOING],
    [returnOpcode, 0, 0, 0],
    [returnOpcode, 0, 0, SNAPSHOT_BYTES],
  ] as const;
  const code = packUint32(
    ...instructions.flatMap(([operation, trueJump, falseJump, value]) => [
      operation | (trueJump << 16) | (falseJump << 24),
      value,
    ]),
  );
  // A sock_fprog and the instructions that it points to share one buffer, so that both stay allocated during the call.
  const program = Buffer.concat([packUint32(instructions.length, 0, 0, 0), code]);
  program.writeBigUInt64LE(getFfi().address(program) + 16n, 8);
  setOption(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, program, 16);
}

function mapRing(descriptor: number): bigint {
  const size = BLOCK_COUNT * BLOCK_BYTES;
  const request = packUint32(BLOCK_BYTES, BLOCK_COUNT, FRAME_BYTES, size / FRAME_BYTES, BLOCK_TIMEOUT_MS, 0, 0);
  setOption(descriptor, SOL_PACKET, PACKET_VERSION, packUint32(TPACKET_V3), 4);
  setOption(descriptor, SOL_PACKET, PACKET_RX_RING, request, request.length);
  // PROT_READ | PROT_WRITE, MAP_SHARED.
  const address = getMmap()(null, size, 3, 1, descriptor, 0);
  if (BigInt.asIntN(64, address) === -1n) throw createSystemError(getFfi().errno());
  return address;
}

function readBlock(view: DataView, blockOffset: number, onPacket: CaptureListener['onPacket']): void {
  let offset = blockOffset + view.getUint32(blockOffset + BLOCK_OFFSETS.firstPacket, true);
  for (
    let remainingCount = view.getUint32(blockOffset + BLOCK_OFFSETS.packetCount, true);
    remainingCount > 0;
    remainingCount--
  ) {
    const start = offset + view.getUint16(offset + HEADER_OFFSETS.network, true);
    const time =
      1000 * view.getUint32(offset + HEADER_OFFSETS.seconds, true) +
      view.getUint32(offset + HEADER_OFFSETS.nanoseconds, true) / 1e6;
    const length = ETHERNET_HEADER_BYTES + view.getUint32(offset + HEADER_OFFSETS.length, true);
    onPacket(
      view,
      start,
      start + view.getUint32(offset + HEADER_OFFSETS.capturedLength, true),
      view.getUint16(offset + HEADER_OFFSETS.etherType),
      time,
      length,
    );
    offset += view.getUint32(offset + HEADER_OFFSETS.next, true);
  }
}

/** If `name` is undefined, captures on every interface of this network namespace except loopback. */
export function openPacketSocket(name: string | undefined, { onPacket, wrapBatch }: CaptureListener): Capture {
  // Protocol 0 receives nothing until the socket is bound, so no packet bypasses the filter.
  const descriptor = createSocket(AF_PACKET, SOCKET_TYPE, 0);
  const index = name === undefined ? 0 : getInterfaceIndex(name);
  let address: bigint | undefined;
  const releaseSocket = (): void => {
    if (address !== undefined) unmapMemory(address, BLOCK_COUNT * BLOCK_BYTES);
    closeSync(descriptor);
  };
  try {
    if (name !== undefined && index === 0) throw new Error(`interface ${name} does not exist`);
    attachFilter(descriptor, name !== undefined);
    address = mapRing(descriptor);
    bindSocket(descriptor, packUint32(AF_PACKET | (ETH_P_ALL << 24), index, 0, 0, 0), 20);
  } catch (error) {
    releaseSocket();
    throw error;
  }

  const ring = getFfi().view(address, BLOCK_COUNT * BLOCK_BYTES);
  const [view, statuses] = [new DataView(ring), new Int32Array(ring)];
  let blockIndex = 0;
  const readBlocks = (): void => {
    // Read each block at most once per call, so that a flood cannot block the event loop.
    for (let count = 0; count < BLOCK_COUNT; count++, blockIndex = (blockIndex + 1) % BLOCK_COUNT) {
      const statusIndex = (blockIndex * BLOCK_BYTES + BLOCK_OFFSETS.status) / 4;
      if (!(Atomics.load(statuses, statusIndex) & 1)) return;
      readBlock(view, blockIndex * BLOCK_BYTES, onPacket);
      Atomics.store(statuses, statusIndex, 0);
    }
  };
  let isInterrupted = false;
  const stopReading = watchReadable(descriptor, () => {
    // Reading SO_ERROR clears it. It is set when the interface goes down, and would keep the socket readable.
    const error = packUint32(0);
    getOption(descriptor, SOL_SOCKET, SO_ERROR, error, packUint32(error.length));
    isInterrupted ||= error.readUInt32LE() !== 0;
    wrapBatch(readBlocks);
  });
  return {
    get hasFailed() {
      return isInterrupted || (name !== undefined && getInterfaceIndex(name) !== index);
    },
    takeDroppedCount() {
      const statistics = packUint32(0, 0, 0);
      getOption(descriptor, SOL_PACKET, PACKET_STATISTICS, statistics, packUint32(statistics.length));
      return statistics.readUInt32LE(4);
    },
    close() {
      stopReading();
      readBlocks();
      releaseSocket();
    },
  };
}
