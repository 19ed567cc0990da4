import { once } from 'node:events';
import { parentPort, Worker } from 'node:worker_threads';

/** V8's default scales with the host's memory, and is more than a short job needs. */
const resourceLimits = { maxYoungGenerationSizeMb: 24 };

/** Runs jobs, one at a time, in a thread that starts on demand and exits after `idleTimeoutMs` without one. */
export class OnDemandWorker<Job, Result> {
  private worker: Worker | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly scriptPath: string,
    private readonly idleTimeoutMs: number,
  ) {}

  /** Starts the thread if necessary. Calling it before a job hides the start-up latency. */
  ensureWorker(): Worker {
    this.idleTimer?.refresh();
    return (this.worker ??= new Worker(this.scriptPath, { resourceLimits }).on('error', () => this.stop()));
  }

  async run(job: Job): Promise<Result> {
    clearTimeout(this.idleTimer);
    this.idleTimer = undefined;
    const worker = this.ensureWorker();
    const abortController = new AbortController();
    const { signal } = abortController;
    try {
      worker.postMessage(job);
      const exitPromise = once(worker, 'exit', { signal }).then(([exitCode]) =>
        Promise.reject(new Error(`Worker ${this.scriptPath} exited with code ${exitCode} before returning a result`)),
      );
      const [result] = (await Promise.race([once(worker, 'message', { signal }), exitPromise])) as [Result];
      return result;
    } finally {
      abortController.abort();
      this.idleTimer = setTimeout(() => this.stop(), this.idleTimeoutMs).unref();
    }
  }

  stop(): void {
    void this.worker?.terminate();
    this.worker = undefined;
  }
}

/** Call in the worker thread. `handleJob` may be asynchronous. */
export function serveJobs(handleJob: (job: never) => unknown): void {
  parentPort!.on(
    'message',
    (job) => void Promise.resolve(handleJob(job as never)).then((result) => parentPort!.postMessage(result)),
  );
}
