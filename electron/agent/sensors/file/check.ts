import { availableParallelism, hostname } from 'node:os';
import type { Instance } from '../../../instance/paths.ts';
import { UserError } from '../../../common/errors.ts';
import { isAlert, type PicketRecord } from '../../../protocol/events/record.ts';
import { formatCount } from '../../../common/text.ts';
import type { Config } from '../../config/config.ts';
import { createHostEvent } from '../../core/health-records.ts';
import { Pipeline } from '../../pipeline/pipeline.ts';
import { BaselineStore } from '../../store/baseline-store.ts';
import type { Database } from '../../store/database.ts';
import { ExceptionStore } from '../../incidents/exception-store.ts';
import { readStoredDigestKey } from '../../store/exception-rows.ts';
import { RecordWriter } from '../../store/record-writer.ts';
import { StateStore } from '../../store/state-store.ts';
import { BaselineBudget } from './baseline-budget.ts';
import { applyToBaseline, type ChangeOutcome } from './change-set.ts';
import { FILE_LIMITS, type FileLimit } from './exceeded-limits.ts';
import { BaselineCoverage } from './baseline-coverage.ts';
import { WatchRootTracker } from './watch-roots.ts';
import { Reconciler } from './reconciler.ts';
import { createScope } from './scope.ts';

const MAX_THREADS = 8;

export interface CheckOptions {
  shouldAccept: boolean;
  /** Receives differences as file events, and alerts about suspicious persistence entries in an initial baseline. */
  onRecords(records: PicketRecord[]): void;
  onProgress(fileCount: number): void;
}

export interface CheckSummary {
  fileCount: number;
  unreadableCount: number;
  /** The number of watch roots that had no baseline. */
  newRootCount: number;
  problems: string[];
}

/** Hashes every watched file once. On a read-only database it changes nothing. */
export async function checkFiles(
  config: Config,
  instance: Instance,
  database: Database,
  options: CheckOptions,
): Promise<CheckSummary> {
  const scope = createScope(config, instance);
  const baseline = new BaselineStore(database);
  const state = new StateStore(database);
  const baselineCoverage = new BaselineCoverage(scope, state, baseline);
  const budget = new BaselineBudget(scope.baselineMegabytes, baseline, state);
  const exceededLimits = new Map<FileLimit, string>();
  const pipeline = new Pipeline(hostname());
  const digestKey = database.readonly ? readStoredDigestKey(database) : new ExceptionStore(database).getDigestKey();
  pipeline.applySettings({ digestKey });
  const recordWriter = database.readonly ? undefined : new RecordWriter(database);
  const storeRecords = (records: PicketRecord[], writeBaseline: () => void): void => {
    recordWriter?.commit(records, writeBaseline);
    if (recordWriter?.problem) throw new UserError(recordWriter.problem);
  };

  let commitError: unknown;
  let acceptedCount = 0;
  const commitOutcomes = (outcomes: ChangeOutcome[]): void => {
    const records = pipeline.run(outcomes.flatMap(({ event }) => event ?? []));
    const discoveryRecords = records.filter(({ event }) => event.action === 'found');
    const differences = records.filter((record) => record.event.action !== 'found' && !isAlert(record));
    options.onRecords([...differences, ...discoveryRecords.filter((record) => isAlert(record))]);
    acceptedCount += options.shouldAccept ? differences.length : 0;
    const outcomesToStore = options.shouldAccept
      ? outcomes
      : outcomes.filter(({ change, event }) => change.preexisting || event?.event.action === 'found');
    try {
      if (outcomesToStore.length > 0 && !commitError)
        storeRecords(options.shouldAccept ? [...differences, ...discoveryRecords] : discoveryRecords, () =>
          applyToBaseline(outcomesToStore, baseline, budget),
        );
    } catch (error) {
      commitError = error;
    }
  };
  const reconciler: Reconciler = new Reconciler({
    scope,
    baseline,
    budget,
    onLimitExceeded: (limit, path) => exceededLimits.getOrInsert(limit, path),
    threadCount: Math.min(MAX_THREADS, availableParallelism()),
    isPreexisting: (path, entry) => baselineCoverage.wasUnmonitored(path, entry),
    commitOutcomes,
    onProgress: () => options.onProgress(reconciler.traversalCounts.fileCount),
  });

  const rootTracker = new WatchRootTracker(scope);
  try {
    reconciler.startWorkers();
    // Unmonitored entries are pruned only in a run that writes the baseline.
    const shouldWriteBaseline =
      options.shouldAccept || baselineCoverage.newRoots.length > 0 || baselineCoverage.hasChangedPatterns;
    for (const writeBaseline of shouldWriteBaseline
      ? baselineCoverage.pruneUnmonitoredEntries((paths) => budget.deletePaths(paths))
      : [])
      storeRecords([], writeBaseline);
    await Promise.all([rootTracker.pollRoots(), reconciler.traverseAll(true)]);
    if (commitError) throw commitError as Error;
    if (reconciler.errorMessage) throw new UserError(`Some files could not be checked: ${reconciler.errorMessage}.`);
    const acceptanceEvents =
      acceptedCount > 0
        ? [createHostEvent('baseline-accepted', `${formatCount(acceptedCount, 'change')} accepted into the baseline`)]
        : [];
    if (shouldWriteBaseline) storeRecords(pipeline.run(acceptanceEvents), () => baselineCoverage.markComplete());
  } finally {
    await reconciler.stop();
    recordWriter?.close();
  }
  const problems = [
    ...rootTracker.problems,
    ...Array.from(exceededLimits, ([limit, path]) => `${FILE_LIMITS[limit].problem} One is ${path}`),
    ...(database.readonly && baselineCoverage.hasChangedPatterns
      ? ['The running agent has other exclude patterns.']
      : []),
  ];
  return { ...reconciler.traversalCounts, newRootCount: baselineCoverage.newRoots.length, problems };
}
