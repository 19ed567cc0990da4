import type { ReactElement } from 'react';
import { formatCount } from '../../../electron/common/text.ts';
import { HOUR_MS, MINUTE_MS } from '../../../electron/common/time.ts';
import type { ScoreBucket } from '../../../electron/protocol/traffic.ts';
import { useSession } from '../../api/session.ts';

const BUCKET_COUNT = 60;
const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });

/** Charts the maximum and mean score in each of `BUCKET_COUNT` intervals, which together span `hours`. */
export function TrafficScores({ scores, hours }: { scores: ScoreBucket[]; hours: number }): ReactElement {
  const bucketDurationMs = (hours * HOUR_MS) / BUCKET_COUNT;
  const now = Math.max(
    useSession((session) => session.now),
    scores.at(-1)?.time ?? 0,
  );
  const endTime = (Math.floor(now / MINUTE_MS) + 1) * MINUTE_MS;
  const buckets = Array.from({ length: BUCKET_COUNT }, (_, index) => {
    const startTime = endTime - (BUCKET_COUNT - index) * bucketDurationMs;
    const minuteBuckets = scores.filter(({ time }) => time >= startTime && time < startTime + bucketDurationMs);
    const frameCount = minuteBuckets.reduce((sum, minuteBucket) => sum + minuteBucket.frames, 0);
    const mean = minuteBuckets.reduce((sum, { total }) => sum + total / frameCount, 0);
    return { start: startTime, frames: frameCount, mean, peak: Math.max(0, ...minuteBuckets.map(({ peak }) => peak)) };
  });
  return (
    <div
      className="bars scores"
      role="img"
      aria-label={`How unusual the traffic was in the last ${formatCount(hours, 'hour')}`}
    >
      {buckets.map(({ start: startTime, frames: frameCount, mean, peak }, index) => (
        <div
          key={startTime}
          className={peak > 0.5 ? 'tone-warning' : 'tone-calm'}
          title={`${TIME_FORMAT.format(startTime)}: ${formatCount(frameCount, 'frame')}, mean ${mean.toFixed(2)}, highest ${peak.toFixed(2)}`}
        >
          <i style={{ height: `${100 * mean}%` }} />
          <i className="peak" style={{ height: `${100 * (peak - mean)}%` }} />
          {index % 10 === 9 && <span>{index === BUCKET_COUNT - 1 ? 'Now' : TIME_FORMAT.format(startTime)}</span>}
        </div>
      ))}
    </div>
  );
}
