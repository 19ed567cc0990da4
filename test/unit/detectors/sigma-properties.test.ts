import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LinearRegex } from '../../../electron/agent/detectors/sigma/linear-regex.ts';
import { Matcher } from '../../../electron/agent/detectors/sigma/matcher.ts';
import { parseRegex } from '../../../electron/agent/detectors/sigma/regex-syntax.ts';
import { parseRuleFile } from '../../../electron/agent/detectors/sigma/rule-file.ts';
import { TextAutomaton } from '../../../electron/agent/detectors/sigma/text-automaton.ts';
import { createSeededRandom } from '../../../electron/ml/random.ts';
import { createNaiveMatcher } from '../../../lab/sigma/naive-matcher.ts';
import { parseAndLinkRules, createSigmaRule, toYaml } from '../../support/sigma.ts';

const createTextArbitrary = (units: string[], maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...units), maxLength });
/** A small alphabet, so that matches are frequent. S and E are the automaton's start and end markers. */
const ALPHABET = ['a', 'A', 'b', 's', 'S', 'E', 'k', '\u212a', 'é', 'É', '®', ' ', '-', '/', '1', '\n', '\\'];
const value = fc.oneof(
  { weight: 9, arbitrary: createTextArbitrary(ALPHABET, 12) },
  { weight: 1, arbitrary: createTextArbitrary(['a', 'b', '1'], 9).map((text) => text.repeat(5)) },
);

const { regex } = fc.letrec<{ regex: string; part: string }>((tie) => ({
  part: fc.oneof(
    { maxDepth: 2 },
    fc
      .tuple(
        fc.constantFrom('a', 'b', 'A', 'é', ' ', '.', '\\d', '\\w', '\\W', '\\s', '[ab]', '[^a]', '[a-c1]', '\\\\'),
        fc.constantFrom('', '', '', '*', '+?', '?', '{1}', '{2}', '{1,3}', '{17}'),
      )
      .map((fragments) => fragments.join('')),
    fc.constantFrom('^', '$', '\\b', '\\B'),
    fc
      .tuple(tie('regex'), tie('regex'), fc.constantFrom('', '?', '{2}'))
      .map(([left, right, quantifier]) => `(${left}|${right})${quantifier}`),
  ),
  regex: fc.array(tie('part'), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('')),
}));

test('the linear engine agrees with RegExp', async () => {
  await fc.assert(
    fc.property(regex, fc.subarray(['i', 'm', 's']), fc.array(value, { minLength: 10 }), (source, flags, texts) => {
      const [linearRegex, nativeRegex] = [
        new LinearRegex(parseRegex(source, flags.join(''))),
        new RegExp(source, flags.join('')),
      ];
      expect(texts.map((text) => linearRegex.test(text))).toEqual(texts.map((text) => nativeRegex.test(text)));
    }),
    { numRuns: 1500 },
  );
});

const FIELDS = ['Image', 'CommandLine', 'User', 'Company'];
const strings = fc.array(createTextArbitrary([...ALPHABET, '*', '?'], 3), { minLength: 1, maxLength: 6 });
const fieldTest = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.tuple(
      fc.constantFrom(
        '',
        '|contains',
        '|contains',
        '|startswith',
        '|endswith',
        '|contains|all',
        '|contains|cased',
        '|contains|windash',
        '|neq',
      ),
      strings,
    ),
  },
  { weight: 2, arbitrary: fc.tuple(fc.constantFrom('|re', '|re|i', '|re|m'), regex) },
  { weight: 1, arbitrary: fc.constantFrom(['', null], ['|exists', true], ['|gt', 0], ['|fieldref', 'User']) },
);
const search = fc
  .array(fc.tuple(fc.constantFrom(...FIELDS, ''), fieldTest), { minLength: 1, maxLength: 2 })
  .map((tests) => Object.fromEntries(tests.map(([field, [modifiers, fieldValue]]) => [field + modifiers, fieldValue])));
const { condition } = fc.letrec<{ condition: string }>((tie) => ({
  condition: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('s1', 's2', 't', '1 of s*', 'all of them'),
    tie('condition').map((operand) => `not ${operand}`),
    fc.tuple(tie('condition'), fc.constantFrom('and', 'or'), tie('condition')).map((parts) => `(${parts.join(' ')})`),
  ),
}));
const detection = fc.record({ s1: search, s2: fc.array(search, { minLength: 1, maxLength: 2 }), t: search, condition });
const event = fc
  .record(Object.fromEntries(FIELDS.map((field) => [field, value])), { requiredKeys: [] })
  .map((fields) => new Map(Object.entries(fields) as [string, string][]));

test('the compiled matcher equals a naive one that tries each rule in turn', async () => {
  const outcomes = new Set<boolean>();
  await fc.assert(
    fc.property(
      fc.array(detection, { minLength: 1, maxLength: 6 }),
      fc.array(event, { minLength: 30 }),
      (detections, events) => {
        const { rules, problems } = parseAndLinkRules(
          detections.map((ruleDetection, index) => createSigmaRule(`r${index}`, [], { detection: ruleDetection })),
        );
        // A keyword counts once for each field, so a generated rule can exceed the limit of 256 regular expressions.
        fc.pre(!problems.some((problem) => problem.includes('more than 256 regular expressions')));
        const conditions = rules.map((rule) => rule.condition);
        const compiledMatcher = new Matcher(conditions, () => {});
        const expected = events.map(createNaiveMatcher(conditions));
        for (const matchedRules of expected) outcomes.add(matchedRules.length > 0);
        expect([problems, events.map((fields) => compiledMatcher.match(fields))]).toEqual([[], expected]);
      },
    ),
    { numRuns: 300 },
  );
  expect(outcomes.size).toBe(2);
});

test('the automaton finds every needle after its table has filled and been emptied', () => {
  const random = createSeededRandom(1);
  const words = Array.from({ length: 3000 }, () =>
    Array.from({ length: 24 }, () => 'abcd'[Math.floor(4 * random())]).join(''),
  );
  const automaton = new TextAutomaton(words.map((text) => ({ text, position: 'anywhere' })));
  expect(
    words.map((word) => (automaton.scan(`x${word.toUpperCase()}x`) === 1 ? automaton.matchedNeedles[0] : -1)),
  ).toEqual([...words.keys()]);
});

test('a corrupt file gives rules, or problems that name a line, and never throws', async () => {
  const text = toYaml(createSigmaRule('r', { 'A|re': 'a(b|c)+', 'B|contains|all': ['x', 'y'] }), {
    title: 'c',
    correlation: { type: 'temporal', rules: ['r'], timespan: '1m' },
  });
  await fc.assert(
    fc.property(
      fc.nat(text.length),
      fc.nat(9),
      fc.string({ unit: 'binary-ascii', maxLength: 4 }),
      (offset, deleteCount, insertedText) => {
        const { documents, problems } = parseRuleFile(
          'f',
          text.slice(0, offset) + insertedText + text.slice(offset + deleteCount),
        );
        expect(documents.length + problems.length).toBeGreaterThan(0);
        expect(
          problems.filter((problem) => !/^f:\d+: /.test(problem) || /Cannot read|is not a function/.test(problem)),
        ).toEqual([]);
      },
    ),
    { numRuns: 1000 },
  );
});
