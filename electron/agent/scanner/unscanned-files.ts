import type { PicketRecord } from '../../protocol/events/record.ts';
import { SECOND_MS } from '../../common/time.ts';
import { createGapEvent } from '../core/health-records.ts';
import type { EventSink } from '../core/event-sink.ts';

const FIRST_REPORT_DELAY_MS = SECOND_MS;
const REPORT_INTERVAL_MS = 30 * SECOND_MS;
const MAX_LISTED_PATHS = 20;

/** The fields that decide which user of a service may see the gap. */
type Attribution = Pick<PicketRecord, 'file' | 'user'>;

interface Batch {
  attribution: Attribution;
  count: number;
  reasons: Set<string>;
  timer: NodeJS.Timeout;
}

/** Records gaps for files that could not be scanned, at most one for each user in `REPORT_INTERVAL_MS`. */
export class UnscannedFileReporter {
  private readonly batches = new Map<string, Batch>();

  /** `noun` is what the gap's message counts. */
  constructor(
    private readonly eventSink: EventSink,
    private readonly noun: 'file' | 'program',
  ) {}

  add(user: string, attribution: Attribution, reason: string): void {
    const batch = this.batches.get(user) ?? this.createBatch(user, FIRST_REPORT_DELAY_MS);
    if (batch.count++ === 0) batch.attribution = attribution;
    if (batch.reasons.size < MAX_LISTED_PATHS) batch.reasons.add(reason);
  }

  flush(): void {
    for (const [user, batch] of this.batches) this.recordBatch(user, batch);
  }

  private createBatch(user: string, delayMs: number): Batch {
    const timer = setTimeout(() => {
      this.recordBatch(user, batch);
      if (batch.count > 0) this.createBatch(user, REPORT_INTERVAL_MS);
    }, delayMs).unref();
    const batch: Batch = { attribution: {}, count: 0, reasons: new Set(), timer };
    this.batches.set(user, batch);
    return batch;
  }

  private recordBatch(user: string, { attribution, count, reasons, timer }: Batch): void {
    clearTimeout(timer);
    this.batches.delete(user);
    if (count === 0) return;
    const gap = createGapEvent(count === 1 ? `scan of a ${this.noun}` : `scans of ${this.noun}s`, count);
    this.eventSink.recordEvents([{ ...gap, ...attribution, picket: { ...gap.picket, reasons: [...reasons] } }]);
  }
}
