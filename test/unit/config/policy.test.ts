import {
  chmodSync,
  chownSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ConfigFiles } from '../../../electron/agent/config/config-files.ts';
import { loadConfig } from '../../../electron/agent/config/config.ts';
import { editConfig } from '../../../electron/agent/config/edit.ts';
import { parseConfig } from '../../../electron/agent/config/parse.ts';
import { changeSettings, readSettings } from '../../../electron/agent/config/settings.ts';
import { getSettingValues } from '../../../electron/agent/config/values.ts';
import { locateInstance } from '../../../electron/instance/paths.ts';
import { findUnprivilegedWriterSid } from '../../../native/windows/security/file-security.ts';
import { formatSid } from '../../../native/windows/system.ts';
import { createTemporaryDirectory } from '../../support/temporary-directory.ts';
import { isRoot } from '../../support/sandbox.ts';

function createInstance(config?: string, policy?: string) {
  const root = createTemporaryDirectory();
  const instance = { ...locateInstance({ data: join(root, 'data') }), policy: join(root, 'etc', 'policy.yaml') };
  for (const directory of ['data', 'etc']) mkdirSync(join(root, directory), { mode: 0o755 });
  if (config !== undefined) writeFileSync(instance.config, config);
  if (policy !== undefined) writeFileSync(instance.policy, policy, { mode: 0o644 });
  return instance;
}

const USER_CONFIG = 'processes:\n  enabled: false\n  under: 7\n';
const POLICY = 'processes:\n  enabled: true\nallow:\n  pause: false\n';
const MANAGED_SETTINGS = { processes: { enabled: true, under: 7 }, allow: { pause: false, exceptions: true } };

describe.runIf(isRoot)('a managed policy', () => {
  test('overrides and locks the keys that it sets, and no others', () => {
    const instance = createInstance(USER_CONFIG, POLICY);
    expect(loadConfig(instance)).toMatchObject(MANAGED_SETTINGS);
    expect(readSettings(instance).locked).toEqual(['processes.enabled']);
    expect(() => changeSettings(instance, { 'retention.days': 5, 'processes.enabled': null })).toThrow(/policy/);
    expect(readFileSync(instance.config, 'utf8')).toBe(USER_CONFIG);
  });

  test('resolves relative paths against its own directory', () => {
    const instance = createInstance('logins: {file: a.log}', 'files: {watch: [b, ~/c]}');
    const { logins, files } = loadConfig(instance);
    expect([logins.file, files.watch[0].path, files.watch[1].path]).toEqual([
      join(instance.data, 'a.log'),
      join(dirname(instance.policy), 'b'),
      join(homedir(), 'c'),
    ]);
  });

  test.each<[string, (policy: string) => void]>([
    ['belongs to a user', (policy) => chownSync(policy, 1000, 1000)],
    ['its group can write', (policy) => chmodSync(policy, 0o664)],
    ["is in a user's directory", (policy) => chownSync(dirname(policy), 1000, 1000)],
    ['is below a world-writable directory', (policy) => chmodSync(join(policy, '../..'), 0o777)],
    [
      "is a link into a user's directory",
      (policy) => {
        const userDirectory = createTemporaryDirectory();
        writeFileSync(join(userDirectory, 'real'), POLICY, { mode: 0o644 });
        chownSync(userDirectory, 1000, 1000);
        rmSync(policy);
        symlinkSync(join(userDirectory, 'real'), policy);
      },
    ],
  ])('that %s is not trusted', (_name, weakenPermissions) => {
    const instance = createInstance(USER_CONFIG, POLICY);
    weakenPermissions(instance.policy);
    const files = new ConfigFiles(instance);
    expect(files.reloadFiles()).toMatchObject([{ event: { action: 'config-rejected' } }]);
    expect([files.getConfig().processes.enabled, files.problems]).toEqual([
      false,
      [expect.stringContaining('not trusted')],
    ]);
  });

  test.each<[string, (policy: string) => void]>([
    ['a mistake', (policy) => writeFileSync(policy, 'procesess: {}')],
    ['a key without its value', (policy) => writeFileSync(policy, POLICY.replace('false', ''))],
    ['nothing in it', (policy) => writeFileSync(policy, '')],
    ['UTF-16', (policy) => writeFileSync(policy, `\ufeff${POLICY}`, 'utf16le')],
    ['loose permissions', (policy) => chmodSync(policy, 0o666)],
  ])('with %s unlocks nothing, live or after a restart', (_name, corruptPolicy) => {
    const instance = createInstance(USER_CONFIG, POLICY);
    const files = new ConfigFiles(instance);
    files.reloadFiles();
    corruptPolicy(instance.policy);
    expect([files.reloadFiles().length, files.reloadFiles().length]).toEqual([1, 0]);
    expect([files.getConfig(), new ConfigFiles(instance).getConfig()]).toMatchObject([
      MANAGED_SETTINGS,
      MANAGED_SETTINGS,
    ]);
    expect(() => changeSettings(instance, { 'processes.enabled': false })).toThrow(/policy/);
  });

  test('that was never valid is an error with its line', () => {
    expect(() => loadConfig(createInstance(USER_CONFIG, '\nallow:\n  pause: never'))).toThrow(
      /policy.yaml, line 3: "allow.pause"/,
    );
  });

  test('that was never valid does not stop monitoring, and is reported', () => {
    const instance = createInstance(USER_CONFIG, 'allow:\n  pause: never');
    const files = new ConfigFiles(instance);
    expect(files.reloadFiles()).toMatchObject([{ event: { action: 'config-rejected' } }]);
    expect(files.problems).toEqual([expect.stringMatching(/line 2.*No policy is in force/)]);
    expect([files.getConfig().processes.under, readSettings(instance).locked]).toEqual([7, []]);
  });

  test('applies while the configuration is broken, and ends when it is removed', () => {
    const instance = createInstance(USER_CONFIG);
    const files = new ConfigFiles(instance);
    const { digest } = files.getConfig();
    writeFileSync(instance.config, 'nonsense');
    writeFileSync(instance.policy, POLICY, { mode: 0o644 });
    expect(files.reloadFiles().map(({ event }) => event.action)).toEqual(['config-rejected', 'policy-changed']);
    expect(files.getConfig()).toMatchObject({ ...MANAGED_SETTINGS, digest });
    rmSync(instance.policy);
    expect(files.reloadFiles().map(({ event }) => event.action)).toEqual(['policy-changed']);
    expect(files.getConfig()).toMatchObject({ processes: { enabled: false }, allow: { pause: true } });
  });
});

