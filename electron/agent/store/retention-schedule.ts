import type { PicketRecord } from '../../protocol/events/record.ts';
import {
  RETENTION_GRACE_HOURS,
  type RetentionPolicy,
  type RetentionPreview,
  type RetentionState,
  type RetentionStatus,
} from '../../protocol/retention.ts';
import { formatCount } from '../../common/text.ts';
import { DAY_MS, HOUR_MS, formatLocalTime } from '../../common/time.ts';
import { createHealthAlert, createHostEvent } from '../core/health-records.ts';
import type { EventSink } from '../core/event-sink.ts';
import type { Row } from './rows.ts';
import { prepareCached, type Database } from './database.ts';
import { getAgeCutoff, previewRetention, getUsedBytes } from './retention.ts';
import { StateStore } from './state-store.ts';

const GRACE_MS = RETENTION_GRACE_HOURS * HOUR_MS;
/** More days with records than the grace period spans on a computer that runs a few hours a day. */
const GRACE_DAYS = 30;

const formatTime = (time: number | string): string => formatLocalTime(new Date(time).toISOString()).slice(0, -3);
const formatPolicy = ({ days, megabytes }: RetentionPolicy): string =>
  `retention.days: ${days} and retention.megabytes: ${megabytes}`;
const isLower = (a: RetentionPolicy, b: RetentionPolicy): boolean => a.days < b.days || a.megabytes < b.megabytes;
const removesRecords = ({ eventCount, alertCount }: RetentionPreview): boolean => eventCount + alertCount > 0;

function describePending(pending: NonNullable<RetentionStatus['pending']>): string {
  const { eventCount, alertCount, exact, effectiveAt } = pending;
  const counts = `${exact ? '' : 'about '}${formatCount(eventCount, 'event')} and ${formatCount(alertCount, 'alert')}`;
  return `From ${formatTime(effectiveAt)} at the earliest, Picket removes ${counts} to meet ${formatPolicy(pending)}`;
}

/**
 * Decides which limits are in effect. A higher one applies at once, and a lower one after a grace period, which is
 * counted in the agent's running time, so that neither the clock nor downtime shortens it.
 */
export class RetentionSchedule {
  private readonly stateStore: StateStore;
  private state: RetentionState | undefined;
  private effectiveAt = 0;

  /** `previousPolicy` is the policy of the previous run, if known. It applies only to a store with no recorded policy. */
  constructor(
    private readonly database: Database,
    private readonly eventSink: EventSink,
    private readonly previousPolicy?: RetentionPolicy,
  ) {
    this.stateStore = new StateStore(database);
    this.state = this.stateStore.get('retention');
    this.effectiveAt = Date.now() + (this.state?.pending?.remainingMs ?? 0);
  }

  /** `elapsedMs` is the running time since the previous call. Returns the limits to apply. */
  async updatePolicy(
    configuredPolicy: RetentionPolicy,
    elapsedMs: number,
    signal?: AbortSignal,
  ): Promise<RetentionPolicy> {
    const previousState = this.state ?? {
      effective: await this.inferInitialPolicy(configuredPolicy, signal),
      evictedThrough: {},
    };
    const { pending } = previousState;
    const effective = {
      days: Math.max(previousState.effective.days, configuredPolicy.days),
      megabytes: Math.max(previousState.effective.megabytes, configuredPolicy.megabytes),
    };
    const remainingMs =
      pending && !isLower(configuredPolicy, pending.policy) ? pending.remainingMs - elapsedMs : GRACE_MS;
    const nextState: RetentionState = { effective: configuredPolicy, evictedThrough: previousState.evictedThrough };
    if (isLower(configuredPolicy, effective) && remainingMs > 0) {
      const preview = await previewRetention(this.database, configuredPolicy, Date.now(), signal);
      Object.assign(nextState, { effective, pending: { policy: configuredPolicy, preview, remainingMs } });
    }

    const isFirstStart = !this.state;
    this.state = nextState;
    this.effectiveAt = Date.now() + remainingMs;
    const records: PicketRecord[] = [];
    if (nextState.pending && (!pending || formatPolicy(pending.policy) !== formatPolicy(configuredPolicy)))
      records.push(...this.createAnnouncement(!isFirstStart && removesRecords(nextState.pending.preview)));
    else if (pending && !nextState.pending) {
      const action = isLower(configuredPolicy, effective) ? 'retention-applied' : 'retention-restored';
      records.push(createHostEvent(action, `The limits in effect are ${formatPolicy(configuredPolicy)}`));
    }
    this.saveState(records);
    return nextState.effective;
  }

