/**
 * Returns the minimum CPU time of `runCount` runs, over all threads, including the JIT compiler and the garbage
 * collector.
 */
export function measureMinCpuSeconds(runCount: number, operation: () => unknown): number {
  const times = Array.from({ length: runCount }, () => {
    const startUsage = process.cpuUsage();
    operation();
    const { user, system } = process.cpuUsage(startUsage);
    return (user + system) / 1e6;
  });
  return Math.min(...times);
}
