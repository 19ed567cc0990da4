import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { iteratePages } from '../instance/paging.ts';
import type { Instance } from '../instance/paths.ts';
import { MAX_PAGE_SIZE } from '../protocol/history.ts';
import type { AgentState, Route } from '../protocol/rpc/ipc.ts';
import type { NotificationOutcome } from '../protocol/preferences.ts';
import { isQuietTime } from '../protocol/preferences.ts';
import { describeError, tryOrUndefined } from '../common/errors.ts';
import { BoundedMap } from '../common/bounded-map.ts';
import { getRecordSubject } from '../protocol/events/event-types.ts';
import type { Alert, Stored } from '../protocol/events/record.ts';
import { getSeverityRank } from '../protocol/events/severity.ts';
import { formatInteger } from '../common/text.ts';
import { MINUTE_MS, SECOND_MS } from '../common/time.ts';
import type { LoginItem } from './login-item.ts';
import { NotificationQueue, type PendingAlert, type RateLimit } from './notification-queue.ts';
import type { PreferenceStore } from './preferences.ts';
import type { Supervisor } from './supervisor.ts';
import { showNotification } from './system-notifications.ts';

const HIGH_SEVERITY_RATE_LIMIT: RateLimit = { burstSize: 8, maxDelayMs: 30 * SECOND_MS };
const DEFAULT_RATE_LIMIT: RateLimit = { burstSize: 4, maxDelayMs: 5 * MINUTE_MS };
const RETRY_INTERVAL_MS = SECOND_MS;
const MAX_GROUP_LINES = 10;

/** Shows a native notification for each alert that should interrupt, and when monitoring cannot start. */
export class Notifier {
  /** One queue per severity, with separate queues for health alerts, so that each has its own rate limit. */
  private readonly queues = new Map<string, NotificationQueue>();
  /** The last grouped notification of each queue, which the next one replaces. */
  private readonly groupNotifications = new Map<NotificationQueue, { close(): void }>();
  /** By the alert's message. */
  private readonly outcomes = new BoundedMap<string, NotificationOutcome>(1000);
  private readonly cursorPath: string;
  /** Every alert up to this sequence number has been handled. It is saved, so that a restart misses none. */
  private savedCursor: number | undefined;
  private lastFetchedSequence: number | undefined;
  private hasFetched = false;
  private currentRun: Promise<void> = Promise.resolve();
  private retryTimer: NodeJS.Timeout | undefined;
  private lastFailure: string | undefined;

  constructor(
    instance: Instance,
    private readonly supervisor: Supervisor,
    private readonly preferences: PreferenceStore,
    private readonly loginItem: LoginItem,
    private readonly openWindow: (route: Route) => void,
  ) {
    this.cursorPath = join(instance.userDirectory, 'notification-cursor');
    const cursorText = tryOrUndefined(() => readFileSync(this.cursorPath, 'utf8')) ?? '';
    this.lastFetchedSequence = this.savedCursor = /^\d{1,15}$/.test(cursorText) ? Number(cursorText) : undefined;
  }

  handleAgentState(state: AgentState): void {
    if (state.phase === 'connected') {
      this.lastFailure = undefined;
      void this.scheduleRun();
    } else if (state.phase === 'stopped' && state.reason !== this.lastFailure) {
      this.lastFailure = state.reason;
      void showNotification('Picket is not monitoring', [state.reason], () => this.openWindow({ page: 'home' }));
    }
  }

  /** Returns the notification outcome of the stored alert that has this `message`. */
  async getOutcome(message: string): Promise<NotificationOutcome> {
    // The status push that announces the alert may not have arrived yet.
    await this.scheduleRun(true);
    return this.outcomes.get(message) ?? 'not-requested';
  }

  /** Serializes runs, and repeats while a fetch has failed or an alert is pending. */
  private scheduleRun(mustFetch = false): Promise<void> {
    return (this.currentRun = this.currentRun.then(async () => {
      clearTimeout(this.retryTimer);
      const { state } = this.supervisor;
      const isBehind =
        state.phase === 'connected' &&
        (mustFetch || !this.hasFetched || state.status.lastAlert !== this.lastFetchedSequence);
      const hasFailed =
        isBehind &&
        (await this.fetchAlerts().then(
          () => false,
          () => true,
        ));
      for (const queue of this.queues.values()) await this.flushQueue(queue);
      const oldestPendingSequences = [...this.queues.values()].flatMap(({ pending }) => pending[0]?.sequence ?? []);
      if (this.lastFetchedSequence !== undefined)
        this.saveCursor(Math.min(this.lastFetchedSequence + 1, ...oldestPendingSequences) - 1);
      if (hasFailed || oldestPendingSequences.length > 0)
        this.retryTimer = setTimeout(() => void this.scheduleRun(), RETRY_INTERVAL_MS);
    }));
  }

