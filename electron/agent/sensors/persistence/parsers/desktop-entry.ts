import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitLines } from './lines.ts';
import { addUnparsedFallback, createCommandFact, type SourceFile } from './parser.ts';

/** Returns the values of `key` in the main group. Other groups, such as a menu's actions, do not run at login. */
function getDesktopValues(desktopFile: string, key: string): string[] {
  let group = '';
  return splitLines(desktopFile).flatMap((line) => {
    if (line.startsWith('[')) group = line;
    const [, name, value = ''] = /^(\w+)\s*=\s*(.*)/s.exec(line) ?? [];
    return group === '[Desktop Entry]' && name === key ? value : [];
  });
}

export function parseDesktopEntry({ text, path }: SourceFile): PersistenceFact[] {
  if (!path.endsWith('.desktop')) return [];
  const enabled = getDesktopValues(text, 'Hidden').at(-1) !== 'true';
  const facts = getDesktopValues(text, 'Exec')
    .filter(Boolean)
    .map((command) => createCommandFact('login', command));
  return addUnparsedFallback(facts).map((fact) => ({ ...fact, enabled }));
}
