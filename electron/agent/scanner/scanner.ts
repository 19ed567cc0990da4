import { open } from 'node:fs/promises';
import { readJsonLines } from '../../instance/json-lines.ts';
import { toSystemPath } from '../../instance/raw-path.ts';
import { describeError, getErrorCode, isNotFoundError } from '../../common/errors.ts';
import { getBaseName } from '../../common/text.ts';
import { SECOND_MS } from '../../common/time.ts';
import type { ContentStore } from '../content/content-store.ts';
import { createFileEntry, getStatFingerprint } from '../core/file-entry.ts';
import { openMonitoredFile } from '../config/path-resolver.ts';
import { createLogger } from '../core/logger.ts';
import { OVER_BUDGET, createIncompleteAnalysis, type FileAnalysis } from './file-analysis.ts';
import { getReadFlags } from '../core/file-access.ts';
import { readFileFrames, encodeSetupFrames } from './frames.ts';
import { PACK_KINDS } from './pack-kinds.ts';
import { acquireScannerProcess, type ScannerProcess } from './scanner-launch.ts';

const logger = createLogger('scanner');

const IDLE_TIMEOUT_MS = 30 * SECOND_MS;
const MAX_REPLY_LENGTH = 32 * 1024 * 1024;
/** Multiplies `timeoutMs` while the packs load, because compiling thousands of YARA rules is slow. */
const LOADING_TIMEOUT_FACTOR = 15;

export interface ScanRequest {
  path: string;
  followLink: boolean;
  /** Set for a monitored file: the watch root's rules for links then apply, whatever `followLink` is. */
  rootPath?: string;
  /** Only this version of the file is scanned. */
  statFingerprint?: string;
  /** Only this file is scanned, in any version. It is checked on the opened descriptor, as `statFingerprint` is. */
  identity?: { inode: number; uid: number };
  maxBytes?: number;
  timeBudgetMs?: number;
  signal?: AbortSignal;
}

interface Job {
  request: ScanRequest;
  resolveAnalysis(analysis: FileAnalysis): void;
}

class ReplacedFileError extends Error {}

export function createUnreadableAnalysis(error: unknown): FileAnalysis {
  return createIncompleteAnalysis('error', `It cannot be read: ${describeError(error)}.`);
}

/** Whether YARA rules or indicators are installed, which also apply to non-executable files. */
export function shouldScanAllFiles(content: ContentStore): boolean {
  return content.filterByKind([PACK_KINDS.yara, PACK_KINDS.indicators]).length > 0;
}

/** Sends files to a scanner process that starts on demand and exits when idle. Requests are pipelined. */
export class Scanner {
  private child: ScannerProcess | undefined;
  private queuedJobs: Job[] = [];
  /** In the order that the process will answer. */
  private inFlightJobs: Job[] = [];
  private isSending = false;
  private isLoaded = false;
  private onLoaded: (() => void) | undefined;
  private isClosed = false;
  private timer: NodeJS.Timeout | undefined;

  /**
   * If `content` is 'samples', the scanner computes fingerprints instead of analyses.
   * `timeoutMs` is the maximum time without progress on one file.
   */
  constructor(
    private readonly content: ContentStore | 'samples',
    private readonly timeoutMs = 20 * SECOND_MS,
  ) {}

  /** Never rejects: a failure resolves to an analysis whose `gap.verdict` is `error`. */
  analyzeFile(request: ScanRequest): Promise<FileAnalysis> {
    return new Promise((resolveAnalysis) => {
      this.queuedJobs.push({ request, resolveAnalysis });
      void this.drainQueue();
    });
  }

  /** Starts the process before the first file. Resolves only if the process becomes ready. */
  prestartProcess(): Promise<void> {
    this.child ??= this.start();
    return new Promise((resolve) => (this.onLoaded = resolve));
  }

  /** Kills the process. In-flight jobs are resent to a new one, which reloads the packs. */
  restart(): void {
    clearTimeout(this.timer);
    this.child?.kill('SIGKILL');
    this.child?.stdin.destroy();
    this.child?.stdout.destroy();
    this.child?.unref();
    this.child = undefined;
    this.queuedJobs = [...this.inFlightJobs.splice(0), ...this.queuedJobs];
    void this.drainQueue();
  }

  /** Kills the process permanently. Pending scans resolve with the verdict `error`. */
  close(): void {
    this.isClosed = true;
    this.restart();
  }

