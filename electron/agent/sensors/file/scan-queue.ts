import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { BoundedMap } from '../../../common/bounded-map.ts';
import { isFinding, type PicketRecord } from '../../../protocol/events/record.ts';
import { getBaseName } from '../../../common/text.ts';
import { SECOND_MS } from '../../../common/time.ts';
import type { CachedScanner } from '../../scanner/cached-scanner.ts';
import type { FileAnalysis } from '../../scanner/file-analysis.ts';
import { isScriptName } from '../../scanner/format.ts';
import { ScanScheduler } from '../../scanner/scan-scheduler.ts';
import { UnscannedFileReporter } from '../../scanner/unscanned-files.ts';
import type { BaselineStore, PendingScan } from '../../store/baseline-store.ts';
import type { StateStore } from '../../store/state-store.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getOwnerKey } from '../../core/owner-key.ts';
import type { ChangeOutcome } from './change-set.ts';
import { hasContentChanged, getStatFingerprint, deserializeEntry, type FileEntry } from '../../core/file-entry.ts';
import type { FileChange } from './file-events.ts';

/** For each user and size class. */
const MAX_QUEUED_SCANS = 1000;
const RECHECK_INTERVAL_MS = 250;
/** A download can stall this long before its incomplete executable is reported as truncated. */
const STALL_TIMEOUT_MS = 5 * SECOND_MS;
/** A file of this size that has been read once counts as unfinished until it is unchanged for `QUIET_PERIOD_MS`. */
const MIN_DOWNLOAD_BYTES = 1024 * 1024;
const QUIET_PERIOD_MS = 2 * SECOND_MS;
/** An unfinished file is read again once it has doubled, or after a delay that keeps to this average rate. */
const REREAD_BYTES_PER_MS = 1024;
const MIN_REREAD_DELAY_MS = 5 * SECOND_MS;
/** The reconciler determines within this time whether a file that the scanner did not find was renamed or deleted. */
const MISSING_TIMEOUT_MS = 30 * SECOND_MS;
const MAX_TRACKED_FILES = 10_000;

export interface ScanQueueDependencies {
  baseline: BaselineStore;
  state: StateStore;
  scanner: CachedScanner;
  eventSink: EventSink;
  isBeingWritten(path: string): boolean;
  getRootPath(path: string): string;
}

interface PendingEntry {
  scan: PendingScan;
  json: string;
}

/** One version of a file, with its baseline entry at the start of its scan. */
interface ScanTarget extends PendingEntry {
  path: string;
  entry: FileEntry;
  /** Set if that version was deleted or replaced during the scan. */
  isSuperseded?: true;
}

function hasDifferentHash({ sha256 }: FileEntry, { hash }: FileAnalysis): boolean {
  return sha256 !== undefined && hash !== undefined && sha256 !== hash.sha256;
}

/** Scans executables, new ones first. The queue is persisted in the baseline, so a crash or an overflow skips none. */
export class ScanQueue {
  private readonly scheduler = new ScanScheduler(MAX_QUEUED_SCANS, () => this.reloadPendingScans());
  /** The latest pending entries. While the disk is full they are not in the baseline, and are scanned from here. */
  private readonly pendingEntries = new BoundedMap<string, PendingEntry>(MAX_TRACKED_FILES);
  private readonly activeScans = new Map<string, ScanTarget>();
  private readonly retryTimers = new Map<string, NodeJS.Timeout>();
  /** By path, of the files that may still be growing. */
  private readonly lastReads = new BoundedMap<string, { inode: number; size: number; time: number }>(MAX_TRACKED_FILES);
  private readonly firstMissingTimes = new BoundedMap<string, number>(MAX_TRACKED_FILES);
  private readonly unscannedFiles: UnscannedFileReporter;
  private readonly abortController = new AbortController();
  private needsReload = false;
  private reloadPromise: Promise<void> | undefined;

