import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitUnitLines } from './lines.ts';
import { createCommandFact, type SourceFile } from './parser.ts';

export function parseUnit({ text }: SourceFile): PersistenceFact[] {
  return splitUnitLines(text).flatMap((line): PersistenceFact[] => {
    const [, key = '', value] = /^(\w+)\s*=\s*(.+)/s.exec(line) ?? [];
    if (value === undefined) return [];
    if (/^Exec(Start|Stop|Reload|Condition)/.test(key))
      return [createCommandFact('unit', value.replace(/^[-@:+!]+/, ''))];
    if (/^On(Calendar|\w+Sec)$/.test(key)) return [{ type: 'timer', value: line }];
    return key === 'Environment' && /\bLD_(PRELOAD|AUDIT)=/.test(value)
      ? [{ type: 'unit-library', command: value }]
      : [];
  });
}
