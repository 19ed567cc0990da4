import type { ReactElement } from 'react';
import type { WatchSetting } from '../../../electron/protocol/settings.ts';
import { escapeControlCharacters } from '../../../electron/common/text.ts';
import { Action, Row } from '../../components/controls.tsx';
import { runUserAction, runTask } from '../../api/requests.ts';
import { ListField, RemovableRow } from './fields.tsx';
import type { LoadedSettings } from './use-settings.ts';

const chooseDirectory = (): Promise<string | null> => runTask('choosePath', { pathKind: 'directory' });

export function DirectorySettings({ settings }: { settings: LoadedSettings }): ReactElement {
  const [watchRoots, lockReason] = [settings.values['files.watch'], settings.getLockReason('files.watch')];
  const updateWatchRoots = (updateRoots: (currentRoots: WatchSetting[]) => WatchSetting[]): Promise<boolean> =>
    settings.changeSettings((values) => ({ 'files.watch': updateRoots(values['files.watch']) }));
  const addWatchRoot = async (): Promise<void> => {
    const path = await chooseDirectory();
    if (path)
      await updateWatchRoots((currentRoots) =>
        currentRoots.some((root) => root.path === path) ? currentRoots : [...currentRoots, { path }],
      );
  };
  return (
    <>
      <section className="card rows" aria-label="Watched places">
        <Row
          title="Watched places"
          detail="Changes are recorded, and new programs are scanned."
          lockReason={lockReason}
        >
          <Action disabled={Boolean(lockReason)} run={addWatchRoot}>
            Add a folder…
          </Action>
        </Row>
        {[...new Set(watchRoots.map(({ path }) => path))].map((path) => (
          <RemovableRow
            key={path}
            text={path}
            lockReason={lockReason}
            onRemove={() => updateWatchRoots((currentRoots) => currentRoots.filter((root) => root.path !== path))}
          >
            <label className="check">
              <input
                type="checkbox"
                aria-label={`Alert on any change in ${escapeControlCharacters(path)}`}
                checked={watchRoots.some((root) => root.path === path && root.integrity)}
                disabled={Boolean(lockReason)}
                onChange={({ target: { checked } }) =>
                  void runUserAction(() =>
                    updateWatchRoots((currentRoots) =>
                      currentRoots.map((root) => (root.path === path ? { ...root, integrity: checked } : root)),
                    ),
                  )
                }
              />
              Alert on any change
            </label>
          </RemovableRow>
        ))}
      </section>
      <ListField
        settings={settings}
        name="files.exclude"
        title="Left out"
        detail="Nothing that matches is watched."
        addLabel="Add a pattern"
        inputLabel="A pattern, such as *.log"
      />
      <ListField
        settings={settings}
        name="ransomware.decoys"
        title="Decoys"
        detail="Each of these folders holds a file that only ransomware would change."
        addLabel="Add a decoy"
        chooseItem={chooseDirectory}
      />
    </>
  );
}
