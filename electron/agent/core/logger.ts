// Diagnostics on standard error, which the service manager keeps. What a user must act on belongs in the status.
import { BoundedMap } from '../../common/bounded-map.ts';
import { describeError } from '../../common/errors.ts';
import { escapeControlCharacters, truncateText } from '../../common/text.ts';
import { MINUTE_MS } from '../../common/time.ts';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
type LogLevel = (typeof LOG_LEVELS)[number];

const REPEAT_INTERVAL_MS = MINUTE_MS;
const MAX_TRACKED_MESSAGES = 1000;
const MAX_LINE_LENGTH = 2000;

/** `message` is constant text that says what failed. `cause` is an error, or the values that vary. */
export type Logger = Record<LogLevel, (message: string, cause?: unknown) => void>;

/** `PICKET_LOG` selects the lowest level that is written, `warn` by default. A message repeats at most once a minute. */
export function createLogger(
  component: string,
  writeLine: (line: string) => void = console.error,
  minLevel = process.env.PICKET_LOG,
): Logger {
  const selectedIndex = LOG_LEVELS.indexOf(minLevel?.toLowerCase() as LogLevel);
  const minIndex = selectedIndex < 0 ? LOG_LEVELS.indexOf('warn') : selectedIndex;
  const repeats = new BoundedMap<string, { time: number; suppressedCount: number }>(MAX_TRACKED_MESSAGES);

  const createMethod = (level: LogLevel): Logger[LogLevel] => {
    if (LOG_LEVELS.indexOf(level) < minIndex) return () => {};
    return (message, cause) => {
      const previous = repeats.get(message);
      if (previous && performance.now() - previous.time < REPEAT_INTERVAL_MS) {
        previous.suppressedCount++;
        return;
      }
      repeats.set(message, { time: performance.now(), suppressedCount: 0 });
      const detail = cause === undefined ? '' : `: ${describeError(cause)}`;
      const suffix = previous?.suppressedCount ? ` (${previous.suppressedCount} more since the last report)` : '';
      const text = escapeControlCharacters(truncateText(message + detail, MAX_LINE_LENGTH));
      writeLine(`${new Date().toISOString()} ${level} ${component}: ${text}${suffix}`);
    };
  };
  return Object.fromEntries(LOG_LEVELS.map((level) => [level, createMethod(level)])) as Logger;
}
