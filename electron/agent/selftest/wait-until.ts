import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '../../common/time.ts';

const TIMEOUT_MS = 20 * SECOND_MS;

/** Polls `isDone` for up to `TIMEOUT_MS`. A timeout does not throw: the caller reports what is missing as a failure. */
export async function waitUntil(isDone: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = performance.now() + TIMEOUT_MS; !(await isDone()) && performance.now() < deadline;)
    await sleep(25);
}
