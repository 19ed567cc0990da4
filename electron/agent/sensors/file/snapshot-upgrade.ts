// Applies the current redaction to the text snapshots that an earlier release stored.
import { hash } from 'node:crypto';
import { fromStoredPath } from '../../../instance/raw-path.ts';
import { readSmallFile } from '../../core/file-access.ts';
import { BaselineStore } from '../../store/baseline-store.ts';
import type { Database } from '../../store/database.ts';
import { deserializeEntry } from '../../core/file-entry.ts';
import { redactSnapshot } from './text-snapshot.ts';

/** Increment this when redaction changes. */
const REDACTION_VERSION = '2';

/** An unchanged file is read again, which also restores what an earlier redaction removed wrongly. */
export function upgradeSnapshots(database: Database): void {
  if (database.prepare("SELECT value FROM state WHERE key = 'redactionVersion'").pluck().get() === REDACTION_VERSION)
    return;
  const baseline = new BaselineStore(database);
  const snapshots = database.prepare<[], { path: string; text: string }>('SELECT path, text FROM texts').all();
  const updateStatement = database.prepare('UPDATE texts SET text = ? WHERE path = ?');
  // Otherwise the secrets would stay in free pages of the file.
  database.pragma('secure_delete = ON');
  database.transaction(() => {
    for (const { path, text } of snapshots) {
      const json = baseline.getEntryJson(fromStoredPath(path));
      const content = readSmallFile(fromStoredPath(path));
      const isUnchanged = json && content && hash('sha256', content) === deserializeEntry(json).sha256;
      const upgradedText = redactSnapshot(isUnchanged ? content.toString() : text);
      if (upgradedText !== text) updateStatement.run(upgradedText, path);
    }
    database.prepare("INSERT OR REPLACE INTO state VALUES ('redactionVersion', ?)").run(REDACTION_VERSION);
  })();
  database.pragma('secure_delete = OFF');
}
