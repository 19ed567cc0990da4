// Loads bpf/activity.bpf.o through libbpf.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { getPackagePath } from '../../electron/instance/paths.ts';
import { describeError } from '../../electron/common/errors.ts';
import type { TraceEvent, Trace, TraceListener } from '../trace-events.ts';
import { createLazyGetter } from '../../electron/common/lazy.ts';
import { getFfi, viewMemory, type NativeFunction } from '../common/ffi.ts';
import { decodeRecord } from './bpf-records.ts';
import { createSystemError, watchReadable } from './libc.ts';
import { getBootTime } from './procfs.ts';

const CAP_SYS_ADMIN = 1n << 21n;
const CAP_PERFMON_AND_BPF = 3n << 38n;
const [NAMESPACE_INODE_SLOT, LOST_EVENTS_SLOT] = [0, 1];
/** Limits the events per read, so that a burst cannot block the event loop. */
const MAX_BATCH_SIZE = 4096;

const PROCESS_PROGRAMS = ['on_fork', 'on_exec', 'on_exit'];
const TCP_PROGRAM = 'on_socket_state';
const UDP_PROGRAM = 'on_send';

type Pointer = bigint;

const loadLibbpf = createLazyGetter(() => {
  let library;
  try {
    library = getFfi().load('libbpf.so.1');
  } catch {
    throw new Error('libbpf 1 is not installed');
  }
  const bindFunction = <Result = number>(prototype: string): NativeFunction<Result> =>
    library.func(prototype) as NativeFunction<Result>;
  bindFunction('void *libbpf_set_print(void *)')(null);
  return {
    openObject: bindFunction<Pointer | null>('void *bpf_object__open_file(const char *, void *)'),
    loadObject: bindFunction('int bpf_object__load(void *)'),
    closeObject: bindFunction('void bpf_object__close(void *)'),
    findProgram: bindFunction<Pointer>('void *bpf_object__find_program_by_name(void *, const char *)'),
    setAutoload: bindFunction('int bpf_program__set_autoload(void *, int)'),
    attachProgram: bindFunction<Pointer | null>('void *bpf_program__attach(void *)'),
    destroyLink: bindFunction('int bpf_link__destroy(void *)'),
    findMapDescriptor: bindFunction('int bpf_object__find_map_fd_by_name(void *, const char *)'),
    updateElement: bindFunction('int bpf_map_update_elem(int, const void *, const void *, uint64_t)'),
    lookupElement: bindFunction('int bpf_map_lookup_elem(int, const void *, void *)'),
    createRing: bindFunction<Pointer | null>('void *ring_buffer__new(int, void *, void *, void *)'),
    consumeRing: bindFunction('int ring_buffer__consume(void *)'),
    freeRing: bindFunction('void ring_buffer__free(void *)'),
    sampleCallbackType: getFfi().pointer(getFfi().proto('int Sample(void *, void *, size_t)')),
  };
});

function checkPreconditions(): void {
  const capabilities = BigInt(`0x${/^CapEff:\s+(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))![1]}`);
  if (!(capabilities & CAP_SYS_ADMIN) && (capabilities & CAP_PERFMON_AND_BPF) !== CAP_PERFMON_AND_BPF) {
    throw new Error('root privileges are required');
  }
  if (!existsSync('/sys/kernel/btf/vmlinux')) throw new Error('kernel BTF is missing (/sys/kernel/btf/vmlinux)');
}

function requirePointer(pointer: Pointer | null): Pointer {
  if (!pointer) throw createSystemError(getFfi().errno());
  return pointer;
}

function loadObject(programs: string[]): Pointer {
  const bpf = loadLibbpf();
  const object = requirePointer(bpf.openObject(getPackagePath('native', 'linux', 'bpf', 'activity.bpf.o'), null));
  for (const name of [TCP_PROGRAM, UDP_PROGRAM])
    bpf.setAutoload(bpf.findProgram(object, name), Number(programs.includes(name)));
  const status = bpf.loadObject(object);
  if (status === 0) return object;
  bpf.closeObject(object);
  throw new Error(`eBPF object failed to load (${describeError(createSystemError(-status))})`);
}

