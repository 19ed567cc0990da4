// Mean and variance of a quantity for each UTC hour, separately for weekdays and weekends.

const HOUR_MS = 3_600_000;
/** A season is used only after it has been observed on more than this many days. */
const MIN_DAYS = 2;
/** Observations older than about this many days decay. */
const DECAY_DAYS = 20;

export interface Season {
  count: number;
  days: number;
  lastDay: number;
  mean: number;
  variance: number;
}

/** Plain data, to be stored. */
export type SeasonalProfile = Map<number, Season>;

/** Returns the key of the hour on this type of day, then the key of the hour on any day. */
function getSeasonKeys(time: number): number[] {
  const date = new Date(time);
  return [(date.getUTCDay() % 6 === 0 ? 48 : 24) + date.getUTCHours(), date.getUTCHours()];
}

export function updateSeasonalProfile(profile: SeasonalProfile, time: number, value: number): void {
  const day = Math.floor(time / (24 * HOUR_MS));
  for (const key of getSeasonKeys(time)) {
    const season = profile.get(key) ?? { count: 0, days: 0, lastDay: NaN, mean: 0, variance: 0 };
    profile.set(key, season);
    season.days += Number(season.lastDay !== day);
    season.lastDay = day;
    const smoothingFactor = Math.max(1, season.days / DECAY_DAYS) / ++season.count;
    const difference = value - season.mean;
    season.mean += smoothingFactor * difference;
    season.variance = (1 - smoothingFactor) * (season.variance + smoothingFactor * difference ** 2);
  }
}

/** In standard deviations from the usual for that time. `resolution` is the difference that is too small to matter. */
export function computeSeasonalDeviation(
  profile: SeasonalProfile,
  time: number,
  value: number,
  resolution: number,
): number {
  const season = getSeasonKeys(time)
    .map((key) => profile.get(key))
    .find((candidate) => candidate && candidate.days > MIN_DAYS);
  return season ? (value - season.mean) / Math.sqrt(season.variance + resolution ** 2) : 0;
}
