import { hash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { version as picketVersion } from '../../../package.json';
import type { ScanResult } from '../../protocol/events/record.ts';
import type { Config } from '../config/config.ts';
import type { ContentStore } from '../content/content-store.ts';
import type { ReportedVerdict, VerdictCache } from './verdict-cache.ts';
import { createAllowList } from './allow-list.ts';
import type { FileAnalysis } from './file-analysis.ts';
import { SCAN_TIERS } from './limits.ts';
import { PACK_KINDS } from './pack-kinds.ts';
import { createScanResult } from './scan-result.ts';
import { shouldScanAllFiles, Scanner, type ScanRequest } from './scanner.ts';
import { applySystemTrust } from './system-trust.ts';
import { computeVerdict, type AllowList, type ScanContext } from './verdict.ts';

/** Increment this when the same bytes and packs could produce a different analysis. */
const ENGINE_VERSION = 4;

/** The agent's scanner. Caches analyses by content hash and `version`, and emits `updated` when the packs change. */
export class CachedScanner extends EventEmitter<{ updated: [] }> {
  /** Digest of all inputs of an analysis other than the file: Picket's version, the engine's and the packs. */
  version: string;
  /** One scanner per tier, so that a large file in progress does not delay a small one. */
  private readonly scanners: Scanner[];
  private allowList: AllowList;

  constructor(
    private readonly content: ContentStore,
    allowConfig: Config['scan']['allow'],
    readonly verdicts: VerdictCache,
  ) {
    super();
    this.scanners = SCAN_TIERS.map(() => new Scanner(content));
    this.allowList = createAllowList(allowConfig);
    this.version = this.computeVersion();
    content.on('changed', this.reloadPacks);
  }

  get scansAllFiles(): boolean {
    return shouldScanAllFiles(this.content);
  }

  setAllowList(allowConfig: Config['scan']['allow']): void {
    this.allowList = createAllowList(allowConfig);
  }

  /** Returns the cached analysis of `sha256` if there is one, without reading the file. `tier` indexes `SCAN_TIERS`. */
  async analyzeFile(request: ScanRequest, tier: number, sha256?: string): Promise<FileAnalysis> {
    const cachedAnalysis = sha256 && this.verdicts.getAnalysis(this.version, sha256);
    return (
      cachedAnalysis ||
      applySystemTrust(await this.scanners[tier]!.analyzeFile({ ...request, ...SCAN_TIERS[tier] }), request.path)
    );
  }

  /** Returns the family name in the cached analysis of a reported file. */
  getCachedFamilyName(reportedVerdict: ReportedVerdict | undefined): string | undefined {
    return (
      reportedVerdict?.sha256 &&
      this.verdicts.getAnalysis(reportedVerdict.version, reportedVerdict.sha256)?.family?.name
    );
  }

  computeResult(analysis: FileAnalysis, scanContext: ScanContext): ScanResult {
    return createScanResult(computeVerdict(analysis, scanContext, this.allowList), scanContext);
  }

  /** Must be called in the transaction that stores the scan result. */
  cacheResult(statFingerprint: string, analysis: FileAnalysis, { picket }: ScanResult): void {
    this.verdicts.put(
      statFingerprint,
      { version: this.version, sha256: analysis.hash?.sha256, verdict: picket.verdict },
      analysis,
    );
  }

  close(): void {
    this.content.off('changed', this.reloadPacks);
    for (const scanner of this.scanners) scanner.close();
  }

  private computeVersion(): string {
    const packs = this.content.filterByKind(Object.values(PACK_KINDS)).map(({ name, sha256 }) => [name, sha256]);
    return hash('sha256', JSON.stringify([picketVersion, ENGINE_VERSION, packs])).slice(0, 16);
  }

  private readonly reloadPacks = (): void => {
    if (this.version === this.computeVersion()) return;
    this.version = this.computeVersion();
    for (const scanner of this.scanners) scanner.restart();
    this.emit('updated');
  };
}
