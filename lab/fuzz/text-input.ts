// Fuzz targets for text input: configuration, Sigma rules, regular expressions and queries.
import assert from 'node:assert';
import { parse, stringify } from 'yaml';
import { resolveConfig } from '../../electron/agent/config/config.ts';
import { editConfig } from '../../electron/agent/config/edit.ts';
import { parseConfig, parsePolicy } from '../../electron/agent/config/parse.ts';
import { DEFAULTS, getSettingValues } from '../../electron/agent/config/values.ts';
import { SIGMA_RULES } from '../../electron/agent/pack-import/sigma-rules.ts';
import { LinearRegex, RegexBudgetError } from '../../electron/agent/detectors/sigma/linear-regex.ts';
import { parseRegex } from '../../electron/agent/detectors/sigma/regex-syntax.ts';
import { RuleError } from '../../electron/agent/detectors/sigma/rule.ts';
import { loadRules } from '../../electron/agent/detectors/sigma/stored-rules.ts';
import { Replay } from '../../electron/agent/replay/replay.ts';
import { parseSysmonEvent } from '../../electron/agent/replay/sysmon.ts';
import { createAllowList } from '../../electron/agent/scanner/allow-list.ts';
import { createPathMatcher } from '../../electron/instance/path-patterns.ts';
import { locateInstance } from '../../electron/instance/paths.ts';
import { pickRandom, type Random } from '../../electron/ml/random.ts';
import { tryOrUndefined } from '../../electron/common/errors.ts';
import { matchesQuery, parseQuery } from '../../electron/protocol/query.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { parseTime } from '../../electron/common/time.ts';
import { RECORDS, SYSMON_EVENTS } from './events.ts';
import { assertNoRuntimeErrors, catchUserError, type FuzzTarget } from './target.ts';
import { mutateText } from './text.ts';
import { mutateValue } from './values.ts';

const YAML_WORDS = ['&a ', '*a', '<<: *a\n', '- ', ': ', '? ', '---\n', '\n  ', '!!binary ', '!!set ', '|\n', '[', '{a: ', '%YAML 1.1\n---\n']; // prettier-ignore
const REGEX_WORDS = ['(', ')', '(?:', '(?i)', '[^', ']', '{0}', '{2,}', '{9,99}', '{999}', '.*', '\\b', '\\d', '\\W', '\\x41', 'a', '|']; // prettier-ignore

const toBuffers = (texts: string[]): Buffer[] => texts.map((text) => Buffer.from(text));

function mutateYaml(seed: Buffer, random: Random, words: string[]): Buffer {
  const documents = seed.toString().split(/^---\n/m);
  if (random() < 0.3) return Buffer.from(mutateText(documents.join('---\n'), random, YAML_WORDS));
  const index = Math.floor(random() * documents.length);
  const value: unknown = tryOrUndefined((): unknown => parse(documents[index]!, { logLevel: 'error' }));
  return Buffer.from(documents.with(index, stringify(mutateValue(value, random, words))).join('---\n'));
}

const CONFIGURATION_SEED = `# A comment
files:
  watch:
    - { path: /etc, integrity: true }
    - ~/Downloads # another
  exclude: &patterns ['**/node_modules/**', '*.{log,tmp}']
scan:
  allow: { hashes: [${'ab'.repeat(16)}], publishers: [Example], paths: *patterns }
rules:
  placeholders: { Administrators: [root, 'adm_*'] }
retention:
  days: 30
ransomware: { decoys: [~/Documents] }
proxy: { url: 'http://proxy.invalid:3128', bypass: [.invalid] }
forward:
  to:
    - { type: opensearch, url: 'https://logs.invalid', username: a, password_file: b, events: 'user:alice' }
    - { type: file, path: out.jsonl, keep: 3 }
`;

export function createConfigurationTarget(): FuzzTarget {
  const instance = locateInstance({ data: 'unused' });
  return {
    seeds: toBuffers([CONFIGURATION_SEED, `${CONFIGURATION_SEED}allow:\n  pause: false\n`]),
    mutate: (seed, random) =>
      mutateYaml(seed, random, ['**', '{a,b}', '[a-', '!(', '+(a|', '../', ...Object.keys(DEFAULTS)]),
    async check(input) {
      const text = input.toString().replace(/\r\n?/g, '\n');
      const policy = await catchUserError(() => parsePolicy(text, 'policy.yaml'));
      const userConfig = await catchUserError(() => parseConfig(text, 'config.yaml'));
      if (!userConfig && !policy) return false;
      const { files, scan } = resolveConfig(userConfig ?? {}, policy ?? {}, instance);
      createPathMatcher(files.exclude)('/home/alice/a.log');
      createAllowList(scan.allow)({ signs: [] }, '/home/alice/a.log');
      if (!userConfig) return true;
      const change = { 'retention.days': 7, 'rules.disabled': ['a'] };
      const editedText = await catchUserError(() => editConfig(text, change));
      if (!editedText) return true;
      const editedValues = getSettingValues(parseConfig(editedText, 'config.yaml'));
      assert.deepStrictEqual(
        editedValues,
        { ...getSettingValues(userConfig), ...change },
        'An edit changed other settings.',
      );
      return true;
    },
  };
}

