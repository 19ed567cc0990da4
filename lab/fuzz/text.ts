import { pickRandom, type Random } from '../../electron/ml/random.ts';

const MAX_GROWTH_LENGTH = 200_000;
const SPECIAL_TOKENS = [
  ...'\0\t\n\r "\'\\/#%&*,-.:;<=>?@[]^{|}()~!$+\ufeff\u202e\u00a0İß😀'.split(''),
  '0', '-1', '0.5', '1e999', '4294967296', '9'.repeat(400), '__proto__', 'constructor', 'null',
]; // prettier-ignore

/**
 * Deletes, inserts and repeats text. `words` are the language's tokens. Long repeats expose slow paths and deep
 * nesting.
 */
export function mutateText(original: string, random: Random, words: string[] = []): string {
  const pickIntegerBelow = (limit: number): number => Math.floor(random() * limit);
  let text = original;
  for (let editCount = 1 + pickIntegerBelow(2 ** pickIntegerBelow(4)); editCount > 0; editCount--) {
    const start = pickIntegerBelow(text.length + 1);
    const end = start + pickIntegerBelow(2 ** pickIntegerBelow(7));
    const word = pickRandom(words.length > 0 && pickIntegerBelow(3) > 0 ? words : SPECIAL_TOKENS, random);
    const [prefix, span, suffix] = [text.slice(0, start), text.slice(start, end), text.slice(end)];
    const repeatToken = (token: string): string =>
      token.repeat(pickIntegerBelow(40) === 0 ? MAX_GROWTH_LENGTH / (token.length || 1) : pickIntegerBelow(9));
    const replacements = [
      () => '',
      () => word,
      () => word + span,
      () => repeatToken(span),
      () => repeatToken(word) + span,
    ];
    text = prefix + pickRandom(replacements, random)() + suffix;
  }
  return text;
}
