import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitLines } from './lines.ts';
import type { SourceFile } from './parser.ts';

function parsePasswdLine(line: string): PersistenceFact {
  const [user, password, uid = '', , , , shell = ''] = line.split(':');
  if (/^\s*[+-]?0+$/.test(uid) && user !== 'root') return { type: 'root-account', user, weight: 'grave' };
  if (password !== 'x' && password !== '*' && password !== '!')
    return { type: password ? 'unshadowed-account' : 'passwordless-account', user, weight: 'grave' };
  if (/\/(nologin|false|sync|halt|shutdown)$/.test(shell)) return { type: 'service-account', user, weight: 'routine' };
  return { type: 'login-account', user, value: shell || '/bin/sh' };
}

export function parsePasswd({ text }: SourceFile): PersistenceFact[] {
  return splitLines(text, /^[#+-]/).map(parsePasswdLine);
}
