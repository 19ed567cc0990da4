import { UserError } from './errors.ts';

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const UNIT_DURATIONS_MS: Record<string, number> = { s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };
export const WEEKDAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const DURATION_PATTERN = /^(\d+(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hour|d|day|w|week)s?$/;
const DATE_TIME_PATTERN = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:?\d\d)?)?$/;

function getDayBoundary(day: Date, boundary: 'start' | 'end'): number {
  return boundary === 'start' ? day.setHours(0, 0, 0, 0) : day.setHours(23, 59, 59, 999);
}

/** Parses a duration, such as `15m`, into milliseconds. */
export function parseDuration(text: string): number | undefined {
  const [matchedText, count, unit = ''] = DURATION_PATTERN.exec(text.trim().toLowerCase()) ?? [];
  return matchedText && !matchedText.includes('ms') ? Number(count) * UNIT_DURATIONS_MS[unit[0]!]! : undefined;
}

/** Parses an age (`2h`), a day or an ISO time. A day resolves to its start or end (`boundary`), in local time. */
export function parseTime(text: string, boundary: 'start' | 'end', now: number): number {
  const normalizedText = text.trim().toLowerCase();
  if (normalizedText === 'now') return now;
  if (normalizedText === 'today') return getDayBoundary(new Date(now), boundary);
  if (normalizedText === 'yesterday')
    return getDayBoundary(new Date(getDayBoundary(new Date(now), 'start') - 1), boundary);

  const weekdayIndex = WEEKDAYS.indexOf(normalizedText);
  if (weekdayIndex >= 0) {
    const day = new Date(now);
    day.setDate(day.getDate() - ((day.getDay() + 7 - weekdayIndex) % 7));
    return getDayBoundary(day, boundary);
  }

  const ageMs = parseDuration(normalizedText.replace(/ ago$/, ''));
  if (ageMs !== undefined) return Math.max(0, now - ageMs);

  const [, day, timeOfDay, zone = ''] = DATE_TIME_PATTERN.exec(normalizedText) ?? [];
  // Date rolls 30 February over into March, so check that the day survives.
  if (day && new Date(day).toJSON()?.startsWith(day)) {
    const date = new Date(`${day}T${timeOfDay ?? '00:00'}${zone.toUpperCase()}`);
    if (!Number.isNaN(date.getTime())) return timeOfDay ? date.getTime() : getDayBoundary(date, boundary);
  }
  throw new UserError(
    `"${text}" is not a time. Use an age (30m, 2h, 7d), today, yesterday, a weekday or 2027-01-31 14:00.`,
  );
}

/** `2027-01-31 14:00:05`, in local time. */
export function formatLocalTime(timestamp: string): string {
  const date = new Date(timestamp);
  return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 19).replace('T', ' ');
}
