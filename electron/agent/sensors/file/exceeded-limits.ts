import type { PicketRecord } from '../../../protocol/events/record.ts';
import { formatInteger, getBaseName } from '../../../common/text.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { createHealthAlert, pairWithEvent } from '../../core/health-records.ts';
import type { StateStore } from '../../store/state-store.ts';
import type { EventSink } from '../../core/event-sink.ts';
import { getOwnerKey } from '../../core/owner-key.ts';
import { MAX_PATH_DEPTH, MAX_PATH_LENGTH } from './inspect.ts';

const MIN_RESCAN_DELAY_MS = 10 * SECOND_MS;

export const FILE_LIMITS = {
  'baseline-full': {
    problem: "Some files are not monitored, because their owner's share of the baseline is full.",
    advice: 'Delete or exclude the files that need no monitoring, or raise files.baseline_megabytes.',
  },
  'path-too-long': {
    problem: `Some files are not monitored, because their path is too long for the system, or has over ${MAX_PATH_DEPTH} levels or ${formatInteger(MAX_PATH_LENGTH)} characters.`,
    advice: 'Few programs make such paths. Look at what is there, then delete or exclude it.',
  },
};

export type FileLimit = keyof typeof FILE_LIMITS;

function createLimitRecords(limit: FileLimit, path: string, uid: number): PicketRecord[] {
  const { problem, advice } = FILE_LIMITS[limit];
  const reason = 'Changes to them are not recorded and they are not scanned, so an intruder could use this to hide.';
  const alert = createHealthAlert(limit, 'medium', problem.slice(0, -1), reason, advice);
  return pairWithEvent({ ...alert, file: { path, name: getBaseName(path), uid: String(uid) } });
}

/** Alerts once for each limit and owner, and reports a problem until a full traversal stays within that limit. */
export class ExceededLimits {
  /** Each is a limit and an owner, with a space between them. */
  private keys: Set<string>;
  private traversalKeys = new Set<string>();
  /** Whether an owner who exceeds a limit has deleted a file since the last traversal began. */
  private hasDeletion = false;
  /** The traversals that followed such a deletion, since no limit was last exceeded. */
  private retryCount = 0;

  constructor(
    private readonly state: StateStore,
    private readonly eventSink: EventSink,
  ) {
    this.keys = new Set(state.get('exceededFileLimits'));
  }

  get problems(): string[] {
    const limits = new Set(this.keys.values().map((key) => key.split(' ')[0] as FileLimit));
    return Array.from(limits, (limit) => `${FILE_LIMITS[limit].problem} ${FILE_LIMITS[limit].advice}`);
  }

  /** The delay between rescans that check whether a deletion made room. It doubles while a limit stays exceeded. */
  get rescanDelayMs(): number {
    return this.hasDeletion ? MIN_RESCAN_DELAY_MS * 2 ** this.retryCount : Infinity;
  }

  recordDeletion(uid: number): void {
    this.hasDeletion ||= this.keys.values().some((key) => key.endsWith(` ${getOwnerKey(uid)}`));
  }

  add(limit: FileLimit, path: string, uid: number): void {
    const key = `${limit} ${getOwnerKey(uid)}`;
    this.traversalKeys.add(key);
    if (!this.keys.has(key)) this.saveKeys(new Set([...this.keys, key]), createLimitRecords(limit, path, uid));
  }

  beginTraversal(): void {
    this.traversalKeys = new Set();
    if (this.hasDeletion) this.retryCount++;
    this.hasDeletion = false;
  }

  endTraversal(): void {
    if (this.traversalKeys.size < this.keys.size) this.saveKeys(new Set(this.traversalKeys), []);
    if (this.keys.size === 0) this.retryCount = 0;
  }

  private saveKeys(keys: Set<string>, records: PicketRecord[]): void {
    this.keys = keys;
    this.eventSink.recordEvents(records, () => this.state.set('exceededFileLimits', [...keys]));
    this.eventSink.notifyStatusChange();
  }
}
