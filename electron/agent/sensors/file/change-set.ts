import type { PicketRecord } from '../../../protocol/events/record.ts';
import type { BaselineStore, PendingScan } from '../../store/baseline-store.ts';
import type { BaselineBudget } from './baseline-budget.ts';
import { hasContentChanged, type FileEntry } from '../../core/file-entry.ts';
import { createFileEvent, type FileChange } from './file-events.ts';

/** A change with its event, if any, and the scan that it requires. */
export interface ChangeOutcome {
  change: FileChange;
  event?: PicketRecord;
  scan?: PendingScan;
  /** Set for the deleted source of a rename that replaced another file. */
  isMoved?: boolean;
}

/** The file identity, which a rename preserves. */
function getFileIdentity({ type, inode, birth, mtime }: FileEntry): string {
  return `${type} ${inode} ${birth || mtime}`;
}

/** Merges each deletion with a creation that has the same file identity into a rename. */
function pairRenames(changes: FileChange[]): FileChange[] {
  const deletionsByIdentity = new Map(
    changes.filter(({ after }) => !after).map((change) => [getFileIdentity(change.before!), change]),
  );
  if (deletionsByIdentity.size === 0) return changes;
  const renameSources = new Set<FileChange>();
  const pairedChanges = changes.map((change): FileChange => {
    const source =
      change.after && !change.before && !change.preexisting
        ? deletionsByIdentity.get(getFileIdentity(change.after))
        : undefined;
    if (!source || renameSources.has(source)) return change;
    renameSources.add(source);
    // Moving a file out of an integrity-monitored root changes that root as deleting it does.
    const policy = { ...change.policy, integrity: change.policy.integrity || source.policy.integrity };
    return {
      ...change,
      policy,
      before: source.before,
      previousPath: source.path,
      writer: change.writer ?? source.writer,
    };
  });
  return pairedChanges.filter((change) => !renameSources.has(change));
}

function getRequiredScan({ before, after, preexisting, previousPath }: FileChange): PendingScan | undefined {
  if (!after?.format) return undefined;
  if (preexisting) return 'existing';
  // A renamed file may not have been scanned under its previous path.
  return previousPath || !before?.format || hasContentChanged(before, after) ? 'new' : undefined;
}

export function createOutcomes(changes: FileChange[], baseline: BaselineStore): ChangeOutcome[] {
  const replacementIdentities = new Set(
    changes.flatMap(({ before, after }) =>
      before && after && before.inode !== after.inode ? getFileIdentity(after) : [],
    ),
  );
  return pairRenames(changes).map((change) => ({
    change,
    event:
      change.preexisting && change.before
        ? undefined
        : createFileEvent(change, () => baseline.getText(change.previousPath ?? change.path)),
    isMoved: !change.after && replacementIdentities.has(getFileIdentity(change.before!)),
    scan: getRequiredScan(change),
  }));
}

export function applyToBaseline(outcomes: ChangeOutcome[], baseline: BaselineStore, budget: BaselineBudget): void {
  budget.trackUsage((countRow) => {
    for (const { change, scan } of outcomes) {
      const { path, previousPath, before, after, json, findings, policy } = change;
      if (previousPath) countRow(-1, previousPath, baseline.delete(previousPath));
      countRow(-1, path, json === undefined ? baseline.delete(path) : baseline.put(path, json, scan));
      countRow(1, path, json, after);
      if (after && (findings.text !== undefined || before?.scrutiny))
        baseline.putText(path, findings.text, policy.persistence !== undefined);
    }
  });
}
