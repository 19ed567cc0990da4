import { updateSeasonalProfile, computeSeasonalDeviation, type SeasonalProfile } from '../../../ml/seasonal-profile.ts';
import { DAY_MS, MINUTE_MS } from '../../../common/time.ts';
import { scaleToUnitRange } from './observation.ts';

const INTERVAL_MS = 15 * MINUTE_MS;
/** Smallest significant difference in log(1 + count). */
const LOG_COUNT_RESOLUTION = 0.3;

/** Usual event count per 15-minute interval. The property names are a stored format. */
export interface RateProfile {
  profile: SeasonalProfile;
  interval: number;
  count: number;
}

/** Counts an event. Returns how far the event rate exceeds the usual rate for that hour, from 0 to 1. */
export function scoreEventRate(rateProfile: RateProfile, time: number): number {
  const interval = Math.floor(time / INTERVAL_MS);
  if (interval > rateProfile.interval || interval < rateProfile.interval - 1) {
    // Empty intervals are learned too, unless the gap exceeds three days (a holiday or a clock change).
    const shouldLearnGap = interval - rateProfile.interval <= (3 * DAY_MS) / INTERVAL_MS;
    for (
      let pastInterval = rateProfile.interval;
      shouldLearnGap && pastInterval < interval;
      pastInterval++, rateProfile.count = 0
    )
      updateSeasonalProfile(rateProfile.profile, pastInterval * INTERVAL_MS, Math.log1p(rateProfile.count));
    Object.assign(rateProfile, { interval, count: 0 });
  }
  const deviation = computeSeasonalDeviation(
    rateProfile.profile,
    time,
    Math.log1p(++rateProfile.count),
    LOG_COUNT_RESOLUTION,
  );
  return scaleToUnitRange(Math.max(0, deviation - 2), 3);
}
