import { getBaseName } from '../../../../common/text.ts';
import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitLines, splitPowerShellLines } from './lines.ts';
import { createCommandFact, decodeWindowsText, POWERSHELL_SCRIPT, type SourceFile } from './parser.ts';

const BATCH_COMMENT = /^(@?rem(\s|$)|::|@echo off\s*$)/i;
const SCRIPT_COMMENTS = new Map([
  ['bat', BATCH_COMMENT],
  ['cmd', BATCH_COMMENT],
  ['vbs', /^(rem(\s|$)|')/i],
  ['js', /^\/\//],
]);

export function parseStartupFile({ path, content }: SourceFile): PersistenceFact[] {
  if (/^desktop\.ini$/i.test(getBaseName(path))) return [];
  const text = decodeWindowsText(content, 'latin1');
  // A shortcut holds its target's path as plain text.
  const target = /\.lnk$/i.test(path) ? /[a-z]:\\[ -~]{3,259}/i.exec(text)?.[0] : undefined;
  const comment = SCRIPT_COMMENTS.get(path.slice(path.lastIndexOf('.') + 1).toLowerCase());
  const lines = POWERSHELL_SCRIPT.test(path) ? splitPowerShellLines(text) : comment ? splitLines(text, comment) : [];
  return [target ?? path, ...lines].map((command) => createCommandFact('login', command));
}
