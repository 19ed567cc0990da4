import { MAX_PAUSE_MINUTES, type PauseState } from '../../protocol/status.ts';
import type { Caller } from '../../protocol/caller.ts';
import { UserError } from '../../common/errors.ts';
import { MINUTE_MS } from '../../common/time.ts';
import { createHostEvent, createPausedAlert, pairWithEvent } from '../core/health-records.ts';
import type { EventSink } from '../core/event-sink.ts';
import type { StateStore } from '../store/state-store.ts';

/** Manages the pause, which always has an expiry time and persists across restarts. */
export class PauseController {
  activePause: PauseState | undefined;
  private expiryTimer: NodeJS.Timeout | undefined;

  /** `reloadConfig` calls `checkExpiry`, then starts or stops the sensors to match `activePause`. */
  constructor(
    private readonly state: StateStore,
    private readonly eventSink: EventSink,
    private readonly isAllowed: () => boolean,
    private readonly reloadConfig: () => Promise<void>,
  ) {
    this.activePause = state.get('paused');
  }

  async pauseMonitoring(minutes: number, { name }: Caller): Promise<PauseState> {
    if (!this.isAllowed()) throw new UserError("Your administrator's policy does not allow a pause.");
    const pause = (this.activePause = { until: new Date(Date.now() + minutes * MINUTE_MS).toISOString(), by: name });
    this.eventSink.recordEvents(pairWithEvent(createPausedAlert(pause)), () => this.state.set('paused', pause));
    await this.reloadConfig();
    return pause;
  }

  async resumeMonitoring(caller: Caller): Promise<null> {
    this.endPause(`${caller.name} resumed monitoring`, caller);
    await this.reloadConfig();
    return null;
  }

  /** Ends a pause that has expired, is disallowed, or exceeds `MAX_PAUSE_MINUTES` because the clock was set back. */
  checkExpiry(): void {
    clearTimeout(this.expiryTimer);
    const remainingMs = this.activePause ? Date.parse(this.activePause.until) - Date.now() : 0;
    if (remainingMs <= 0 || remainingMs > MAX_PAUSE_MINUTES * MINUTE_MS || !this.isAllowed())
      this.endPause('The pause is over');
    else this.expiryTimer = setTimeout(() => void this.reloadConfig(), remainingMs).unref();
  }

  private endPause(message: string, caller?: Caller): void {
    if (this.activePause)
      this.eventSink.recordEvents([createHostEvent('resumed', message, caller)], () =>
        this.state.set('paused', undefined),
      );
    this.activePause = undefined;
  }
}
