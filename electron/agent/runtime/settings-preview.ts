import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Instance } from '../../instance/paths.ts';
import type { SettingChanges } from '../../protocol/settings.ts';
import { createScope } from '../sensors/file/scope.ts';
import { BaselineStore } from '../store/baseline-store.ts';
import type { Database } from '../store/database.ts';
import { readConfig, resolveConfig } from '../config/config.ts';
import { prepareChanges } from '../config/settings.ts';

/** The number of baseline entries that `changes` would take out of scope, and so delete. */
export async function countDroppedEntries(
  instance: Instance,
  database: Database,
  changes: SettingChanges,
): Promise<number> {
  const { content, policy } = prepareChanges(instance, changes);
  const scope = createScope(resolveConfig(content, policy, instance), instance);
  const currentScope = createScope(resolveConfig(readConfig(instance), policy, instance), instance);
  let entryCount = 0;
  for (const page of new BaselineStore(database).iteratePathPages()) {
    entryCount += page.filter((path) => !scope.isMonitored(path) && currentScope.isMonitored(path)).length;
    await yieldToEvents();
  }
  return entryCount;
}
