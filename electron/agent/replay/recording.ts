// Reads a file of recorded events, whichever kind it holds.
import { describeError, UserError } from '../../common/errors.ts';
import { isNestedTooDeep, MAX_NESTING_DEPTH } from '../../common/nesting.ts';
import { parseRecord } from '../../protocol/events/record-schema.ts';
import { getOperatingSystem } from '../../protocol/events/operating-system.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';
import type { RecordingStream } from './recording-stream.ts';
import { parseSysmonEvent } from './sysmon.ts';

/** Fits the longest command lines of a process and its parent. */
const MAX_LINE_LENGTH = 8 * 1024 * 1024;
/** Picket's export is newest first, so it is buffered in memory for sorting. */
const MAX_EXPORT_LENGTH = 512 * 1024 * 1024;

export interface RecordingEntry {
  /** One-based index among the file's events. */
  position: number;
  /** Absent if the line is invalid, or no detector uses its event type. */
  event?: PicketRecord;
  /** Begins with the file and line. */
  problem?: string;
}

async function* iterateLines({ start, chunks }: RecordingStream): AsyncGenerator<string[]> {
  // Windows PowerShell's ">" writes UTF-16.
  const decoder = new TextDecoder(start[0] === 0xff && start[1] === 0xfe ? 'utf-16le' : 'utf-8');
  let partialLine = '';
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split(/\r?\n|\r(?=\{)/);
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop()!;
    if (partialLine.length > MAX_LINE_LENGTH) throw new Error(`line length exceeds ${MAX_LINE_LENGTH} characters`);
    yield lines;
  }
  yield [partialLine];
}

function parseEventLine(line: string): PicketRecord | undefined {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    throw new Error('invalid JSON; expected one complete event per line');
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw new Error('expected a JSON object');
  if (isNestedTooDeep(value)) throw new Error(`JSON value is nested more than ${MAX_NESTING_DEPTH} deep`);
  if ('EventID' in value) return parseSysmonEvent(value);
  if (!('event' in value)) throw new Error('missing key "EventID" (Sysmon) or "event" (Picket)');
  const record = parseRecord(value);
  if (record.event.kind === 'alert')
    throw new Error('event.kind is "alert"; expected "event". Replay the output of "picket events --json"');
  const host = { name: 'recording', ...record.host, os: { type: getOperatingSystem(record) } };
  return { ...record, host, picket: record.picket && { ...record.picket, incident: undefined } };
}

/** Yields batches in file order, or by `event.sequence` for Picket's own export. */
export async function* readRecording(path: string, stream: RecordingStream): AsyncGenerator<RecordingEntry[]> {
  const exportedEntries: RecordingEntry[] = [];
  let [lineNumber, position, exportedLength, parsedCount] = [0, 0, 0, 0];
  try {
    for await (const lines of iterateLines(stream)) {
      const batch: RecordingEntry[] = [];
      for (const line of lines) {
        lineNumber++;
        if (line.trim() === '') continue;
        const entry: RecordingEntry = { position: ++position };
        try {
          entry.event = parseEventLine(line.trim());
          parsedCount++;
        } catch (error) {
          entry.problem = `${path}:${lineNumber}: ${describeError(error)}.`;
        }
        const isBuffered = exportedEntries.length > 0 || entry.event?.event.sequence !== undefined;
        (isBuffered ? exportedEntries : batch).push(entry);
        if (isBuffered && (exportedLength += line.length) > MAX_EXPORT_LENGTH)
          throw new Error(
            `export size exceeds ${MAX_EXPORT_LENGTH / 2 ** 20} MB. Export in parts, with --since and --until`,
          );
      }
      yield batch;
      if (parsedCount === 0 && position >= 100) throw new Error(`no valid event in the first ${position} lines`);
    }
  } catch (error) {
    throw new UserError(`Cannot replay ${path}: ${describeError(error)}.`);
  }
  exportedEntries.sort((a, b) => (a.event?.event.sequence ?? 0) - (b.event?.event.sequence ?? 0));
  while (exportedEntries.length > 0) yield exportedEntries.splice(0, 4096);
}
