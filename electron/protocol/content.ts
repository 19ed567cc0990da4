// Content packs: the rules, lists and models that users add to Picket's own.

export const MAX_PACK_BYTES = 128 * 1024 * 1024;
/** A pack's name is also its file's name, on every system. */
export const PACK_NAME_PATTERN = /^[a-z0-9][a-z0-9._-]{0,63}$/;

export interface PackFile {
  name: string;
  text: string;
}

/** A pack's files of one kind. `count` is the number of rules, indicators or models. */
export interface PackPart {
  kind: string;
  count: number;
  files: PackFile[];
}

export interface Pack {
  name: string;
  /** The source path or URL. */
  source: string;
  parts: PackPart[];
}

export interface PackSummary {
  name: string;
  source: string;
  added: string;
  /** Digest of the pack's stored `parts`. */
  sha256: string;
  counts: Record<string, number>;
}

/** A line of `picket content add --json` or `update --json`. */
export interface PackReport extends PackSummary {
  problems: string[];
}
