// Captures headers through libpcap, or Npcap on Windows. Offsets are for 64-bit systems.
import type { NetworkInterfaceInfo } from 'node:os';
import { join } from 'node:path';
import { HOST_PLATFORM } from '../../electron/instance/host-platform.ts';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { formatAddress } from '../common/addresses.ts';
import { BUFFER_BYTES, SNAPSHOT_BYTES, type Capture, type CaptureListener } from '../capture.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, viewMemory, type NativeFunction } from '../common/ffi.ts';

/** The kernel's packet buffer timeout. It is short because macOS grants a much smaller buffer than requested. */
const BUFFER_TIMEOUT_MS = 100;
const MAX_BATCH_SIZE = 8192;
const ERROR_BYTES = 256;
/** A timeval has two 32-bit fields on Windows, and takes 16 bytes elsewhere. */
const TIMEVAL_BYTES = HOST_PLATFORM.os === 'windows' ? 8 : 16;
/** Offsets in pcap_if and pcap_addr. Both begin with the pointer to the next. */
const DEVICE_OFFSETS = { name: 8, addresses: 24 };
const SOCKET_ADDRESS_OFFSET = 8;

const loadLibrary = createLazyGetter(() => {
  const npcapDirectory = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'Npcap');
  // wpcap.dll depends on Packet.dll in the same directory, which is not on the DLL search path.
  const packetLibrary =
    HOST_PLATFORM.os === 'windows'
      ? tryOrUndefined(() => getFfi().load(join(npcapDirectory, 'Packet.dll')))
      : undefined;
  const libraryNames = { windows: [join(npcapDirectory, 'wpcap.dll')], macos: ['/usr/lib/libpcap.A.dylib'] }[
    HOST_PLATFORM.os as string
  ];
  for (const name of libraryNames ?? ['libpcap.so.1', 'libpcap.so.0.8']) {
    const pcapLibrary = tryOrUndefined(() => getFfi().load(name));
    if (pcapLibrary) return { loaded: pcapLibrary, companion: packetLibrary };
  }
  throw new Error(`${HOST_PLATFORM.os === 'windows' ? 'Npcap' : 'libpcap'} is not installed`);
});

function bindPcapFunction<Result = number>(prototype: string): NativeFunction<Result> {
  const getBinding = createLazyGetter(() => loadLibrary().loaded.func(prototype) as NativeFunction<Result>);
  return (...args) => getBinding()(...args);
}

const findDevices = bindPcapFunction('int pcap_findalldevs(void *, void *)');
const freeDevices = bindPcapFunction('void pcap_freealldevs(void *)');
const createCapture = bindPcapFunction<bigint | null>('void *pcap_create(const char *, void *)');
const setSnapLength = bindPcapFunction('int pcap_set_snaplen(void *, int)');
const setBufferTimeout = bindPcapFunction('int pcap_set_timeout(void *, int)');
const setBufferSize = bindPcapFunction('int pcap_set_buffer_size(void *, int)');
const activateCapture = bindPcapFunction('int pcap_activate(void *)');
const setNonBlocking = bindPcapFunction('int pcap_setnonblock(void *, int, void *)');
const compileFilter = bindPcapFunction('int pcap_compile(void *, void *, const char *, int, uint32_t)');
const setFilter = bindPcapFunction('int pcap_setfilter(void *, void *)');
const freeFilter = bindPcapFunction('void pcap_freecode(void *)');
const getLinkType = bindPcapFunction('int pcap_datalink(void *)');
const readNextPacket = bindPcapFunction('int pcap_next_ex(void *, void *, void *)');
const getStatistics = bindPcapFunction('int pcap_stats(void *, void *)');
const getErrorMessage = bindPcapFunction<string>('const char *pcap_geterr(void *)');
const closeCapture = bindPcapFunction('void pcap_close(void *)');

function readPointer(address: bigint, offset: number): bigint {
  return viewMemory(address, offset + 8).readBigUInt64LE(offset);
}

function listNodes(headPointer: bigint): bigint[] {
  const nodes: bigint[] = [];
  for (let node = headPointer; node !== 0n; node = readPointer(node, 0)) nodes.push(node);
  return nodes;
}

function readCString(bytes: Buffer): string {
  return bytes.toString('utf8', 0, bytes.indexOf(0));
}

