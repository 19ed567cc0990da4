import { useState, type KeyboardEvent, type PointerEvent, type ReactElement } from 'react';
import type { Histogram as Counts, HistoryFilter } from '../../../electron/protocol/history.ts';
import { formatCount } from '../../../electron/common/text.ts';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../../electron/common/time.ts';
import { callAgent, useAgentQuery, useFetched, useTicks } from '../../api/requests.ts';

const BUCKET_COUNT = 72;
const REFRESH_INTERVAL_MS = 5 * SECOND_MS;

export type TimeRange = Pick<Counts, 'since' | 'until'>;

export function createRangeFormat({ since, until }: TimeRange): Intl.DateTimeFormat {
  const durationMs = until - since;
  const timeOptions = {
    hour: 'numeric',
    minute: '2-digit',
    second: durationMs < 2 * HOUR_MS ? '2-digit' : undefined,
  } as const;
  return new Intl.DateTimeFormat(undefined, {
    month: 'short',
    day: 'numeric',
    ...(durationMs < 30 * DAY_MS ? timeOptions : { year: 'numeric' }),
  });
}

/** Returns the fast result first and, if that is an estimate, then fetches the exact counts. */
function useCounts(filter: HistoryFilter, isLive: boolean): Counts | undefined {
  const params = { ...filter, bars: BUCKET_COUNT };
  const tickCount = useTicks(REFRESH_INTERVAL_MS);
  const fastResult = useAgentQuery('histogram', params, isLive && tickCount);
  const isEstimate = !fastResult.isStale && fastResult.value?.exact === false;
  const exactResult = useFetched(JSON.stringify([params, isEstimate]), undefined, async () =>
    isEstimate ? callAgent('histogram', { ...params, exact: true }) : undefined,
  );
  return (!exactResult.isStale && exactResult.value) || fastResult.value;
}

interface Props {
  filter: HistoryFilter;
  isLive: boolean;
  onZoom: (timeRange: TimeRange) => void;
}

/** Drag over bars to zoom in. With the keyboard: arrows move, Shift and arrows select, Enter zooms. */
export function Histogram({ filter, isLive, onZoom }: Props): ReactElement {
  const histogram = useCounts(filter, isLive);
  const [selection, setSelection] = useState<{ anchor: number; bar: number; dragging?: boolean }>();
  if (!histogram) return <div className="histogram" />;

  const { since, until, counts, exact: isExact } = histogram;
  const maxCount = Math.max(1, ...counts);
  const [firstIndex, lastIndex] = selection
    ? [Math.min(selection.anchor, selection.bar), Math.max(selection.anchor, selection.bar)]
    : [0, BUCKET_COUNT - 1];
  const getBucketTime = (bucketIndex: number): number =>
    Math.round(since + ((until - since) * bucketIndex) / BUCKET_COUNT);
  const timeRange = { since: getBucketTime(firstIndex), until: getBucketTime(lastIndex + 1) };
  const format = createRangeFormat(histogram);
  const totalCount = counts.slice(firstIndex, lastIndex + 1).reduce((sum, count) => sum + count, 0);
  const text = `${isExact ? '' : 'About '}${formatCount(totalCount, 'record')}${selection ? `, ${format.formatRange(timeRange.since, timeRange.until)}` : ''}`;

  const clampIndex = (bucketIndex: number): number => Math.max(0, Math.min(BUCKET_COUNT - 1, bucketIndex));
  const getPointerIndex = ({ clientX, currentTarget }: PointerEvent): number => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return clampIndex(Math.floor(((clientX - left) / width) * BUCKET_COUNT));
  };
  const zoomToSelection = (): void => {
    setSelection(undefined);
    if (timeRange.until - timeRange.since >= BUCKET_COUNT) onZoom(timeRange);
  };
  const handleKeyDown = (event: KeyboardEvent): void => {
    const currentIndex = selection?.bar ?? BUCKET_COUNT;
    const targetIndex = { ArrowLeft: currentIndex - 1, ArrowRight: currentIndex + 1, Home: 0, End: BUCKET_COUNT }[
      event.key
    ];
    if (event.key === 'Enter' && selection) zoomToSelection();
    if (targetIndex === undefined || event.altKey) return;
    event.preventDefault();
    setSelection({
      bar: clampIndex(targetIndex),
      anchor: event.shiftKey && selection ? selection.anchor : clampIndex(targetIndex),
    });
  };

  return (
    <div className="histogram">
      <div
        className="plot"
        role="slider"
        tabIndex={0}
        aria-label="Matches over time. Shift and the arrow keys select a span, and Enter zooms in."
        aria-valuemin={0}
        aria-valuemax={BUCKET_COUNT - 1}
        aria-valuenow={selection?.bar ?? BUCKET_COUNT - 1}
        aria-valuetext={text}
        onKeyDown={handleKeyDown}
        onBlur={() => setSelection(undefined)}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setSelection({ anchor: getPointerIndex(event), bar: getPointerIndex(event), dragging: true });
        }}
        onPointerMove={(event) =>
          setSelection(
            selection?.dragging
              ? { ...selection, bar: getPointerIndex(event) }
              : { anchor: getPointerIndex(event), bar: getPointerIndex(event) },
          )
        }
        onPointerLeave={() => setSelection(undefined)}
        onPointerUp={() => selection?.dragging && zoomToSelection()}
      >
        {counts.map((count, bucketIndex) => (
          <span
            key={bucketIndex}
            className={selection && bucketIndex >= firstIndex && bucketIndex <= lastIndex ? 'chosen' : undefined}
          >
            {count > 0 && <i style={{ height: `${(100 * count) / maxCount}%` }} />}
          </span>
        ))}
      </div>
      <div className="meta">
        <span>{format.format(since)}</span>
        <strong>{text}</strong>
        <span>{format.format(until)}</span>
      </div>
    </div>
  );
}
