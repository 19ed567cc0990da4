import { getBaseName } from '../../../../common/text.ts';
import type { PersistenceFact } from '../../../../protocol/events/persistence.ts';
import { splitLines } from './lines.ts';
import { createCommandFact, type SourceFile } from './parser.ts';

function parseCronLine(line: string, path: string): PersistenceFact[] {
  const [, schedule, remainder] = /^(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.*)/s.exec(line) ?? [];
  if (remainder === undefined)
    return /^(MAILTO|MAILFROM|CRON_TZ)\s*=/.test(line) ? [] : [{ type: 'cron-variable', command: line }];
  // A system crontab has a user field before the command. A user's crontab is named after the user.
  const [, user = getBaseName(path), command = remainder] =
    (path.includes('/etc/') && /^(\S+)\s+(.*)/s.exec(remainder)) || [];
  return [{ ...createCommandFact('cron', command), schedule, user }];
}

export function parseCrontab({ text, path }: SourceFile): PersistenceFact[] {
  return splitLines(text).flatMap((line) => parseCronLine(line, path));
}
