import { fstatSync, readlinkSync, type Stats } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { getPlatform } from '../../../../native/platform.ts';
import { decodePath, toSystemPath } from '../../../instance/raw-path.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { BoundedMap } from '../../../common/bounded-map.ts';
import { isFinding, type Hashes, type PeFields, type PicketRecord } from '../../../protocol/events/record.ts';
import { sumWeights } from '../../scanner/file-analysis.ts';
import { withOpenFile } from '../../core/file-access.ts';
import type { CachedScanner } from '../../scanner/cached-scanner.ts';
import { ScanScheduler } from '../../scanner/scan-scheduler.ts';
import { UnscannedFileReporter } from '../../scanner/unscanned-files.ts';
import { createFileEntry, getStatFingerprint } from '../../core/file-entry.ts';
import { getOwnerKey } from '../../core/owner-key.ts';
import type { EventSink } from '../../core/event-sink.ts';

const MAX_CACHE_ENTRIES = 4096;

/** The executable metadata that rules and anomaly models use. */
export interface ExecutableMetadata {
  hash: Hashes;
  pe?: Omit<PeFields, 'sections'>;
  /** The signer, if the signature is trusted. */
  publisher?: string;
}

interface ExecutableFile {
  /** A path from which the file can be read, possibly in /proc. */
  path: string;
  statFingerprint: string;
  size: number;
  ageMs: number;
}

/** Linux's O_PATH, which needs no read permission and never opens a device. */
const O_PATH = 0o10000000;

function readOrigin({ path, statFingerprint }: ExecutableFile): string | undefined {
  const readIfUnchanged = (descriptor: number): string | undefined =>
    getStatFingerprint(createFileEntry(fstatSync(descriptor))) === statFingerprint
      ? getPlatform().fileAttributes.readAttributes(path, descriptor).origin
      : undefined;
  return tryOrUndefined(() => withOpenFile(path, true, readIfUnchanged));
}

/**
 * Linux reports an executable's real path. A symbolic link created there later could target a file that the user cannot
 * read. The path and the metadata come from one descriptor, so that a link cannot be swapped in between them.
 */
async function statExecutable(executable: string): Promise<Stats | undefined> {
  if (!getPlatform().hasProcfs) return stat(toSystemPath(executable));
  await using file = await open(toSystemPath(executable), O_PATH);
  const stats = await file.stat();
  const realPath = decodePath(readlinkSync(`/proc/self/fd/${file.fd}`, 'buffer'));
  return (stats.mode & 0o111) !== 0 && realPath === executable ? stats : undefined;
}

/**
 * In a mount namespace of their own, a user can run a program at the path of another user's private one. Membership of
 * groups is unknown here, so only the bits for the owner and for others count.
 */
async function canUserReach(user: string | undefined, executable: string): Promise<boolean> {
  const { hasProcfs, accounts } = getPlatform();
  if (!hasProcfs || !accounts.isAdministrator() || user === accounts.getUserName(0)) return true;
  for (let path = executable; path !== '/'; path = dirname(path)) {
    const stats = await stat(toSystemPath(path)).catch(() => undefined);
    if (!stats || ((stats.mode & 0o001) === 0 && accounts.getUserName(stats.uid) !== user)) return false;
  }
  return true;
}

function getProgramKey({ process, user }: PicketRecord): string {
  return `${user?.name}:${process?.executable}`;
}

/** Hashes and scans each program that runs, wherever it is stored, once for each version of its file and of the packs. */
export class ExecutableScanner {
  /** By user and path. `cleanVersion` is the scanner version that had no finding for the file. */
  private readonly metadataByPath = new BoundedMap<
    string,
    ExecutableMetadata & { statFingerprint: string; cleanVersion?: string }
  >(MAX_CACHE_ENTRIES);
  /** The stat fingerprints of unreadable executables, so that each is reported once. */
  private readonly unreadableFingerprints = new BoundedMap<string, true>(MAX_CACHE_ENTRIES);
  private readonly scheduler = new ScanScheduler();
  private readonly unscannedFiles: UnscannedFileReporter;
  private jobCount = 0;
  private isStopped = false;

  constructor(
    private readonly scanner: CachedScanner,
    private readonly eventSink: EventSink,
  ) {
    this.unscannedFiles = new UnscannedFileReporter(eventSink, 'program');
  }

  /** Returns the metadata cached when the same user last ran this executable path. Performs no I/O. */
  getCachedMetadata(startEvent: PicketRecord): ExecutableMetadata | undefined {
    return this.metadataByPath.get(getProgramKey(startEvent));
  }