  constructor(private readonly dependencies: ScanQueueDependencies) {
    this.unscannedFiles = new UnscannedFileReporter(dependencies.eventSink, 'file');
    dependencies.scanner.on('updated', this.handleScannerUpdate);
    this.handleScannerUpdate();
    this.reloadPendingScans();
  }

  /**
   * Adds the scans that the file format alone does not require: of scripts, and of any file if rules or lists are installed.
   * Call it for every outcome before the baseline changes, so that it also sees the files that go unscanned.
   */
  planScan(outcome: ChangeOutcome): ChangeOutcome {
    const { path, previousPath, json } = outcome.change;
    this.dropSupersededScan(outcome);
    this.copyReportedVerdict(outcome.change);
    const scan = outcome.scan ?? this.chooseScan(outcome.change);
    const pendingScan = scan ?? this.pendingEntries.get(path)?.scan;
    if (previousPath) this.pendingEntries.delete(previousPath);
    if (pendingScan && json !== undefined) this.pendingEntries.set(path, { scan: pendingScan, json });
    else this.pendingEntries.delete(path);
    return { ...outcome, scan };
  }

  add(path: string, scan: PendingScan, json = this.getPendingEntry(path)?.json): void {
    this.cancelScan(path);
    if (json === undefined || this.abortController.signal.aborted) return;
    const { uid, size } = deserializeEntry(json);
    const run = (tier: number): Promise<'over-budget' | void> => this.scanFile(path, tier);
    this.scheduler.add({ key: path, user: getOwnerKey(uid), size, isBackground: scan === 'existing', run });
  }

  /** Queues the baseline's pending scans that are not in memory. */
  reloadPendingScans(): void {
    this.needsReload = true;
    this.reloadPromise ??= this.loadPendingScans();
  }

  async stop(): Promise<void> {
    this.abortController.abort();
    this.dependencies.scanner.off('updated', this.handleScannerUpdate);
    for (const timer of this.retryTimers.values()) clearTimeout(timer);
    this.unscannedFiles.flush();
    await this.reloadPromise;
  }

  /** Queues a rescan when the scanner version changes, since new rules and lists may match existing files. */
  private readonly handleScannerUpdate = (): void => {
    const { baseline, state, scanner, eventSink } = this.dependencies;
    if (state.get('scannedWith') === scanner.version) return;
    eventSink.recordEvents([], () => {
      baseline.rescanAll(scanner.scansAllFiles);
      state.set('scannedWith', scanner.version);
      this.reloadPendingScans();
    });
  };

  private async loadPendingScans(): Promise<void> {
    const { signal } = this.abortController;
    await yieldToEvents();
    while (this.needsReload && !signal.aborted) {
      this.needsReload = false;
      for (const page of this.dependencies.baseline.listPendingScans()) {
        for (const { path, scan, json } of page)
          if (!this.scheduler.has(path) && !this.activeScans.has(path) && !this.retryTimers.has(path))
            this.add(path, scan, json);
        await yieldToEvents();
        if (signal.aborted) break;
      }
    }
    this.reloadPromise = undefined;
  }

  private chooseScan({ path, before, after, previousPath, preexisting }: FileChange): PendingScan | undefined {
    if (after?.type !== 'file' || after.unread) return undefined;
    if (!previousPath && before?.type === 'file' && !hasContentChanged(before, after)) return undefined;
    if (isScriptName(path) && !preexisting) return 'new';
    return this.dependencies.scanner.scansAllFiles && after.sha256 ? 'existing' : undefined;
  }

  private getPendingEntry(path: string): PendingEntry | undefined {
    const { baseline } = this.dependencies;
    if (this.pendingEntries.has(path)) return this.pendingEntries.get(path);
    const scan = baseline.getPendingScan(path);
    return scan && { scan, json: baseline.getEntryJson(path)! };
  }

