// What a Settings page reads and changes.
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Instance } from '../../instance/paths.ts';
import { tryOrUndefined, describeError, UserError } from '../../common/errors.ts';
import type { Destination, SettingChanges, SettingKey, Settings } from '../../protocol/settings.ts';
import { computeEffectiveSettings, readConfigText } from './config.ts';
import { editConfig } from './edit.ts';
import { readConfigOrLastGood } from './last-good-config.ts';
import { getHostInfo } from './host-info.ts';
import { parseConfig, type ConfigContent } from './parse.ts';
import { loadPolicyOrNone } from './policy.ts';
import { replaceTextFile } from './text-file.ts';
import { SETTING_KEYS, getSettingValues } from './values.ts';

/** Many services put a webhook's secret in its path. */
export function omitSecrets(destination: Destination): Destination {
  return destination.type === 'webhook' && destination.url
    ? { ...destination, url: new URL(destination.url).origin }
    : destination;
}

export function readSettings(instance: Instance): Settings {
  const { content, problem } = readConfigOrLastGood(instance);
  const { values, ...otherFields } = computeEffectiveSettings(
    content,
    loadPolicyOrNone(instance).content,
    getHostInfo(),
  );
  return { ...otherFields, problem, values: { ...values, 'forward.to': values['forward.to'].map(omitSecrets) } };
}

/** Preserves the file's BOM and line endings. */
function writeConfigText(path: string, text: string): void {
  const previousText = tryOrUndefined(() => readFileSync(path, 'utf8')) ?? '';
  const byteOrderMark = previousText.startsWith('\ufeff') ? '\ufeff' : '';
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceTextFile(path, byteOrderMark + (previousText.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text));
}

function toChangeError(error: unknown): UserError {
  return new UserError(`The settings were not changed: ${describeError(error).replace(/\.$/, '')}.`);
}

/** Validates `changes`, and returns the configuration as it would be after them. Writes nothing. */
export function prepareChanges(
  instance: Instance,
  changes: SettingChanges,
): { text: string; isChanged: boolean; content: ConfigContent; policy: ConfigContent } {
  const text = readConfigText(instance);
  const userConfig = parseConfig(text, instance.config);
  const policy = loadPolicyOrNone(instance).content;
  const { values, locked: lockedKeys } = computeEffectiveSettings(userConfig, policy, getHostInfo());
  for (const key of Object.keys(changes) as SettingKey[]) {
    if (!SETTING_KEYS.includes(key)) throw new UserError(`There is no setting "${key}".`);
    if (lockedKeys.includes(key)) throw new UserError(`"${key}" is set by your administrator's policy.`);
    // `readSettings` omits its secrets, so writing the value back would lose them.
    if (key === 'forward.to') throw new UserError(`Change "${key}" in ${instance.config}.`);
  }
  // Setting `files.watch` disables the default exclusions, so copy them: adding a directory must not drop them.
  const keepsExcludes =
    changes['files.watch'] && !getSettingValues(userConfig)['files.watch'] && !lockedKeys.includes('files.exclude');
  const allChanges = keepsExcludes ? { 'files.exclude': values['files.exclude'], ...changes } : changes;
  try {
    const editedText = editConfig(text, allChanges);
    return {
      text: editedText,
      isChanged: editedText !== text,
      content: parseConfig(editedText, instance.config),
      policy,
    };
  } catch (error) {
    throw toChangeError(error);
  }
}

/** Makes all of the changes to the configuration file, or none. */
export function changeSettings(instance: Instance, changes: SettingChanges): void {
  const { text, isChanged } = prepareChanges(instance, changes);
  try {
    if (isChanged) writeConfigText(instance.config, text);
  } catch (error) {
    throw toChangeError(error);
  }
}
