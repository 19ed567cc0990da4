// Decodes eslogger(1), which prints Endpoint Security's es_message_t as JSON. It ships with macOS 13 and later.
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { posix } from 'node:path';
import type { TraceEvent, ProcessObservation, Trace, TraceListener } from '../trace-events.ts';
import { startHelperTrace } from '../common/helper-trace.ts';
import { toExitCode } from '../common/wait-status.ts';

const ESLOGGER_PATH = '/usr/bin/eslogger';

interface EsFile {
  path: string;
}

interface EsProcess {
  audit_token: { pid: number; euid: number };
  original_ppid: number;
  start_time: string;
  executable: EsFile;
}

interface EsDestination {
  existing_file?: EsFile;
  new_path?: { dir: EsFile; filename: string };
}

interface EsMessage {
  time: string;
  global_seq_num: number;
  process: EsProcess;
  event: {
    fork?: { child: EsProcess };
    exec?: { target: EsProcess; args: string[]; cwd?: EsFile };
    exit?: { stat: number };
    close?: { modified: boolean; target: EsFile };
    create?: { destination: EsDestination };
    rename?: { source: EsFile; destination: EsDestination };
    unlink?: { target: EsFile };
  };
}

function toObservation({ audit_token, original_ppid, start_time }: EsProcess, time: number): ProcessObservation {
  return { type: 'process', pid: audit_token.pid, parentPid: original_ppid, start: Date.parse(start_time), time };
}

function listWrittenPaths({ close, create, rename, unlink }: EsMessage['event']): string[] {
  const { existing_file, new_path } = (create ?? rename)?.destination ?? {};
  const files = [close?.modified ? close.target : undefined, rename?.source, unlink?.target, existing_file];
  return [
    ...files.flatMap((file) => file?.path ?? []),
    ...(new_path ? [posix.join(new_path.dir.path, new_path.filename)] : []),
  ];
}

function toTraceEvents({ event, process, time: timestamp }: EsMessage): TraceEvent[] {
  const time = Date.parse(timestamp);
  const { pid } = process.audit_token;
  if (event.fork) return [toObservation(event.fork.child, time)];
  if (event.exit) return [{ type: 'exit', pid, time, exitCode: toExitCode(event.exit.stat) }];
  if (!event.exec) return listWrittenPaths(event).map((path) => ({ type: 'write', pid, path }));

  // The message also contains the environment, which is discarded here.
  const { target, args, cwd } = event.exec;
  const { euid } = target.audit_token;
  const { path } = target.executable;
  const user = euid === 0 ? 'root' : euid === userInfo().uid ? userInfo().username : String(euid);
  const details = {
    name: posix.basename(path),
    executable: path,
    args,
    commandLine: args.join(' '),
    workingDirectory: cwd?.path,
    user,
  };
  return [{ ...toObservation(target, time), getDetails: () => details }];
}

/** The decoder tracks sequence numbers, because a gap in them is the only indication of dropped events. */
export function createEsloggerDecoder(): (line: unknown) => TraceEvent[] {
  let expectedSequence: number | undefined;
  return (line) => {
    const message = line as EsMessage;
    const count = message.global_seq_num - (expectedSequence ?? message.global_seq_num);
    expectedSequence = message.global_seq_num + 1;
    return count > 0 ? [{ type: 'lost', count }, ...toTraceEvents(message)] : toTraceEvents(message);
  };
}

export async function startEsloggerTrace(listener: TraceListener): Promise<Trace> {
  if (!existsSync(ESLOGGER_PATH)) throw new Error('macOS 13 or later is required');
  if (process.geteuid?.() !== 0) throw new Error('root privileges are required');
  return startHelperTrace(
    [ESLOGGER_PATH, 'fork', 'exec', 'exit', 'create', 'close', 'rename', 'unlink'],
    createEsloggerDecoder(),
    listener,
  );
}
