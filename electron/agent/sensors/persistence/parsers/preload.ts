import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import type { SourceFile } from './parser.ts';

export function parsePreloadList({ text }: SourceFile): PersistenceFact[] {
  return text
    .replace(/#[^\n]*/g, '')
    .split(/[\s:]+/)
    .filter(Boolean)
    .map((library) => ({ type: 'preload', value: library, weight: 'grave' }));
}
