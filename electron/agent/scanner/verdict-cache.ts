import type { Statement } from 'better-sqlite3';
import type { Verdict } from '../../protocol/events/record.ts';
import type { FileAnalysis } from './file-analysis.ts';
import { getStatFingerprint, type FileEntry } from '../core/file-entry.ts';
import type { Database } from '../store/database.ts';

const MAX_ROWS = 50_000;

/** The last reported verdict for one version of a file. */
export interface ReportedVerdict {
  /** The version of the scanner and its packs. */
  version: string;
  sha256?: string;
  verdict: Verdict;
}

/** The scanner's cache: reported verdicts by stat fingerprint, and analyses by content hash. */
export class VerdictCache {
  private readonly selectStatement: Statement<[string], string>;
  private readonly selectByInode: Statement<[string, string, string], string>;
  private readonly insertStatement: Statement<[string, string]>;
  private readonly trimStatement: Statement<[number | bigint]>;

  constructor(database: Database) {
    this.selectStatement = database
      .prepare<[string], string>('SELECT assessment FROM verdicts WHERE stamp = ?')
      .pluck();
    this.selectByInode = database
      .prepare<[string, string, string], string>(
        "SELECT assessment FROM verdicts WHERE stamp BETWEEN ? AND ? AND assessment ->> 'sha256' = ? ORDER BY id DESC",
      )
      .pluck();
    this.insertStatement = database.prepare('INSERT OR REPLACE INTO verdicts (stamp, assessment) VALUES (?, ?)');
    this.trimStatement = database.prepare(`DELETE FROM verdicts WHERE id <= ? - ${MAX_ROWS}`);
  }

  getReportedVerdict(statFingerprint: string): ReportedVerdict | undefined {
    return this.read(`file ${statFingerprint}`) as ReportedVerdict | undefined;
  }

  /** The last reported verdict for the content of `entry`, even if the inode's timestamps have changed since. */
  findReportedVerdict(entry: FileEntry): ReportedVerdict | undefined {
    const prefix = `file ${entry.inode} ${entry.size} `;
    const json = entry.sha256 && this.selectByInode.get(prefix, `${prefix}~`, entry.sha256);
    return json ? (JSON.parse(json) as ReportedVerdict) : this.getReportedVerdict(getStatFingerprint(entry));
  }

  getAnalysis(version: string, sha256: string): FileAnalysis | undefined {
    return this.read(`content ${version} ${sha256}`) as FileAnalysis | undefined;
  }

  put(statFingerprint: string, reportedVerdict: ReportedVerdict, analysis: FileAnalysis): void {
    // Without a `format`, the analysis depends on the file name (scripts), so it is not cached by content.
    if (reportedVerdict.sha256 && analysis.format)
      this.write(`content ${reportedVerdict.version} ${reportedVerdict.sha256}`, analysis);
    this.putReportedVerdict(statFingerprint, reportedVerdict);
  }

  putReportedVerdict(statFingerprint: string, reportedVerdict: ReportedVerdict): void {
    this.write(`file ${statFingerprint}`, reportedVerdict);
  }

  private read(key: string): unknown {
    return JSON.parse(this.selectStatement.get(key) ?? 'null') ?? undefined;
  }

  private write(key: string, value: unknown): void {
    this.trimStatement.run(this.insertStatement.run(key, JSON.stringify(value)).lastInsertRowid);
  }
}
