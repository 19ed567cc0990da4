// The buttons that act on a file or a process.
import { Archive, ArchiveRestore, CircleStop, Pause, Play, Tag } from 'lucide-react';
import type { ReactElement } from 'react';
import { describeError } from '../../electron/common/errors.ts';
import { MAX_FAMILY_NAME_LENGTH } from '../../electron/protocol/family.ts';
import {
  describeOtherLinks,
  formatRestoreMessage,
  type ProcessVerb,
  type QuarantinedFile,
  type QuarantineTarget,
} from '../../electron/protocol/response.ts';
import { getBaseName, formatCount, escapeControlCharacters, truncateText } from '../../electron/common/text.ts';
import { runTask } from '../api/requests.ts';
import { useStatus } from '../api/session.ts';
import { Action } from './controls.tsx';
import type { LocatedFile } from '../api/file-states.ts';

const MAX_ERROR_LENGTH = 500;
const PROCESS_BUTTONS = {
  suspend: { Icon: Pause, label: 'Suspend', successLabel: 'Suspended' },
  resume: { Icon: Play, label: 'Resume', successLabel: 'Resumed' },
  end: { Icon: CircleStop, label: 'End', successLabel: 'Ended' },
};

export async function quarantineFiles(targets: QuarantineTarget[]): Promise<string> {
  const entries = await runTask('quarantine', { files: targets }).catch((error: unknown) => {
    throw new Error(truncateText(describeError(error), MAX_ERROR_LENGTH));
  });
  const hardLinkedEntry = entries.find(({ other_links }) => other_links);
  const subject =
    entries.length === 1 ? `${getBaseName(entries[0]!.path)} is` : `${formatCount(entries.length, 'file')} are`;
  if (hardLinkedEntry)
    throw new Error(
      `${subject} in quarantine, but that is not enough for ${getBaseName(hardLinkedEntry.path)}.${describeOtherLinks(hardLinkedEntry)}`,
    );
  return `${subject} in quarantine.`;
}

async function enrollFamily(name: string, target: QuarantineTarget): Promise<string> {
  const [state] = await runTask('getFileStates', { files: [target] });
  if (state!.status === 'changed')
    throw new Error(`${getBaseName(target.path)} has changed, so it was not remembered.`);
  await runTask('rememberFamily', { name, path: target.path });
  return `Picket now knows ${name}.`;
}

export function RestoreButton({
  entry: { id, path },
  variant,
}: {
  entry: QuarantinedFile;
  variant?: 'small';
}): ReactElement {
  const name = escapeControlCharacters(getBaseName(path));
  const body = `It goes back to ${escapeControlCharacters(path)}, exactly as it was, and can be opened again. Picket may alert about it again.`;
  return (
    <Action
      Icon={ArchiveRestore}
      variant={variant}
      label={`Restore ${name}`}
      dialog={{ title: `Restore ${name}?`, body, confirmLabel: 'Restore' }}
      run={() => runTask('restore', { id }).then(([file]) => formatRestoreMessage(file!))}
    >
      Restore
    </Action>
  );
}

interface FileProps {
  file: LocatedFile;
  /** Whether the scanner can compare the file with family samples. */
  isProgram: boolean;
}

export function FileActions({ file, isProgram }: FileProps): ReactElement | null {
  const { target, status, entry } = file;
  const name = getBaseName(target.path);
  const canEnroll = useStatus(({ administrator }) => administrator);
  if (!status) return null;
  if (status === 'changed') {
    return (
      <span className="badge tone-warning" title="What is at this path now is not what Picket examined. Scan it again.">
        Changed since
      </span>
    );
  }
  if (status === 'missing') {
    return entry ? (
      <>
        <span className="badge tone-calm">In quarantine</span>
        <RestoreButton entry={entry} />
      </>
    ) : (
      <span className="badge tone-off" title="It was deleted or moved, or is in another account's quarantine.">
        No longer there
      </span>
    );
  }
  return (
    <>
      <Action
        Icon={Archive}
        variant={isProgram ? 'primary' : undefined}
        tooltip="Nothing can open it there, and you can restore it."
        dialog={
          isProgram
            ? undefined
            : {
                title: `Quarantine ${escapeControlCharacters(name)}?`,
                body: 'The whole file is taken away, and programs that need it may stop working until you restore it.',
                confirmLabel: 'Quarantine',
              }
        }
        run={() => quarantineFiles([target])}
      >
        Quarantine
      </Action>
      {isProgram && canEnroll && (
        <Action
          Icon={Tag}
          dialog={{
            title: 'Remember this as a family',
            body: 'Picket will give this name to files that look like this one.',
            confirmLabel: 'Remember',
            field: { label: 'Name', maxLength: MAX_FAMILY_NAME_LENGTH },
          }}
          run={(family) => enrollFamily(family, target)}
        >
          Remember this as…
        </Action>
      )}
    </>
  );
}

interface ProcessProps {
  verb: ProcessVerb;
  entity: string;
  name: string;
  incident?: string;
}

export function ProcessAction({ verb, entity, name, incident }: ProcessProps): ReactElement {
  const { Icon, label, successLabel } = PROCESS_BUTTONS[verb];
  const body = 'It ends at once, with all that it started. Work that it has not saved is lost.';
  const controlProcess = async (): Promise<string> => {
    const [{ count: processCount = 1 } = {}] = await runTask('controlProcess', { verb, entity, incident });
    return `${successLabel} ${name}${processCount > 1 ? ` and ${formatCount(processCount - 1, 'program')} that it started` : ''}.`;
  };
  return (
    <Action
      Icon={Icon}
      variant="small"
      label={`${label} ${escapeControlCharacters(name)}`}
      dialog={
        verb === 'end'
          ? { title: `End ${escapeControlCharacters(name)}?`, body, confirmLabel: 'End it', isDestructive: true }
          : undefined
      }
      run={controlProcess}
    >
      {label}
    </Action>
  );
}
