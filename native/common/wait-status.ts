const SIGNAL_EXIT_BASE = 128;

/** A wait(2) status as a shell reports it: the exit code, or 128 plus the signal. */
export function toExitCode(status: number): number {
  const signal = status & 0x7f;
  return signal ? SIGNAL_EXIT_BASE + signal : status >> 8;
}
