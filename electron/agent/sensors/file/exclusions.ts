// Tests whether an exclude pattern matches an entire watch root.
import { homedir } from 'node:os';
import { isAbsolute, normalize, sep } from 'node:path';
import { joinChildPath, isWithinDirectory } from '../../../instance/raw-path.ts';

/** A pattern that matches one of these arbitrary names is assumed to match every name in the directory. */
const PROBE_NAMES = ['q7zx0picket', 'q7zx0picket.w9k'];

export function excludesEntireRoot(matchesPath: (path: string) => boolean, rootPath: string): boolean {
  return matchesPath(rootPath) || PROBE_NAMES.some((name) => matchesPath(joinChildPath(rootPath, name)));
}

/** Whether `pattern` literally names `rootPath`, or a specific ancestor such as another user's home. */
export function isExplicitRootPattern(pattern: string, rootPath: string): boolean {
  const literalPath = normalize(pattern.replace(/^\*\*[\\/]|([\\/]\*{0,2})+$/g, ''));
  if (!isAbsolute(literalPath)) return rootPath.endsWith(sep + literalPath);
  const isSpecific = literalPath.split(sep).length > 2 && !isWithinDirectory(literalPath, homedir());
  return literalPath === rootPath || (isSpecific && isWithinDirectory(literalPath, rootPath));
}
