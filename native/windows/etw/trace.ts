import { getEntryPoint } from '../../../electron/instance/paths.ts';
import type { TraceEvent, Trace, TraceListener } from '../../trace-events.ts';
import { startHelperTrace } from '../../common/helper-trace.ts';
import type { EtwMessage } from './decoder.ts';
import { stopSession } from './session.ts';

function toTraceEvents(line: unknown): TraceEvent[] {
  const message = line as EtwMessage;
  return [
    message.type === 'process' ? { ...message, time: message.start, getDetails: () => message.details } : message,
  ];
}

/** `session` must be the same at each start of one instance: Windows allows only eight system loggers. */
export async function startEtwTrace(listener: TraceListener, session: string): Promise<Trace> {
  const trace = await startHelperTrace(
    [process.execPath, getEntryPoint('etw'), session],
    toTraceEvents,
    listener,
    true,
  );
  return {
    flush: () => trace.flush(),
    stop() {
      trace.stop();
      stopSession(session);
    },
  };
}