  /** Call with the records that the size limit removed, and then `saveState`. */
  recordEviction(rows: Row[]): void {
    const { evictedThrough } = this.state!;
    for (const row of rows) {
      const kind = row.kind === 'alert' ? 'alert' : 'event';
      evictedThrough[kind] = Math.max(evictedThrough[kind] ?? 0, Math.min(row.time, Date.now()));
    }
  }

  /** Stores the state, if it has changed, in one transaction with `records`. */
  saveState(records: PicketRecord[] = []): void {
    const { state, stateStore } = this;
    if (records.length === 0 && JSON.stringify(state) === JSON.stringify(stateStore.get('retention'))) return;
    this.eventSink.recordEvents(records, () => stateStore.set('retention', state));
    this.eventSink.notifyStatusChange();
  }

  getStatus(): RetentionStatus | undefined {
    if (!this.state) return undefined;
    const pendingChange = this.state.pending;
    const effectiveAt = new Date(this.effectiveAt).toISOString();
    const pending = pendingChange && { ...pendingChange.policy, ...pendingChange.preview, effectiveAt };
    const notices = [
      pending && `${describePending(pending)}. To cancel that, raise the limits again.`,
      this.describeEviction('event'),
    ];
    return { ...this.state.effective, pending, notices: notices.filter((notice) => notice !== undefined) };
  }

  /** Undefined unless the size limit removed records of `kind` that the age limit would still keep. */
  describeEviction(kind: 'event' | 'alert'): string | undefined {
    const time = this.state?.evictedThrough[kind];
    if (time === undefined) return undefined;
    const { days, megabytes } = this.state!.effective;
    const oldestDay = prepareCached<number | null>(this.database, 'SELECT min(day) FROM days').pluck().get() ?? 0;
    if (time < Math.max(oldestDay * DAY_MS, getAgeCutoff(this.database, days, Date.now()))) return undefined;
    return `The history is shorter than retention.days (${days}): to stay within retention.megabytes (${megabytes}), Picket removed ${kind}s from as late as ${formatTime(time)}. Raise retention.megabytes to keep more.`;
  }

  /** A store with no recorded policy may have had any. If `configuredPolicy` would remove records, assume one that keeps them. */
  private async inferInitialPolicy(configuredPolicy: RetentionPolicy, signal?: AbortSignal): Promise<RetentionPolicy> {
    const { database, previousPolicy } = this;
    const preview = await previewRetention(database, configuredPolicy, Date.now(), signal);
    // Release 263b46a had no alert budget, so the same size limit can now evict alerts that it kept.
    if (previousPolicy && (preview.exact || preview.alertCount === 0)) return previousPolicy;
    if (!removesRecords(preview)) return configuredPolicy;
    const dayCount = prepareCached<number>(database, 'SELECT count(*) FROM days').pluck().get()!;
    return { days: dayCount + GRACE_DAYS, megabytes: Math.ceil((3 * getUsedBytes(database)) / 2 ** 20) };
  }

  private createAnnouncement(isAlerting: boolean): PicketRecord[] {
    const message = describePending(this.getStatus()!.pending!);
    const event = createHostEvent('retention-lowered', message);
    const reason = `A lower limit takes effect after Picket has run with it for ${RETENTION_GRACE_HOURS} hours. Removed records cannot be restored.`;
    const advice = 'If that is not intended, raise the limit again before then.';
    return isAlerting ? [event, createHealthAlert('retention-lowered', 'medium', message, reason, advice)] : [event];
  }
}
