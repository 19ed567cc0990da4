import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitShellLines } from './lines.ts';
import type { SourceFile } from './parser.ts';

/** `#include` is a directive and `#1000` a user. */
const COMMENT = /^#(?!include(dir)?\s|\d)/;

export function parseSudoers({ text }: SourceFile): PersistenceFact[] {
  return splitShellLines(text, COMMENT).map((line) => ({ type: 'sudo-rule', value: line }));
}
