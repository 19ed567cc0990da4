import { chownSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadConfig } from '../../../electron/agent/config/config.ts';
import { getDefaultWatchRoots } from '../../../electron/agent/config/default-watch-roots.ts';
import { parseConfig } from '../../../electron/agent/config/parse.ts';
import { getPersistenceWatchRoots } from '../../../electron/agent/config/persistence-watch-roots.ts';
import { Scope } from '../../../electron/agent/sensors/file/scope.ts';
import { locateInstance } from '../../../electron/instance/paths.ts';
import { UserError } from '../../../electron/common/errors.ts';
import { createTemporaryDirectory } from '../../support/temporary-directory.ts';
import { isRoot } from '../../support/sandbox.ts';

const EXAMPLE_CONFIG = `files:
  watch:
    - path: /etc
      integrity: true
    - ~/Downloads
  exclude: ["**/node_modules/**"]
processes:
  under: 1234
persistence:
  enabled: false
`;

function loadConfigContent(content: string | Buffer) {
  const dataDirectory = createTemporaryDirectory();
  writeFileSync(join(dataDirectory, 'config.yaml'), content);
  return loadConfig(locateInstance({ data: dataDirectory }));
}

test('reads the documented keys', () => {
  expect(loadConfigContent(EXAMPLE_CONFIG)).toMatchObject({
    files: {
      watch: [
        { path: resolve('/etc'), integrity: true },
        { path: join(homedir(), 'Downloads'), integrity: false },
      ],
    },
    processes: { enabled: true, under: 1234 },
  });
});

test.each([
  ['a BOM', `\ufeff${EXAMPLE_CONFIG}`],
  ['CRLF', EXAMPLE_CONFIG.replaceAll('\n', '\r\n')],
  ['CR', `# Mine\n${EXAMPLE_CONFIG}`.replaceAll('\n', '\r')],
  ['comments and blank lines', `# Mine\n\n${EXAMPLE_CONFIG}\n\n`],
])('%s changes nothing', (_name, text) => {
  expect(loadConfigContent(text)).toEqual(loadConfigContent(EXAMPLE_CONFIG));
});

test('an empty file and empty sections mean the defaults', () => {
  expect(loadConfigContent('files:\nprocesses:\n').files).toEqual(loadConfigContent('').files);
});

