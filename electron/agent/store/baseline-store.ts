import { basename, dirname, sep } from 'node:path';
import type { Statement } from 'better-sqlite3';
import { joinChildPath, fromStoredPath, toStoredPath } from '../../instance/raw-path.ts';
import { prepareCached, type Database } from './database.ts';

const PAGE_SIZE = 1000;
const SCAN_PAGE_SIZE = 500;
/** Above either limit, only a changed file gets a snapshot. Persistence files count against their owner's budget. */
const MAX_TEXT_COUNT = 5000;
const MAX_TEXT_BYTES = 8 * 1024 * 1024;
/** How far the snapshots of changed files may exceed MAX_TEXT_BYTES. */
const EXTRA_TEXT_BYTES = 24 * 1024 * 1024;

/** A `new` executable's scan result is always recorded. An `existing` one's is recorded only if it is a finding. */
export type PendingScan = 'new' | 'existing';

type FileKey = [directory: string, name: string];
type FileRow = { folder: string; name: string; entry: string; scan: PendingScan };

function toFileKey(path: string): FileKey {
  const storablePath = toStoredPath(path);
  return [dirname(storablePath), basename(storablePath)];
}

function getRowPath({ folder: directory, name }: FileRow): string {
  return fromStoredPath(joinChildPath(directory, name));
}

/** Stores the last known state of every monitored path, and its pending scan. */
export class BaselineStore {
  private textCapacity: { count: number; bytes: number } | undefined;

  constructor(private readonly database: Database) {}

  get hasTextCapacity(): boolean {
    const { count, bytes } = this.getTextCapacity();
    return count > 0 && bytes > 0;
  }

  getEntryJson(path: string): string | undefined {
    return this.prepareStatement('SELECT entry FROM files WHERE folder = ? AND name = ?')
      .pluck()
      .get(...toFileKey(path)) as string | undefined;
  }

  listNames(directory: string): string[] {
    return (
      this.prepareStatement("SELECT name FROM files WHERE folder = ? AND name != ''")
        .pluck()
        .all(toStoredPath(directory)) as string[]
    ).map(fromStoredPath);
  }

  /** The entry JSON by file name, or undefined if there are more than `limit` entries. */
  readEntries(directory: string, limit: number): Map<string, string> | undefined {
    const rows = this.prepareStatement("SELECT name, entry FROM files WHERE folder = ? AND name != '' LIMIT ?")
      .raw()
      .all(toStoredPath(directory), limit + 1) as FileKey[];
    return rows.length > limit ? undefined : new Map(rows.map(([name, json]) => [fromStoredPath(name), json]));
  }

  /** The paths below `directory`, each before its parent, read a page at a time. The caller may write meanwhile. */
  *listDescendants(directory: string): Generator<string> {
    const select = this.prepareStatement(`
      SELECT folder, name FROM files WHERE folder >= ? AND (folder, name) < (?, ?)
      ORDER BY folder DESC, name DESC LIMIT ${PAGE_SIZE}`);
    const storableDirectory = toStoredPath(directory);
    const prefix = joinChildPath(storableDirectory, '');
    const afterPrefix = prefix.slice(0, -1) + String.fromCharCode(sep.charCodeAt(0) + 1);
    // Siblings such as `a.b` sort between `a` and `a/`, so the direct children are a range of their own.
    for (const [start, end] of [
      [prefix, afterPrefix],
      [storableDirectory, `${storableDirectory}\0`],
    ]) {
      let rows = select.all(start, end, '') as FileRow[];
      while (rows.length > 0) {
        yield* rows.map(getRowPath);
        rows = select.all(start, rows.at(-1)!.folder, rows.at(-1)!.name) as FileRow[];
      }
    }
  }

  hasChildren(directory: string): boolean {
    return (
      this.prepareStatement("SELECT 1 FROM files WHERE folder = ? AND name != ''").get(toStoredPath(directory)) !==
      undefined
    );
  }

  *listEntries(): Generator<[path: string, json: string]> {
    for (const row of this.prepareStatement('SELECT folder, name, entry FROM files').iterate() as Iterable<FileRow>)
      yield [getRowPath(row), row.entry];
  }

  /** The latest ctime or birth time of any entry. */
  getNewestTime(): number {
    return this.prepareStatement("SELECT max(max(entry ->> '$[7]', entry ->> '$[8]')) FROM files")
      .pluck()
      .get() as number;
  }

  /** Returns the JSON that it replaced. */
  put(path: string, json: string, scan: PendingScan | undefined): string | undefined {
    const key = toFileKey(path);
    if (this.prepareStatement('INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?)').run(...key, json, scan).changes > 0)
      return undefined;
    const previousJson = this.getEntryJson(path);
    this.prepareStatement('UPDATE files SET entry = ?, scan = coalesce(?, scan) WHERE folder = ? AND name = ?').run(
      json,
      scan,
      ...key,
    );
    return previousJson;
  }

