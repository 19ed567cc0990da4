// Decodes the ring buffer records of bpf/activity.bpf.c.
import { decodePath } from '../../electron/instance/raw-path.ts';
import type { TraceEvent, NetworkSocket, ProcessDetails } from '../trace-events.ts';
import { formatAddress } from '../common/addresses.ts';
import { toExitCode } from '../common/wait-status.ts';
import { createProcessDetails, MS_PER_TICK } from './procfs.ts';

const [FORK, EXEC, EXIT, CONNECT] = [0, 1, 2, 3];
const HEADER_BYTES = 32;
const AF_INET = 2;
const IPPROTO_TCP = 6;

/** The wall-clock times at which the kernel's two clocks read zero. */
export interface ClockOrigins {
  boot: number;
  monotonic: number;
}

function readMilliseconds(record: Buffer, offset: number): number {
  return Number(record.readBigUInt64LE(offset) / 1_000_000n);
}

function joinPathSegments(leafFirstSegments: Buffer): string {
  return `/${leafFirstSegments.toString('latin1').split('\0').slice(0, -1).reverse().join('/')}`;
}

function decodeExecDetails(record: Buffer): ProcessDetails {
  const executableOffset = HEADER_BYTES + 8;
  const directoryOffset = executableOffset + record.readUInt16LE(HEADER_BYTES);
  const argsOffset = directoryOffset + record.readUInt16LE(HEADER_BYTES + 2);
  const readPath = (start: number, end: number): string =>
    decodePath(Buffer.from(joinPathSegments(record.subarray(start, end)), 'latin1'));
  // Truncated arguments do not end in a NUL.
  const packedArgs =
    record.toString('utf8', argsOffset) + (record.length > argsOffset && record.at(-1) !== 0 ? '…' : '');
  const executable =
    readPath(executableOffset, directoryOffset) + (record.readUInt16LE(HEADER_BYTES + 6) ? ' (deleted)' : '');
  return createProcessDetails({
    command: '',
    executable,
    packedArgs,
    workingDirectory: readPath(directoryOffset, argsOffset),
    uid: record.readUInt32LE(12),
  });
}

function decodeSocket(record: Buffer, isConnected: boolean): NetworkSocket {
  const addressLength = record.readUInt16LE(HEADER_BYTES) === AF_INET ? 4 : 16;
  const readAddress = (offset: number): string =>
    formatAddress(record.subarray(HEADER_BYTES + offset, HEADER_BYTES + offset + addressLength));
  return {
    transport: record.readUInt32LE(12) === IPPROTO_TCP ? 'tcp' : 'udp',
    local: { ip: readAddress(8), port: record.readUInt16LE(HEADER_BYTES + 2) },
    remote: isConnected ? { ip: readAddress(24), port: record.readUInt16BE(HEADER_BYTES + 4) } : undefined,
  };
}

export function decodeRecord(record: Buffer, clockOrigins: ClockOrigins): TraceEvent {
  const kind = record.readUInt32LE(0);
  const pid = record.readUInt32LE(4);
  const time = clockOrigins.monotonic + readMilliseconds(record, 24);
  if (kind === FORK || kind === EXEC) {
    // Rounded down to whole ticks, as in /proc, so that both sources give a process the same identity.
    const start = clockOrigins.boot + MS_PER_TICK * Math.floor(readMilliseconds(record, 16) / MS_PER_TICK);
    const getDetails = kind === EXEC ? () => decodeExecDetails(record) : undefined;
    return { type: 'process', pid, parentPid: record.readUInt32LE(8), start, time, getDetails };
  }
  if (kind !== EXIT) return { type: 'socket', pid, time, socket: decodeSocket(record, kind === CONNECT) };
  return { type: 'exit', pid, time, exitCode: toExitCode(record.readUInt32LE(12)) };
}
