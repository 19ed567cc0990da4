import { describe, expect, test } from 'vitest';
import { parseRuleFile } from '../../../electron/agent/detectors/sigma/rule-file.ts';
import { RuleSet } from '../../../electron/agent/detectors/sigma/rule-set.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { parseAndLinkRules, PROCESS_LOG_SOURCE, createSigmaRule, toYaml } from '../../support/sigma.ts';

type Event = Record<string, string | number>;

/** Returns, for each event, the titles of the rules that alert on it. The field `seconds` is its time in seconds. */
function evaluateRules(documents: object[], events: Event[], placeholders = {}) {
  const rules = parseAndLinkRules(documents, placeholders);
  if (rules.problems.length > 0) throw new Error(rules.problems[0]);
  const ruleSet = new RuleSet(rules, () => {});
  return events.map((fields) => {
    const event = {
      ...PROCESS_LOG_SOURCE,
      product: 'linux',
      time: 1000 * Number(fields.at ?? 0),
      get: (name: string) => new Map(Object.entries(fields)).get(name)?.toString(),
    };
    return ruleSet
      .applyCorrelations(event, ruleSet.match(event))
      .map(({ rule }) => rule.title)
      .join();
  });
}

const toBase64 = (text: string, encoding: BufferEncoding = 'utf8') => Buffer.from(text, encoding).toString('base64');

test.each<[string, unknown, (string | undefined)[], (string | undefined)[]]>([
  ['', 'Ab', ['ab', 'AB'], ['abc', '', undefined]],
  ['', 'a*c?', ['acx', 'a\nbcx'], ['ac', 'xacx']],
  ['', String.raw`a\*\\*\b`, [String.raw`a*\x\b`], [String.raw`ax\x\b`]],
  ['', '*', ['', 'x'], [undefined]],
  ['', '', [''], ['x', undefined]],
  ['', null, [undefined], ['']],
  ['', [443, true], ['443', 'True'], ['4430']],
  ['', 'ÄÖ', ['äö'], ['ao']],
  ['|contains|all', ['a', 'b'], ['bxa'], ['aa']],
  ['|startswith', 'a', ['ab'], ['ba']],
  ['|endswith|cased', 'Ab', ['xAb'], ['xab']],
  ['|contains|windash', ' -a-b', ['x /a-b', 'x ―a-b'], ['x -a/b']],
  ['|windash', '-a -b -c', ['/a –b —c'], ['/a b -c']],
  ['|neq', ['a', 'b'], ['c', undefined], ['A', 'b']],
  ['|exists', true, [''], [undefined]],
  ['|exists', false, [undefined], ['']],
  ['|re', String.raw`^a\d{2}\b`, ['a12 '], ['A12', 'a123']],
  ['|re|i|m|s', '^a.b$', ['x\nA\nB\ny'], ['xa b']],
  ['|re', '(?i:a)b', ['Ab'], ['AB']],
  ['|base64', 'ping', [toBase64('ping')], ['ping']],
  [
    '|base64offset|contains',
    'secret',
    ['', 'x', 'xy'].map((prefix) => toBase64(`${prefix}secret!`)),
    [toBase64('secure')],
  ],
  ['|wide|base64offset|contains', 'ping', [toBase64('a ping b', 'utf16le')], [toBase64('a ping b')]],
  ['|utf16be|base64', 'a', ['AGE='], ['YQA=']],
  ['|utf16|base64', 'a', ['//5hAA=='], ['YQA=']],
  ['|cidr', ['10.0.0.0/8', 'fe80::/10'], ['10.9.8.7', 'fe80:0:0:0:0:0:0:1'], ['11.0.0.1', 'ten']],
  ['|gt', 9, ['10'], ['9', 'x', '']],
  ['|gte', 9, ['9'], ['8']],
  ['|lt', 9, ['8.5'], ['9', '']],
  ['|lte', 9, ['9'], ['10']],
  ['|hour|gte', 22, ['2027-01-31 23:05:00'], ['2027-01-31 03:22:00', 'late']],
  ['|minute', 5, ['2027-01-31T23:05:00Z'], ['2027-01-31 05:00']],
  ['|day', 31, ['2027-01-31'], ['2027-01-30']],
  ['|week', 53, ['2027-01-03'], ['2027-01-04']],
  ['|month', [1, 2], ['2027-02-01'], ['2027-03-01']],
  ['|year', 2027, ['2027-02-01'], ['2026-03-01']],
  ['|fieldref', 'Other', ['SAME'], ['Other', undefined]],
  ['|fieldref|endswith', 'Other', ['the same'], ['same one']],
  ['|fieldref|neq', 'Other', ['another'], ['same']],
  ['|expand|contains', String.raw`\%%admins%`, ['x %root', '%admin1'], ['root']],
])('Field%s: %j', (modifiers, value, hits, misses) => {
  const events = [...hits, ...misses].map((Field): Event => ({
    Other: 'same',
    ...(Field === undefined ? {} : { Field }),
  }));
  const results = evaluateRules([createSigmaRule('r', { [`Field${modifiers}`]: value })], events, {
    admins: ['root', 'admin*'],
  });
  expect(results).toEqual([...hits.map(() => 'r'), ...misses.map(() => '')]);
});

