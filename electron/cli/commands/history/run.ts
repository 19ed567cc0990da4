import { setTimeout as sleep } from 'node:timers/promises';
import { formatCsv } from '../../../instance/export/csv.ts';
import { iteratePages } from '../../../instance/paging.ts';
import { locateInstance, type Instance } from '../../../instance/paths.ts';
import type { HistoryFilter } from '../../../protocol/history.ts';
import { UserError } from '../../../common/errors.ts';
import { parseQuery } from '../../../protocol/query.ts';
import type { RecordKind, Stored } from '../../../protocol/events/record.ts';
import { parseTime } from '../../../common/time.ts';
import { formatRecords } from '../../format.ts';
import { EXIT_CODE, exitWhenOutputFails, formatJsonLines, writeOutput, type CommonOptions } from '../../output.ts';
import { openReader, withReader } from '../../store-client.ts';

const FOLLOW_INTERVAL_MS = 100;

export interface HistoryOptions extends CommonOptions {
  since?: string;
  until?: string;
  limit: string;
  follow?: boolean;
  csv?: boolean;
}

function createFilter(kind: RecordKind, queryTerms: string[], { since, until }: HistoryOptions): HistoryFilter {
  const query = queryTerms.join(' ');
  parseQuery(query);
  const now = Date.now();
  const filter = {
    kind,
    query,
    since: since === undefined ? undefined : parseTime(since, 'start', now),
    until: until === undefined ? undefined : parseTime(until, 'end', now),
  };
  if ((filter.since ?? -Infinity) > (filter.until ?? Infinity))
    throw new UserError(`--since ${since} is later than --until ${until}, so nothing can match.`);
  return filter;
}

async function followHistory(
  instance: Instance,
  filter: HistoryFilter,
  limit: number,
  printRecords: (records: Stored[]) => Promise<void>,
): Promise<never> {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(EXIT_CODE.success));
  let reader = await openReader(instance);
  let afterSequence = 0;
  if (reader && limit < Infinity) {
    for await (const { records, rest: nextCursor } of iteratePages(reader, { ...filter, limit }))
      afterSequence = nextCursor ? (records.at(-1)?.event.sequence ?? 1) - 1 : 0;
  }
  for (; ; await sleep(FOLLOW_INTERVAL_MS)) {
    reader ??= await openReader(instance);
    if (!reader) continue;
    for await (const { records, through: maxSequence } of iteratePages(reader, {
      ...filter,
      after: afterSequence,
      order: 'oldest',
      limit: Infinity,
    })) {
      await printRecords(records);
      afterSequence = maxSequence;
    }
  }
}

export async function showHistory(kind: RecordKind, queryTerms: string[], options: HistoryOptions): Promise<void> {
  if (!/^\d+$/.test(options.limit)) throw new UserError(`--limit takes a whole number, not "${options.limit}".`);
  if (options.csv && options.json) throw new UserError('Choose one of --csv and --json.');
  const limit = Number(options.limit) || Infinity;
  const filter = createFilter(kind, queryTerms, options);
  const instance = locateInstance(options);

  exitWhenOutputFails();
  let printedCount = 0;
  const printRecords = (records: Stored[]): Promise<void> => {
    printedCount += records.length;
    return writeOutput(
      options.json ? formatJsonLines(records) : options.csv ? formatCsv(records, false) : formatRecords(records),
    );
  };
  if (options.csv) await writeOutput(formatCsv([], true));
  if (options.follow) return followHistory(instance, filter, limit, printRecords);

  const isTruncated = await withReader(instance, async (reader) => {
    let hasMore = false;
    for await (const { records, rest: nextCursor } of iteratePages(reader, { ...filter, limit })) {
      await printRecords(records);
      hasMore = nextCursor !== undefined;
    }
    return hasMore;
  });
  if (options.json) return;
  if (isTruncated === undefined) console.error(`There is no history in ${instance.data} yet.`);
  else if (printedCount === 0) console.error(`No ${kind}s found.`);
  else if (isTruncated) console.error(`These are the newest ${printedCount}. Use --limit 0 for all.`);
}