const RULES_SEED = `title: Download
id: download
name: download
tags: [attack.t1105]
level: high
logsource: { category: process_creation }
detection:
  selection_a:
    - CommandLine|contains|all: [curl, 'http*|']
    - CommandLine|windash|contains: ' -c '
    - CommandLine|wide|base64offset|contains: secret
  selection_b: { Image|re|i: '/(ba|z)?sh$', ProcessId|gte: 2, User|expand: '%Users%' }
  words: [bash, 'c?rl']
  other: { SourceIp|cidr: [10.0.0.0/8, 'fe80::/10'], Image|fieldref: ParentImage, Company: null, UtcTime|hour: 3 }
  condition: all of selection_* and (words or not other)
---
title: Often
correlation:
  type: value_count
  rules: [download]
  group-by: [who]
  aliases: { who: { download: User } }
  timespan: 5m
  condition: { field: ProcessId, gte: 1 }
---
title: Not root
logsource: { category: process_creation }
filter: { rules: [download], selection: { User: root }, condition: not selection }
`;
const SIGMA_WORDS = [
  ...'|re |cidr |all |neq |cased |exists |expand |base64 |utf16be |windash |lt |week |endswith %Users% temporal_ordered value_median'.split(' '),
  ' and ', ' or ', 'not ', '1 of them', ' -a', ...REGEX_WORDS,
]; // prettier-ignore

export function createSigmaTarget(): FuzzTarget {
  const events = SYSMON_EVENTS.map((event) => parseSysmonEvent(event)!);
  return {
    seeds: toBuffers([RULES_SEED]),
    mutate: (seed, random) => mutateYaml(seed, random, SIGMA_WORDS),
    async check(input) {
      const { files, problems } = await SIGMA_RULES.prepareFiles([{ name: 'a.yml', text: input.toString() }], true);
      const loadedFiles = files.map((file) => ({ ...file, pack: 'fuzz', kind: SIGMA_RULES.name }));
      const { rules, ...linkResult } = loadRules(loadedFiles, { Users: ['alice', 'b*'] });
      assertNoRuntimeErrors([...problems, ...linkResult.problems]);
      const replay = new Replay(
        { rules: { ...linkResult, rules: rules.filter(({ builtIn }) => !builtIn) } },
        undefined,
      );
      for (const event of [...events, ...events]) replay.run(event);
      return !problems.some((problem) => !/stays installed|is installed/.test(problem));
    },
  };
}

export function createRegexTarget(): FuzzTarget {
  const texts = ['', 'a', 'aab-9', 'A_b 12', 'ab/c.sh'];
  return {
    seeds: toBuffers([
      '^(a|ab)+[^\\d-]?\\b',
      '(?:\\w{1,3} ?){2,}$',
      '[a-c/]*?\\.(sh|ps1)',
      `(a{${'9'.repeat(300)}}){0}b{3}`,
    ]),
    mutate: (seed, random) => Buffer.from(mutateText(seed.toString(), random, REGEX_WORDS)),
    check(input) {
      const source = input.toString();
      try {
        const linearRegex = new LinearRegex(parseRegex(source, ''));
        // RegExp differs from PCRE on some escapes, groups and empty classes, and can backtrack catastrophically.
        const isComparable = source.length < 40 && !/\\[aeAzZ0]|\\x\{|\[\^?\]|\(\?[^:]|\d{3}/.test(source);
        const nativeRegex = isComparable ? tryOrUndefined(() => new RegExp(source)) : undefined;
        for (const text of texts) {
          const isMatch = linearRegex.test(text);
          assert(isMatch === (nativeRegex?.test(text) ?? isMatch), `LinearRegex differs from RegExp on "${text}".`);
        }
        linearRegex.test('ab 9'.repeat(2000));
        return true;
      } catch (error) {
        if (error instanceof RuleError || error instanceof RegexBudgetError) return false;
        throw error;
      }
    },
  };
}

export function createQueryTarget(): FuzzTarget {
  const words = [' OR ', ' NOT ', ' AND ', ' -', 'pid:', 'severity:>=', 'path:', '“', ' ago', 'w', 'T', '+99:99'];
  return {
    seeds: toBuffers([
      'curl user:alice -path:"a b*" OR pid:>=7 NOT severity:high',
      '2027-01-31 14:00:05+01:00',
      '1.5 days ago',
    ]),
    mutate: (seed, random) => Buffer.from(mutateText(seed.toString(), random, pickRandom([words, []], random))),
    async check(input) {
      const time = await catchUserError(() => parseTime(input.toString(), 'start', 1.8e12));
      assert(time === undefined || new Date(time).toJSON(), `parseTime returned ${time}, which is not a valid Date.`);
      const query = await catchUserError(() => parseQuery(input.toString()));
      for (const record of query ? RECORDS : []) matchesQuery(query!, record as PicketRecord);
      return query !== undefined;
    },
  };
}
