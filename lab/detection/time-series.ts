// Contextual anomalies on NAB, with the seasonal profile that models a host's event rate.
import {
  updateSeasonalProfile,
  computeSeasonalDeviation,
  type SeasonalProfile,
} from '../../electron/ml/seasonal-profile.ts';
import { HOUR_MS } from '../../electron/common/time.ts';
import { listDataFiles, readTable } from '../data.ts';
import { printTable } from '../report.ts';

/** The fraction of each series that NAB reserves for training. */
const WARM_UP_FRACTION = 0.15;
/** As a fraction of the series' running standard deviation. */
const RESOLUTION = 0.25;
/** Both detectors are given the same number of alerts, so that neither gains by a lower threshold. */
const ALERTS_PER_SERIES = [3, 5, 10];
const ALERT_MERGE_WINDOW_MS = 12 * HOUR_MS;

interface Point {
  time: number;
  /** 1-based index of the anomaly window that contains the point, or 0 if none does. */
  window: number;
  scores: { contextual: number; baseline: number };
}

/** Each point is scored from the preceding points only. */
function scoreSeries(file: string): Point[] {
  const profile: SeasonalProfile = new Map();
  let [mean, sumOfSquares, windowCount] = [0, 0, 0];
  const rows = readTable(`timeseries/nab/${file}`);
  const points = rows.map((row, index): Point => {
    const [time, value] = [Date.parse(`${row.timestamp}Z`), Number(row.value)];
    const deviation = Math.sqrt(sumOfSquares / (index || 1)) || 1;
    const scores = {
      contextual: Math.abs(computeSeasonalDeviation(profile, time, value, RESOLUTION * deviation)),
      baseline: Math.abs(value - mean) / deviation,
    };
    updateSeasonalProfile(profile, time, value);
    sumOfSquares += ((value - mean) ** 2 * index) / (index + 1);
    mean += (value - mean) / (index + 1);
    windowCount += Number(row.label === '1' && rows[index - 1]?.label !== '1');
    return { time, window: row.label === '1' ? windowCount : 0, scores };
  });
  return points.slice(WARM_UP_FRACTION * points.length);
}

function selectTopAlerts(points: Point[], detector: keyof Point['scores'], count: number): Point[] {
  const alerts: Point[] = [];
  for (const point of points.toSorted((a, b) => b.scores[detector] - a.scores[detector])) {
    if (alerts.length < count && alerts.every(({ time }) => Math.abs(time - point.time) > ALERT_MERGE_WINDOW_MS))
      alerts.push(point);
  }
  return alerts;
}

function countWindows(points: Point[]): number {
  return new Set(points.map(({ window }) => window).filter(Boolean)).size;
}

export function reportTimeSeries(): void {
  const series = listDataFiles('timeseries/nab').map((file) => ({
    name: file.replace('.csv.gz', ''),
    points: scoreSeries(file),
  }));
  const formatOutcome = (selectedSeries: typeof series, count: number): Record<string, string> => {
    const formatCell = (detector: keyof Point['scores']): string => {
      const alerts = selectedSeries.map(({ points }) => selectTopAlerts(points, detector, count));
      return `${alerts.reduce((sum, seriesAlerts) => sum + countWindows(seriesAlerts), 0)} hit, ${alerts.flat().filter(({ window }) => !window).length} false`;
    };
    const windowCount = selectedSeries.reduce((sum, { points }) => sum + countWindows(points), 0);
    return {
      windows: String(windowCount),
      'by hour and kind of day': formatCell('contextual'),
      'baseline: distance from the mean': formatCell('baseline'),
    };
  };
  printTable(
    "NAB's series, each with its 5 strongest alerts",
    series.map((entry) => ({ series: entry.name, ...formatOutcome([entry], 5) })),
  );
  printTable(
    'All series',
    ALERTS_PER_SERIES.map((count) => ({ 'alerts for each series': count, ...formatOutcome(series, count) })),
  );
}
