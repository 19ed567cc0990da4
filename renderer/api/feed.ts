import { useEffect, useMemo, useSyncExternalStore } from 'react';
import type { HistoryFilter, SearchPage } from '../../electron/protocol/history.ts';
import { describeError } from '../../electron/common/errors.ts';
import type { Stored } from '../../electron/protocol/events/record.ts';
import { callAgent } from './requests.ts';
import { useSession } from './session.ts';

const PAGE_SIZE = 100;
const MAX_LIVE_RECORDS = 2000;
const LIVE_UPDATE_INTERVAL_MS = 200;

export interface FeedView {
  /** Newest first. */
  records: Stored[];
  /** Whether the oldest match is loaded. */
  complete: boolean;
  error?: string;
}

/**
 * The records that match `filter`. New records are prepended as they arrive, and older ones are appended on request.
 */
class Feed {
  private view: FeedView = { records: [], complete: false };
  private notifyListener: (() => void) | undefined;
  private nextCursor: SearchPage['rest'] = {};
  /** The highest sequence number that has been searched. */
  private maxSearchedSequence: number | undefined;
  private latestSequence = 0;
  private requestedCount = PAGE_SIZE;
  private isLoading = false;
  private isAtTop = true;

  constructor(private readonly filter: HistoryFilter) {}

  readonly getSnapshot = (): FeedView => this.view;

  readonly subscribe = (notifyListener: () => void): (() => void) => {
    this.notifyListener = notifyListener;
    return () => (this.notifyListener = undefined);
  };

  loadNewRecords(latestSequence: number): void {
    this.latestSequence = latestSequence;
    void this.loadRecords();
  }

  readonly loadOlderRecords = (): void => {
    this.requestedCount = this.view.records.length + PAGE_SIZE;
    void this.loadRecords();
  };

  /** New rows are loaded only while the list is scrolled to the top, so that the visible rows do not move. */
  readonly setAtTop = (isAtTop: boolean): void => {
    this.isAtTop = isAtTop;
    void this.loadRecords();
  };

  private async loadRecords(): Promise<void> {
    if (this.isLoading) return;
    this.isLoading = true;
    try {
      while (this.notifyListener) {
        const needsOlderRecords = this.nextCursor && this.view.records.length < this.requestedCount;
        const needsNewerRecords = this.isAtTop && this.latestSequence > (this.maxSearchedSequence ?? Infinity);
        if (!needsOlderRecords && !needsNewerRecords) break;
        const records = await (needsOlderRecords ? this.fetchOlderRecords() : this.fetchNewerRecords());
        this.view = { records, complete: !this.nextCursor };
        this.notifyListener?.();
        if (!needsOlderRecords) await new Promise((resolve) => setTimeout(resolve, LIVE_UPDATE_INTERVAL_MS));
      }
    } catch (error) {
      this.view = { ...this.view, error: describeError(error) };
      this.notifyListener?.();
    }
    this.isLoading = false;
  }

  private async fetchOlderRecords(): Promise<Stored[]> {
    const page = await callAgent('search', { ...this.filter, ...this.nextCursor, limit: PAGE_SIZE });
    this.maxSearchedSequence ??= page.through;
    this.nextCursor = page.rest;
    return [...this.view.records, ...page.records];
  }

  private async fetchNewerRecords(): Promise<Stored[]> {
    const { latestSequence } = this;
    const page = await callAgent('search', { ...this.filter, after: this.maxSearchedSequence, limit: PAGE_SIZE });
    this.maxSearchedSequence = Math.max(latestSequence, page.through);
    // A cursor means that there is a gap between this page and the loaded records, so the page replaces them.
    if (page.rest) [this.nextCursor, this.requestedCount] = [page.rest, PAGE_SIZE];
    const records = page.rest ? page.records : [...page.records, ...this.view.records];
    if (records.length <= MAX_LIVE_RECORDS) return records;
    [this.nextCursor, this.requestedCount] = [{ before: records[MAX_LIVE_RECORDS - 1]!.event.sequence }, PAGE_SIZE];
    return records.slice(0, MAX_LIVE_RECORDS);
  }
}

export function useFeed(filter: HistoryFilter, isLive = true): [FeedView, Feed] {
  const key = JSON.stringify(filter);
  const feed = useMemo(() => new Feed(JSON.parse(key) as HistoryFilter), [key]);
  const view = useSyncExternalStore(feed.subscribe, feed.getSnapshot);
  const sequence = useSession((session) => (isLive ? session.sequence : 0));
  const isConnected = useSession(({ state }) => state.phase === 'connected');
  useEffect(() => {
    if (isConnected) feed.loadNewRecords(sequence);
  }, [feed, sequence, isConnected]);
  return [view, feed];
}
