// The two forms in which stored records are read.

/** Consecutive records from sequence number `first`. `previous` is the chain hash before them. */
export interface RecordRange {
  first: number;
  previous: string;
  bodies: string[];
  /** A prefix of each record's chain hash, long enough to identify an altered record. */
  hashPrefixes: string[];
}

export interface Row {
  id: number;
  time: number;
  kind: string;
  category: string;
  body: string;
  previous: string;
  link: string;
  /** The account that is charged for the row. Unset until `measureUsage` reaches it. */
  account?: string;
}
