import { performance } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { getPlatform, type HeapControl } from '../../../native/platform.ts';
import { createLazyGetter } from '../../common/lazy.ts';
import { SECOND_MS } from '../../common/time.ts';
import { createLogger } from '../core/logger.ts';

const CHECK_INTERVAL_MS = 10 * SECOND_MS;
const MAX_IDLE_UTILIZATION = 0.03;
const MIN_RSS_CHANGE_BYTES = 3 * 2 ** 20;
/** A collection takes about 100 ms, so less garbage than this is left to V8. */
const MIN_GARBAGE_BYTES = 10 * 2 ** 20;

const logger = createLogger('idle-memory');

const getGarbageCollector = createLazyGetter(() => {
  setFlagsFromString('--expose-gc');
  return runInNewContext('gc') as NodeJS.GCFunction;
});

function getV8MemoryBytes(): number {
  const { total_physical_size, external_memory } = getHeapStatistics();
  return total_physical_size + external_memory;
}

/** While the event loop is idle, returns to the OS the free memory that V8 and glibc retain. */
export function releaseMemoryWhenIdle(heapControl = getPlatform().heapControl): void {
  const adjustHeap = (method: keyof HeapControl): void => {
    try {
      heapControl?.[method]();
    } catch (error) {
      logger.debug(`${method} failed`, error);
    }
  };
  adjustHeap('limitRetention');
  let previousUtilization = performance.eventLoopUtilization();
  let [previousRssBytes, liveBytes] = [0, 0];
  setInterval(() => {
    const { utilization } = performance.eventLoopUtilization(previousUtilization);
    // A decrease in RSS also counts: it indicates that a thread has exited and left free memory in its arena.
    if (
      utilization < MAX_IDLE_UTILIZATION &&
      Math.abs(process.memoryUsage.rss() - previousRssBytes) > MIN_RSS_CHANGE_BYTES
    ) {
      if (getV8MemoryBytes() - liveBytes > MIN_GARBAGE_BYTES) {
        // Only this kind of collection shrinks the young generation and empties V8's pool of pages.
        getGarbageCollector()({ type: 'major', flavor: 'last-resort' });
        liveBytes = Infinity;
      }
      liveBytes = Math.min(liveBytes, getV8MemoryBytes());
      adjustHeap('trimHeaps');
      previousRssBytes = process.memoryUsage.rss();
    }
    previousUtilization = performance.eventLoopUtilization();
  }, CHECK_INTERVAL_MS).unref();
}