  /**
   * Returns the metadata of the exact file that the process runs. Records a new file's scan, and each run of a flagged
   * file.
   */
  async getMetadata(startEvent: PicketRecord): Promise<ExecutableMetadata | undefined> {
    const executable = startEvent.process?.executable;
    if (!executable) return undefined;
    const file = await this.locateExecutable(executable, startEvent.process!.pid);
    if (this.isStopped) return undefined;
    if (!file) {
      this.recordUnscanned(startEvent, 'Its file was deleted, replaced or inaccessible.');
      return undefined;
    }
    const cachedMetadata = this.metadataByPath.get(getProgramKey(startEvent));
    if (
      cachedMetadata?.statFingerprint !== file.statFingerprint ||
      cachedMetadata.cleanVersion !== this.scanner.version
    )
      await this.scheduleScan(executable, file, startEvent);
    const metadata = this.metadataByPath.get(getProgramKey(startEvent));
    return metadata?.statFingerprint === file.statFingerprint ? metadata : undefined;
  }

  stop(): void {
    this.isStopped = true;
    this.unscannedFiles.flush();
  }

  recordUnscanned({ process, user }: PicketRecord, cause: string): void {
    this.unscannedFiles.add(user?.name ?? '', { user }, `${process!.executable} ran and was not scanned. ${cause}`);
  }

  private scheduleScan(executable: string, file: ExecutableFile, startEvent: PicketRecord): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.scheduler.add({
      key: String(this.jobCount++),
      user: getOwnerKey(startEvent.user?.name),
      size: file.size,
      run: async (tier) => (await this.scanExecutable(executable, file, startEvent, tier)) ?? resolve(),
    });
    return promise;
  }

  /** The link in /proc also reaches a program that is deleted, in memory or in a container. */
  private async locateExecutable(executable: string, pid: number): Promise<ExecutableFile | undefined> {
    const isStillRunning = getPlatform().processControl.readExecutableLink?.(pid) === executable;
    for (const path of isStillRunning ? [`/proc/${pid}/exe`, executable] : [executable]) {
      const stats = await (path === executable ? statExecutable(path) : stat(path)).catch(() => undefined);
      if (!stats?.isFile()) continue;
      const ageMs = Date.now() - (stats.birthtimeMs || stats.ctimeMs);
      return { path, statFingerprint: getStatFingerprint(createFileEntry(stats)), size: stats.size, ageMs };
    }
    return undefined;
  }

  private async scanExecutable(
    executable: string,
    file: ExecutableFile,
    startEvent: PicketRecord,
    tier: number,
  ): Promise<'over-budget' | undefined> {
    if (this.isStopped) return undefined;
    const [{ scanner }, { path, statFingerprint, ageMs }, { process, user }] = [this, file, startEvent];
    const cachedVerdict = scanner.verdicts.getReportedVerdict(statFingerprint);
    const sha256 = cachedVerdict?.sha256;
    let analysis = await scanner.analyzeFile({ path, followLink: true, statFingerprint }, tier, sha256);
    // The process may have ended, or run something else, since its link was read.
    if (analysis.size === undefined && path !== executable)
      analysis = await scanner.analyzeFile({ path: executable, followLink: true, statFingerprint }, tier);
    if (this.isStopped) return undefined;
    if (analysis.overBudget) return 'over-budget';
    if (analysis.size === undefined) {
      if (!this.unreadableFingerprints.has(statFingerprint)) this.recordUnscanned(startEvent, analysis.gap!.reason);
      this.unreadableFingerprints.set(statFingerprint, true);
      return undefined;
    }

    // A download origin only adds weight to other signals.
    const origin = sumWeights(analysis.signs) > 0 ? readOrigin(file) : undefined;
    const result = scanner.computeResult(analysis, { path: executable, origin, age: ageMs });
    const hasFinding = isFinding(result.picket.verdict);
    const { hash, pe, signature } = analysis;
    const publisher = signature?.trusted ? signature.subject_name : undefined;
    const peFields = pe && { ...pe, sections: undefined };
    // A clean file that may differ from the executed one is shown only to administrators. A finding must reach the user.
    const isAttributable = hasFinding || path !== executable || (await canUserReach(user?.name, executable));
    if (this.isStopped) return undefined;
    if (hash && isAttributable)
      this.metadataByPath.set(getProgramKey(startEvent), {
        hash,
        pe: peFields,
        publisher,
        statFingerprint,
        cleanVersion: hasFinding ? undefined : scanner.version,
      });
    const shouldRecord =
      !cachedVerdict ||
      hasFinding ||
      (analysis.family && analysis.family.name !== scanner.getCachedFamilyName(cachedVerdict));
    if (shouldRecord || cachedVerdict.version !== scanner.version)
      this.eventSink.recordEvents(shouldRecord ? [isAttributable ? { ...result, process, user } : result] : [], () =>
        scanner.cacheResult(statFingerprint, analysis, result),
      );
    return undefined;
  }
}
