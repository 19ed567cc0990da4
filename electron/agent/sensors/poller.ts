import { describeError } from '../../common/errors.ts';
import { createLogger } from '../core/logger.ts';

const logger = createLogger('sensors');

/** Runs a task repeatedly, never concurrently, and keeps its last failure. */
export class Poller {
  isReady = false;
  failure: string | undefined;
  /** Counts the runs that succeeded. */
  heartbeatCount = 0;
  private currentRun: Promise<void>;
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  /** `runTask` returns how many milliseconds to wait before the next run. */
  constructor(
    private readonly runTask: () => number | Promise<number>,
    private readonly onStatusChange: () => void,
  ) {
    // Deferred, because the owning sensor is still being constructed.
    this.currentRun = Promise.resolve().then(() => this.run());
  }

  /** Runs the task as soon as the current run has finished, without the remaining delay. */
  scheduleRun(): void {
    this.currentRun = this.currentRun.then(() => this.run());
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.currentRun;
  }

  private async run(): Promise<void> {
    clearTimeout(this.timer);
    if (this.isStopped) return;
    const { isReady, failure } = this;
    let delayMs = 1000;
    try {
      delayMs = await this.runTask();
      this.failure = undefined;
      this.isReady = true;
      this.heartbeatCount++;
    } catch (error) {
      logger.info('A poll failed, and will be retried', error);
      this.failure = describeError(error);
    }
    if (this.isStopped) return;
    this.timer = setTimeout(() => this.scheduleRun(), delayMs);
    if (isReady !== this.isReady || failure !== this.failure) this.onStatusChange();
  }
}
