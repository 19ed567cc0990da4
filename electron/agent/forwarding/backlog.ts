import { matchesQuery, parseQuery, type Query } from '../../protocol/query.ts';
import type { RecordReader } from '../store/record-reader.ts';
import { toDocument, getStream, type Document } from './documents.ts';

/** These bound how long reading a batch blocks the event loop, and the size of a request. */
const MAX_RECORDS = 1000;
const MAX_CHARACTERS = 500_000;

export interface Batch {
  documents: Document[];
  /** The last sequence number that it covers. */
  maxSequence: number;
  /** How many records in the covered range the history no longer has. */
  removedCount: number;
  /** Whether it reached the end of the history. */
  isLast: boolean;
}

/** Reads the history in batches, for one destination. */
export class Backlog {
  /** Selects the events to forward. Undefined if the destination receives no events. */
  private readonly query: Query | undefined;

  constructor(
    private readonly recordReader: RecordReader,
    eventFilter: boolean | string,
    private readonly agentId: string,
  ) {
    this.query = eventFilter === false ? undefined : parseQuery(eventFilter === true ? '' : eventFilter);
  }

  /** Returns those of the records numbered `sequences` that the history still has. */
  readDocuments(sequences: number[]): Document[] {
    return sequences
      .flatMap((sequence) =>
        [...this.recordReader.iterateBatches({ after: sequence - 1, before: sequence + 1 }, 'oldest')].flat(),
      )
      .map((record) => toDocument(record, this.agentId));
  }

  /**
   * Records removed at or before `countAfter` do not count as lost. `lastSequence` is the history's last sequence
   * number.
   */
  read(after: number, lastSequence: number, countAfter: number): Batch {
    const batch: Batch = { documents: [], maxSequence: after, removedCount: 0, isLast: false };
    const advanceCursor = (sequence: number, presentCount: number): void => {
      batch.removedCount += Math.max(0, sequence - presentCount - Math.max(batch.maxSequence, countAfter));
      batch.maxSequence = sequence;
    };
    let [recordCount, characterCount] = [0, 0];
    for (const records of this.recordReader.iterateBatches({ after }, 'oldest')) {
      for (const record of records) {
        advanceCursor(record.event.sequence, 1);
        if (getStream(record) === 'alerts' || (this.query && matchesQuery(this.query, record))) {
          const document = toDocument(record, this.agentId);
          batch.documents.push(document);
          characterCount += document.json.length;
        }
        if (++recordCount === MAX_RECORDS || characterCount >= MAX_CHARACTERS) return batch;
      }
    }
    if (lastSequence > batch.maxSequence) advanceCursor(lastSequence, 0);
    return { ...batch, isLast: true };
  }
}
