// The ids in this file were computed by release 263b46a.
import { beforeAll, expect, test, vi } from 'vitest';
import type { FileEntry } from '../../../electron/agent/core/file-entry.ts';
import { computeLegacyEntryId, parseLegacyEntry } from '../../../electron/agent/core/legacy-sentences.ts';
import { createFileEvent } from '../../../electron/agent/sensors/file/file-events.ts';
import {
  computeEntryId,
  parsePersistenceEntries,
  PERSISTENCE_PARSER_VERSION,
} from '../../../electron/agent/sensors/persistence/entries.ts';
import { loadMarkupParsers } from '../../../electron/agent/sensors/persistence/parsers/markup.ts';
import { PersistenceSensor } from '../../../electron/agent/sensors/persistence/persistence-sensor.ts';
import { StateStore } from '../../../electron/agent/store/state-store.ts';
import {
  createPersistenceEntry,
  serializeFact,
  type PersistenceKind,
} from '../../../electron/protocol/events/persistence.ts';
import type { PicketRecord } from '../../../electron/protocol/events/record.ts';
import { openStore } from '../../support/store.ts';

const RELEASED_FILES: [kind: PersistenceKind, path: string, content: string, ids: string[]][] = [
  [
    'launchd',
    '/L/a.plist',
    '<plist><dict><key>ProgramArguments</key><array><string>/bin/a</string><string>-b</string></array></dict></plist>',
    ['YVZ1eYYpnfZqd3do'],
  ],
  [
    'task',
    'C:\\T\\a',
    '<Task><Actions><Exec><Command>C:\\a.exe</Command><Arguments>/q</Arguments></Exec><ComHandler><ClassId>{1}</ClassId></ComHandler></Actions></Task>',
    ['kIsNpJVnmjUyPFco', 'LTRizktjiGOQ8b+Y'],
  ],
  ['startup-folder', 'C:\\S\\a.bat', 'run $& {name}\r\n', ['QwCoReIN67WIXy+H', 'pQRbJg1pjsdk2UUc']],
  ['cron', '/etc/crontab', 'PATH=/bin\n0 3 * * * root /opt/a\n', ['uFjx6fA6XQKACZTM', 'sYbjCp8Pw8/imAK1']],
  ['script', '/etc/rc.local', '/opt/a\n', ['FXgUFmcP0/Cf3Krr']],
  ['shell', '/h/.bashrc', '/opt/a\n', ['dfxkZKZs9E/7T4UC']],
  [
    'unit',
    '/u/a.service',
    'Environment=LD_PRELOAD=/a.so\nExecStart=-/a\nOnCalendar=daily\n',
    ['5bsqlYF84juX9q4R', '5O/slqKcWAFXlH2L', 'kEIypTGwxm7Dp43J'],
  ],
  ['autostart', '/a/a.desktop', '[Desktop Entry]\nExec=/a\n', ['1IZNhR7SLYRVCaKR']],
  [
    'ssh-key',
    '/h/authorized_keys',
    'ssh-rsa AAAA\nssh-rsa AAAB a@b\ncommand="/a" ssh-rsa AAAC\ncommand="/a" ssh-rsa AAAD a@b\n',
    ['2MJT2hwGJ03eLSWL', 'isKRYMt8E66DTQkU', 't9ceJgYx9PbpNJb3', '+wb8NCRwzjyjvUF2'],
  ],
  ['preload', '/etc/ld.so.preload', '/a.so\n', ['aTsZWQEdABIS9Qjl']],
  [
    'account',
    '/etc/passwd',
    'a:x:0:0:::\nb:hash:1:1:::\nc::2:2:::\nd:x:3:3:::/bin/false\ne:x:4:4:::\n',
    ['UPzBhxeSLqOqU6yO', 'eTFpPX8KP4r0CPUU', 'BLYsFblz6lJqQvSZ', '4MnmeXqzXTD/bKz9', 'pi6kweIKDDQO58/V'],
  ],
  ['group', '/etc/group', 'sudo:x:27:a,b\n', ['DbjnuUSWeCCc7QH0', 'DYsBmDq/lAYXPlM+']],
  ['sudoers', '/etc/sudoers', 'a ALL=(ALL) NOPASSWD: ALL\n', ['FOR9YlV99bTzP3Ls']],
];
const RELEASED_REGISTRY_STATE = ['HgCAZboPhVUgTW55,LvTUht+M2VCt2gkL,QVEYgjnyURMrDlLt '];

beforeAll(() => loadMarkupParsers([{ persistence: 'launchd' }]));

