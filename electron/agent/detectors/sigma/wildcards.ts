// Sigma's strings: wildcards, escapes, and the modifiers that rewrite a value.
import { RuleError, type Check, type MatchPosition, type TextTest } from './rule.ts';
import { parseRegex } from './regex-syntax.ts';

const DASHES = ['-', '/', '–', '—', '―'];
/** A value with more dashes becomes a regular expression, instead of five variants per dash. */
const MAX_EXPANDED_DASHES = 2;
const WILDCARD_PATTERNS = { '*': '.*', '?': '.', dash: `[${DASHES.join('')}]` };

/** A literal or a wildcard. */
export type WildcardToken = string | { wildcard: keyof typeof WILDCARD_PATTERNS };

export function parseWildcards(value: string): WildcardToken[] {
  return (value.match(/\*+|\?|(?:\\[*?\\]|[^*?])+/g) ?? []).map((token) =>
    /^[*?]/.test(token) ? { wildcard: token[0] as '*' | '?' } : token.replace(/\\([*?\\])/g, '$1'),
  );
}

/** Only a dash or slash that begins a word can be an option's. */
export function applyWindash(tokens: WildcardToken[]): WildcardToken[] {
  return tokens.flatMap((token): WildcardToken[] =>
    typeof token === 'string'
      ? token
          .split(/\B[-/]\b/)
          .flatMap((text, index): WildcardToken[] => (index === 0 ? [text] : [{ wildcard: 'dash' }, text]))
      : [token],
  );
}

function isText(token: WildcardToken): token is string {
  return typeof token === 'string';
}

function isStar(token: WildcardToken | undefined): boolean {
  return typeof token === 'object' && token.wildcard === '*';
}

/** Returns every dash variant of a value. Throws if it contains another wildcard. */
export function expandDashVariants(tokens: WildcardToken[]): string[] {
  if (tokens.some((token) => !isText(token) && token.wildcard !== 'dash'))
    throw new RuleError('a value with wildcards cannot be encoded');
  if (tokens.filter((token) => !isText(token)).length > 2 * MAX_EXPANDED_DASHES)
    throw new RuleError(`cannot encode a windash value with more than ${2 * MAX_EXPANDED_DASHES} dashes`);
  return tokens.reduce<string[]>(
    (prefixes, token) =>
      prefixes.flatMap((prefix) => (isText(token) ? [token] : DASHES).map((suffix) => prefix + suffix)),
    [''],
  );
}

/** The three ways in which bytes can appear inside Base64, without the characters that their neighbours affect. */
export function encodeBase64Offsets(bytes: Buffer): string[] {
  return [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
}

export function createStringTest(
  field: string,
  value: WildcardToken[],
  position: MatchPosition,
  isCaseSensitive: boolean,
): TextTest | Check {
  const tokens = value.filter((token) => token !== '');
  const isStartUnanchored = position === 'end' || position === 'anywhere' || isStar(tokens[0]);
  const isEndUnanchored = position === 'start' || position === 'anywhere' || isStar(tokens.at(-1));
  if (isStar(tokens[0])) tokens.shift();
  if (isStar(tokens.at(-1))) tokens.pop();
  if (tokens.length === 0 && (isStartUnanchored || isEndUnanchored)) return { is: 'present', field };

  const wildcards = tokens.filter((token) => typeof token === 'object');
  if (
    !isCaseSensitive &&
    wildcards.length <= MAX_EXPANDED_DASHES &&
    wildcards.every(({ wildcard }) => wildcard === 'dash')
  ) {
    const values = expandDashVariants(tokens).map((text) => text.toLowerCase());
    return {
      is: 'text',
      field,
      place: isStartUnanchored ? (isEndUnanchored ? 'anywhere' : 'end') : isEndUnanchored ? 'start' : 'whole',
      values,
    };
  }
  const body = tokens.map((token) =>
    isText(token) ? token.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&') : WILDCARD_PATTERNS[token.wildcard],
  );
  return createPatternTest(
    field,
    `${isStartUnanchored ? '' : '^'}${body.join('')}${isEndUnanchored ? '' : '$'}`,
    isCaseSensitive ? 's' : 'is',
  );
}

/** Parses `source` only to report syntax errors while the line number is known. */
export function createPatternTest(field: string, source: string, flags: string): Check {
  parseRegex(source, flags);
  return { is: 'pattern', field, source, flags };
}
