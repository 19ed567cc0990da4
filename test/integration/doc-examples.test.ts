// Runs each page's examples in order against a running agent. e2e/start.test.ts runs the README's with the defaults.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig, parsePolicy } from '../../electron/agent/config/parse.ts';
import { MARKER_RULE } from '../../electron/agent/selftest/synthetic-inputs.ts';
import { program } from '../../electron/cli/program.ts';
import { getEntryPoint } from '../../electron/instance/paths.ts';
import { createRefusedConnection } from '../../lab/traffic/synthetic-packets.ts';
import { encodePcap } from '../../lab/traffic/pcap-writer.ts';
import {
  extractCodeBlocks,
  extractCommands,
  getMissingResource,
  PAGES,
  parsePicketArguments,
  runExample,
  readPage,
} from '../support/doc-examples.ts';
import { createSyntheticExecutable } from '../support/synthetic-executable.ts';
import { EICAR } from '../support/samples.ts';
import { isLinux, parseLines, Sandbox } from '../support/sandbox.ts';

function stubCommandActions(command: Command) {
  command.configureOutput({ writeOut() {}, writeErr() {} });
  if (command.commands.length === 0) command.action(() => {});
  command.commands.forEach(stubCommandActions);
}
stubCommandActions(program);

/** Returns the error that Commander throws for `args`, if any. */
function getParseError(args: string[]) {
  try {
    program.parse(args, { from: 'user' });
    return undefined;
  } catch (error) {
    return error as { code: string; message: string };
  }
}

const sysmonLine = JSON.stringify({ EventID: 1, UtcTime: '2027-01-01 10:00:00.000', ProcessId: 7, Image: 'C:\\a.exe' });
const capture = encodePcap(
  createRefusedConnection({ client: '192.168.1.9', server: '192.168.1.20', port: 22, clientPort: 40_000, offsetMs: 0 }),
);

/** Input files that the examples refer to, by path below the home directory. */
const FILES = {
  'Downloads/invoice.exe': createSyntheticExecutable(1),
  'invoice.exe': createSyntheticExecutable(1),
  'feeds/bad-hashes.csv': `sha256,name\n${'9f86d081'.repeat(8)},Example\n`,
  'my-rules/rule.yml': MARKER_RULE,
  'events.jsonl': sysmonLine,
  'sysmon.jsonl.gz': gzipSync(sysmonLine),
  'capture.pcapng.gz': gzipSync(capture),
};

/** Placeholder patterns in the examples, each with a function that resolves its value. */
const PLACEHOLDERS: [RegExp, (sandbox: Sandbox) => Promise<unknown>][] = [
  [
    /(?<=quarantine \w+ )ID/,
    async (sandbox) => parseLines<{ id: string }>((await sandbox.runCli('quarantine', '--json')).stdout)[0].id,
  ],
  [
    /(?<=--record )\d+/,
    async (sandbox) => {
      writeFileSync(join(sandbox.watchedDirectory, 'eicar.com'), EICAR);
      return (await sandbox.waitForAlert('file:eicar.com')).event.sequence;
    },
  ],
  [
    /(?<=process \w+ )\d+-\d+/,
    async (sandbox) =>
      (await sandbox.waitForEvent(`pid:${await sandbox.spawnIdleProcess('example')} command:example`)).process!
        .entity_id,
  ],
  [/heartbeats\.jsonl/, async () => '<(picket verify --json)'],
  [/tcpdump[^|]*/, async () => 'gzip -dc capture.pcapng.gz '],
];

/** Returns a `[page, items]` test case for each page where `extractItems` finds any. */
const createPageCases = <T>(extractItems: (page: string) => T[]) =>
  PAGES.map((page) => [page, extractItems(page)] as const).filter(([, items]) => items.length > 0);

test.runIf(isLinux).each(createPageCases((page) => extractCommands(page).filter((line) => !getMissingResource(line))))(
  'the commands of %s run',
  async (_page, lines) => {
    const sandbox = await new Sandbox().start();
    const home = join(sandbox.rootDirectory, 'home');
    for (const [name, content] of Object.entries(FILES)) {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      writeFileSync(join(home, name), content);
    }
    const command = [process.execPath, getEntryPoint('picket'), ...sandbox.cliOptions]
      .map((argument) => `'${argument}'`)
      .join(' ');
    for (let line of lines) {
      for (const [pattern, resolveValue] of PLACEHOLDERS)
        if (pattern.test(line)) line = line.replace(pattern, String(await resolveValue(sandbox)));
      const script = `picket() { ${command} "$@"; }; npx() { "$@"; }; sudo() { "$@"; }; ${line}`;
      expect.soft(await runExample(script, { cwd: home, env: { ...sandbox.env, HOME: home } }), line).toBeUndefined();
    }
  },
);

test.each(
  PAGES.flatMap(extractCommands).flatMap((line) =>
    getMissingResource(line) ? [[getMissingResource(line), line]] : [],
  ) as string[][],
)('a command that needs %s is not run, but has valid options: %s', (_lack, line) =>
  expect(getParseError(parsePicketArguments(line)!)).toBeUndefined(),
);

/** Returns the arguments of each `runCli` command in inline code or in an Ansible task. */
const extractCommandMentions = (page: string) =>
  [...readPage(page).matchAll(/(?<!`)`([^`\n]+)`|(?:validate|command): (.*)/g)]
    .map((mention) => parsePicketArguments((mention[1] ?? mention[2]).replace(/[[\]]|\.\.\./g, '')))
    .filter((args) => args !== undefined);

test.each(createPageCases(extractCommandMentions))(
  'the commands and options that %s mentions inline exist',
  (_page, mentions) => {
    expect(mentions.filter((args) => /unknown|excess/.test(getParseError(args)?.code ?? ''))).toEqual([]);
  },
);

const extractSettingsBlocks = (page: string) => [
  // A top-level YAML list is an Ansible task list, not a configuration.
  ...extractCodeBlocks(page, 'yaml').filter((block) => !Array.isArray(parse(block))),
  ...[...readPage(page).matchAll(/policy\.yaml' <<'END'\n([^]*?)^END/gm)].map((document) => document[1]),
];

test.each(createPageCases(extractSettingsBlocks))('the settings of %s are valid', (page, texts) => {
  const parsers = page === 'docs/admin/policy.md' ? [parsePolicy] : [parsePolicy, parseConfig];
  for (const text of texts) for (const parser of parsers) expect(() => parser(text, page)).not.toThrow();
});

test('examples are extracted, and an invalid one fails', async () => {
  expect(extractCommands('README.md').length).toBeGreaterThan(3);
  expect(getParseError(['fleet', 'setup', '--user', 'admin'])?.code).toBe('commander.unknownOption');
  expect(await runExample(`'${process.execPath}' '${getEntryPoint('picket')}' events --limit many`)).toContain(
    '--limit',
  );
});
