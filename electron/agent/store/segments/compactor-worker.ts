import { serveJobs } from '../../core/on-demand-worker.ts';
import { openForReading } from '../database.ts';
import { compactRows } from './compaction.ts';

export interface CompactionJob {
  path: string;
  after: number;
}

serveJobs(({ path, after }: CompactionJob) => {
  const database = openForReading(path)!;
  try {
    return database.transaction(compactRows)(database, after);
  } finally {
    database.close();
  }
});
