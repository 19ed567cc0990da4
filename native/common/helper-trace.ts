import { spawn } from 'node:child_process';
import { HOST_PLATFORM } from '../../electron/instance/host-platform.ts';
import { readJsonLines } from '../../electron/instance/json-lines.ts';
import { describeError } from '../../electron/common/errors.ts';
import type { TraceEvent, Trace, TraceListener } from '../trace-events.ts';

const MAX_LINE_LENGTH = 8 * 1024 * 1024;
const BATCH_INTERVAL_MS = 10;
/** A helper that lacks permission prints an error and exits well within this time. */
const STARTUP_DELAY_MS = 700;
/** For a helper that signals readiness. Under load, Node can take seconds to start. */
const READY_TIMEOUT_MS = 15_000;

/**
 * Starts a trace from a helper program that prints JSON Lines. Rejects with the helper's stderr if it cannot start. If
 * `signalsReady` is true, the helper prints `null` once it is ready.
 */
export function startHelperTrace(
  [program, ...args]: string[],
  decodeLine: (line: unknown) => TraceEvent[],
  listener: TraceListener,
  signalsReady = false,
): Promise<Trace> {
  // Use a new process group, because eslogger omits the events of its own group.
  const child = spawn(program!, args, {
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
    detached: HOST_PLATFORM.os === 'macos',
  });
  let stderrText = '';
  let batch: TraceEvent[] = [];
  let isStopped = false;
  let onReady = (): void => {};
  const flush = (): void => {
    const events = batch;
    batch = [];
    if (events.length > 0 && !isStopped) listener.onEvents(events);
  };
  child.stderr.on('data', (text: Buffer) => (stderrText = (stderrText + text.toString()).slice(-500)));
  child.stdout.on('error', () => child.kill());
  readJsonLines(child.stdout, MAX_LINE_LENGTH, (line) => {
    if (line === null) return onReady();
    if (batch.length === 0) setTimeout(flush, BATCH_INTERVAL_MS);
    try {
      batch.push(...decodeLine(line));
    } catch {
      batch.push({ type: 'lost', count: 1 });
    }
  });

  return new Promise((resolve, reject) => {
    let reportFailure = (reason: string): void => reject(new Error(reason));
    onReady = () => {
      clearTimeout(startupTimer);
      reportFailure = (reason) => listener.onFailure(reason);
      resolve({
        flush,
        stop() {
          isStopped = true;
          child.kill();
        },
      });
    };
    const startupTimer = setTimeout(onReady, signalsReady ? READY_TIMEOUT_MS : STARTUP_DELAY_MS);
    const onExit = (reason: string): void => {
      clearTimeout(startupTimer);
      flush();
      if (!isStopped) reportFailure(reason);
      isStopped = true;
    };
    child.on('error', (error) => onExit(describeError(error)));
    child.on('close', (code, signal) =>
      onExit(stderrText.trim() || `trace helper exited (${signal ?? `status ${code}`})`),
    );
  });
}
