import { createHash } from 'node:crypto';
import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitLines } from './lines.ts';
import type { SourceFile } from './parser.ts';

const SSH_KEY = /^(?:((?:"(?:\\"|\\(?!")|[^"\\])*"|[^\s"])+)\s+)??(?:sk-|ssh-|ecdsa-)\S+\s+(\S+)\s*(.*)/s;

function parseSshKeyLine(line: string): PersistenceFact {
  const [, options = '', key, comment] = SSH_KEY.exec(line) ?? [];
  const digest = createHash('sha256')
    .update(Buffer.from(key ?? line, 'base64'))
    .digest('base64')
    .replace(/=+$/, '');
  const command = /command="((?:\\"|[^"])*)"/i.exec(options)?.[1];
  return { type: 'ssh-key', fingerprint: `SHA256:${digest}`, value: comment || undefined, command };
}

export function parseAuthorizedKeys({ text }: SourceFile): PersistenceFact[] {
  return splitLines(text).map(parseSshKeyLine);
}
