// Follows the system log, from journald or a syslog file, with a position from which reading can resume.
import { spawn } from 'node:child_process';
import { accessSync, constants, existsSync, readFileSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { readJsonLines } from '../../../instance/json-lines.ts';
import { tryOrUndefined, describeError } from '../../../common/errors.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { parseSyslogLine, type LogEntry } from './syslog-line.ts';

const AUTH_FILES = ['/var/log/auth.log', '/var/log/secure'];
const JOURNAL_OPTIONS = ['--follow', '--quiet', '--output=json', '--output-fields=MESSAGE,SYSLOG_IDENTIFIER,_PID,_UID'];
const AUTH_FACILITIES = ['SYSLOG_FACILITY=4', 'SYSLOG_FACILITY=10'];
const MAX_READ_BYTES = 1024 * 1024;
const MAX_BUFFERED_ENTRIES = 10_000;

export interface LogReader {
  backend: string;
  /** How long to wait after a read that found nothing. */
  intervalMs: number;
  /** Returns the entries since the previous call, and the position after them. Throws if the log is unreadable. */
  read(): Promise<{ entries: LogEntry[]; position?: string }>;
  close(): void;
}

async function readLines(path: string, offset: number): Promise<{ lines: string[]; length: number }> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(MAX_READ_BYTES), 0, MAX_READ_BYTES, offset);
    // An incomplete line is left for the next read, unless it fills the whole buffer.
    const length =
      buffer.subarray(0, bytesRead).lastIndexOf('\n') + 1 || (bytesRead === MAX_READ_BYTES ? MAX_READ_BYTES : 0);
    return { lines: buffer.toString('utf8', 0, length).split(/\r?\n/), length };
  } finally {
    await file.close();
  }
}

/** Without `position`, starts at the end of the file, or at its beginning if `readsFromStart`. */
function createFileReader(path: string, position: string | undefined, readsFromStart: boolean): LogReader {
  let [inode, offset = 0] =
    /^file (\d+) (\d+)$/
      .exec(position ?? '')
      ?.slice(1)
      .map(Number) ?? [];
  return {
    backend: 'syslog',
    intervalMs: SECOND_MS,
    async read() {
      const currentStats = statSync(path);
      if (inode === undefined) [inode, offset] = [currentStats.ino, readsFromStart ? 0 : currentStats.size];
      // The rotated file can still have unread lines.
      const rotatedStats = inode === currentStats.ino ? undefined : tryOrUndefined(() => statSync(`${path}.1`));
      const hasRotatedLines = rotatedStats?.ino === inode && rotatedStats.size > offset;
      if (!hasRotatedLines && (inode !== currentStats.ino || currentStats.size < offset))
        [inode, offset] = [currentStats.ino, 0];
      const { lines, length } =
        hasRotatedLines || currentStats.size > offset
          ? await readLines(hasRotatedLines ? `${path}.1` : path, offset)
          : { lines: [], length: 0 };
      offset = hasRotatedLines && length === 0 ? rotatedStats.size : offset + length;
      return {
        entries: lines.flatMap((line) => parseSyslogLine(line, Date.now()) ?? []),
        position: `file ${inode} ${offset}`,
      };
    },
    close() {},
  };
}

function parseJournalEntry(fields: Record<string, unknown>): LogEntry | undefined {
  const { MESSAGE, SYSLOG_IDENTIFIER: program, _PID, _UID, __REALTIME_TIMESTAMP } = fields;
  // A message that is not printable UTF-8 comes as its bytes.
  const message = Array.isArray(MESSAGE) ? Buffer.from(MESSAGE as number[]).toString() : MESSAGE;
  if (typeof message !== 'string' || typeof program !== 'string') return undefined;
  return {
    time: Math.floor(Number(__REALTIME_TIMESTAMP) / 1000),
    program,
    pid: Number(_PID) || undefined,
    uid: _UID === undefined ? undefined : Number(_UID),
    message,
  };
}

function createJournalReader(position: string | undefined, onReadable: () => void): LogReader {
  const isResuming = position?.startsWith('s=');
  // On the first start, the last existing entry is read only for its cursor, so that the next start misses nothing.
  let minEntryTime = isResuming ? 0 : Date.now();
  const positionArgs = isResuming ? [`--after-cursor=${position}`, '--no-tail'] : ['--lines=1'];
  const child = spawn('journalctl', [...JOURNAL_OPTIONS, ...positionArgs, ...AUTH_FACILITIES], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  let entries: LogEntry[] = [];
  let cursor: string | undefined;
  let failure: string | undefined;
  child.on('error', (error) => (failure = describeError(error)));
  child.on('close', (code, signal) => {
    failure ??= `journalctl ended (${signal ?? `status ${code}`})`;
    // Delays the retry, in case journalctl exits immediately each time.
    setTimeout(onReadable, SECOND_MS).unref();
  });
  child.stdout.on('error', () => child.kill());
  readJsonLines(child.stdout, MAX_READ_BYTES, (line) => {
    const fields = line as Record<string, unknown>;
    const entry = parseJournalEntry(fields);
    if (cursor === undefined) onReadable();
    cursor = String(fields.__CURSOR);
    if (entry && entry.time >= minEntryTime && entries.push(entry) >= MAX_BUFFERED_ENTRIES) child.stdout.pause();
    minEntryTime = 0;
  });
  return {
    backend: 'journald',
    intervalMs: 10 * SECOND_MS,
    async read() {
      const batch = { entries, position: cursor };
      [entries, cursor] = [[], undefined];
      child.stdout.resume();
      if (failure && batch.position === undefined) throw new Error(failure);
      return batch;
    },
    close: () => child.kill(),
  };
}

function isReadable(path: string): boolean {
  return tryOrUndefined(() => accessSync(path, constants.R_OK) ?? true) ?? false;
}

/** Opens `configuredPath`, or else journald or the first readable syslog file. `onReadable` requests an early read. */
export function openLog(
  configuredPath: string | undefined,
  position: string | undefined,
  readsFromStart: boolean,
  onReadable: () => void,
): LogReader | undefined {
  if (configuredPath === undefined && existsSync('/run/systemd/journal')) {
    const machineId = tryOrUndefined(() => readFileSync('/etc/machine-id', 'utf8').trim());
    if (['/var', '/run'].some((root) => isReadable(`${root}/log/journal/${machineId}/system.journal`)))
      return createJournalReader(position, onReadable);
  }
  const path = configuredPath ?? AUTH_FILES.find(isReadable);
  return path === undefined ? undefined : createFileReader(path, position, readsFromStart);
}
