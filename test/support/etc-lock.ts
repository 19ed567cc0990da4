import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, onTestFinished } from 'vitest';

/** An abstract Unix socket, which the kernel releases if the worker dies. */
const LOCK_ADDRESS = '\0picket-test-etc-lock';
const LOCK_TIMEOUT_MS = 300_000;

async function acquireLock() {
  for (; ; await sleep(50)) {
    const server = createServer();
    try {
      await once(server.listen(LOCK_ADDRESS), 'listening');
      onTestFinished(() => void server.close());
      return;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}

/**
 * All workers share one /etc. Call this in a suite that writes start-up entries there, or that fails if the
 * persistence sensor reports another test's entry. The tests of those suites then run one at a time. Linux only.
 */
export function lockEtcForEachTest() {
  beforeEach(acquireLock, LOCK_TIMEOUT_MS);
}
