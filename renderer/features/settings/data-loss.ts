// Confirmation dialogs for changes of settings that delete data.
import { RETENTION_GRACE_HOURS } from '../../../electron/protocol/retention.ts';
import type { SettingChanges, SettingValues } from '../../../electron/protocol/settings.ts';
import { formatInteger, formatCount, escapeControlCharacters } from '../../../electron/common/text.ts';
import type { DialogOptions } from '../../components/Dialog.tsx';
import { callAgent } from '../../api/requests.ts';

async function describeHistoryLoss(
  currentValues: SettingValues,
  newValues: SettingValues,
): Promise<DialogOptions | undefined> {
  const [days, megabytes] = [newValues['retention.days'], newValues['retention.megabytes']];
  const isShorter = days < currentValues['retention.days'];
  if (!isShorter && megabytes >= currentValues['retention.megabytes']) return undefined;
  const { eventCount, alertCount, exact } = await callAgent('previewRetention', { days, megabytes });
  const lossText =
    eventCount + alertCount > 0
      ? `This deletes ${exact ? '' : 'about '}${formatCount(eventCount + alertCount, 'record')} for good, with ${formatCount(alertCount, 'alert')} among them.`
      : 'No record is past that limit yet.';
  return {
    title: isShorter
      ? `Keep only ${formatCount(days, 'day')} of history?`
      : `Keep only ${formatInteger(megabytes)} MB of history?`,
    body: `${lossText} The limit takes effect after Picket has run for ${RETENTION_GRACE_HOURS} hours. Until then, you can raise it again and lose nothing.`,
    confirmLabel: 'Lower the limit',
    isDestructive: true,
  };
}

async function describeBaselineLoss(
  currentValues: SettingValues,
  newValues: SettingValues,
  changes: SettingChanges,
): Promise<DialogOptions | undefined> {
  const removedRoot = currentValues['files.watch'].find(
    ({ path }) => !newValues['files.watch'].some((root) => root.path === path),
  );
  const addedPattern = newValues['files.exclude'].find((pattern) => !currentValues['files.exclude'].includes(pattern));
  const subject =
    removedRoot?.path ??
    addedPattern ??
    (currentValues['persistence.enabled'] && !newValues['persistence.enabled'] ? 'what starts by itself' : undefined);
  if (subject === undefined) return undefined;
  const entryCount = await callAgent('countDroppedEntries', { changes });
  if (entryCount === 0 && !removedRoot) return undefined;
  const entriesText = entryCount === 1 ? 'one file or folder' : `${formatInteger(entryCount)} files and folders`;
  return {
    title: `Stop watching ${escapeControlCharacters(subject)}?`,
    body:
      entryCount > 0
        ? `Picket forgets what it knows of ${entriesText}. If you watch them again later, it cannot tell what changed meanwhile. The files and the history stay.`
        : 'Picket forgets nothing: it knows of no file that only this place covers.',
    confirmLabel: 'Stop watching',
    isDestructive: true,
  };
}

/** Resolves to `undefined` if `changes` delete nothing. */
export async function describeDataLoss(
  currentValues: SettingValues,
  changes: SettingChanges,
): Promise<DialogOptions | undefined> {
  const newValues = { ...currentValues, ...changes } as SettingValues;
  return (
    (await describeHistoryLoss(currentValues, newValues)) ?? describeBaselineLoss(currentValues, newValues, changes)
  );
}
