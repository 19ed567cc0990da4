import { existsSync, readFileSync } from 'node:fs';
import type { Instance } from '../../instance/paths.ts';
import type { Config } from '../config/config.ts';
import { createAllowList } from '../scanner/allow-list.ts';
import type { AllowList } from '../scanner/verdict.ts';

/** Reads the allow list that the service last published. It is empty if the service has never run. */
export function readSharedAllowList({ sharedAllowList: path }: Instance): AllowList {
  if (!existsSync(path)) return () => undefined;
  return createAllowList(JSON.parse(readFileSync(path, 'utf8')) as Config['scan']['allow']);
}
