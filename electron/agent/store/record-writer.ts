import { EventEmitter } from 'node:events';
import { tryOrWarn, describeError, getErrorCode } from '../../common/errors.ts';
import type { Checkpoint } from '../../protocol/integrity.ts';
import { isAlert, type PicketRecord, type Stored } from '../../protocol/events/record.ts';
import { DAY_MS, SECOND_MS } from '../../common/time.ts';
import { createLogger } from '../core/logger.ts';
import { estimateRowBytes, getAccount } from './accounts.ts';
import { HashChain } from './chain/hash-chain.ts';
import type { Row } from './rows.ts';
import { computeChainHash } from './chain/record-ranges.ts';
import { isCorruptionError, isUnlinked, prepareCached, type Database } from './database.ts';
import { IncidentStore } from './incident-store.ts';

const logger = createLogger('store');

const MAX_PENDING_RECORDS = 10_000;
const MAX_PENDING_WITH_ALERTS = 2 * MAX_PENDING_RECORDS;
/** Applies above `MAX_PENDING_WITH_ALERTS`, so that one account's flood cannot displace other accounts' alerts. */
const RESERVED_ALERTS = { perAccount: 500, total: MAX_PENDING_RECORDS };
const RETRY_INTERVAL_MS = 2 * SECOND_MS;

interface Batch {
  records: PicketRecord[];
  onTransaction?: () => void;
}

export function insertRow(database: Database, { id, time, kind, category, body, previous, link, account }: Row): void {
  const sql = 'INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)';
  prepareCached(database, sql).run(
    id,
    time,
    kind,
    category,
    body,
    previous,
    link,
    account ?? '',
    account ? estimateRowBytes(body) : 0,
  );
}

/**
 * The only writer of records. Listeners are notified after the commit. While writes fail, batches are buffered in
 * memory, and records above the limit are dropped and counted, events before alerts.
 */
export class RecordWriter extends EventEmitter<{
  stored: [Stored[]];
  problemChanged: [];
  recovered: [cause: string, lostRecordCount: number];
}> {
  readonly chain: HashChain;
  private readonly writeBatches: (batches: Batch[]) => { records: Stored[]; link: string };
  private pendingBatches: Batch[] = [];
  private pendingRecordCount = 0;
  private readonly reservedAlertCounts = new Map<string, number>();
  private lostRecordCount = 0;
  private writeError: string | undefined;
  private retryTimer: NodeJS.Timeout | undefined;

  constructor(private readonly database: Database) {
    super();
    this.chain = new HashChain(database, () => this.emit('problemChanged'));
    const incidents = new IncidentStore(database);
    this.writeBatches = database.transaction((batches: Batch[]) => {
      const records = batches.flatMap((batch) => batch.records) as Stored[];
      const days = new Set<number>();
      let { sequence: id, head: chainHash } = this.chain.end;
      for (const record of records) {
        record.event.sequence = ++id;
        const { kind, category } = record.event;
        const [time, body, previous] = [Date.parse(record['@timestamp']), JSON.stringify(record), chainHash];
        chainHash = computeChainHash(previous, body);
        insertRow(database, { id, time, kind, category, body, previous, link: chainHash });
        if (isAlert(record)) incidents.recordAlert(record);
        days.add(Math.floor(time / DAY_MS));
      }
      for (const day of days) prepareCached(database, 'INSERT OR IGNORE INTO days VALUES (?)').run(day);
      for (const { onTransaction } of batches) onTransaction?.();
      return { records, link: chainHash };
    });
  }

  /** Describes the current write error, if there is one. */
  get problem(): string | undefined {
    return this.writeError && `Picket cannot write its history: ${this.writeError}. New alerts wait until it can.`;
  }

  get sequence(): number {
    return this.chain.end.sequence;
  }

  /** Returns a signed checkpoint of the current chain head. */
  createCheckpoint(): Checkpoint {
    return this.chain.createCheckpoint();
  }

  /** `onTransaction` runs in the same transaction as `records`, for writes that must be atomic with them. */
  commit(records: PicketRecord[], onTransaction?: () => void): void {
    if (records.length === 0 && !onTransaction) return;
    const isFull = this.pendingRecordCount >= MAX_PENDING_RECORDS;
    // A batch with `onTransaction` is dropped whole: its sensor's state is not saved, so it is detected again.
    const acceptedRecords = !isFull
      ? records
      : onTransaction
        ? []
        : records.filter((record) => this.tryReserveAlert(record));
    this.lostRecordCount += records.length - acceptedRecords.length;
    if (isFull && acceptedRecords.length === 0) return;
    this.pendingBatches.push({ records: acceptedRecords, onTransaction });
    this.pendingRecordCount += acceptedRecords.length || 1;
    if (!this.retryTimer) this.flush();
  }

  close(): void {
    if (this.retryTimer) this.flush();
    clearTimeout(this.retryTimer);
    this.chain.close();
    // The open file is the only copy, and closing it would discard it.
    const { database } = this;
    if (isUnlinked(database))
      tryOrWarn(logger, 'Cannot save a copy of the deleted history', () =>
        database.prepare('VACUUM INTO ?').run(`${database.name}.deleted-${Date.now()}`),
      );
  }

  /** Whether `record` is buffered although `MAX_PENDING_RECORDS` is reached. */
  private tryReserveAlert(record: PicketRecord): boolean {
    if (!isAlert(record) || this.pendingRecordCount >= MAX_PENDING_WITH_ALERTS + RESERVED_ALERTS.total) return false;
    if (this.pendingRecordCount < MAX_PENDING_WITH_ALERTS) return true;
    const account = getAccount(record);
    const alertCount = (this.reservedAlertCounts.get(account) ?? 0) + 1;
    this.reservedAlertCounts.set(account, alertCount);
    return alertCount <= RESERVED_ALERTS.perAccount;
  }

  private flush(): void {
    clearTimeout(this.retryTimer);
    this.retryTimer = undefined;
    const previousError = this.writeError;
    let storedRecords: Stored[];
    let chainHash: string;
    try {
      ({ records: storedRecords, link: chainHash } = this.writeBatches(this.pendingBatches));
    } catch (error) {
      if (!getErrorCode(error).startsWith('SQLITE_') || isCorruptionError(error)) throw error;
      this.writeError = describeError(error);
      this.retryTimer = setTimeout(() => this.flush(), RETRY_INTERVAL_MS);
      if (!previousError) this.emit('problemChanged');
      return;
    }
    const { lostRecordCount } = this;
    if (storedRecords.length > 0)
      this.chain.advanceHead(this.sequence + storedRecords.length, chainHash, storedRecords.some(isAlert));
    this.pendingBatches = [];
    this.reservedAlertCounts.clear();
    this.pendingRecordCount = this.lostRecordCount = 0;
    this.writeError = undefined;
    if (storedRecords.length > 0) this.emit('stored', storedRecords);
    if (previousError) this.emit('recovered', previousError, lostRecordCount);
  }
}
