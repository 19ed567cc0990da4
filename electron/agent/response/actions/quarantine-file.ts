import type { QuarantinedFile, QuarantineTarget } from '../../../protocol/response.ts';
import { runAction, type ResponseAction } from '../action.ts';
import { Quarantine } from '../quarantine.ts';

/** Without `sha256`, the file is quarantined whatever its content. */
export type FileTarget = Partial<QuarantineTarget> & { path: string };

export const QUARANTINE_FILE: ResponseAction<FileTarget, QuarantinedFile, { id: string }> = {
  name: 'file-quarantined',
  getSubject: ({ path, sha256, incident }) => ({ file: { path, sha256 }, incident }),
  checkPreconditions: ({ path }, { instance }) => void new Quarantine(instance).resolveSourcePath(path),
  async apply({ path, ...metadata }, { instance }) {
    const file = await new Quarantine(instance).add(path, metadata);
    return { result: file, undoData: { id: file.id } };
  },
  undo: async ({ id }, context) =>
    runAction(RESTORE_FILE, { file: new Quarantine(context.instance).findFile(id) }, context),
};

export const RESTORE_FILE: ResponseAction<
  { file: QuarantinedFile; destinationPath?: string },
  QuarantinedFile,
  QuarantineTarget
> = {
  name: 'file-restored',
  getSubject: ({ file: { path, sha256, incident }, destinationPath }) => ({
    file: { path: destinationPath ?? path, sha256 },
    incident,
  }),
  checkPreconditions: ({ file }, { instance }) => void new Quarantine(instance).findFile(file.id),
  async apply({ file, destinationPath }, { instance }) {
    const restoredFile = await new Quarantine(instance).restoreFile(file.id, destinationPath);
    const { path, sha256, incident } = restoredFile;
    return { result: restoredFile, undoData: { path, sha256, incident } };
  },
  undo: (target, context) => runAction(QUARANTINE_FILE, target, context),
};

export const DELETE_QUARANTINED_FILE: ResponseAction<QuarantinedFile, QuarantinedFile> = {
  name: 'quarantine-deleted',
  getSubject: ({ path, sha256, incident }) => ({ file: { path, sha256 }, incident }),
  // An entry that no longer exists needs no deletion, so there is nothing to refuse.
  checkPreconditions() {},
  async apply(file, { instance }) {
    new Quarantine(instance).deleteEntry(file.id);
    return { result: file, undoData: undefined };
  },
};
