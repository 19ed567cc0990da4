/** Creates a database in the current format. Each change here needs a step in `MIGRATIONS` with the same result. */
export const SCHEMA = `
  CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    category TEXT NOT NULL,
    body TEXT NOT NULL,
    previous TEXT NOT NULL DEFAULT '',
    link TEXT NOT NULL DEFAULT '',
    -- Who is charged for the row under the size limit. A row has 0 bytes until it is measured.
    account TEXT NOT NULL DEFAULT '',
    bytes INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX alerts ON records (id) WHERE kind = 'alert';
  CREATE INDEX records_by_account ON records (kind, account, id, bytes) WHERE bytes > 0;

  -- The days that have a record, for retention.
  CREATE TABLE days (day INTEGER PRIMARY KEY) STRICT;

  CREATE TABLE incidents (
    incident TEXT PRIMARY KEY,
    rank INTEGER NOT NULL,
    worst_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    alerts INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    -- Who may see the worst alert.
    user_name TEXT,
    file_owner TEXT
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX incidents_by_state ON incidents (state, rank, last_id);
  CREATE INDEX incidents_by_alert ON incidents (worst_id);
  CREATE INDEX incidents_by_user ON incidents (state, user_name);
  CREATE INDEX incidents_by_file_owner ON incidents (state, file_owner);

  CREATE TABLE exceptions (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL) STRICT;

  CREATE TABLE files (
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    entry TEXT NOT NULL,
    scan TEXT,
    PRIMARY KEY (folder, name)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX files_to_scan ON files (scan) WHERE scan IS NOT NULL;

  CREATE TABLE texts (path TEXT PRIMARY KEY, bytes INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
  CREATE TABLE verdicts (id INTEGER PRIMARY KEY, stamp TEXT NOT NULL UNIQUE, assessment TEXT NOT NULL) STRICT;
  CREATE TABLE state (key TEXT PRIMARY KEY, value ANY NOT NULL) STRICT;

  CREATE TABLE bridges (
    first INTEGER PRIMARY KEY,
    last INTEGER NOT NULL,
    cause TEXT NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    signature TEXT NOT NULL
  ) STRICT;

  -- Large values come last in each row, so that reading the others stays on one page.
  CREATE TABLE segments (
    first INTEGER PRIMARY KEY,
    last INTEGER NOT NULL,
    earliest INTEGER NOT NULL,
    latest INTEGER NOT NULL,
    signature TEXT NOT NULL,
    times BLOB NOT NULL
  ) STRICT;
  CREATE TABLE chunks (first INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;
  CREATE TABLE columns (
    segment INTEGER NOT NULL,
    field TEXT NOT NULL,
    letters INTEGER NOT NULL,
    least REAL,
    most REAL,
    data BLOB NOT NULL
  ) STRICT;
  CREATE INDEX columns_by_segment ON columns (segment, field, letters, least, most);
  CREATE TABLE filters (id INTEGER PRIMARY KEY, bits BLOB NOT NULL) STRICT;
  CREATE TABLE segment_usage (
    first INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    event_count INTEGER NOT NULL
  ) STRICT;
`;