test.each([
  ['files:\n  wacth: []', /line 2: unknown key "files.wacth". The keys here are watch, exclude/],
  ['Files: {}', /line 1: unknown key "Files". The keys here are files,/],
  ['files:\n  watch:\n    - path: /a\n      integrety: true', /line 4: unknown key "files.watch.integrety"/],
  ['\nprocesses:\n  enabled: maybe', /line 3: "processes.enabled" must be true or false/],
  ['processes:\n  under: -4', /line 2: "processes.under" must be a whole number, 1 or more/],
  ['files:\n  watch:\n    - integrity: true', /line 3: "files.watch.path" must be a path/],
  ['files:\n  watch: /etc', /line 2: "files.watch" must be a list/],
  ['files:\n\twatch: []', /line 2: not valid YAML.*Tabs/],
  ['files: {}\nfiles: {}', /line 2: not valid YAML at "files/],
  ['files:\n  exclude:\n    - **/cache/**', /line 3: .*quotes/],
  ['- a', /line 1: the configuration must be a set of keys/],
])('%j is refused with its line number', (text, message) => {
  expect(() => parseConfig(text, 'c.yaml')).toThrow(new RegExp(`^c.yaml, ${message.source}`));
});

test('UTF-16 and a missing --config file are named as the cause', () => {
  expect(() => loadConfigContent(Buffer.from(`\ufeff${EXAMPLE_CONFIG}`, 'utf16le'))).toThrow('not UTF-8');
  expect(() => loadConfig(locateInstance({ config: join(createTemporaryDirectory(), 'absent.yaml') }))).toThrow(
    /absent.yaml: no such file/,
  );
});

test('any text parses or throws a UserError', async () => {
  const fragment = fc.constantFrom(
    'files:',
    'watch:',
    'path:',
    '\n',
    '  ',
    '- ',
    '[',
    ']',
    '{',
    '*a',
    '&a ',
    '"',
    '1',
    '~',
    '? ',
    '!x ',
    '<<: ',
  );
  await fc.assert(
    fc.property(fc.array(fragment, { maxLength: 14 }), (fragments) => {
      let outcome: unknown;
      try {
        outcome = parseConfig(fragments.join(''), 'c.yaml');
      } catch (error) {
        outcome = error;
      }
      expect(outcome instanceof UserError || !(outcome instanceof Error)).toBe(true);
    }),
    { numRuns: 1000 },
  );
});

test.each([
  ['linux', '/home/a', ['/home/a/Downloads', '/tmp', '/etc', '/home/a/.ssh']],
  ['darwin', '/Users/a', ['/Users/a/Desktop', '/tmp', '/Library/LaunchDaemons']],
  [
    'win32',
    'C:\\Users\\a',
    ['C:\\Users\\a\\Downloads', 'C:\\Windows\\Temp', 'C:\\Windows\\System32\\drivers\\etc\\hosts'],
  ],
] as const)('the defaults for %s', (platform, home, expected) => {
  const host = { platform, homes: [home], env: {} };
  expect([...getDefaultWatchRoots(host), ...getPersistenceWatchRoots(host)].map(({ path }) => path)).toEqual(
    expect.arrayContaining([...expected]),
  );
});

test.skipIf(process.platform === 'win32')('the defaults follow a translated Downloads directory', () => {
  const home = createTemporaryDirectory();
  mkdirSync(join(home, '.config'));
  writeFileSync(
    join(home, '.config/user-dirs.dirs'),
    'XDG_DESKTOP_DIR="$HOME/"\nXDG_DOWNLOAD_DIR="$HOME/Téléchargements"\n',
  );
  const paths = getDefaultWatchRoots({ platform: 'linux', homes: [home], env: {} }).map(({ path }) => path);
  expect(paths).toContain(join(home, 'Téléchargements'));
  expect(paths).not.toContain(home);
});

test.runIf(isRoot)("a user cannot point root's watch roots at directories that they do not own", () => {
  const [home, userDirectory, rootOwnedDirectory] = [
    createTemporaryDirectory(),
    createTemporaryDirectory(),
    createTemporaryDirectory(),
  ];
  for (const directory of [home, userDirectory]) chownSync(directory, 1000, 1000);
  mkdirSync(join(home, '.config'));
  writeFileSync(
    join(home, '.config/user-dirs.dirs'),
    `XDG_DOCUMENTS_DIR="${rootOwnedDirectory}"\nXDG_DOWNLOAD_DIR="$HOME/../../..${rootOwnedDirectory}/absent"\nXDG_DESKTOP_DIR="${userDirectory}"\n`,
  );

  const host = { platform: 'linux' as const, homes: [createTemporaryDirectory(), home], env: {} };
  const paths = getDefaultWatchRoots(host).map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining([userDirectory, join(home, 'Documents'), join(home, 'Downloads')]));
  expect(paths.filter((path) => path.startsWith(rootOwnedDirectory))).toEqual([]);
});

test.each([
  ['**/node_modules/**', '/w/a/node_modules', true],
  ['*.log', '/w/.hidden/x.log', true],
  ['cache/', '/w/a/cache/deep/file', true],
  ['/w/build', '/w/build/out', true],
  ['/w/build', '/w/builder', false],
  ['cache', '/w/cached', false],
])('the pattern %s and the path %s: excluded is %s', (pattern, path, isExcluded) => {
  expect(new Scope({ watch: [], exclude: [pattern] }, []).isExcluded(path)).toBe(isExcluded);
});
