import { expect, onTestFinished, test, vi } from 'vitest';
import { createLogger } from '../../electron/agent/core/logger.ts';

function createCapturingLogger(minLevel?: string) {
  const lines: string[] = [];
  return { lines, logger: createLogger('test', (line) => lines.push(line.replace(/^\S+ /, '')), minLevel) };
}

test.each([
  ['', ['warn test: B']],
  ['DEBUG', ['debug test: A', 'warn test: B']],
  ['error', []],
])('the level "%s" selects what is written', (minLevel, expectedLines) => {
  const { lines, logger } = createCapturingLogger(minLevel);
  logger.debug('A');
  logger.warn('B');
  expect(lines).toEqual(expectedLines);
});

test('a repeated message is written once a minute with its count, and a cause stays on one line', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { lines, logger } = createCapturingLogger('warn');
  for (let index = 0; index < 5; index++) logger.error('Cannot read', new Error('a\n\u001b[2Jb'));
  vi.advanceTimersByTime(60_000);
  logger.error('Cannot read', 'c');
  expect(lines).toEqual([
    expect.stringMatching(/^error test: Cannot read: a[ -~]+b$/),
    'error test: Cannot read: c (4 more since the last report)',
  ]);
});