function loadPrograms(tracesConnections: boolean): { object: Pointer; programs: string[] } {
  const programs = tracesConnections ? [...PROCESS_PROGRAMS, TCP_PROGRAM, UDP_PROGRAM] : PROCESS_PROGRAMS;
  try {
    return { object: loadObject(programs), programs };
  } catch (error) {
    if (!tracesConnections) throw error;
    // Kernels before 6.3 lack the UDP tracepoint.
    return { object: loadObject(programs.slice(0, -1)), programs: programs.slice(0, -1) };
  }
}

function encodeSlotKey(slot: number): Buffer {
  return Buffer.from(Uint32Array.of(slot).buffer);
}

export function startBpfTrace(listener: TraceListener, tracesConnections: boolean): Trace & { seesUdp: boolean } {
  checkPreconditions();
  const bpf = loadLibbpf();
  const { object, programs } = loadPrograms(tracesConnections);
  const cleanupCallbacks: (() => unknown)[] = [() => bpf.closeObject(object)];
  const stop = (): void => {
    for (const cleanUp of cleanupCallbacks.splice(0).reverse()) cleanUp();
  };

  const slotMapDescriptor = bpf.findMapDescriptor(object, 'slots');
  const slotValue = Buffer.alloc(8);
  const clockOrigins = { boot: getBootTime(), monotonic: 0 };
  let batch: TraceEvent[] = [];
  let reportedLostCount = 0;
  let ring: Pointer;
  const flush = (): void => {
    if (cleanupCallbacks.length === 0) return;
    clockOrigins.monotonic = Date.now() - Number(process.hrtime.bigint() / 1_000_000n);
    bpf.consumeRing(ring);
    const events = batch;
    batch = [];
    bpf.lookupElement(slotMapDescriptor, encodeSlotKey(LOST_EVENTS_SLOT), slotValue);
    const lostCount = Number(slotValue.readBigUInt64LE());
    // Report the loss only once the ring is drained, because the lost events follow those that it contained.
    if (lostCount > reportedLostCount && events.length < MAX_BATCH_SIZE) {
      events.push({ type: 'lost', count: lostCount - reportedLostCount });
      reportedLostCount = lostCount;
    }
    if (events.length > 0) listener.onEvents(events);
    if (events.length >= MAX_BATCH_SIZE) setImmediate(flush);
  };

  try {
    // Set before anything is attached. Until then the program matches no namespace, and reports nothing.
    slotValue.writeBigUInt64LE(statSync('/proc/self/ns/pid', { bigint: true }).ino);
    bpf.updateElement(slotMapDescriptor, encodeSlotKey(NAMESPACE_INODE_SLOT), slotValue, 0);

    const onSample = (_context: Pointer, data: Pointer, size: number): number =>
      batch.push(decodeRecord(Buffer.from(viewMemory(data, size)), clockOrigins)) < MAX_BATCH_SIZE ? 0 : -1;
    const callback = getFfi().register(onSample, bpf.sampleCallbackType);
    cleanupCallbacks.push(() => getFfi().unregister(callback));
    ring = requirePointer(bpf.createRing(bpf.findMapDescriptor(object, 'events'), callback, null, null));
    cleanupCallbacks.push(() => bpf.freeRing(ring), watchReadable(bpf.findMapDescriptor(object, 'events'), flush));
    for (const name of programs) {
      const link = requirePointer(bpf.attachProgram(bpf.findProgram(object, name)));
      cleanupCallbacks.push(() => bpf.destroyLink(link));
    }
  } catch (error) {
    stop();
    throw error;
  }
  return { flush, stop, seesUdp: programs.includes(UDP_PROGRAM) };
}
