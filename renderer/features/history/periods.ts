import type { HistoryFilter } from '../../../electron/protocol/history.ts';
import { parseTime, WEEKDAYS } from '../../../electron/common/time.ts';

export type Period = Pick<HistoryFilter, 'since' | 'until'> & { name: string };

export const ANY_TIME: Period = { name: 'Any time' };

/** Returns the selectable periods: durations that end at `now`, and each of the last seven days. */
export function listPeriods(now: number): Period[] {
  const ages = { 'Last hour': '1h', 'Last 24 hours': '24h', 'Last 7 days': '7d', 'Last 30 days': '30d' };
  const weekdays = [2, 3, 4, 5, 6].map((daysAgo) => WEEKDAYS[(new Date(now).getDay() + 7 - daysAgo) % 7]!);
  return [
    ANY_TIME,
    ...Object.entries(ages).map(([name, age]) => ({ name, since: parseTime(age, 'start', now) })),
    ...['today', 'yesterday', ...weekdays].map((day) => ({
      name: day[0]!.toUpperCase() + day.slice(1),
      since: parseTime(day, 'start', now),
      until: parseTime(day, 'end', now),
    })),
  ];
}
