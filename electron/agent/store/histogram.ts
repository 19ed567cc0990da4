import type { Histogram } from '../../protocol/history.ts';
import { prepareCached, type Database } from './database.ts';
import { RecordReader, buildQuery, type RecordFilter } from './record-reader.ts';
import { filterMatches, UncompactedRows } from './uncompacted-rows.ts';
import type { Segment } from './segments/compaction.ts';
import { SegmentSearch } from './segments/segment-search.ts';
import { SegmentStore } from './segments/segment-store.ts';
import { runInTimeSlices, type Interruptible } from './time-slices.ts';

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** A segment or a range of uncompacted rows. `matchCount` is set once it has been counted. */
type Partition = Segment & { rows: number; isCompacted: boolean; matchCount?: number };

function* listPartitions(database: Database, uncompactedRows: UncompactedRows): Interruptible<Partition[]> {
  const sql = `SELECT min(id) AS first, max(id) AS last, min(time) AS earliest, max(time) AS latest, count(*) AS rows
    FROM records WHERE id BETWEEN ? AND ?`;
  const partitions: Partition[] = [];
  let low = 1;
  const [segments, lastSequence] = [
    new SegmentStore(database).listSegments(),
    new RecordReader(database).getLastSequence(),
  ];
  function* addUncompactedPartitions(high: number): Interruptible<void> {
    for (let range; low <= high; low = range.high + 1) {
      range = uncompactedRows.getNextRange({ low, high }, 'oldest');
      const partition = prepareCached<Partition>(database, sql).get(range.low, range.high)!;
      if (partition.rows > 0) partitions.push({ ...partition, isCompacted: false });
      yield;
    }
  }
  for (const segment of segments) {
    yield* addUncompactedPartitions(segment.first - 1);
    partitions.push({ ...segment, rows: segment.last - segment.first + 1, isCompacted: true });
    low = segment.last + 1;
  }
  yield* addUncompactedPartitions(lastSequence);
  return partitions;
}

/** Low-discrepancy order, starting at the newest: any prefix of the result samples `partitions` evenly. */
function sortForSampling(partitions: Partition[]): Partition[] {
  const getRank = (index: number): number => ((partitions.length - 1 - index) * GOLDEN_RATIO) % 1;
  return [...partitions.keys()].sort((a, b) => getRank(a) - getRank(b)).map((index) => partitions[index]!);
}

/** Counts for up to `timeBudgetMs`. Each remaining partition is estimated from the nearest counted one. */
export async function computeHistogram(
  database: Database,
  filter: RecordFilter,
  bucketCount: number,
  timeBudgetMs: number,
): Promise<Histogram> {
  const startTime = performance.now();
  const query = buildQuery(filter);
  const segments = new SegmentStore(database);
  const recordReader = new RecordReader(database);
  const uncompactedRows = new UncompactedRows(database, query, false);
  const search = new SegmentSearch(database, query);
  const allPartitions = await runInTimeSlices(listPartitions(database, uncompactedRows));
  const until =
    filter.until ?? allPartitions.reduce((latest, partition) => Math.max(latest, partition.latest), Date.now());
  const since =
    filter.since ??
    allPartitions.reduce((earliest, partition) => Math.min(earliest, partition.earliest), until - bucketCount * 1000);
  const bucketWidthMs = (until + 1 - since) / bucketCount;
  const getBucketIndex = (time: number): number => Math.floor((time - since) / bucketWidthMs);
  const counts = new Float64Array(bucketCount);
  const addCount = (time: number, count = 1): void => {
    if (time >= since && time <= until) counts[getBucketIndex(time)]! += count;
  };

  function* countMatches(partition: Partition): Interruptible<number> {
    if (!partition.isCompacted || !search.isExact) {
      const range = { low: partition.first, high: partition.last };
      // The rows may have been compacted since the partitions were listed.
      const records =
        (segments.findPreceding(partition.last)?.last ?? 0) >= partition.first
          ? yield* recordReader.readAll({ ...filter, after: partition.first - 1, before: partition.last + 1 })
          : yield* filterMatches(query, uncompactedRows.read(range, -Infinity, Infinity));
      for (const record of records) addCount(Date.parse(record['@timestamp']));
      return records.length;
    }
    const rows = yield* search.findRows(partition);
    const { size } = rows;
    if (getBucketIndex(partition.earliest) === getBucketIndex(partition.latest)) addCount(partition.earliest, size);
    else if (size > 0) {
      const times = segments.readTimes(partition);
      for (const row of rows.toArray()) addCount(times[row]!);
    }
    return size;
  }

  const partitions: Partition[] = [];
  function* countPartitions(): Interruptible<void> {
    for (const partition of allPartitions) {
      if (
        partition.latest >= since &&
        partition.earliest <= until &&
        (!partition.isCompacted || search.mayMatch(partition))
      )
        partitions.push(partition);
      yield;
    }
    for (const partition of sortForSampling(partitions)) {
      partition.matchCount = yield* countMatches(partition);
      if (performance.now() - startTime > timeBudgetMs) break;
      yield;
    }
  }
  await runInTimeSlices(countPartitions());

  const countedPartitions = partitions.filter(({ matchCount }) => matchCount !== undefined);
  let nearestIndex = 0;
  for (const { first, earliest, latest, rows, matchCount } of partitions) {
    const getDistance = (index: number): number => Math.abs((countedPartitions[index]?.first ?? Infinity) - first);
    while (getDistance(nearestIndex + 1) < getDistance(nearestIndex)) nearestIndex++;
    if (matchCount !== undefined) continue;
    const matchesPerMs =
      (rows * countedPartitions[nearestIndex]!.matchCount!) /
      countedPartitions[nearestIndex]!.rows /
      (latest + 1 - earliest);
    for (
      let bucketIndex = Math.max(0, getBucketIndex(earliest));
      bucketIndex <= Math.min(bucketCount - 1, getBucketIndex(latest));
      bucketIndex++
    ) {
      const overlapMs =
        Math.min(latest + 1, since + (bucketIndex + 1) * bucketWidthMs) -
        Math.max(earliest, since + bucketIndex * bucketWidthMs);
      counts[bucketIndex]! += matchesPerMs * overlapMs;
    }
  }
  return {
    since,
    until,
    counts: Array.from(counts, Math.round),
    exact: countedPartitions.length === partitions.length,
  };
}