  /** `onTransaction` runs in the transaction that stores `records`. */
  private completeScan({ path, json }: ScanTarget, records: PicketRecord[] = [], onTransaction?: () => void): void {
    if (this.pendingEntries.get(path)?.json === json) this.pendingEntries.delete(path);
    this.dependencies.eventSink.recordEvents(records, () => {
      this.dependencies.baseline.markScanned(path, json);
      onTransaction?.();
    });
  }

  private cancelScan(path: string): void {
    this.scheduler.delete(path);
    clearTimeout(this.retryTimers.get(path));
    this.retryTimers.delete(path);
  }

  private deferScan(path: string, scan: PendingScan, delayMs: number): void {
    this.cancelScan(path);
    this.retryTimers.set(
      path,
      setTimeout(() => this.add(path, scan), delayMs),
    );
  }

  /** Reports content that `change` deletes or replaces before its scan. A renamed file is scanned under its new path. */
  private dropSupersededScan({ change: { path, before, after, previousPath }, isMoved }: ChangeOutcome): void {
    if (previousPath) this.cancelScan(previousPath);
    if (!before) return;
    if (!after) this.cancelScan(path);
    const pendingEntry = this.getPendingEntry(path);
    if (isMoved || pendingEntry?.scan !== 'new') return;
    const previousEntry = deserializeEntry(pendingEntry.json);
    if (previousEntry.type !== 'file' || previousEntry.size === 0) return;
    if (!previousPath && after?.type === 'file') {
      const isUnfinished = after.size > previousEntry.size || this.lastReads.has(path);
      if (!hasContentChanged(previousEntry, after) || (after.inode === previousEntry.inode && isUnfinished)) return;
    }
    const target = this.activeScans.get(path);
    if (target && !target.isSuperseded) target.isSuperseded = true;
    else this.recordUnscanned(path, previousEntry);
  }

  /** A chmod or a restored backup changes only the stat fingerprint, and a rescan must not report the finding again. */
  private copyReportedVerdict({ before, after, previousPath }: FileChange): void {
    if (previousPath || !before?.sha256 || before.sha256 !== after?.sha256) return;
    const { scanner, eventSink } = this.dependencies;
    const reportedVerdict = scanner.verdicts.findReportedVerdict(before);
    // The caller may be inside a transaction.
    if (reportedVerdict)
      queueMicrotask(() =>
        eventSink.recordEvents([], () =>
          scanner.verdicts.putReportedVerdict(getStatFingerprint(after), reportedVerdict),
        ),
      );
  }

  private recordUnscanned(path: string, entry: FileEntry): void {
    const file = { path, name: getBaseName(path), uid: String(entry.uid) };
    this.unscannedFiles.add(file.uid, { file }, `${path} was deleted or replaced before it was scanned.`);
  }

  /** Whether `target` was read before and is still changing, so that reading it now would be wasted. */
  private shouldAwaitWriter({ path, entry }: ScanTarget): boolean {
    const lastRead = this.lastReads.get(path);
    if (lastRead?.inode !== entry.inode || entry.size > 2 * lastRead.size) return false;
    if (performance.now() - lastRead.time > MIN_REREAD_DELAY_MS + entry.size / REREAD_BYTES_PER_MS) return false;
    const isRecent = entry.size >= MIN_DOWNLOAD_BYTES && Math.abs(Date.now() - entry.ctime) < QUIET_PERIOD_MS;
    return isRecent || this.dependencies.isBeingWritten(path);
  }

