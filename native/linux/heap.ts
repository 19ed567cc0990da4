import type { HeapControl } from '../platform-types.ts';
import { bindSystemCall } from './libc.ts';

const [M_TRIM_THRESHOLD, M_MMAP_THRESHOLD] = [-1, -3];
const THRESHOLD_BYTES = 2 ** 19;

const setHeapOption = bindSystemCall('int mallopt(int, int)');
const trimHeaps = bindSystemCall('int malloc_trim(size_t)');

/** Both methods throw on a libc other than glibc. */
export const glibcHeapControl: HeapControl = {
  limitRetention() {
    // By default these thresholds grow to the largest freed block, and each thread's arena then retains that much.
    for (const option of [M_TRIM_THRESHOLD, M_MMAP_THRESHOLD]) setHeapOption(option, THRESHOLD_BYTES);
  },
  trimHeaps: () => void trimHeaps(0),
};
