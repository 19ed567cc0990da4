import { WEIGHT, type Signal } from './file-analysis.ts';
import { formatSize } from './limits.ts';

const MIN_PADDING_BYTES = 64 * 1024 * 1024;
const MAX_PADDING_ENTROPY = 1;

/** `entropy` covers only the part of a region that was read. */
export function getPaddingSignals(regions: { size: number; entropy: number }[]): Signal[] {
  const paddingRegion = regions.find(({ size, entropy }) => size >= MIN_PADDING_BYTES && entropy < MAX_PADDING_ENTROPY);
  if (!paddingRegion) return [];
  const reason = `It is blown up with ${formatSize(paddingRegion.size)} of filler, a trick to make scanners pass it by.`;
  return [{ weight: WEIGHT.strong, label: 'padded', reason }];
}
