import { createLazyGetter } from '../../../electron/common/lazy.ts';
import { getFfi, viewMemory } from '../../common/ffi.ts';
import { PROVIDERS, type EtwEvent } from './decoder.ts';
import { readFileTime, encodeGuid, bindWindowsFunction } from '../system.ts';

const PROPERTIES_BYTES = 120;
const WNODE_FLAG_TRACED_GUID = 0x20000;
/** A real-time system logger, which since Windows 8 can carry other providers too. */
const LOG_FILE_MODE = 0x100 | 0x2000000;
const EVENT_TRACE_FLAG_PROCESS = 0x1;
const PROCESS_TRACE_MODE = 0x100 | 0x10000000;
const CONTROL_QUERY = 0;
const CONTROL_STOP = 1;
const LEVEL_INFORMATION = 4;
const ERROR_ACCESS_DENIED = 5;
/** Process events, and file open, write, delete, rename and create events. */
const KEYWORDS = { process: 0x10, file: 0x80 | 0x200 | 0x400 | 0x800 | 0x1000 };

const startTrace = bindWindowsFunction('advapi32', 'uint32_t StartTraceW(void *, const char16_t *, void *)');
const controlTrace = bindWindowsFunction(
  'advapi32',
  'uint32_t ControlTraceW(uint64_t, const char16_t *, void *, uint32_t)',
);
const enableTrace = bindWindowsFunction(
  'advapi32',
  'uint32_t EnableTraceEx2(uint64_t, void *, uint32_t, uint8_t, uint64_t, uint64_t, uint32_t, void *)',
);
const openTrace = bindWindowsFunction<number | bigint>('advapi32', 'int64_t OpenTraceW(void *)');
const processTrace = bindWindowsFunction('advapi32', 'uint32_t ProcessTrace(void *, uint32_t, void *, void *)');

const getProvidersByGuid = createLazyGetter(
  () =>
    new Map(
      Object.entries(PROVIDERS).map(([name, guid]) => [encodeGuid(guid).toString('hex'), name as EtwEvent['provider']]),
    ),
);

/** Allocates EVENT_TRACE_PROPERTIES, with space for the names that Windows appends. */
function createTraceProperties(): Buffer {
  const bytes = Buffer.alloc(PROPERTIES_BYTES + 4096);
  bytes.writeUInt32LE(bytes.length, 0);
  bytes.writeUInt32LE(1, 40);
  bytes.writeUInt32LE(WNODE_FLAG_TRACED_GUID, 44);
  bytes.writeUInt32LE(PROPERTIES_BYTES, 116);
  return bytes;
}

function checkStatus(functionName: string, status: number): void {
  if (status !== 0)
    throw new Error(
      status === ERROR_ACCESS_DENIED
        ? 'administrator rights are required'
        : `${functionName} failed with error ${status}`,
    );
}

/** A session outlives the process that started it, so it is stopped by `name`. */
export function stopSession(name: string): void {
  controlTrace(0, name, createTraceProperties(), CONTROL_STOP);
}

export function getLostEventCount(name: string): number {
  const bytes = createTraceProperties();
  return controlTrace(0, name, bytes, CONTROL_QUERY) === 0 ? bytes.readUInt32LE(88) + bytes.readUInt32LE(100) : 0;
}

/** Reads an EVENT_RECORD. Its data is valid only during the callback. */
export function readEventRecord(
  record: Buffer,
  readData: (pointer: bigint, length: number) => Buffer,
): EtwEvent | undefined {
  const provider = getProvidersByGuid().get(record.toString('hex', 24, 40));
  return (
    provider && {
      provider,
      id: provider === 'kernelLogger' ? record.readUInt8(45) : record.readUInt16LE(40),
      version: record.readUInt8(42),
      pid: record.readUInt32LE(12),
      time: readFileTime(record, 16),
      data: readData(record.readBigUInt64LE(96), record.readUInt16LE(86)),
    }
  );
}

/** Blocks until the session ends. `afterBuffer` runs about once a second, and returns whether to continue. */
export function runSession(
  name: string,
  onEvent: (event: EtwEvent) => void,
  afterBuffer: () => boolean,
  onOpen: () => void,
): void {
  const koffi = getFfi();
  stopSession(name);
  const settings = createTraceProperties();
  settings.writeUInt32LE(256, 48); // Buffers of 256 KB,
  settings.writeUInt32LE(64, 56); // 64 of them at most,
  settings.writeUInt32LE(LOG_FILE_MODE, 64);
  settings.writeUInt32LE(1, 68); // flushed every second.
  settings.writeUInt32LE(EVENT_TRACE_FLAG_PROCESS, 72);
  const handle = Buffer.alloc(8);
  checkStatus('StartTrace', startTrace(handle, name, settings));
  try {
    for (const provider of ['process', 'file'] as const) {
      checkStatus(
        'EnableTraceEx2',
        enableTrace(
          handle.readBigUInt64LE(),
          encodeGuid(PROVIDERS[provider]),
          1,
          LEVEL_INFORMATION,
          KEYWORDS[provider],
          0,
          0,
          null,
        ),
      );
    }
    const onRecord = (pointer: bigint): void => {
      const event = readEventRecord(viewMemory(pointer, 112), viewMemory);
      if (event) onEvent(event);
    };
    // EVENT_TRACE_LOGFILEW, followed by the session's name.
    const logFile = Buffer.allocUnsafeSlow(448 + 2 * (name.length + 1)).fill(0);
    logFile.write(name, 448, 'utf16le');
    logFile.writeBigUInt64LE(koffi.address(logFile) + 448n, 8);
    logFile.writeUInt32LE(PROCESS_TRACE_MODE, 28);
    logFile.writeBigUInt64LE(
      koffi.register(() => Number(afterBuffer()), koffi.pointer(koffi.proto('uint32_t OnBuffer(void *)'))),
      400,
    );
    logFile.writeBigUInt64LE(koffi.register(onRecord, koffi.pointer(koffi.proto('void OnRecord(void *)'))), 424);
    const trace = BigInt(openTrace(logFile));
    if (trace === -1n) throw new Error('OpenTrace failed');
    handle.writeBigInt64LE(trace);
    onOpen();
    checkStatus('ProcessTrace', processTrace(handle, 1, null, null));
  } finally {
    stopSession(name);
  }
}
