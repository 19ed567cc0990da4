// Lists processes with one call to the kernel, and opens only those that are new.
import type { ProcessDetails, ProcessObservation } from '../trace-events.ts';
import { getFfi } from '../common/ffi.ts';
import {
  getAccountName,
  closeHandle,
  readFileTime,
  bindKernelCall,
  openProcess,
  encodeUint32,
  readWideString,
  bindWindowsFunction,
} from './system.ts';
import { getProcessSid } from './security/token.ts';

const SYSTEM_PROCESS_INFORMATION = 5;
const PROCESS_COMMAND_LINE_INFORMATION = 60;
const STATUS_INFO_LENGTH_MISMATCH = 0xc0000004;
const PROCESS_QUERY_LIMITED_INFORMATION = 0x1000;
const PROCESS_VM_READ = 0x10;
const MAX_STRING_BYTES = 65_536;

type Handle = number;

const querySystem = bindKernelCall('NtQuerySystemInformation', 'int', 'void *', 'uint32_t', 'void *');
const queryProcess = bindWindowsFunction(
  'ntdll',
  'uint32_t NtQueryInformationProcess(intptr_t, int, void *, uint32_t, void *)',
);
const queryImageName = bindWindowsFunction(
  'kernel32',
  'int QueryFullProcessImageNameW(intptr_t, uint32_t, void *, void *)',
);
const readMemory = bindWindowsFunction('kernel32', 'int ReadProcessMemory(intptr_t, uint64_t, void *, size_t, void *)');
const getProcessTimes = bindWindowsFunction(
  'kernel32',
  'int GetProcessTimes(intptr_t, void *, void *, void *, void *)',
);

const scratchBuffer = Buffer.alloc(16 + MAX_STRING_BYTES);
let tableBuffer = Buffer.alloc(256 * 1024);

/** Reads a UNICODE_STRING at `offset` whose characters are also in `bytes`. */
function readEmbeddedString(bytes: Buffer, offset: number): string {
  const start = Number(bytes.readBigUInt64LE(offset + 8) - getFfi().address(bytes));
  return start < 0 ? '' : bytes.toString('utf16le', start, start + bytes.readUInt16LE(offset));
}

/**
 * Fallback for systems without ProcessCommandLineInformation. Reading process memory can trigger other security
 * software.
 */
function readCommandLineFromMemory(pid: number): string | undefined {
  const process = openProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ, 0, pid);
  if (!process) return undefined;
  const followPointer = (pointerOffset: number, offset: number, length: number): number =>
    readMemory(process, scratchBuffer.readBigUInt64LE(pointerOffset) + BigInt(offset), scratchBuffer, length, null);
  // The PEB, its ProcessParameters, and their CommandLine.
  const hasCommandLine =
    queryProcess(process, 0, scratchBuffer, 48, null) === 0 && followPointer(8, 32, 8) && followPointer(0, 112, 16);
  const length = scratchBuffer.readUInt16LE();
  const text = hasCommandLine && followPointer(8, 0, length) ? scratchBuffer.toString('utf16le', 0, length) : undefined;
  closeHandle(process);
  return text;
}

function getCommandLine(process: Handle, pid: number): string | undefined {
  const status = queryProcess(process, PROCESS_COMMAND_LINE_INFORMATION, scratchBuffer, scratchBuffer.length, null);
  if (status === 0) return readEmbeddedString(scratchBuffer, 0);
  // STATUS_NOT_IMPLEMENTED and STATUS_INVALID_INFO_CLASS.
  return [0xc0000002, 0xc0000003].includes(status) ? readCommandLineFromMemory(pid) : undefined;
}

function getProcessUser(process: Handle): string | undefined {
  const sid = getProcessSid(process);
  return sid && getAccountName(sid);
}

function readProcessDetails(pid: number, start: number, name: string): ProcessDetails {
  const process = openProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
  if (!process) return { name };
  try {
    // The pid may have been reused since it was listed.
    const unusedTime = Buffer.alloc(8);
    if (
      !getProcessTimes(process, scratchBuffer, unusedTime, unusedTime, unusedTime) ||
      readFileTime(scratchBuffer, 0) !== start
    )
      return { name };
    const executable = queryImageName(process, 0, scratchBuffer, encodeUint32(MAX_STRING_BYTES / 2))
      ? readWideString(scratchBuffer)
      : undefined;
    return { name, executable, commandLine: getCommandLine(process, pid), user: getProcessUser(process) };
  } finally {
    closeHandle(process);
  }
}

export function listWindowsProcesses(): (ProcessObservation & { name: string })[] {
  let status: number;
  while (
    (status = querySystem(SYSTEM_PROCESS_INFORMATION, tableBuffer, tableBuffer.length, null)) ===
    STATUS_INFO_LENGTH_MISMATCH
  ) {
    tableBuffer = Buffer.alloc(2 * tableBuffer.length);
  }
  if (status !== 0) throw new Error(`NtQuerySystemInformation failed with status 0x${status.toString(16)}`);

  const observations: (ProcessObservation & { name: string })[] = [];
  for (let offset = 0, entryLength = -1; entryLength !== 0; offset += entryLength) {
    entryLength = tableBuffer.readUInt32LE(offset);
    const pid = tableBuffer.readUInt32LE(offset + 80);
    // An exited process stays listed, with no threads, while a handle to it is open.
    if (pid === 0 || tableBuffer.readUInt32LE(offset + 4) === 0) continue;
    const start = readFileTime(tableBuffer, offset + 32);
    const name = readEmbeddedString(tableBuffer, offset + 56);
    observations.push({
      type: 'process',
      pid,
      parentPid: tableBuffer.readUInt32LE(offset + 88),
      start,
      name,
      getDetails: () => readProcessDetails(pid, start, name),
    });
  }
  return observations;
}
