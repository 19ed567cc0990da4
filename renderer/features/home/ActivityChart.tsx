import type { ReactElement } from 'react';
import { formatCount } from '../../../electron/common/text.ts';
import { HOUR_MS, SECOND_MS } from '../../../electron/common/time.ts';
import { callAgent, useFetched, useTicks } from '../../api/requests.ts';
import { useSession } from '../../api/session.ts';

const HOUR_COUNT = 24;
const REFRESH_INTERVAL_MS = 15 * SECOND_MS;
const HOUR_FORMAT = new Intl.DateTimeFormat(undefined, { hour: 'numeric' });
const SERIES = [
  { category: 'process', query: 'action:start', noun: 'program start' },
  { category: 'file', query: '', noun: 'file change' },
  { category: 'network', query: '', noun: 'connection' },
] as const;

const sumCounts = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

export function ActivityChart(): ReactElement {
  const until = useSession(({ now }) => new Date(now).setMinutes(59, 59, 999));
  const since = until + 1 - HOUR_COUNT * HOUR_MS;
  const { value: series = [] } = useFetched(String(until), useTicks(REFRESH_INTERVAL_MS), () =>
    Promise.all(
      SERIES.map(({ category, query }) =>
        callAgent('histogram', { kind: 'event', category, query, since, until, bars: HOUR_COUNT }),
      ),
    ),
  );
  const countsByHour = Array.from({ length: HOUR_COUNT }, (_, hourIndex) =>
    SERIES.map((_series, index) => series[index]?.counts[hourIndex] ?? 0),
  );
  const maxCount = Math.max(1, ...countsByHour.map(sumCounts));

  return (
    <section className="card activity">
      <header>
        <h2>Last 24 hours</h2>
        <ul className="legend">
          {SERIES.map(({ category, noun }, index) => (
            <li key={category} className={`series-${category}`}>
              {series[index]?.exact === false && 'about '}
              {formatCount(sumCounts(series[index]?.counts ?? []), noun)}
            </li>
          ))}
        </ul>
      </header>
      <div className="bars" role="img" aria-label="Activity in each of the last 24 hours">
        {countsByHour.map((counts, hourIndex) => {
          const hourLabel = HOUR_FORMAT.format(since + hourIndex * HOUR_MS);
          return (
            <div
              key={hourIndex}
              title={`${hourLabel}: ${SERIES.map(({ noun }, index) => formatCount(counts[index]!, noun)).join(', ')}`}
            >
              {SERIES.map(({ category }, index) => (
                <i
                  key={category}
                  className={`series-${category}`}
                  style={{ height: `${(100 * counts[index]!) / maxCount}%` }}
                />
              ))}
              {hourIndex % 4 === 3 && <span>{hourIndex === HOUR_COUNT - 1 ? 'Now' : hourLabel}</span>}
            </div>
          );
        })}
      </div>
    </section>
  );
}