function listDeviceAddresses(device: bigint): string[] {
  return listNodes(readPointer(device, DEVICE_OFFSETS.addresses)).flatMap((entry) => {
    const address = readPointer(entry, SOCKET_ADDRESS_OFFSET);
    const family = address === 0n ? 0 : viewMemory(address, 2).readUInt16LE();
    // AF_INET, and Windows' AF_INET6.
    if (family === 2) return formatAddress(viewMemory(address + 4n, 4));
    return family === 23 ? formatAddress(viewMemory(address + 8n, 16)) : [];
  });
}

/** Npcap uses its own interface names, so the device is matched by `addresses`. */
function findDeviceName(addresses: string[]): string | undefined {
  const [headPointer, errorBuffer] = [Buffer.alloc(8), Buffer.alloc(ERROR_BYTES)];
  if (findDevices(headPointer, errorBuffer) < 0) throw new Error(readCString(errorBuffer));
  const devices = listNodes(headPointer.readBigUInt64LE());
  const device = devices.find((candidate) =>
    listDeviceAddresses(candidate).some((address) => addresses.includes(address)),
  );
  const name =
    device === undefined ? undefined : (getFfi().decode(device, DEVICE_OFFSETS.name, 'const char *') as string);
  if (devices.length > 0) freeDevices(devices[0]!);
  return name;
}

/** The kernel applies the snapshot length only if a filter is set. Otherwise whole packets would fill the buffer. */
function setTruncationFilter(handle: bigint): boolean {
  const program = Buffer.alloc(16);
  if (compileFilter(handle, program, '', 1, 0) < 0) return false;
  const status = setFilter(handle, program);
  freeFilter(program);
  return status === 0;
}

export function openLibpcap(
  name: string,
  addresses: NetworkInterfaceInfo[],
  { onPacket, wrapBatch }: CaptureListener,
): Capture {
  const errorBuffer = Buffer.alloc(ERROR_BYTES);
  const device = HOST_PLATFORM.os === 'windows' ? findDeviceName(addresses.map(({ address }) => address)) : name;
  if (!device) throw new Error(`Npcap has no device for interface ${name}`);
  const handle = createCapture(device, errorBuffer);
  if (!handle) throw new Error(readCString(errorBuffer));
  setSnapLength(handle, SNAPSHOT_BYTES);
  setBufferTimeout(handle, BUFFER_TIMEOUT_MS);
  setBufferSize(handle, BUFFER_BYTES);
  if (activateCapture(handle) < 0 || !setTruncationFilter(handle) || setNonBlocking(handle, 1, errorBuffer) < 0) {
    const reason = getErrorMessage(handle) || readCString(errorBuffer);
    closeCapture(handle);
    throw new Error(reason);
  }

  const linkType = getLinkType(handle);
  const [headerPointer, dataPointer] = [Buffer.alloc(8), Buffer.alloc(8)];
  let status = 0;
  let droppedCount = 0;
  const readBatch = (): void => {
    for (let count = 1; status === 1; count++) {
      const header = viewMemory(headerPointer.readBigUInt64LE(), TIMEVAL_BYTES + 8);
      const time = 1000 * header.readUInt32LE() + header.readUInt32LE(TIMEVAL_BYTES / 2) / 1000;
      const data = viewMemory(dataPointer.readBigUInt64LE(), header.readUInt32LE(TIMEVAL_BYTES));
      onPacket(
        new DataView(data.buffer, data.byteOffset, data.length),
        0,
        data.length,
        linkType,
        time,
        header.readUInt32LE(TIMEVAL_BYTES + 4),
      );
      if (count === MAX_BATCH_SIZE) return;
      status = readNextPacket(handle, headerPointer, dataPointer);
    }
  };
  const pollPackets = (): void => {
    status = readNextPacket(handle, headerPointer, dataPointer);
    if (status === 1) wrapBatch(readBatch);
    if (status >= 0) timer = setTimeout(pollPackets, status === 1 ? 0 : 2 * BUFFER_TIMEOUT_MS);
  };
  let timer = setTimeout(pollPackets, BUFFER_TIMEOUT_MS);
  return {
    get hasFailed() {
      return status < 0;
    },
    takeDroppedCount() {
      const statistics = Buffer.alloc(24);
      const previousCount = droppedCount;
      if (getStatistics(handle, statistics) === 0) droppedCount = statistics.readUInt32LE(4);
      return (droppedCount - previousCount) >>> 0;
    },
    close() {
      clearTimeout(timer);
      closeCapture(handle);
    },
  };
}
