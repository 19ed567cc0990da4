// Filters and results of searches in the history.
import type { Category, RecordKind, Stored } from './events/record.ts';

export const MAX_PAGE_SIZE = 1000;

export interface HistoryFilter {
  query?: string;
  kind?: RecordKind;
  category?: Category;
  since?: number;
  until?: number;
  /** Exclusive bounds on `event.sequence`, for paging and following. */
  before?: number;
  after?: number;
}

export interface SearchPage {
  records: Stored[];
  /** The highest sequence number that the search covered. */
  through: number;
  /** Cursor for the next page, to merge into the filter. Present if more records may match, even after a short page. */
  rest?: Pick<HistoryFilter, 'before' | 'after'>;
}

export interface Histogram {
  since: number;
  until: number;
  /** Record counts in buckets of equal duration. */
  counts: number[];
  /** False if some counts were estimated from a sample. */
  exact: boolean;
}
