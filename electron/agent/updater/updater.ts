import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../common/errors.ts';
import type { OutboundStatus, Release, UpdateCheck } from '../../protocol/outbound-status.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { DAY_MS, MINUTE_MS } from '../../common/time.ts';
import type { Config } from '../config/config.ts';
import type { OutboundDependencies } from '../http/outbound-dependencies.ts';
import { createHostEvent } from '../core/health-records.ts';
import { isNewer, fetchLatestRelease } from './releases.ts';
import type { CheckState } from '../store/outbound-state.ts';
import { isDue } from './schedule.ts';
import { runUpdateProcess } from './update-process.ts';

/** Shorter outages, such as a weekend offline, are not reported. */
const FAILURE_GRACE_PERIOD_MS = 3 * DAY_MS;
const FAILURE_MESSAGES = {
  content: 'Content packs cannot be updated.',
  releases: 'Picket cannot look for new releases.',
};

type CheckKind = keyof typeof FAILURE_MESSAGES;

function createReleaseAlert({ version, url }: Release): Alert {
  const { event, ...record } = createHostEvent('release-available', `Picket ${version} is available`);
  const advice = `Install it over this one, or ask your IT team to. Your history and settings are kept.${url ? ` See ${url}` : ''}`;
  const reasons = ['Picket does not install releases by itself.'];
  return {
    ...record,
    event: { ...event, kind: 'alert' },
    picket: { detector: 'health', severity: 'info', reasons, advice, notified: true },
  };
}

/** Updates content and looks for releases when each is due. */
export class Updater {
  private readonly abortController = new AbortController();
  private readonly checks: CheckKind[];
  private readonly checkStates: Partial<Record<CheckKind, CheckState>>;

  constructor(
    private readonly config: Config,
    private readonly dependencies: OutboundDependencies,
  ) {
    this.checks = (['releases', 'content'] as const).filter((check) => config.updates[check]);
    this.checkStates = dependencies.state.get('updateChecks') ?? {};
    void this.run();
  }

  get problems(): string[] {
    return this.checks.flatMap((check) => {
      const { failing, succeeded } = this.checkStates[check] ?? {};
      return failing && (!succeeded || Math.abs(Date.now() - failing.since) > FAILURE_GRACE_PERIOD_MS)
        ? `${FAILURE_MESSAGES[check]} ${failing.error}`
        : [];
    });
  }

  getStatus(): OutboundStatus['updates'] {
    const getCheckStatus = (check: CheckKind): UpdateCheck => {
      const { succeeded, failing } = this.checkStates[check] ?? {};
      return { checked: succeeded ? new Date(succeeded).toISOString() : undefined, error: failing?.error };
    };
    const latestRelease = this.config.updates.releases ? this.checkStates.releases?.latest : undefined;
    return {
      ...Object.fromEntries(this.checks.map((check) => [check, getCheckStatus(check)])),
      release: latestRelease && isNewer(latestRelease.version) ? latestRelease : undefined,
    };
  }

  stop(): void {
    this.abortController.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.abortController;
    const { updates, proxy } = this.config;
    const settings = JSON.stringify([updates, proxy]);
    while (!signal.aborted) {
      for (const check of this.checks)
        if (!signal.aborted && isDue(this.checkStates[check], settings, updates.hours, Date.now()))
          await this.runCheck(check, settings);
      // Rejects only on abort, which ends the loop.
      await sleep(MINUTE_MS, undefined, { signal }).catch(() => {});
    }
  }

  private async runCheck(check: CheckKind, settings: string): Promise<void> {
    const attemptTime = Date.now();
    const previousState = this.checkStates[check];
    let checkState: CheckState;
    try {
      const latestRelease = await (check === 'releases'
        ? fetchLatestRelease(this.config)
        : runUpdateProcess(this.dependencies.instance, this.abortController.signal));
      checkState = { settings, tried: attemptTime, succeeded: attemptTime, latest: latestRelease };
    } catch (error) {
      const { since = attemptTime, count = 0 } = previousState?.failing ?? {};
      checkState = {
        ...previousState,
        settings,
        tried: attemptTime,
        failing: { since, count: count + 1, error: describeError(error) },
      };
    }
    if (this.abortController.signal.aborted) return;
    this.checkStates[check] = checkState;
    const { state, eventSink } = this.dependencies;
    const { latest: latestRelease } = checkState;
    const isNewRelease =
      latestRelease && latestRelease.version !== previousState?.latest?.version && isNewer(latestRelease.version);
    eventSink.recordEvents(isNewRelease ? [createReleaseAlert(latestRelease)] : [], () =>
      state.set('updateChecks', this.checkStates),
    );
    eventSink.notifyStatusChange();
  }
}
