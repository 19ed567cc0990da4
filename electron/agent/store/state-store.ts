import type { Statement } from 'better-sqlite3';
import type { PauseState } from '../../protocol/status.ts';
import type { RetentionState } from '../../protocol/retention.ts';
import type { OutboundState } from './outbound-state.ts';
import type { Database } from './database.ts';

/** The state keys that persist across agent restarts, and the types of their values. */
interface StateValues extends OutboundState {
  /** The host's boot time. Set when the agent starts, and deleted on a clean shutdown. */
  runningSinceBoot: number;
  configDigest: string;
  /** Random. It is also the chain hash before the first record. */
  historyId: string;
  /** The integrity error found on opening the history, until the agent has reported it. */
  historyAmiss: string;
  historyDamaged: { setAside: string; rescued: number };
  paused: PauseState;
  retention: RetentionState;
  /** The version of the scanner and its packs that the watched files were last queued for. */
  scannedWith: string;
  /** Fingerprints of the watch roots whose first baseline is complete. */
  baselined: string[];
  /** The exclude patterns of each watch root whose first baseline is complete. Replaces `baselined`, which is only read. */
  baselineCoverage: Record<string, string[]>;
  /** Estimated bytes of the baseline, by budget account. */
  baselineUsage: Record<string, number>;
  /** Keys of the file sensor's exceeded limits that have been alerted on. */
  exceededFileLimits: string[];
  /** Ids of the registry's autostart entries. */
  registry: string[];
  /** The decoy files that have been created. */
  decoys: string[];
  /** The read cursor in the system's authentication log. */
  loginPosition: string;
}

export class StateStore {
  private readonly selectStatement: Statement<[string]>;
  private readonly upsertStatement: Statement<[string, unknown]>;
  private readonly deleteStatement: Statement<[string]>;

  constructor(database: Database) {
    this.selectStatement = database.prepare<[string]>('SELECT value FROM state WHERE key = ?').pluck();
    this.upsertStatement = database.prepare('INSERT OR REPLACE INTO state VALUES (?, ?)');
    this.deleteStatement = database.prepare('DELETE FROM state WHERE key = ?');
  }

  get<K extends keyof StateValues>(key: K): StateValues[K] | undefined {
    const json = this.selectStatement.get(key) as string | undefined;
    return json === undefined ? undefined : (JSON.parse(json) as StateValues[K]);
  }

  set<K extends keyof StateValues>(key: K, value: StateValues[K] | undefined): void {
    if (value === undefined) this.deleteStatement.run(key);
    else this.upsertStatement.run(key, JSON.stringify(value));
  }

  getBytes(key: 'behaviour' | 'traffic'): Buffer | undefined {
    return this.selectStatement.get(key) as Buffer | undefined;
  }

  setBytes(key: 'behaviour' | 'traffic', bytes: Buffer): void {
    this.upsertStatement.run(key, bytes);
  }
}
