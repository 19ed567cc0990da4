import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { redactCommandLine, redactText } from '../../electron/agent/redaction/redact.ts';
import { getPackagePath } from '../../electron/instance/paths.ts';

const PASSWORDS = ['Summer2026', 'blue-horse7', 'hunter22', 'Tr0ub4dor', 'kaffeebohne', 'Pa55w0rd!x'];

function createSecret(kind: string, index: number) {
  const base64 = hash('sha256', String(index), 'base64');
  const token = base64.replace(/\W/g, '').slice(0, 32);
  return {
    p: PASSWORDS[index % PASSWORDS.length],
    t: token,
    l: token.toLowerCase().slice(0, 16),
    h: hash('sha256', String(index)).slice(0, 32),
    b: base64,
    d: '123456-234567-345678-456789-567890-678901-789012-890123',
  }[kind]!;
}

test('no secret survives in 100 forms that the rules were not written for', () => {
  const text = readFileSync(getPackagePath('test', 'fixtures', 'held-out-secret-forms.txt'), 'utf8');
  const forms = text.split('\n').filter((line) => line && !line.startsWith('#'));
  const leaks = forms.flatMap((form, index) => {
    const secret = createSecret(/§(.)/.exec(form)![1], index);
    const line = form.replace(/§./, secret);
    return [
      redactCommandLine(line, undefined, 16_384),
      redactCommandLine(`sh -c ${line}`, ['sh', '-c', line], 16_384),
      redactText(line),
    ].filter((result) => result.includes(secret.slice(2, 12)));
  });
  expect([forms.length, leaks]).toEqual([100, []]);
});
