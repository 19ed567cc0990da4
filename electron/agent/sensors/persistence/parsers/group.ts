import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitLines } from './lines.ts';
import type { SourceFile } from './parser.ts';

const ADMIN_GROUPS = ['root', 'sudo', 'wheel', 'admin', 'docker', 'lxd', 'disk', 'shadow'];

export function parseGroups({ text }: SourceFile): PersistenceFact[] {
  return splitLines(text).flatMap((line) => {
    const [name = '', , , members = ''] = line.split(':');
    const users = ADMIN_GROUPS.includes(name) ? members.split(',').filter(Boolean) : [];
    return users.map((user) => ({ type: 'group-member', user, value: name }));
  });
}