  private async scanFile(path: string, tier: number): Promise<'over-budget' | void> {
    const { scanner } = this.dependencies;
    const { signal } = this.abortController;
    const pendingEntry = signal.aborted ? undefined : this.getPendingEntry(path);
    if (!pendingEntry) return;
    const target: ScanTarget = { ...pendingEntry, path, entry: deserializeEntry(pendingEntry.json) };
    const { scan, entry } = target;
    const { version } = scanner;
    // An executed file was already scanned and reported at process start.
    if (entry.type !== 'file' || scanner.verdicts.getReportedVerdict(getStatFingerprint(entry))?.version === version)
      return this.completeScan(target);
    if (this.shouldAwaitWriter(target)) return this.deferScan(path, scan, RECHECK_INTERVAL_MS);

    this.activeScans.set(path, target);
    const identity = { inode: entry.inode, uid: entry.uid };
    const request = { path, followLink: false, rootPath: this.dependencies.getRootPath(path), identity, signal };
    const analysis = await scanner.analyzeFile(request, tier, entry.sha256);
    // A scan of a later version may have begun in another tier.
    if (this.activeScans.get(path) === target) this.activeScans.delete(path);
    if (signal.aborted) return;

    if (target.isSuperseded && (analysis.size === undefined || hasDifferentHash(entry, analysis)))
      this.recordUnscanned(path, entry);
    if (analysis.overBudget) return 'over-budget';
    if (analysis.vanished) return this.handleMissingFile(target);
    this.firstMissingTimes.delete(path);
    this.handleAnalysis(target, analysis, scanner.version !== version);
  }

  private handleMissingFile(target: ScanTarget): void {
    const { path, scan, json, entry } = target;
    const firstMissingTime = this.firstMissingTimes.get(path) ?? performance.now();
    this.firstMissingTimes.delete(path);
    if (this.getPendingEntry(path)?.json !== json) return this.add(path, scan);
    if (performance.now() - firstMissingTime < MISSING_TIMEOUT_MS) {
      this.firstMissingTimes.set(path, firstMissingTime);
      return this.deferScan(path, scan, SECOND_MS);
    }
    this.recordUnscanned(path, entry);
    this.completeScan(target);
  }

  /** `isStale` is true if the packs changed during the scan. */
  private handleAnalysis(target: ScanTarget, analysis: FileAnalysis, isStale: boolean): void {
    const { scanner } = this.dependencies;
    const { path, scan, json, entry, isSuperseded } = target;
    const result = scanner.computeResult(analysis, {
      path,
      origin: entry.origin,
      age: Date.now() - (entry.birth || entry.ctime),
    });
    result.file.uid = String(entry.uid);
    const { verdict } = result.picket;
    const isTruncated = analysis.gap?.cutShort;
    const isBeingWritten = this.dependencies.isBeingWritten(path);
    const size = analysis.size ?? entry.size;
    if (isBeingWritten || size >= MIN_DOWNLOAD_BYTES)
      this.lastReads.set(path, { inode: entry.inode, size, time: performance.now() });
    else this.lastReads.delete(path);

    // A finding is reported immediately, or continuous writes could postpone the verdict indefinitely.
    if (!isSuperseded && (isTruncated || !isFinding(verdict))) {
      if (isBeingWritten) return this.deferScan(path, scan, RECHECK_INTERVAL_MS);
      const msSinceWrite = Math.abs(Date.now() - entry.ctime);
      if (isTruncated && msSinceWrite < STALL_TIMEOUT_MS)
        return this.deferScan(path, scan, STALL_TIMEOUT_MS - msSinceWrite);
      if (this.getPendingEntry(path)?.json !== json || isStale) return this.add(path, scan);
    }
    const reportedVerdict = scanner.verdicts.findReportedVerdict(entry);
    const hasNewFamily = analysis.family && analysis.family.name !== scanner.getCachedFamilyName(reportedVerdict);
    const shouldRecord = scan === 'new' || hasNewFamily || (isFinding(verdict) && verdict !== reportedVerdict?.verdict);
    this.completeScan(target, shouldRecord ? [result] : [], () => {
      // Cached, so that executing the file does not rescan it and new packs do not report the same finding again.
      if (shouldRecord && analysis.size === entry.size && !hasDifferentHash(entry, analysis))
        scanner.cacheResult(getStatFingerprint(entry), analysis, result);
    });
  }
}
