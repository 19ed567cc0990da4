import { randomBytes } from 'node:crypto';
import { dirname } from 'node:path';
import { tryOrWarn, describeError, UserError } from '../../../common/errors.ts';
import type { Checkpoint } from '../../../protocol/integrity.ts';
import { formatCount } from '../../../common/text.ts';
import { SECOND_MS } from '../../../common/time.ts';
import { isCorruptionError, type Database } from '../database.ts';
import { SegmentStore } from '../segments/segment-store.ts';
import { StateStore } from '../state-store.ts';
import { createLogger } from '../../core/logger.ts';
import { readCheckpoint, signCheckpoint, writeCheckpoint, writeCheckpointSync, type ChainHead } from './checkpoints.ts';
import { readOrigin, writeOrigin } from './origin.ts';
import { Signer } from './signer.ts';
import { computeLastChainHash } from './record-ranges.ts';

const logger = createLogger('store');

/** Writing a checkpoint calls fsync, so only an alert gets the short delay. */
const CHECKPOINT_DELAY_MS = { usual: 10 * SECOND_MS, urgent: 250 };
const REPLACED_MESSAGE = 'It was replaced with another history.';

/** Tracks the head of the hash chain for the writer, and periodically signs it. */
export class HashChain {
  readonly signer: Signer;
  /** `history` is also the chain hash before the first record. */
  end: ChainHead;
  problem: string | undefined;
  private lastSignedSequence: number;
  private timer: NodeJS.Timeout | undefined;
  private isUrgent = false;
  private pendingWrite: Promise<void> = Promise.resolve();

  /** Stores any integrity error for the agent to report, and continues the chain so that `verify` still detects it. */
  constructor(
    private readonly database: Database,
    private readonly onProblemChanged: () => void,
  ) {
    const state = new StateStore(database);
    const checkpoint = readCheckpoint(database);
    const storedHistoryId = state.get('historyId');
    try {
      this.signer = Signer.load(database) ?? Signer.create(database);
      this.end = storedHistoryId ? this.readStoredHead(storedHistoryId) : this.initializeChain(state);
    } catch (error) {
      if (isCorruptionError(error)) throw error;
      throw new UserError(`Cannot write to the directory of the history ${database.name}: ${describeError(error)}.`);
    }
    this.lastSignedSequence =
      checkpoint?.history === storedHistoryId && checkpoint?.key === this.signer.publicKey ? checkpoint.sequence : -1;

    const origin = readOrigin(database.name);
    const { history } = this.end;
    const integrityError = storedHistoryId
      ? (this.compareWithCheckpoint(checkpoint) ??
        (origin && origin.history !== history ? REPLACED_MESSAGE : undefined))
      : (checkpoint?.sequence || origin) && 'The earlier history was deleted.';
    if (integrityError) state.set('historyAmiss', integrityError);
    const finding =
      origin?.finding ?? (integrityError ? { message: integrityError, time: new Date().toISOString() } : undefined);
    // A full disk must not stop monitoring. The next start writes it.
    if (origin?.history !== history || origin.finding !== finding)
      tryOrWarn(logger, 'Cannot write the origin file', () => writeOrigin(database.name, { history, finding }));
  }

  createCheckpoint(): Checkpoint {
    return signCheckpoint(this.signer, this.end);
  }

  /** Call when the records up to `sequence` are committed. `head` is the chain hash of the last one. */
  advanceHead(sequence: number, head: string, isUrgent: boolean): void {
    this.end = { history: this.end.history, sequence, head };
    if (this.timer && (this.isUrgent || !isUrgent)) return;
    clearTimeout(this.timer);
    this.isUrgent = isUrgent;
    this.timer = setTimeout(() => void this.signHead(), CHECKPOINT_DELAY_MS[isUrgent ? 'urgent' : 'usual']).unref();
  }

  /** Writes a checkpoint. If that fails, as on a full disk, the previous checkpoint stays valid. */
  signHead(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isUrgent = false;
    return (this.pendingWrite = this.pendingWrite.then(async () => {
      const checkpoint = this.createCheckpoint();
      const isStillNeeded = (): boolean => this.lastSignedSequence < checkpoint.sequence;
      if (!isStillNeeded()) return;
      await writeCheckpoint(this.database, checkpoint, isStillNeeded).then(
        () => {
          this.lastSignedSequence = Math.max(this.lastSignedSequence, checkpoint.sequence);
          this.setProblem(undefined);
        },
        (error: unknown) => {
          this.setProblem(
            `Picket cannot sign its history in ${dirname(this.database.name)}: ${describeError(error)}. It keeps trying.`,
          );
          if (isStillNeeded()) this.timer ??= setTimeout(() => void this.signHead(), CHECKPOINT_DELAY_MS.usual).unref();
        },
      );
    }));
  }

  close(): void {
    clearTimeout(this.timer);
    if (this.lastSignedSequence < this.end.sequence)
      tryOrWarn(logger, 'Cannot write the final checkpoint', () =>
        writeCheckpointSync(this.database, this.createCheckpoint()),
      );
    this.lastSignedSequence = Infinity;
  }

  private setProblem(problem: string | undefined): void {
    if (problem === this.problem || this.lastSignedSequence === Infinity) return;
    this.problem = problem;
    this.onProblemChanged();
  }

  private readStoredHead(history: string): ChainHead {
    const selectHeads = (sql: string): ChainHead[] => this.database.prepare<[], ChainHead>(sql).all();
    const segments = new SegmentStore(this.database);
    const segment = segments.findPreceding(Infinity);
    const chunk = segment && segments.readChunk(segment.last);
    const candidateHeads = [
      { sequence: 0, head: history },
      ...selectHeads('SELECT id AS sequence, link AS head FROM records ORDER BY id DESC LIMIT 1'),
      ...selectHeads('SELECT last AS sequence, after AS head FROM bridges ORDER BY first DESC LIMIT 1'),
      ...(chunk ? [{ sequence: segment.last, head: computeLastChainHash(chunk) }] : []),
    ];
    return { ...candidateHeads.reduce((latest, end) => (end.sequence > latest.sequence ? end : latest)), history };
  }

  private compareWithCheckpoint(checkpoint: Checkpoint | undefined): string | undefined {
    const { history, sequence, head } = this.end;
    if (checkpoint?.key !== this.signer.publicKey)
      return 'Its signed checkpoint, or its key, is missing or was replaced.';
    if (checkpoint.history !== history) return REPLACED_MESSAGE;
    if (checkpoint.sequence < sequence || checkpoint.head === head) return undefined;
    this.end = checkpoint;
    return checkpoint.sequence === sequence
      ? 'Its records no longer match their signed checkpoint.'
      : `Its end was cut off: ${formatCount(checkpoint.sequence - sequence, 'record')} that Picket had signed went missing.`;
  }

  /** Records that predate the new history id keep their chain hashes, so that `verify` reports them. */
  private initializeChain(state: StateStore): ChainHead {
    const end = this.readStoredHead(randomBytes(16).toString('hex'));
    writeCheckpointSync(this.database, signCheckpoint(this.signer, end));
    state.set('historyId', end.history);
    return end;
  }
}
