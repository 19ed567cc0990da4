import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { createPathMatcher } from '../../instance/path-patterns.ts';
import type { SettingValues, WatchSetting } from '../../protocol/settings.ts';

const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, () => homedir());

/** The watch roots in which `files.exclude` leaves `fileName` monitored, with absolute paths. */
export function listWatchRoots(configPath: string, values: SettingValues, fileName = 'picket-test'): WatchSetting[] {
  const isExcluded = createPathMatcher(values['files.exclude'].map(expandHome));
  return values['files.watch']
    .map((root) => ({ ...root, path: resolve(dirname(configPath), expandHome(root.path)) }))
    .filter(({ path }) => !isExcluded(resolve(path, fileName)));
}
