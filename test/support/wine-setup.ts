// Copies Picket to C:\picket of a Wine prefix.
import { cpSync } from 'node:fs';
import { createWinePrefix, resolveDrivePath } from './wine.ts';

export function setup() {
  const removePrefix = createWinePrefix();
  cpSync(process.env.PICKET_WINDOWS_INPUTS!, resolveDrivePath('picket'), { recursive: true });
  for (const relativePath of ['dist', 'resources', 'package.json', 'node_modules/better-sqlite3'])
    cpSync(relativePath, resolveDrivePath('picket', relativePath), { recursive: true });
  return removePrefix;
}