  /** Returns the JSON that it deleted. */
  delete(path: string): string | undefined {
    const deletedJson = this.getEntryJson(path);
    this.prepareStatement('DELETE FROM files WHERE folder = ? AND name = ?').run(...toFileKey(path));
    this.deleteText(path);
    return deletedJson;
  }

  getText(path: string): string | undefined {
    return this.prepareStatement('SELECT text FROM texts WHERE path = ?').pluck().get(toStoredPath(path)) as
      string | undefined;
  }

  /** The snapshot of a persistence file is stored with `bytes` 0, which excludes it from the shared limit. */
  putText(path: string, text: string | undefined, isPersistenceFile: boolean): void {
    this.deleteText(path);
    if (text === undefined) return;
    const capacity = this.getTextCapacity();
    const bytes = isPersistenceFile ? 0 : text.length + 2 * path.length;
    if (bytes > 0 && bytes > capacity.bytes + EXTRA_TEXT_BYTES) return;
    this.prepareStatement('INSERT INTO texts VALUES (?, ?, ?)').run(toStoredPath(path), bytes, text);
    capacity.count -= Math.sign(bytes);
    capacity.bytes -= bytes;
  }

  /** Does nothing if the file has changed since `getEntryJson` was read: it then needs another scan. */
  markScanned(path: string, json: string): void {
    this.prepareStatement('UPDATE files SET scan = NULL WHERE folder = ? AND name = ? AND entry = ?').run(
      ...toFileKey(path),
      json,
    );
  }

  /** Queues every executable for a rescan or, with `includesAllFiles`, every hashed file. */
  rescanAll(includesAllFiles: boolean): void {
    const sql = `UPDATE files SET scan = 'existing' WHERE scan IS NULL AND (entry ->> '$[#-1].format' IS NOT NULL OR (? AND entry ->> '$[9]' IS NOT NULL))`;
    this.prepareStatement(sql).run(Number(includesAllFiles));
  }

  getPendingScan(path: string): PendingScan | undefined {
    const select = this.prepareStatement('SELECT scan FROM files WHERE folder = ? AND name = ?').pluck();
    return (select.get(...toFileKey(path)) as PendingScan | null | undefined) ?? undefined;
  }

  /** Pages of pending scans, `new` before `existing`. The caller may write between pages. */
  *listPendingScans(): Generator<{ path: string; scan: PendingScan; json: string }[]> {
    const select = this.prepareStatement(`
      SELECT folder, name, entry FROM files INDEXED BY files_to_scan
      WHERE scan = ? AND (folder, name) > (?, ?) ORDER BY folder, name LIMIT ${SCAN_PAGE_SIZE}`);
    for (const scan of ['new', 'existing'] as const) {
      let rows = select.all(scan, '', '') as FileRow[];
      while (rows.length > 0) {
        yield rows.map((row) => ({ path: getRowPath(row), scan, json: row.entry }));
        rows = select.all(scan, rows.at(-1)!.folder, rows.at(-1)!.name) as FileRow[];
      }
    }
  }

  /** Every path, a page at a time. The caller may write between pages. */
  *iteratePathPages(): Generator<string[]> {
    const select = this.prepareStatement(
      `SELECT folder, name FROM files WHERE (folder, name) > (?, ?) ORDER BY folder, name LIMIT ${PAGE_SIZE}`,
    );
    for (
      let rows = select.all('', '') as FileRow[];
      rows.length > 0;
      rows = select.all(rows.at(-1)!.folder, rows.at(-1)!.name) as FileRow[]
    ) {
      yield rows.map(getRowPath);
    }
  }

  private deleteText(path: string): void {
    const bytes = this.prepareStatement('SELECT bytes FROM texts WHERE path = ?').pluck().get(toStoredPath(path)) as
      number | undefined;
    if (bytes === undefined) return;
    const capacity = this.getTextCapacity();
    this.prepareStatement('DELETE FROM texts WHERE path = ?').run(toStoredPath(path));
    capacity.count += Math.sign(bytes);
    capacity.bytes += bytes;
  }

  private getTextCapacity(): { count: number; bytes: number } {
    const sql = `SELECT ${MAX_TEXT_COUNT} - count(*) AS count, ${MAX_TEXT_BYTES} - total(bytes) AS bytes FROM texts WHERE bytes > 0`;
    return (this.textCapacity ??= this.prepareStatement(sql).get() as { count: number; bytes: number });
  }

  private prepareStatement(text: string): Statement {
    return prepareCached(this.database, text);
  }
}
