import { Archive, FolderOutput, Trash2, TriangleAlert } from 'lucide-react';
import type { ReactElement } from 'react';
import { formatRestoreMessage, type QuarantinedFile } from '../../../electron/protocol/response.ts';
import { getBaseName, formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import { SECOND_MS } from '../../../electron/common/time.ts';
import { Action } from '../../components/controls.tsx';
import { useQuarantine } from '../../api/file-states.ts';
import { Empty, Time } from '../../components/display.tsx';
import { RestoreButton } from '../../components/responses.tsx';
import { runTask, useTicks } from '../../api/requests.ts';
import { useStatus } from '../../api/session.ts';

const POLL_INTERVAL_MS = 5 * SECOND_MS;

function QuarantinedFileRow({ file }: { file: QuarantinedFile }): ReactElement {
  const { id, path, size, quarantined: quarantineTime, reason } = file;
  const name = escapeControlCharacters(getBaseName(path));
  const restoreToChosenPath = async (): Promise<string | null> => {
    const destinationPath = await runTask('choosePath', { pathKind: 'new-file' });
    return (
      destinationPath &&
      runTask('restore', { id, to: destinationPath }).then(([restoredFile]) => formatRestoreMessage(restoredFile!))
    );
  };
  return (
    <li className="row">
      <span className="alert-summary">
        <strong>{name}</strong>
        <span className="subject">{escapeControlCharacters(path)}</span>
        <span className="meta">
          <Time timestamp={quarantineTime} />
          {formatCount(size, 'byte')}
          {reason && `. ${escapeControlCharacters(reason)}`}
        </span>
      </span>
      <RestoreButton entry={file} variant="small" />
      <Action Icon={FolderOutput} variant="small" label={`Put ${name} elsewhere`} run={restoreToChosenPath}>
        Elsewhere…
      </Action>
      <Action
        Icon={Trash2}
        variant="small"
        label={`Delete ${name}`}
        dialog={{
          title: `Delete ${name} for good?`,
          body: 'This cannot be undone.',
          confirmLabel: 'Delete',
          isDestructive: true,
        }}
        run={() => runTask('deleteQuarantined', { id }).then(() => `Deleted ${getBaseName(path)}.`)}
      >
        Delete
      </Action>
    </li>
  );
}

export function QuarantinePage(): ReactElement {
  // Automatic response and the command line change the quarantine without raising an alert.
  const { value: files, error } = useQuarantine(useTicks(POLL_INTERVAL_MS));
  const isUnprivileged = useStatus(({ administrator }) => !administrator);
  return (
    <div className="page">
      <header className="toolbar">
        <h1>Quarantine</h1>
      </header>
      {error && (
        <Empty Icon={TriangleAlert} title="This cannot be shown">
          {escapeControlCharacters(error)}
        </Empty>
      )}
      {files?.length === 0 && (
        <Empty Icon={Archive} title="Nothing is in quarantine">
          A file that you quarantine is kept here, where nothing can open it, until you restore or delete it.
          {isUnprivileged && ' What the service quarantined by itself is with your administrator.'}
        </Empty>
      )}
      {files && files.length > 0 && (
        <div className="cards">
          <ul className="card rows" aria-label="Quarantined files">
            {files.map((file) => (
              <QuarantinedFileRow key={file.id} file={file} />
            ))}
          </ul>
        </div>
      )}
    </div>
  );
}
