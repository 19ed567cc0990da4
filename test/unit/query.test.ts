import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { UserError } from '../../electron/common/errors.ts';
import { matchesQuery, parseQuery } from '../../electron/protocol/query.ts';
import { createProcessStart } from '../support/samples.ts';

const record = {
  ...createProcessStart('curl --silent https://example.org/Été C:\\Users\\Alice 12:30 fe80::1'),
  picket: { severity: 'high' as const, notified: true },
};

test.each([
  ['', true],
  ['CURL été', true],
  ['curl wget', false],
  ['wget OR curl', true],
  ['curl AND NOT wget', true],
  ['-curl', false],
  ['--silent', true],
  ['"curl --silent"', true],
  ['“curl --silent”', true],
  ['"silent curl"', false],
  ['https://example.org C:\\users 12:30 fe80::1', true],
  ['command_line', false],
  ['process:curl', true],
  ['process:cur', false],
  ['process:c*l', true],
  ['process:cur*url', false],
  ['Process.Command_Line:"--silent https"', true],
  ['parent:bash user:alice notified:true', true],
  ['-user:alice', false],
  ['severity:high severity:>=medium severity:<critical', true],
  ['severity:>high', false],
  ['pid:>1000 ppid:1', true],
  ['path:*', false],
  ['exe:*', true],
])('%s is %s', (query, expected) => {
  expect(matchesQuery(parseQuery(query), record)).toBe(expected);
});

test.each([
  ['proces:curl', 'no field "proces"'],
  ['pid:abc', 'takes a number'],
  ['severity:bad', 'one of info'],
  ['"open', 'not closed'],
  ['path: x', 'needs a value'],
  ['curl OR', 'needs a word'],
  ['x'.repeat(3000), 'at most'],
])('a bad query is explained (%#)', (query, message) => {
  expect(() => parseQuery(query)).toThrow(message);
});

test('any text parses or throws a UserError', async () => {
  await fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom('a', 'pid', ':', '"', ' ', '-', '*', 'OR', 'NOT', '>', '\n') }),
      (text) => {
        let outcome: unknown;
        try {
          outcome = matchesQuery(parseQuery(text), record);
        } catch (error) {
          outcome = error;
        }
        expect(typeof outcome === 'boolean' || outcome instanceof UserError).toBe(true);
      },
    ),
    { numRuns: 1000 },
  );
});
