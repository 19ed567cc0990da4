import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitPowerShellLines, splitShellLines } from './lines.ts';
import { createCommandFact, decodeWindowsText, POWERSHELL_SCRIPT, type SourceFile } from './parser.ts';

export function parseScript({ text, path }: SourceFile): PersistenceFact[] {
  const isBinary = text.includes('\0');
  // A shell skips NUL bytes, so a script that contains one still runs.
  const lines = isBinary && !text.startsWith('#!') ? [] : splitShellLines(text.replaceAll('\0', ''));
  return [...(isBinary ? [path] : []), ...lines].map((line) => createCommandFact('boot-or-schedule', line));
}

export function parseShellProfile({ text, path, content }: SourceFile): PersistenceFact[] {
  const lines = POWERSHELL_SCRIPT.test(path)
    ? splitPowerShellLines(decodeWindowsText(content, 'utf8'))
    : splitShellLines(text);
  return lines.map((line) => createCommandFact('shell', line));
}
