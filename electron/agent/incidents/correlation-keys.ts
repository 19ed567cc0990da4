// Computes the default correlation keys of a record, and applies its detector's overrides.
import type { Alert, PicketRecord, ProcessFields } from '../../protocol/events/record.ts';
import {
  BURST_WINDOW_MS,
  CORRELATION_WINDOW_MS,
  createFileKey,
  createHostKey,
  extractPaths,
  MAX_PATHS,
  MAX_SEARCHED_LENGTH,
  type CorrelationKey,
  type CorrelationKeyGroups,
} from '../detectors/correlation-key.ts';
import { isInterpreter, isWrapper, hasTemporaryPath } from '../detectors/executable-roles.ts';
import type { ProcessAncestry } from '../detectors/process-ancestry.ts';
import { getKeyHooks } from '../detectors/registry.ts';

const URL_PATTERN = /\bhttps?:\/\/[^\s/"']{1,200}\/[^\s"'|;&)]{1,400}/gi;

export const PROCESS_KEY_PREFIX = 'process ';

export function getProcessKey(id: string): string {
  return PROCESS_KEY_PREFIX + id;
}

/** An interpreter's file arguments are code, so their keys can be persistent. Those of other programs may be data. */
function getArgumentKeys(
  record: PicketRecord,
  { name, executable = '', command_line = '' }: NonNullable<ProcessFields['parent']>,
): CorrelationKey[] {
  const correlationKeys = extractPaths(command_line)
    .filter((path) => path !== executable.toLowerCase())
    .map((path) => createFileKey(record, path));
  if (!isInterpreter(name))
    return correlationKeys.map((correlationKey) => ({ ...correlationKey, isPersistent: false }));
  const urls = command_line.slice(0, MAX_SEARCHED_LENGTH).match(URL_PATTERN) ?? [];
  return [
    ...correlationKeys,
    ...urls.slice(0, MAX_PATHS).map((url) => ({ ...createFileKey(record, url), isPersistent: true })),
  ];
}

function getTemporaryExecutableKeys(record: PicketRecord): CorrelationKey[] {
  const { executable = '' } = record.process!;
  return hasTemporaryPath(executable) ? [createFileKey(record, executable)] : [];
}

function getScriptKeys(record: PicketRecord, process: ProcessFields['parent']): CorrelationKey[] {
  if (!process || !isInterpreter(process.name)) return [];
  return getArgumentKeys(record, process).filter(({ isPersistent }) => isPersistent);
}

/** Keys for the code that a process runs from a temporary directory or a URL. */
export function getPersistentFileKeys(record: PicketRecord): CorrelationKey[] {
  return [...getTemporaryExecutableKeys(record), ...getScriptKeys(record, record.process)];
}

export function getWrittenFileKeys(record: PicketRecord): CorrelationKey[] {
  return record.file && record.file.type !== 'dir' ? [createFileKey(record, record.file.path)] : [];
}

/** Keys for interpreter and wrapper ancestors: one script's commands correlate, a service manager's children do not. */
function getScriptAncestorKeys(process: ProcessFields, ancestry: ProcessAncestry): CorrelationKey[] {
  const ancestors = ancestry.getLineage(process).slice(1);
  const endIndex = ancestors.findIndex(({ name }) => !isInterpreter(name) && !isWrapper(name));
  return ancestors
    .slice(0, endIndex < 0 ? undefined : endIndex)
    .map(({ id }) => ({ key: getProcessKey(id), ttlMs: CORRELATION_WINDOW_MS }));
}

function getLocationKeys(alert: Alert): CorrelationKey[] {
  const { process, file, registry, source, event } = alert;
  // The parent path links the levels of a tree that is created or removed at once. `uid` separates users.
  if (file)
    return [file.path, file.path.replace(/[\\/][^\\/]*$/, '')].map((path) =>
      createHostKey(alert, `${event.category} ${file.uid} ${path}`, BURST_WINDOW_MS),
    );
  if (process) return [];
  return [
    createHostKey(
      alert,
      source?.ip ?? registry?.path ?? event.action,
      source ? CORRELATION_WINDOW_MS : BURST_WINDOW_MS,
    ),
  ];
}

function getDefaultKeys(alert: Alert, ancestry: ProcessAncestry): CorrelationKeyGroups {
  const { process, rule, event, picket, user } = alert;
  const subject = getWrittenFileKeys(alert);
  const location = getLocationKeys(alert);
  if (!process) return { process: [], execution: [], repetition: [], subject, location, related: subject };
  const isFileAlert = event.category === 'file';
  const repetitionKey = `${rule?.id ?? picket.detector} ${user?.name} ${process.name} ${process.parent?.name}`;
  return {
    // A file alert's process key is not persistent: the writer may be a long-lived editor or shell.
    process: [{ key: getProcessKey(process.entity_id), ttlMs: CORRELATION_WINDOW_MS, isPersistent: !isFileAlert }],
    execution: [
      ...getTemporaryExecutableKeys(alert),
      ...getArgumentKeys(alert, process),
      ...getScriptAncestorKeys(process, ancestry),
    ],
    repetition: isFileAlert ? [] : [createHostKey(alert, repetitionKey, CORRELATION_WINDOW_MS)],
    subject,
    location,
    related: [
      ...(process.executable ? [createFileKey(alert, process.executable)] : []),
      // The parent's start event may not have been observed.
      ...getScriptKeys(alert, process.parent),
      ...subject,
    ],
  };
}

/** Later alerts can match `registeredKeys`. `lookupKeys` find this alert's incident, in order of priority. */
export function getCorrelationKeys(
  alert: Alert,
  ancestry: ProcessAncestry,
): { registeredKeys: CorrelationKey[]; lookupKeys: string[] } {
  if (alert.picket.update) return { registeredKeys: [], lookupKeys: [] };
  const defaultKeys = getDefaultKeys(alert, ancestry);
  const { process, execution, repetition, subject, location, related } = {
    ...defaultKeys,
    ...getKeyHooks(alert.picket.detector).getCorrelationKeys?.(alert, defaultKeys),
  };
  const registeredKeys = [...process, ...execution, ...repetition, ...subject, ...location];
  const lineageKeys = alert.process ? ancestry.getLineage(alert.process).map(({ id }) => getProcessKey(id)) : [];
  return { registeredKeys, lookupKeys: [...lineageKeys, ...[...registeredKeys, ...related].map(({ key }) => key)] };
}
