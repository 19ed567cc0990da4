import { getFfi, type NativeFunction } from '../common/ffi.ts';

const RESETS_PER_TIMEOUT = 4;

/**
 * Terminates this process with SIGALRM if its event loop is blocked for up to `timeoutSeconds`, so that its
 * supervisor restarts it. alarm(2) needs no thread, and does not count time in suspend.
 */
export function startHangWatchdog(timeoutSeconds: number): void {
  const setAlarm = getFfi().load(null).func('uint32_t alarm(uint32_t)') as NativeFunction;
  setAlarm(timeoutSeconds);
  setInterval(() => setAlarm(timeoutSeconds), (1000 * timeoutSeconds) / RESETS_PER_TIMEOUT).unref();
}
