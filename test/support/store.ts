import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createConfigChangedAlert } from '../../electron/agent/core/health-records.ts';
import { Pipeline } from '../../electron/agent/pipeline/pipeline.ts';
import { verifyHistory } from '../../electron/agent/store/chain/verify.ts';
import { RecordReader } from '../../electron/agent/store/record-reader.ts';
import { RecordWriter } from '../../electron/agent/store/record-writer.ts';
import { openForWriting } from '../../electron/agent/store/open-for-writing.ts';
import { applyRetention } from '../../electron/agent/store/retention.ts';
import { compactRows } from '../../electron/agent/store/segments/compaction.ts';
import { SegmentStore } from '../../electron/agent/store/segments/segment-store.ts';
import type { Alert } from '../../electron/protocol/events/record.ts';
import type { Severity } from '../../electron/protocol/events/severity.ts';
import { createTemporaryDirectory } from './temporary-directory.ts';
import { createProcessStart } from './samples.ts';

export function openStore(path = join(createTemporaryDirectory(), 'history.db')) {
  const { database, journal } = openForWriting(path, (openedDatabase) => ({
    database: openedDatabase,
    journal: new RecordWriter(openedDatabase),
  }));
  const history = new RecordReader(database);
  const segments = new SegmentStore(database);
  const close = () => {
    if (!database.open) return;
    journal.close();
    database.close();
  };
  onTestFinished(close);
  return {
    path,
    database,
    journal,
    history,
    close,
    listRecords: () => history.searchRecords({}, Infinity),
    /** Compacts the rows after the last segment into a new segment, regardless of their count. */
    compactRows: () =>
      segments.add(compactRows(database, segments.findPreceding(Infinity)?.last ?? 0), journal.chain.signer),
    applyRetention: (days: number, megabytes: number, now: number) =>
      applyRetention(database, journal.chain.signer, { days, megabytes }, now),
    verifyHistory: async () => {
      await journal.chain.signHead();
      return verifyHistory(database);
    },
  };
}

export const createAlertAtTime = (time: number) =>
  new Pipeline('host').run([{ ...createConfigChangedAlert('c'), '@timestamp': new Date(time).toISOString() }])[0];

export const createProcessStarts = (count: number, command: string, time?: number) =>
  Array.from({ length: count }, () => createProcessStart(command, { time }));

/** An alert that opens an incident of its own, about a file of the user `uid`. */
export function createFileAlert(uid: number, index: number, severity: Severity = 'high', padding = ''): Alert {
  return {
    '@timestamp': new Date().toISOString(),
    event: { kind: 'alert', category: 'malware', action: 'scan' },
    message: `alert ${index} of ${uid} ${padding}`,
    file: { path: `/home/${uid}/${index}`, name: String(index), uid: String(uid) },
    picket: {
      detector: 'scan',
      severity,
      reasons: [],
      advice: '',
      incident: `${uid}${String(index).padStart(7, '0')}`,
    },
  };
}

/** Process starts of `user` whose command lines do not compress. */
export const createUserEvents = (user: string, count: number, byteCount = 300) =>
  Array.from({ length: count }, () => ({
    ...createProcessStart(`ls ${randomBytes(byteCount).toString('hex')}`, { time: Date.now() }),
    user: { name: user },
  }));