  private async fetchAlerts(): Promise<void> {
    const { lastAlert, started: agentStartTime } = await this.supervisor.call('status', {});
    if (lastAlert !== this.lastFetchedSequence) {
      // There is no cursor at the first start, and a cursor past the end belongs to a history that was replaced.
      const lowerBound =
        this.lastFetchedSequence === undefined
          ? { since: Math.max(Date.parse(agentStartTime), Date.now() - MINUTE_MS) }
          : this.lastFetchedSequence > lastAlert
            ? { since: Date.parse(agentStartTime) }
            : { after: this.lastFetchedSequence };
      const query = 'notified:true -imported:true';
      const searchParams = {
        kind: 'alert',
        query,
        order: 'oldest',
        before: lastAlert + 1,
        limit: Infinity,
        ...lowerBound,
      } as const;
      for await (const { records } of iteratePages(this.supervisor, searchParams)) {
        for (const alert of records as Stored<Alert>[]) {
          this.enqueueAlert(alert);
          this.lastFetchedSequence = alert.event.sequence;
        }
      }
      this.lastFetchedSequence = lastAlert;
    }
    this.hasFetched = true;
  }

  private enqueueAlert(alert: Stored<Alert>): void {
    const { message, picket, event } = alert;
    const { severity, incident = '' } = picket;
    // If this fails, the incident stays open for the user.
    if (this.loginItem.isCauseOfAlert(alert))
      return void this.resolveLoginItemIncident(alert).catch((error: unknown) =>
        console.error(`Cannot resolve the login item's incident: ${describeError(error)}`),
      );
    const { notifications } = this.preferences.values;
    const [isHealthAlert, isHighSeverity] = [
      picket.detector === 'health',
      getSeverityRank(severity) >= getSeverityRank('high'),
    ];
    // Health alerts are shown at every level, since they can indicate tampering with Picket.
    const isEnabled = notifications === 'all' || isHealthAlert || (notifications === 'serious' && isHighSeverity);
    this.outcomes.set(message, isEnabled ? 'rate-limited' : 'disabled');
    if (!isEnabled) return;
    const key = `${isHealthAlert} ${severity}`;
    if (!this.queues.has(key))
      this.queues.set(key, new NotificationQueue(isHighSeverity ? HIGH_SEVERITY_RATE_LIMIT : DEFAULT_RATE_LIMIT));
    const body = (isHealthAlert ? undefined : getRecordSubject(alert)) ?? picket.reasons.join(' ');
    const isDelayed = !this.hasFetched;
    this.queues
      .get(key)!
      .pending.push({ sequence: event.sequence, incident, severity, title: message, body, isDelayed });
  }

  private async flushQueue(queue: NotificationQueue): Promise<void> {
    const isQuiet =
      queue.pending[0]?.severity !== 'critical' && isQuietTime(this.preferences.values.quietHours, new Date());
    if (!isQuiet && queue.isDue(performance.now())) {
      if (queue.pending.some(({ isDelayed }) => isDelayed)) {
        const reviewedIncidents = await this.getReviewedIncidents();
        queue.pending = queue.pending.filter(
          ({ isDelayed, incident }) => !isDelayed || !reviewedIncidents.has(incident),
        );
      }
      await Promise.all(queue.takeGroups(performance.now()).map((group) => this.showGroup(queue, group)));
    }
    for (const alert of queue.pending) {
      if (isQuiet && !alert.isDelayed) this.outcomes.set(alert.title, 'quiet-hours');
      alert.isDelayed = true;
    }
  }

  /** If the agent does not answer, no incident counts as reviewed. */
  private async getReviewedIncidents(): Promise<Set<string | undefined>> {
    const lists = await Promise.all(
      (['acknowledged', 'resolved'] as const).map((state) =>
        this.supervisor.call('incidents', { state, limit: MAX_PAGE_SIZE }).catch(() => []),
      ),
    );
    return new Set(lists.flat().map(({ alert }) => alert.picket.incident));
  }

  private async showGroup(queue: NotificationQueue, group: PendingAlert[]): Promise<void> {
    const { title, body, sequence, severity } = group[0]!;
    const lines = group
      .slice(-MAX_GROUP_LINES)
      .reverse()
      .map((alert) => alert.title);
    if (group.length > lines.length) lines.push(`and ${formatInteger(group.length - lines.length)} more`);
    const notification = await (group.length === 1
      ? showNotification(title, [body], () => this.openWindow({ page: 'incidents', alert: sequence }))
      : showNotification(`Picket raised ${formatInteger(group.length)} alerts of ${severity} severity`, lines, () =>
          this.openWindow({ page: 'incidents' }),
        ));
    for (const alert of group) this.outcomes.set(alert.title, notification ? 'shown' : 'failed');
    if (!notification) return queue.requeueAlerts(group);
    if (group.length === 1) return;
    this.groupNotifications.get(queue)?.close();
    this.groupNotifications.set(queue, notification);
  }

  private async resolveLoginItemIncident({ picket: { incident = '' }, event }: Stored<Alert>): Promise<void> {
    const { alerts } = await this.supervisor.call('incident', { incident });
    if (alerts.every((alert) => this.loginItem.isCauseOfAlert(alert)))
      await this.supervisor.call('review', { incident, state: 'resolved', through: event.sequence });
  }

  /** If the write fails, the next start repeats notifications for incidents that are still open. */
  private saveCursor(cursor: number): void {
    if (cursor === this.savedCursor) return;
    try {
      writeFileSync(`${this.cursorPath}.new`, String(cursor), { mode: 0o600 });
      renameSync(`${this.cursorPath}.new`, this.cursorPath);
      this.savedCursor = cursor;
    } catch (error) {
      console.error(`Cannot write ${this.cursorPath}: ${describeError(error)}`);
    }
  }
}
