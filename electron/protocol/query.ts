// The search grammar that the command line and the window share. docs/user/history.md describes it.
import { UserError } from '../common/errors.ts';
import { listFieldsWith, type QueryMatch } from './events/fields.ts';
import type { PicketRecord } from './events/record.ts';
import { SEVERITIES } from './events/severity.ts';

export const MAX_QUERY_LENGTH = 2000;
const MAX_VALUE_LENGTH = 400;

interface QueryField {
  path: string[];
  match: QueryMatch;
}

export interface QueryTerm {
  field?: QueryField;
  negated: boolean;
  /** The lower-case value, split at each `*`. */
  substrings: string[];
  /** The case-sensitive value, for a term that is used for access control. */
  exact?: string;
  range?: { operator: string; bound: number };
}

/** Conjunctive normal form: every group must match, and a group matches if any of its terms does. */
export type Query = QueryTerm[][];

const FIELDS_BY_NAME = new Map<string, QueryField>();
for (const [path, [match, ...aliases]] of listFieldsWith('query'))
  for (const name of [path, ...aliases]) FIELDS_BY_NAME.set(name, { path: path.split('.'), match });

// A field name has two letters or more and no `//` after it, which leaves C:\Users and https://host as text.
const TOKEN_PATTERN = /(-(?![-\s]|$))?(?:([a-z@][\w.]+):(?![/:]\/|:))?(?:["“]([^"”]*)(["”]?)|(\S*))\s*/giy;

export function parseQuery(text: string): Query {
  if (text.length > MAX_QUERY_LENGTH) throw new UserError(`A search can have at most ${MAX_QUERY_LENGTH} characters.`);
  const query: Query = [];
  let hasPendingOr = false;
  let hasPendingNot = false;
  for (const [token, minusSign, name, quotedValue, closingQuote, unquotedValue] of text
    .trim()
    .matchAll(TOKEN_PATTERN)) {
    const word = token.trim();
    if (word === '' || word === 'AND') continue;
    if (word === 'OR') hasPendingOr = query.length > 0;
    else if (word === 'NOT') hasPendingNot = true;
    else {
      if (closingQuote === '') throw new UserError(`The quote in ${word} is not closed.`);
      const term = parseTerm(
        name,
        (quotedValue ?? unquotedValue ?? '').toLowerCase(),
        hasPendingNot || minusSign !== undefined,
      );
      if (hasPendingOr) query.at(-1)!.push(term);
      else query.push([term]);
      hasPendingOr = hasPendingNot = false;
    }
  }
  if (hasPendingOr || hasPendingNot) throw new UserError(`${hasPendingNot ? 'NOT' : 'OR'} needs a word after it.`);
  return query;
}

function parseTerm(name: string | undefined, value: string, negated: boolean): QueryTerm {
  const substrings = value.split('*');
  if (name === undefined) return { negated, substrings };

  const field = FIELDS_BY_NAME.get(name.toLowerCase());
  if (!field) {
    throw new UserError(
      `There is no field "${name}". Try path, process, command, user, pid, severity or verdict, ` +
        `or put the text in double quotes to search for it as it is.`,
    );
  }
  if (value === '') throw new UserError(`"${name}:" needs a value straight after the colon.`);
  if (field.match === 'part' || field.match === 'whole' || value === '*') return { field, negated, substrings };

  const [, operator = '=', operand = ''] = /^([<>]=?)?(.*)$/s.exec(value)!;
  const bound = toNumericValue(field, operand);
  if (Number.isNaN(bound)) {
    const expected = field.match === 'severity' ? `one of ${SEVERITIES.join(', ')}` : 'a number';
    throw new UserError(`"${name}:" takes ${expected}, not "${operand}".`);
  }
  return { field, negated, substrings: [], range: { operator, bound } };
}

function toNumericValue(field: QueryField, value: string): number {
  if (field.match === 'number') return value === '' ? NaN : Number(value);
  const rank = SEVERITIES.findIndex((severity) => severity === value);
  return rank < 0 ? NaN : rank;
}

export function matchesQuery(query: Query, record: PicketRecord): boolean {
  return query.every((group) => group.some((term) => matchesTerm(term, record) !== term.negated));
}

function matchesTerm(term: QueryTerm, record: PicketRecord): boolean {
  let value: unknown = record;
  for (const key of term.field?.path ?? []) value = (value as Record<string, unknown> | undefined)?.[key];
  return hasMatchingValue(value, (text) => (term.exact ?? text) === text && matchesValue(term, text.toLowerCase()));
}

/** `text` must be in lower case. Ignores the term's `negated`. */
export function matchesValue({ field, substrings, range }: QueryTerm, text: string): boolean {
  if (!field || !range) return matchesWildcard(text, substrings, (field?.match ?? 'part') !== 'part');
  const difference = toNumericValue(field, text) - range.bound;
  return !Number.isNaN(difference) && range.operator.includes(difference < 0 ? '<' : difference > 0 ? '>' : '=');
}

/** Formats a term that matches `value`. A phrase cannot contain a quote, so `*` replaces each one. */
export function formatQueryTerm(field: string, value: string): string {
  return `${field}:"${value.slice(-MAX_VALUE_LENGTH).replace(/["”]/g, '*')}"`;
}

/** Image fields are excluded, because their base64 contains most short words by chance. */
export function isSearchableKey(key: string): boolean {
  return key !== 'image' && key !== 'sample_image';
}

function hasMatchingValue(value: unknown, predicate: (text: string) => boolean): boolean {
  if (typeof value === 'string') return predicate(value);
  if (typeof value === 'number' || typeof value === 'boolean') return predicate(String(value));
  if (typeof value !== 'object') return false;
  for (const key in value)
    if (isSearchableKey(key) && hasMatchingValue((value as Record<string, unknown>)[key], predicate)) return true;
  return false;
}

/** Linear in the text, which a regular expression built from the pattern would not be. */
function matchesWildcard(text: string, substrings: string[], isAnchored: boolean): boolean {
  if (isAnchored && substrings.length === 1) return text === substrings[0];
  if (isAnchored && !(text.startsWith(substrings[0]!) && text.endsWith(substrings.at(-1)!))) return false;
  let offset = 0;
  for (const substring of substrings) {
    const matchIndex = text.indexOf(substring, offset);
    if (matchIndex < 0) return false;
    offset = matchIndex + substring.length;
  }
  return true;
}