test('keywords are looked for in every text field', () => {
  const rules = [createSigmaRule('any', ['alpha', 'be*ta']), createSigmaRule('all', { '|all': ['one', 'two'] })];
  expect(
    evaluateRules(rules, [
      { Image: '/x/ALPHA/y' },
      { User: 'beeta' },
      { Image: 'one', CommandLine: 'a two' },
      { Image: 'one' },
    ]),
  ).toEqual(['any', 'any', 'all', '']);
});

test.each<[string | string[], string]>([
  ['a1 or a2 and b', 'a1 a1a2 a1b a2b'],
  ['(a1 or a2) and not b', 'a1 a2 a1a2'],
  ['not 1 of a*', 'b _c'],
  ['all of a*', 'a1a2'],
  ['1 of them', 'a1 a2 b a1a2 a1b a2b'],
  ['1 of *2 AND NOT a1', 'a2 a2b'],
  [['_c', 'a1 and b'], '_c a1b'],
])('condition: %s', (condition, expected) => {
  const searches = Object.fromEntries(['a1', 'a2', 'b', '_c'].map((name) => [name, { 'Field|contains': name }]));
  const values = ['a1', 'a2', 'b', '_c', 'a1a2', 'a1b', 'a2b'];
  const results = evaluateRules(
    [createSigmaRule('r', [], { detection: { ...searches, condition } })],
    values.map((Field) => ({ Field })),
  );
  expect(values.filter((_, index) => results[index]).join(' ')).toBe(expected);
});

test.each(['selection', 'not selection'])(
  'a filter with the condition "%s" leaves its selection out of the rules that it names',
  (condition) => {
    const filter = {
      title: 'f',
      logsource: PROCESS_LOG_SOURCE,
      filter: { rules: ['named'], selection: { User: 'admin' }, condition },
    };
    const rules = [createSigmaRule('named', { Image: 'x' }), createSigmaRule('other', { Image: 'x' }), filter];
    expect(
      evaluateRules(rules, [
        { Image: 'x', User: 'admin' },
        { Image: 'x', User: 'bob' },
      ]),
    ).toEqual(['other', 'named,other']);
  },
);

describe('correlations', () => {
  const createCorrelation = (type: string, rules: string[], overrides: object = {}, title = 'c') => ({
    title,
    name: title,
    correlation: { type, rules, 'group-by': ['User'], timespan: '10s', ...overrides },
  });
  const [ruleA, ruleB] = ['a', 'b'].map((name) => createSigmaRule(name, { Image: name }));
  /** Returns the indices of the events that trigger "c". Each token of `script` is `rule:seconds[:value[:user]]`. */
  const getTriggerIndices = (documents: object[], script: string) => {
    const events = script
      .split(' ')
      .map((token) => token.split(':'))
      .map(([Image, seconds, Value = '0', User = 'u']) => ({ Image, at: seconds, Value, User }));
    return evaluateRules([ruleA, ruleB, ...documents], events).flatMap((titles, index) =>
      titles.split(',').includes('c') ? index : [],
    );
  };

  test.each<[string, string[], object | undefined, string, number[]]>([
    ['event_count', ['a'], { gte: 3 }, 'a:0 a:1:0:v a:5 a:11 a:12 a:13', [4]],
    ['event_count', ['a'], { lt: 2 }, 'a:0 a:1 b:20 a:21 b:40', [4]],
    ['value_count', ['a'], { field: 'Value', gt: 1 }, 'a:0:x a:1:X a:2:y', [2]],
    ['value_sum', ['a'], { field: 'Value', gte: 10 }, 'a:0:6 a:11:6 a:12:no a:13:4', [3]],
    ['value_avg', ['a'], { field: 'Value', gt: 5 }, 'a:0:1 a:1:8 a:2:9', [2]],
    ['value_median', ['a'], { field: 'Value', gte: 5 }, 'a:0:1 a:1:2 a:2:90 a:3:8', [3]],
    ['value_percentile', ['a'], { field: 'Value', percentile: 75, gte: 250 }, 'a:0:100 a:1:200 a:2:300', [2]],
    ['value_percentile', ['a'], { field: 'Value', lte: 25 }, 'a:0:x a:1:x a:2:x a:3:rare', [3]],
    ['temporal', ['a', 'b'], undefined, 'b:0 a:11 b:12:0:v b:13', [3]],
    ['temporal_ordered', ['a', 'b'], undefined, 'b:0 a:1 b:12 a:13 b:14', [4]],
    ['temporal_ordered', ['a', 'a'], undefined, 'a:0 a:1', [1]],
  ])('%s of %j with %j', (type, rules, condition, script, expected) => {
    expect(getTriggerIndices([createCorrelation(type, rules, { condition })], script)).toEqual(expected);
  });

  test('a correlation can count another, whichever is written first', () => {
    const chain = [
      createCorrelation('temporal_ordered', ['many', 'b']),
      createCorrelation('event_count', ['a'], { condition: { gte: 2 } }, 'many'),
    ];
    expect(getTriggerIndices(chain, 'a:0 b:1 a:2 b:3')).toEqual([3]);
  });

  test('an alias joins different fields', () => {
    const aliasedCorrelation = createCorrelation('temporal', ['a', 'b'], {
      'group-by': ['who'],
      aliases: { who: { a: 'User', b: 'Value' } },
    });
    expect(getTriggerIndices([aliasedCorrelation], 'a:0:0:ann b:1:bob b:2:ann')).toEqual([2]);
  });

  test('its rules raise alerts of their own only with generate', () => {
    const countCorrelation = createCorrelation('event_count', ['a'], { condition: { gte: 9 } });
    expect(
      [countCorrelation, { ...countCorrelation, generate: true }].map((document) =>
        evaluateRules([ruleA, document], [{ Image: 'a' }]),
      ),
    ).toEqual([[''], ['a']]);
  });

  test('a missing or circular reference is named', () => {
    expect(parseAndLinkRules([createCorrelation('temporal', ['c'])]).problems).toEqual([
      expect.stringMatching(/^test.yml:1: .*"c"/),
    ]);
  });
});

