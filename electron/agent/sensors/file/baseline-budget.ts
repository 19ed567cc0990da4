// Bounds the size of the baseline, and shares it between the owners of the files.
import type { BaselineStore } from '../../store/baseline-store.ts';
import type { StateStore } from '../../store/state-store.ts';
import { deserializeEntry, type FileEntry } from '../../core/file-entry.ts';
import { getOwnerKey } from '../../core/owner-key.ts';
import type { FileChange } from './file-events.ts';

/** Each pool's size, as a multiple of `files.baseline_megabytes`. Pools do not share capacity. */
const POOL_FACTORS = { plain: 1, integrity: 1, executable: 1 / 4, directory: 1 / 4, startup: 1 / 8 };
/** An owner with less than this fraction of a pool does not reduce the others' shares. */
const MIN_COMPETING_FRACTION = 0.01;
/** A stored entry may always grow by this much, so that a monitored file stays monitored. */
const MAX_FREE_GROWTH_BYTES = 1024;
const ROW_OVERHEAD_BYTES = 32;
/** SQLite moves the rest of a longer row to overflow pages of its own. */
const MAX_INLINE_BYTES = 1000;
const PAGE_BYTES = 4096;
const MAX_SNAPSHOT_BYTES = 64 * 1024;

type PoolName = keyof typeof POOL_FACTORS;
/** Bytes by account, which is a pool and an owner with a space between them. */
type UsageByAccount = Map<string, number>;

function getPool({ scrutiny: inspectionLevel, type, format }: FileEntry): PoolName {
  if (inspectionLevel) return inspectionLevel === 'integrity' ? 'integrity' : 'startup';
  // A directory with no entry is not listed, which would hide the executables in it.
  if (type === 'dir') return 'directory';
  return format ? 'executable' : 'plain';
}

/** Consecutive entries usually share an account, and a reused string is not hashed again. */
let lastAccount = { pool: '', uid: -1, name: '' };

function getAccount(entry: FileEntry): string {
  const [pool, { uid }] = [getPool(entry), entry];
  if (pool !== lastAccount.pool || uid !== lastAccount.uid)
    lastAccount = { pool, uid, name: `${pool} ${getOwnerKey(uid)}` };
  return lastAccount.name;
}

function estimateBytes(path: string, json: string, entry: FileEntry): number {
  const rowBytes = Buffer.byteLength(path) + Buffer.byteLength(json) + ROW_OVERHEAD_BYTES;
  const storedBytes =
    rowBytes > MAX_INLINE_BYTES ? MAX_INLINE_BYTES + Math.ceil(rowBytes / PAGE_BYTES) * PAGE_BYTES : rowBytes;
  // A persistence file always has a snapshot, whose row and index repeat the path.
  const hasSnapshot = getPool(entry) === 'startup' && entry.type === 'file' && entry.size <= MAX_SNAPSHOT_BYTES;
  return hasSnapshot ? 3 * storedBytes + entry.size : storedBytes;
}

function addEntry(
  usage: UsageByAccount,
  sign: 1 | -1,
  path: string,
  json: string,
  entry = deserializeEntry(json),
): void {
  const account = getAccount(entry);
  const bytes = (usage.get(account) ?? 0) + sign * estimateBytes(path, json, entry);
  if (bytes > 0) usage.set(account, bytes);
  else usage.delete(account);
}

/** Adds (`sign` 1) or subtracts (-1) a row of the baseline. `entry` is `json`, if the caller has it unpacked. */
export type RowCounter = (sign: 1 | -1, path: string, json: string | undefined, entry?: FileEntry) => void;

/** An owner may use what is free in a pool, and an equal share even when others have filled it. Nothing is evicted. */
export class BaselineBudget {
  /** The stored usage, with the changes that were admitted since. */
  private projectedUsage: UsageByAccount | undefined;
  /** For a baseline that has no stored usage yet. */
  private measuredUsage: UsageByAccount | undefined;

  constructor(
    private readonly megabytes: number,
    private readonly baseline: BaselineStore,
    private readonly state: StateStore,
  ) {}

  /** Returns false if `change` does not fit. `storedJson` is its `before`, as stored. A watch root always fits. */
  reserveCapacity({ path, before, after, json }: FileChange, storedJson: string | undefined, isRoot: boolean): boolean {
    const usage = (this.projectedUsage ??= this.readUsage());
    if (after && !isRoot) {
      const growth = estimateBytes(path, json!, after) - (before ? estimateBytes(path, storedJson!, before) : 0);
      if ((!before || growth > MAX_FREE_GROWTH_BYTES) && !this.hasCapacity(usage, after, growth)) return false;
    }
    if (before) addEntry(usage, -1, path, storedJson!, before);
    if (after) addEntry(usage, 1, path, json!, after);
    return true;
  }

  /** Stores the usage after `writeRows`, which reports each row that it adds or removes. Call it in a transaction. */
  trackUsage(writeRows: (countRow: RowCounter) => void): void {
    const usage = this.readUsage();
    writeRows((sign, path, json, entry) => {
      if (json !== undefined) addEntry(usage, sign, path, json, entry);
    });
    this.state.set('baselineUsage', Object.fromEntries(usage));
    this.projectedUsage = undefined;
  }

  deletePaths(paths: string[]): void {
    this.trackUsage((countRow) => paths.forEach((path) => countRow(-1, path, this.baseline.delete(path))));
  }

  private hasCapacity(usage: UsageByAccount, entry: FileEntry, bytes: number): boolean {
    const [pool, account] = [getPool(entry), getAccount(entry)];
    const poolBytes = this.megabytes * 2 ** 20 * POOL_FACTORS[pool];
    const accountBytes = (usage.get(account) ?? 0) + bytes;
    let [totalBytes, ownerCount] = [accountBytes, 1];
    for (const [otherAccount, otherBytes] of usage) {
      if (otherAccount === account || !otherAccount.startsWith(pool)) continue;
      totalBytes += otherBytes;
      if (otherBytes >= poolBytes * MIN_COMPETING_FRACTION) ownerCount++;
    }
    return totalBytes <= poolBytes || accountBytes <= poolBytes / ownerCount;
  }

  private readUsage(): UsageByAccount {
    const storedUsage = this.state.get('baselineUsage');
    if (storedUsage) return new Map(Object.entries(storedUsage));
    if (!this.measuredUsage) {
      this.measuredUsage = new Map();
      for (const [path, json] of this.baseline.listEntries()) addEntry(this.measuredUsage, 1, path, json);
    }
    return new Map(this.measuredUsage);
  }
}
