// Parses each kind of persistence file into the commands that it runs or the access that it grants.
import { hash } from 'node:crypto';
import {
  serializeFact,
  type LocatedFact,
  type PersistenceFact,
  type PersistenceKind,
} from '../../../protocol/events/persistence.ts';
import { parseAuthorizedKeys } from './parsers/authorized-keys.ts';
import { parseCrontab } from './parsers/cron.ts';
import { parseDesktopEntry } from './parsers/desktop-entry.ts';
import { parseGroups } from './parsers/group.ts';
import { parseLaunchdJob } from './parsers/launchd.ts';
import type { SourceFile } from './parsers/parser.ts';
import { parsePasswd } from './parsers/passwd.ts';
import { parsePreloadList } from './parsers/preload.ts';
import { parseScheduledTask } from './parsers/scheduled-task.ts';
import { parseScript, parseShellProfile } from './parsers/shell.ts';
import { parseStartupFile } from './parsers/startup-directory.ts';
import { parseSudoers } from './parsers/sudoers.ts';
import { parseUnit } from './parsers/systemd-unit.ts';

/** Increment when the same content gives other entries. The baseline's entries are then parsed again, and not reported. */
export const PERSISTENCE_PARSER_VERSION = 2;

/** Suffixes of editor and installer backup files, which the programs that read these directories ignore. */
const IGNORED_SUFFIX_PATTERN = /(~|\.sw[a-z]|\.dpkg-\w+|\.rpm(new|save))$/;

const PARSERS: Record<Exclude<PersistenceKind, 'run-key' | 'service'>, (file: SourceFile) => PersistenceFact[]> = {
  cron: parseCrontab,
  script: parseScript,
  shell: parseShellProfile,
  unit: parseUnit,
  autostart: parseDesktopEntry,
  'ssh-key': parseAuthorizedKeys,
  preload: parsePreloadList,
  account: parsePasswd,
  group: parseGroups,
  sudoers: parseSudoers,
  launchd: parseLaunchdJob,
  task: parseScheduledTask,
  'startup-folder': parseStartupFile,
};

function parseFile(kind: PersistenceKind, path: string, content: Buffer | undefined): PersistenceFact[] {
  if (['cron', 'script', 'shell', 'unit'].includes(kind) && IGNORED_SUFFIX_PATTERN.test(path)) return [];
  // A file in the Startup directory runs whatever its content.
  if (!content && kind !== 'startup-folder') return [{ type: 'unparsed' }];
  content ??= Buffer.alloc(0);
  return PARSERS[kind as keyof typeof PARSERS]({ path, content, text: new TextDecoder().decode(content) });
}

/** Returns the enabled entries. `content` is absent for a file that is too large to read. */
export function parsePersistenceEntries(
  kind: PersistenceKind,
  path: string,
  content: Buffer | undefined,
): LocatedFact[] {
  return parseFile(kind, path, content)
    .filter(({ enabled = true }) => enabled)
    .map((fact) => ({ kind, location: path, ...fact }));
}

/** A digest, because a field may hold a secret. An `unparsed` entry has no fields, so `contentId` identifies it. */
export function computeEntryId(fact: LocatedFact, contentId = ''): string {
  const identity = [fact.kind, fact.location, serializeFact(fact), fact.type === 'unparsed' ? contentId : ''];
  return hash('sha256', JSON.stringify(identity), 'base64').slice(0, 22);
}
