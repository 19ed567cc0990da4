import type { PackFile } from '../../protocol/content.ts';

export interface PreparedContent {
  /** What to store, in the form that detectors load. */
  files: PackFile[];
  count: number;
  /** One message for each skipped item, with its file and line. */
  problems: string[];
}

/** A content type that `picket content add` accepts. */
export interface ContentKind {
  name: string;
  /** What `count` counts, in the singular. */
  noun: string;
  /** Matches the names of the files to read from a directory or archive. */
  fileNamePattern: RegExp;
  /** Detects the kind from the text of a single-file source, regardless of its name. */
  matchesContent?(text: string): boolean;
  /** `isSingleFile` is true if the source is one file, not a directory or archive. */
  prepareFiles(files: PackFile[], isSingleFile: boolean): PreparedContent | Promise<PreparedContent>;
}