  /** Fails the job that the process was analyzing, and resends the other in-flight jobs. */
  private handleProcessFailure(child: ScannerProcess, failureDescription: string): void {
    if (this.child !== child) return;
    this.inFlightJobs
      .shift()
      ?.resolveAnalysis(
        createIncompleteAnalysis('error', `The scanner ${failureDescription} before it had judged this file.`),
      );
    this.restart();
  }

  private resetTimer(): void {
    const { child } = this;
    clearTimeout(this.timer);
    if (!child) return;
    const timeoutMs = this.isLoaded ? this.timeoutMs : LOADING_TIMEOUT_FACTOR * this.timeoutMs;
    this.timer =
      this.inFlightJobs.length > 0
        ? setTimeout(() => this.handleProcessFailure(child, 'ran out of time'), timeoutMs)
        : setTimeout(() => this.restart(), IDLE_TIMEOUT_MS).unref();
  }

  private start(): ScannerProcess {
    const { content } = this;
    const packs = content === 'samples' ? [] : content.loadPacks(Object.values(PACK_KINDS));
    const child = acquireScannerProcess();
    child.on('error', (error) => this.handleProcessFailure(child, `could not start (${describeError(error)})`));
    // Not `exit`, which can be emitted before the last replies are read.
    child.on('close', (code, signal) => this.handleProcessFailure(child, `ended (${signal ?? `status ${code}`})`));
    child.stdout.on('error', () => this.handleProcessFailure(child, 'gave a garbled answer'));
    // EPIPE means that the process has exited, which `close` reports.
    child.stdin.on('error', (error) => logger.debug('Cannot write to the scanner process', error));
    readJsonLines(child.stdout, MAX_REPLY_LENGTH, (reply) => {
      if (this.child !== child) return;
      this.isLoaded = true;
      this.onLoaded?.();
      if (reply) this.inFlightJobs.shift()?.resolveAnalysis(reply as FileAnalysis);
      this.resetTimer();
    });
    for (const frame of encodeSetupFrames(content === 'samples', packs)) child.stdin.write(frame);
    this.isLoaded = false;
    return child;
  }

  private async drainQueue(): Promise<void> {
    if (this.isSending) return;
    this.isSending = true;
    for (let job = this.queuedJobs.shift(); job; job = this.queuedJobs.shift()) {
      try {
        await this.sendJob(job);
      } catch (error) {
        const hasVanished =
          error instanceof ReplacedFileError || isNotFoundError(error) || getErrorCode(error) === 'ELOOP';
        job.resolveAnalysis({ ...createUnreadableAnalysis(error), vanished: hasVanished || undefined });
        // The process has received only part of this file, so its input is out of sync.
        if (this.inFlightJobs.at(-1) === job && this.inFlightJobs.pop()) this.restart();
      }
    }
    this.isSending = false;
  }

  private async sendJob(job: Job): Promise<void> {
    const {
      path,
      followLink,
      rootPath,
      statFingerprint,
      identity,
      maxBytes = Infinity,
      timeBudgetMs,
      signal,
    } = job.request;
    signal?.throwIfAborted();
    const file = await (rootPath
      ? openMonitoredFile(path, rootPath)
      : open(toSystemPath(path), getReadFlags(followLink)));
    try {
      const stats = await file.stat();
      if (this.isClosed) throw new Error('Picket is stopping');
      const isReplaced =
        (statFingerprint !== undefined && statFingerprint !== getStatFingerprint(createFileEntry(stats))) ||
        (identity !== undefined && (identity.inode !== stats.ino || identity.uid !== stats.uid));
      if (isReplaced) throw new ReplacedFileError('file was replaced after the scan was requested');
      if (!stats.isFile()) throw new Error('not a regular file');
      if (stats.size > maxBytes) return job.resolveAnalysis(OVER_BUDGET);
      const child = (this.child ??= this.start());
      if (this.inFlightJobs.push(job) === 1) this.resetTimer();
      for await (const buffers of readFileFrames(file, stats.size, { name: getBaseName(path), timeBudgetMs })) {
        if (this.child !== child) return;
        signal?.throwIfAborted();
        await new Promise((resolve) => {
          child.stdin.cork();
          buffers.forEach((buffer, index) =>
            child.stdin.write(buffer, index === buffers.length - 1 ? resolve : undefined),
          );
          child.stdin.uncork();
        });
        if (this.inFlightJobs[0] === job) this.resetTimer();
      }
    } finally {
      await file.close();
    }
  }
}
