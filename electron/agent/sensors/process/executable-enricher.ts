import { setTimeout as sleep } from 'node:timers/promises';
import { isProcessStart } from '../../../protocol/events/event-types.ts';
import type { PicketRecord } from '../../../protocol/events/record.ts';
import type { ExecutableMetadata, ExecutableScanner } from './executable-scanner.ts';

const MAX_PENDING_STARTS_PER_USER = 16_384;
/** Batches lookups: a build starts one compiler thousands of times, and one lookup serves all those starts. */
const BATCH_INTERVAL_MS = 100;

type ReevaluateCallback = (originalEvent: PicketRecord, enrichedEvent: PicketRecord) => void;

function addMetadata(startEvent: PicketRecord, metadata: ExecutableMetadata | undefined): PicketRecord {
  const { hash, pe, publisher } = metadata ?? {};
  const { original_file_name, company, product, description, file_version, imphash } = pe ?? {};
  const process = {
    ...startEvent.process!,
    hash,
    pe: pe && { original_file_name, company, product, description, file_version, imphash },
    code_signature: publisher ? { subject_name: publisher } : undefined,
  };
  return { ...startEvent, process, awaitsProgramFile: undefined };
}

/** Adds executable metadata to process starts without blocking. Rules are reevaluated once the file has been read. */
export class ExecutableEnricher {
  /** By user and executable, as `lookups` is. */
  private readonly pendingStarts = new Map<string, PicketRecord[]>();
  private readonly lookups = new Map<string, Promise<void>>();
  /** By user, the starts that are waiting or being looked up. */
  private readonly pendingCounts = new Map<string, number>();
  private activeLoop: Promise<void> | undefined;
  private isStopped = false;

  constructor(
    private readonly executableScanner: Pick<
      ExecutableScanner,
      'getCachedMetadata' | 'getMetadata' | 'recordUnscanned' | 'stop'
    >,
    private readonly reevaluateEvent: ReevaluateCallback,
  ) {}

  /** Settles when the lookups in progress have finished. */
  get activeLookups(): Promise<unknown> {
    return Promise.all(this.lookups.values());
  }

  /** Returns `event` with the cached metadata of its executable, if there is any. */
  addCachedMetadata(event: PicketRecord): PicketRecord {
    const metadata =
      isProcessStart(event) && event.process?.executable ? this.executableScanner.getCachedMetadata(event) : undefined;
    return metadata ? addMetadata(event, metadata) : event;
  }

  /** Adds cached metadata to a new `event`, and queues a lookup that scans the executable if it is new. */
  enrichEvent(event: PicketRecord): PicketRecord {
    const executable = event.process?.executable;
    const enrichedEvent = this.addCachedMetadata(event);
    if (!isProcessStart(event) || !executable) return enrichedEvent;
    const user = event.user?.name ?? '';
    const key = `${user}\0${executable}`;
    const startEvents = this.pendingStarts.get(key);
    const pendingCount = this.pendingCounts.get(user) ?? 0;
    if (pendingCount >= MAX_PENDING_STARTS_PER_USER) {
      if (!startEvents && !this.lookups.has(key) && enrichedEvent === event)
        this.executableScanner.recordUnscanned(event, 'Too many programs were waiting to be scanned.');
      return enrichedEvent;
    }
    const startEvent: PicketRecord = enrichedEvent === event ? { ...event, awaitsProgramFile: true } : enrichedEvent;
    if (!startEvents?.push(startEvent)) this.pendingStarts.set(key, [startEvent]);
    this.pendingCounts.set(user, pendingCount + 1);
    this.activeLoop ??= this.runLookupLoop().finally(() => (this.activeLoop = undefined));
    return startEvent;
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.executableScanner.stop();
    await Promise.all([this.activeLoop, ...this.lookups.values()]);
  }

  /** A batch does not wait for the previous one, which can be scanning large files. */
  private async runLookupLoop(): Promise<void> {
    while (this.pendingStarts.size > 0 && !this.isStopped) {
      for (const [key, startEvents] of this.pendingStarts) {
        if (this.lookups.has(key)) continue;
        this.pendingStarts.delete(key);
        this.lookups.set(
          key,
          this.enrichStarts(startEvents).finally(() => this.lookups.delete(key)),
        );
      }
      await sleep(BATCH_INTERVAL_MS);
    }
  }

  /** `startEvents` are of one executable and one user. */
  private async enrichStarts(startEvents: PicketRecord[]): Promise<void> {
    const metadata = await this.executableScanner.getMetadata(startEvents.at(-1)!);
    const user = startEvents[0]!.user?.name ?? '';
    const pendingCount = this.pendingCounts.get(user)! - startEvents.length;
    if (pendingCount > 0) this.pendingCounts.set(user, pendingCount);
    else this.pendingCounts.delete(user);
    if (this.isStopped && !metadata) return;
    for (const startEvent of startEvents) {
      if (startEvent.awaitsProgramFile || (metadata && metadata.hash.sha256 !== startEvent.process!.hash?.sha256))
        this.reevaluateEvent(startEvent, addMetadata(startEvent, metadata));
    }
  }
}