/** The entries that are reported when a file whose baseline has the released `ids` now has `content`. */
function listReportedEntries(kind: PersistenceKind, path: string, content: string, ids: string[]) {
  const facts = parsePersistenceEntries(kind, path, Buffer.from(content));
  const before = {
    type: 'file',
    size: 1,
    mode: 0o644,
    uid: 0,
    gid: 0,
    scrutiny: kind,
    sha256: 'a',
    entries: ids,
  } as FileEntry;
  const after = {
    ...before,
    sha256: 'b',
    entries: facts.map((fact) => computeEntryId(fact, 'b')),
    parserVersion: PERSISTENCE_PARSER_VERSION,
  };
  const policy = { integrity: false, persistence: kind };
  const event = createFileEvent(
    { path, policy, before, after, findings: { persistenceEntries: facts }, preexisting: false },
    () => undefined,
  );
  expect(event!.picket!.change_codes).toEqual(['content']);
  return event!.picket!.persistence?.entries ?? [];
}

test.each(RELEASED_FILES)(
  'a %s file that changed during the upgrade reports only its new entries',
  (kind, path, content, ids) => {
    const facts = parsePersistenceEntries(kind, path, Buffer.from(content));
    expect(facts.map((fact) => computeLegacyEntryId(fact))).toEqual(ids);
    expect(listReportedEntries(kind, path, content, ids)).toEqual([]);
    expect(listReportedEntries(kind, path, content, ids.slice(0, -1))).toMatchObject([facts.at(-1)!]);
  },
);

test.each(RELEASED_FILES)(
  'the sentences of a %s file parse to the fields that they were rendered from',
  (kind, path, content) => {
    const facts = parsePersistenceEntries(kind, path, Buffer.from(content));
    expect(facts.map((fact) => serializeFact(parseLegacyEntry(createPersistenceEntry(fact).text)))).toEqual(
      facts.map(serializeFact),
    );
  },
);

test('rewording a sentence changes no id, and changing a field does', () => {
  const [fact] = parsePersistenceEntries('cron', '/etc/crontab', Buffer.from('0 3 * * * root /opt/a'));
  const rewordedEntry = { ...createPersistenceEntry(fact), text: 'Reworded' };
  expect(serializeFact(rewordedEntry)).toBe('command trigger=cron schedule="0 3 * * *" user=root command: /opt/a');
  expect(computeEntryId(rewordedEntry)).toBe(computeEntryId(fact));
  expect(computeLegacyEntryId(rewordedEntry)).toBe(RELEASED_FILES.find(([kind]) => kind === 'cron')![3][1]);
  const variants = [{}, { user: 'ann' }, { schedule: '@daily' }, { command: '/opt/b' }, { location: '/etc/cron.d/a' }];
  expect(new Set(variants.map((variant) => computeEntryId({ ...fact, ...variant }))).size).toBe(variants.length);
});

test('the released registry state reports only a value added during the upgrade, and is replaced', async () => {
  const currentVersionKey = 'HKLM\\Software\\Microsoft\\Windows\\CurrentVersion';
  const servicesKey = 'HKLM\\SYSTEM\\CurrentControlSet\\Services';
  const values: Record<string, Record<string, string>> = {
    [`${currentVersionKey}\\Run`]: { Chat: 'C:\\chat.exe', Added: 'C:\\added.exe' },
    [`${currentVersionKey}\\RunOnce`]: { Setup: 'C:\\setup.exe' },
    [`${servicesKey}\\Sync`]: { ImagePath: 'C:\\sync.exe' },
  };
  const registry = {
    listSubkeys: (key: string) => (key === servicesKey ? ['Sync'] : []),
    readStringValues: (key: string) => new Map(Object.entries(values[key] ?? {})),
  };
  const state = new StateStore(openStore().database);
  state.set('registry', RELEASED_REGISTRY_STATE);
  const events: PicketRecord[] = [];
  const recordEvents = (newEvents: PicketRecord[], onTransaction?: () => void) => {
    events.push(...newEvents);
    onTransaction?.();
  };
  for (let startCount = 0; startCount < 2; startCount++) {
    const sensor = new PersistenceSensor(
      vi.fn<() => never>(),
      state,
      { recordEvents, notifyStatusChange() {} },
      registry,
    );
    await expect.poll(() => sensor.heartbeatCount).toBeGreaterThan(0);
    await sensor.stop();
  }
  expect(events.map(({ picket }) => picket!.persistence!.entries[0].text)).toEqual([
    'At each login, this will run: C:\\added.exe',
  ]);
  expect(
    state
      .get('registry')![0]
      .trim()
      .split(',')
      .map((id) => id.length),
  ).toEqual([22, 22, 22, 22]);
});