test('a configuration cannot grant what a policy does', () => {
  expect(() => loadConfig(createInstance('allow: {pause: true}'))).toThrow('unknown key "allow"');
});

test.each([
  'forward:\n  to:\n    - {type: webhook, url: "https://me:hunter2@example.com"}',
  'forward:\n  to:\n    - {type: webhook, url: "https://example.com/?token=hunter2"}',
  'forward:\n  to:\n    - {type: opensearch, url: "https://example.com", password: hunter2}',
  'proxy:\n  url: "http://me:hunter2@example.com',
  'proxy:\n\turl: http://me:hunter2@example.com',
])('a secret is refused and not repeated: %j', (text) => {
  expect(() => parseConfig(text, 'c.yaml')).toThrow(/^c.yaml, line (?!.*hunter2)/);
});

describe('settings', () => {
  const CONFIG_TEXT = `# Mine
files:
    watch:                 # what matters
        # The inbox
        - ~/Inbox
        - path: /srv       # served
          integrity: true
    exclude: ['*.log', "*.tmp"]

retention:
    days: 30   # audit wants a month
learning: # later
`;

  test.each([
    ['LF', (text: string) => text],
    ['CRLF and a BOM', (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ])('a change keeps comments and layout, with %s', (_name, encodeText) => {
    const instance = createInstance(encodeText(CONFIG_TEXT));
    const watchRoots = readSettings(instance).values['files.watch'];
    changeSettings(instance, {
      'files.watch': [...watchRoots, { path: '/opt', integrity: false }],
      'retention.days': 60,
      'response.suspend': true,
    });
    const expected = CONFIG_TEXT.replace('    exclude', '        - /opt\n    exclude').replace('30', '60');
    expect(readFileSync(instance.config, 'utf8')).toBe(encodeText(`${expected}response:\n    suspend: true\n`));
  });

  test('writing back the default watch roots changes nothing that is watched', () => {
    const instance = createInstance();
    const originalFiles = loadConfig(instance).files;
    changeSettings(instance, { 'files.watch': readSettings(instance).values['files.watch'] });
    expect(loadConfig(instance).files).toEqual(originalFiles);
  });

  test.each([{ 'retention.days': 0 }, { 'files.watch': 'x' }, { 'allow.pause': true }, { '__proto__.x': 1 }])(
    '%j is refused, and nothing is written',
    (changes) => {
      const instance = createInstance(CONFIG_TEXT);
      expect(() => changeSettings(instance, changes as object)).toThrow(Object.keys(changes)[0]);
      expect([readFileSync(instance.config, 'utf8'), readdirSync(instance.data)]).toEqual([
        CONFIG_TEXT,
        ['config.yaml'],
      ]);
    },
  );

  test.skipIf(process.platform === 'win32')('JSON stays JSON, a link a link, and the mode as it was', () => {
    const instance = createInstance();
    const targetPath = join(createTemporaryDirectory(), 'real.json');
    writeFileSync(targetPath, '{"retention": {"days": 3}}', { mode: 0o640 });
    symlinkSync(targetPath, instance.config);
    changeSettings(instance, { 'retention.days': null, 'rules.disabled': ['a'] });
    expect(JSON.parse(readFileSync(targetPath, 'utf8'))).toEqual({ rules: { disabled: ['a'] } });
    expect([lstatSync(instance.config).isSymbolicLink(), statSync(targetPath).mode & 0o777]).toEqual([true, 0o640]);
  });

  test("a webhook's path is not shown", () => {
    const instance = createInstance('forward: {to: [{type: webhook, url: "https://example.com/hooks/hunter2"}]}');
    expect(readSettings(instance).values['forward.to']).toEqual([{ type: 'webhook', url: 'https://example.com' }]);
  });

  test('any sequence of changes reads back as it was made', async () => {
    const stringList = fc.array(
      fc.oneof(fc.string({ minLength: 1 }), fc.constantFrom('true', '1', '*a', 'a\n  b', '# c', 'a:  b', 'a: b')),
      { maxLength: 3 },
    );
    const change = fc.record(
      {
        'files.exclude': fc.option(stringList),
        'scan.allow.paths': fc.option(stringList),
        'logins.file': fc.option(fc.constantFrom('1', 'null', 'a b')),
        'learning.days': fc.option(fc.nat(9)),
        'retention.days': fc.option(fc.integer({ min: 1, max: 99 })),
      },
      { requiredKeys: [] },
    );
    const initialText = fc.constantFrom(
      '',
      '# Only this\n',
      '---\n',
      '{}',
      'scan:\n  allow:\n',
      'files:\n  exclude:\n  - a\n',
      CONFIG_TEXT,
    );
    await fc.assert(
      fc.property(initialText, fc.array(change, { maxLength: 4 }), (text, changes) => {
        const expectedValues = Object.assign(getSettingValues(parseConfig(text, 'c')), ...changes);
        const editedText = changes.reduce((previousText, changeSet) => editConfig(previousText, changeSet), text);
        expect(getSettingValues(parseConfig(editedText, 'c'))).toEqual(
          Object.fromEntries(Object.entries(expectedValues).filter(([, value]) => value !== null)),
        );
      }),
      { numRuns: 200 },
    );
  });
});

// As Wine's ConvertStringSecurityDescriptorToSecurityDescriptor encodes each.
test.each([
  [
    'O:BAD:(A;;FA;;;SY)(A;;FR;;;BU)',
    'file',
    undefined,
    'AQAEgBQAAAAAAAAAAAAAACQAAAABAgAAAAAABSAAAAAgAgAAAgA0AAIAAAAAABQA/wEfAAEBAAAAAAAFEgAAAAAAGACJABIAAQIAAAAAAAUgAAAAIQIAAA==',
  ],
  [
    'O:BUD:(A;;FA;;;SY)',
    'file',
    'S-1-5-32-545',
    'AQAEgBQAAAAAAAAAAAAAACQAAAABAgAAAAAABSAAAAAhAgAAAgAcAAEAAAAAABQA/wEfAAEBAAAAAAAFEgAAAA==',
  ],
  [
    'O:SYD:(A;;FR;;;WD)(A;;FW;;;BU)',
    'file',
    'S-1-5-32-545',
    'AQAEgBQAAAAAAAAAAAAAACAAAAABAQAAAAAABRIAAAACADQAAgAAAAAAFACJABIAAQEAAAAAAAEAAAAAAAAYABYBEgABAgAAAAAABSAAAAAhAgAA',
  ],
  [
    'O:SYD:(A;OIIO;FA;;;BU)(D;;FA;;;WD)',
    'directory',
    undefined,
    'AQAEgBQAAAAAAAAAAAAAACAAAAABAQAAAAAABRIAAAACADQAAgAAAAAJGAD/AR8AAQIAAAAAAAUgAAAAIQIAAAEAFAD/AR8AAQEAAAAAAAEAAAAA',
  ],
  [
    'O:SYD:(A;;0x40;;;AU)',
    'directory',
    'S-1-5-11',
    'AQAEgBQAAAAAAAAAAAAAACAAAAABAQAAAAAABRIAAAACABwAAQAAAAAAFABAAAAAAQEAAAAAAAULAAAA',
  ],
  ['O:SY', 'file', 'S-1-1-0', 'AQAAgBQAAAAAAAAAAAAAAAAAAAABAQAAAAAABRIAAAA='],
] as const)('on Windows, %s on a %s is open to %s', (_text, kind, expectedSid, descriptor) => {
  const sid = findUnprivilegedWriterSid(Buffer.from(descriptor, 'base64'), kind);
  expect(sid && formatSid(sid)).toBe(expectedSid);
});