describe('invalid rules', () => {
  const validRule = toYaml(createSigmaRule('good', { Image: 'x' }));
  const createRuleText = (detection: string) =>
    `title: bad\nlogsource:\n  category: process_creation\ndetection:\n${detection}\n`;

  test.each([
    [createRuleText('  s:\n    A: x\n    B|contians: y\n  condition: s'), /:7: there is no modifier "contians"/],
    [createRuleText('  s:\n    A|re:\n      - a\n      - (?=b)\n  condition: s'), /:8: .*look-around/],
    [createRuleText("  s:\n    A|re: '(a{999}){999}'\n  condition: s"), /:6: .*repeats too much/],
    [createRuleText('  s:\n    A|cidr: 10.0.0.0/33\n  condition: s'), /:6: .*not a network/],
    [createRuleText('  s:\n    A|cidr|contains: 10.0.0.0/8\n  condition: s'), /:6: .*is incompatible with/],
    [createRuleText('  s:\n    A: x\n  condition: s and t'), /:7: .*"t", which is not defined/],
    [createRuleText('  s:\n    A: x\n  condition: s | count() > 5'), /:7: .*correlation/],
    [createRuleText(`  s:\n    A: x\n  condition: ${'('.repeat(99)}s${')'.repeat(99)}`), /:7: .*nested/],
    [createRuleText('  s:\n    A: x'), /:4: "condition" is missing/],
    [createRuleText('  s:\n  condition: s'), /:5: a search is empty/],
    [createRuleText('  s:\n    A: x\n    A: y\n  condition: s'), /:7: this is not valid YAML/],
    [`${createRuleText('  s:\n    A: x\n  condition: s')}level: severe\n`, /:8: "level" must be informational/],
    ['just words\n', /:1: a Sigma rule must be a set of keys/],
  ])('%j is named with its line, and the next rule loads', (text, problem) => {
    expect(parseRuleFile('f.yml', `${text}---\n${validRule}`)).toMatchObject({
      problems: [expect.stringMatching(problem)],
      documents: [{ title: 'good' }],
    });
  });

  test('a number stays as it was written', () => {
    const [{ detection }] = parseRuleFile('f.yml', createRuleText('  s:\n    LogonId: 0x3e7\n  condition: s'))
      .documents as {
      detection: object;
    }[];
    expect(detection).toMatchObject({ values: ['0x3e7'] });
  });

  test('a placeholder with no values is named', () => {
    expect(parseAndLinkRules([createSigmaRule('r', { 'User|expand': '%admins%' })])).toMatchObject({
      rules: [],
      problems: [expect.stringContaining('%admins%')],
    });
  });
});

test('patterns with catastrophic backtracking terminate, and one that exceeds the budget is reported', () => {
  const patterns = { nested: '(a+)+c$', stars: 'a.*a.*a.*a.*a.*a.*[c-z]', wide: 'a[ab]{2000}[c-z]' };
  const abandonedTitles: string[] = [];
  const rules = parseAndLinkRules([
    ...Object.entries(patterns).map(([title, pattern]) => createSigmaRule(title, { 'F|re': pattern })),
    createSigmaRule('plain', { 'F|contains': 'ab' }),
  ]);
  const ruleSet = new RuleSet(rules, ({ title }) => abandonedTitles.push(title));
  const random = createSeededRandom(1);
  const text = `c${'a'.repeat(99)}${Array.from({ length: 500_000 }, () => (random() < 0.5 ? 'a' : 'b')).join('')}`;
  expect(
    ruleSet.match({ ...PROCESS_LOG_SOURCE, product: 'linux', time: 0, get: () => text }).map(({ title }) => title),
  ).toEqual(['plain']);
  expect(abandonedTitles).toEqual(['wide']);
});
