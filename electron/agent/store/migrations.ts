/** Fills the access keys of incidents from an older format. `applyMigrations` defines the function. */
export const FILL_ACCESS_KEYS = `
  UPDATE incidents SET user_name = get_access_key(body, 'userName'), file_owner = get_access_key(body, 'fileOwner')
    FROM records WHERE id = worst_id;`;

/** The oldest format, in `user_version`, that can be migrated. */
export const MIN_SCHEMA_VERSION = 3;

/** Step `index` migrates from format `MIN_SCHEMA_VERSION + index`. Never edit a step that has been released. */
export const MIGRATIONS: readonly string[] = [
  `
  ALTER TABLE records ADD COLUMN account TEXT NOT NULL DEFAULT '';
  ALTER TABLE records ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE segment_usage (
    first INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    event_count INTEGER NOT NULL
  ) STRICT;

  ALTER TABLE incidents ADD COLUMN user_name TEXT;
  ALTER TABLE incidents ADD COLUMN file_owner TEXT;
  ${FILL_ACCESS_KEYS}
  CREATE INDEX records_by_account ON records (kind, account, id, bytes) WHERE bytes > 0;
  CREATE INDEX incidents_by_alert ON incidents (worst_id);
  CREATE INDEX incidents_by_user ON incidents (state, user_name);
  CREATE INDEX incidents_by_file_owner ON incidents (state, file_owner);
  `,
];

export const SCHEMA_VERSION = MIN_SCHEMA_VERSION + MIGRATIONS.length;
