// Compacts the oldest uncompacted rows into a segment: small compressed chunks, with an index by field.
import { createHash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { tryOrUndefined } from '../../../common/errors.ts';
import { isSearchableKey } from '../../../protocol/query.ts';
import type { RecordRange, Row } from '../rows.ts';
import type { Database } from '../database.ts';
import { encodeColumn, type Column } from './columns.ts';
import { buildFilter } from './gram-filter.ts';

export const MAX_SEGMENT_ROWS = 8192;
const MAX_SEGMENT_CHARACTERS = 24 * 2 ** 20;
/** Reading one record decompresses its whole chunk. */
const ROWS_PER_CHUNK = 48;
const HASH_PREFIX_LENGTH = 6;

export interface Segment {
  first: number;
  last: number;
  /** The minimum and maximum record time. Records need not be in time order. */
  earliest: number;
  latest: number;
}

export interface EncodedSegment extends Segment {
  /** A float for each row. */
  times: Uint8Array;
  chunks: { first: number; data: Uint8Array }[];
  columns: Column[];
  filter: Uint8Array;
}

type ChunkRow = Pick<Row, 'id' | 'time' | 'body'> & { hashPrefix: string };

interface FieldNode {
  values?: Map<string, number[]>;
  /** Caches the previous value and its rows, since consecutive records often repeat it. */
  previousEntry?: { value: unknown; rows: number[] };
  children?: Map<string, FieldNode>;
}

function indexValue(node: FieldNode, value: unknown, row: number): void {
  if (Array.isArray(value)) for (const item of value) indexValue(node, item, row);
  else if (typeof value === 'object') {
    for (const key in value) {
      if (!isSearchableKey(key)) continue;
      let child = (node.children ??= new Map()).get(key);
      if (!child) node.children.set(key, (child = {}));
      indexValue(child, (value as Record<string, unknown>)[key], row);
    }
  } else if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') {
    const existingRows =
      node.previousEntry?.value === value ? node.previousEntry.rows : node.values?.get(String(value));
    const rows = existingRows ?? [row];
    if (!existingRows) (node.values ??= new Map()).set(String(value), rows);
    else if (rows[rows.length - 1] !== row) rows.push(row);
    if (node.previousEntry?.rows !== rows) node.previousEntry = { value, rows };
  }
}

function listFields({ values, children }: FieldNode, path: string[]): [string, Map<string, number[]>][] {
  const nestedFields = Array.from(children ?? [], ([key, node]) => listFields(node, [...path, key])).flat();
  return values ? [[path.join('.'), values], ...nestedFields] : nestedFields;
}

function encodeChunk(previous: string, rows: ChunkRow[]): Uint8Array {
  const hashPrefixes = rows.map(({ hashPrefix }) => hashPrefix).join(' ');
  return deflateRawSync([previous, hashPrefixes, ...rows.map(({ body }) => body)].join('\n'), { level: 3 });
}

export function decodeChunk(first: number, data: Uint8Array): RecordRange {
  const [previous = '', hashPrefixes = '', ...bodies] = inflateRawSync(data, { chunkSize: 65_536 })
    .toString()
    .split('\n');
  return { first, previous, hashPrefixes: hashPrefixes.split(' '), bodies };
}

export function computeSegmentDigest({
  first,
  last,
  earliest,
  latest,
  times,
  chunks,
  columns,
  filter,
}: EncodedSegment): string {
  const digest = createHash('sha256').update(JSON.stringify([first, last, earliest, latest]));
  for (const { data, ...metadata } of [...chunks, ...columns, { data: times }, { data: filter }])
    digest.update(JSON.stringify([data.length, ...Object.values(metadata)])).update(data);
  return digest.digest('hex');
}

/**
 * Compacts the rows after sequence number `after`, up to the first gap. Stored hashes are copied, so tampering stays
 * detectable.
 */
export function compactRows(database: Database, after: number): EncodedSegment & { digest: string } {
  // Only a chunk's first row needs the previous chain hash.
  const select = database.prepare<[number], [id: number, time: number, body: string, hashPrefix: string]>(
    `SELECT id, time, body, substr(link, 1, ${HASH_PREFIX_LENGTH}) FROM records WHERE id > ? ORDER BY id LIMIT ${MAX_SEGMENT_ROWS}`,
  );
  const selectPreviousHash = database.prepare<[number], string>('SELECT previous FROM records WHERE id = ?').pluck();
  const rows: ChunkRow[] = [];
  const root: FieldNode = {};
  let characterCount = 0;
  for (const [id, time, body, hashPrefix] of select.raw().iterate(after)) {
    if (characterCount > MAX_SEGMENT_CHARACTERS || id !== (rows[0]?.id ?? id) + rows.length) break;
    characterCount += body.length;
    indexValue(
      root,
      tryOrUndefined((): unknown => JSON.parse(body)),
      rows.push({ id, time, body, hashPrefix }) - 1,
    );
  }
  const times = Float64Array.from(rows, ({ time }) => time);
  const columns = listFields(root, []).map(([field, values]) => encodeColumn(field, values, rows.length));
  const segment: EncodedSegment = {
    first: rows[0]!.id,
    last: rows.at(-1)!.id,
    earliest: Math.min(...times),
    latest: Math.max(...times),
    times: new Uint8Array(times.buffer),
    chunks: rows.flatMap(({ id }, index) =>
      index % ROWS_PER_CHUNK === 0
        ? { first: id, data: encodeChunk(selectPreviousHash.get(id)!, rows.slice(index, index + ROWS_PER_CHUNK)) }
        : [],
    ),
    columns: columns.map(({ field, letters, least, most, data }) => ({ field, letters, least, most, data })),
    filter: buildFilter(columns),
  };
  return { ...segment, digest: computeSegmentDigest(segment) };
}
