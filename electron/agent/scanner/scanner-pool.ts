import { availableParallelism } from 'node:os';
import type { ContentStore } from '../content/content-store.ts';
import type { FileAnalysis } from './file-analysis.ts';
import { Scanner, type ScanRequest } from './scanner.ts';

/** Cost is measured in bytes. This is the fixed overhead per file. */
const FILE_COST_BYTES = 128 * 1024;
/** Cost of starting another scanner process. */
const SCANNER_COST_BYTES = 12 * 1024 * 1024;
/** Large enough to keep a scanner busy, and small enough that all scanners finish at about the same time. */
const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;

const CORE_COUNT = availableParallelism();

interface PoolWorker {
  scanner: Scanner;
  backlogBytes: number;
}

/** Up to one scanner per core, started when the total cost justifies it. */
export class ScannerPool {
  /** The first scanner and those that are ready. A scanner that is still starting would delay its files. */
  private readonly workers: PoolWorker[];
  private readonly scanners: Scanner[];
  private totalCostBytes = 0;
  private onCapacity: (() => void) | undefined;

  constructor(private readonly content: ContentStore) {
    const firstScanner = new Scanner(content);
    [this.scanners, this.workers] = [[firstScanner], [{ scanner: firstScanner, backlogBytes: 0 }]];
    void firstScanner.prestartProcess();
  }

  /** Resolves when a scanner has accepted the file. `pendingAnalysis` resolves later. */
  async submitFile(request: ScanRequest, size: number): Promise<{ pendingAnalysis: Promise<FileAnalysis> }> {
    const costBytes = size + FILE_COST_BYTES;
    this.totalCostBytes += costBytes;
    const targetScannerCount = Math.min(CORE_COUNT, Math.ceil(this.totalCostBytes / SCANNER_COST_BYTES));
    if (this.scanners.length < targetScannerCount && this.getLeastLoadedWorker().backlogBytes >= MAX_BACKLOG_BYTES)
      void this.addScanner();
    while (this.getLeastLoadedWorker().backlogBytes >= MAX_BACKLOG_BYTES)
      await new Promise<void>((resolve) => (this.onCapacity = resolve));
    const worker = this.getLeastLoadedWorker();
    worker.backlogBytes += costBytes;
    const pendingAnalysis = worker.scanner.analyzeFile(request).finally(() => {
      worker.backlogBytes -= costBytes;
      this.onCapacity?.();
    });
    return { pendingAnalysis };
  }

  close(): void {
    for (const scanner of this.scanners) scanner.close();
  }

  private async addScanner(): Promise<void> {
    const scanner = new Scanner(this.content);
    this.scanners.push(scanner);
    await scanner.prestartProcess();
    this.workers.push({ scanner, backlogBytes: 0 });
    this.onCapacity?.();
  }

  private getLeastLoadedWorker(): PoolWorker {
    return this.workers.reduce((leastLoadedWorker, worker) =>
      worker.backlogBytes < leastLoadedWorker.backlogBytes ? worker : leastLoadedWorker,
    );
  }
}
