export const NOTIFICATION_LEVELS = ['all', 'serious', 'none'] as const;

/** Stored per user, even when the agent is a service. */
export interface Preferences {
  welcomed: boolean;
  notifications: (typeof NOTIFICATION_LEVELS)[number];
  /** `from` and `to` are local times such as `22:00`. Between them only critical alerts are notified. */
  quietHours: { enabled: boolean; from: string; to: string };
  savedSearches: { name: string; query: string; kind: string }[];
  startAtLogin: boolean;
}

/** The result of an alert's notification. `not-requested` means that its record does not have `notified`. */
export type NotificationOutcome = 'shown' | 'disabled' | 'quiet-hours' | 'rate-limited' | 'failed' | 'not-requested';

export function isQuietTime({ enabled, from, to }: Preferences['quietHours'], date: Date): boolean {
  const timeOfDay = date.toTimeString().slice(0, 5);
  return enabled && (from <= to ? timeOfDay >= from && timeOfDay < to : timeOfDay >= from || timeOfDay < to);
}
