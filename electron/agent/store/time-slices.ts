// Shares the event loop between searches: one slice per iteration, so that I/O runs between any two, and users in turn.
import { AsyncLocalStorage } from 'node:async_hooks';

export const TIME_SLICE_MS = 4;

export interface Requester {
  userId: string;
  /** Cancels the work at the end of a slice. */
  signal?: AbortSignal;
}

/** Work that yields `undefined` wherever it can be suspended. */
export type Interruptible<Result> = Generator<undefined, Result, void>;

const requesters = new AsyncLocalStorage<Requester>();
/** By user id, in round-robin order. */
const queues = new Map<string, (() => void)[]>();
let sliceEnd = 0;

function startNextSlice(): void {
  const [userId, queue] = queues.entries().next().value!;
  queues.delete(userId);
  queue.shift()!();
  if (queue.length > 0) queues.set(userId, queue);
  if (queues.size > 0) setImmediate(startNextSlice);
  sliceEnd = performance.now() + TIME_SLICE_MS;
}

/** Charges the slices of `work` to `requester`. */
export function runAsRequester<Result>(requester: Requester, work: () => Result): Result {
  return requesters.run(requester, work);
}

export function isTimeSliceOver(): boolean {
  return performance.now() >= sliceEnd;
}

/** Rejects if the requester's signal is aborted by then. */
export async function waitForTimeSlice(): Promise<void> {
  const { userId = '', signal } = requesters.getStore() ?? {};
  if (queues.size === 0) setImmediate(startNextSlice);
  await new Promise<void>((resolve) => queues.getOrInsertComputed(userId, () => []).push(resolve));
  signal?.throwIfAborted();
}

export async function runInTimeSlices<Result>(work: Interruptible<Result>): Promise<Result> {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    if (isTimeSliceOver()) await waitForTimeSlice();
  }
}

export function runToCompletion<Result>(work: Interruptible<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}
