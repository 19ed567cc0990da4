// Field tests that literal search cannot evaluate.
import { BlockList, isIP } from 'node:net';
import { DAY_MS } from '../../../common/time.ts';
import { LinearRegex } from './linear-regex.ts';
import { parseRegex } from './regex-syntax.ts';
import type { Check, Comparison, Fields, MatchPosition, TimePart } from './rule.ts';

export function compareNumbers(value: number, comparison: Comparison, bound: number): boolean {
  if (Number.isNaN(value)) return false;
  if (value === bound) return comparison === 'eq' || comparison === 'lte' || comparison === 'gte';
  return comparison === 'neq' || comparison.startsWith(value < bound ? 'lt' : 'gt');
}

export function parseNumber(text: string | undefined): number {
  return text?.trim() ? Number(text) : NaN;
}

export function matchesAtPosition(text: string, substring: string, position: MatchPosition): boolean {
  if (position === 'anywhere') return text.includes(substring);
  return position === 'whole'
    ? text === substring
    : position === 'start'
      ? text.startsWith(substring)
      : text.endsWith(substring);
}

/** Extracts one date or time component from `text` without time zone conversion. Weeks follow ISO 8601. */
function getTimePart(text: string, part: TimePart): number {
  const [, year = NaN, month = NaN, day = NaN, hour = NaN, minute = NaN] =
    /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d))?/.exec(text)?.map(Number) ?? [];
  if (part !== 'week') return { year, month, day, hour, minute }[part];
  const date = new Date(Date.UTC(year, month - 1, day));
  const thursday = new Date(date.getTime() + (4 - (date.getUTCDay() || 7)) * DAY_MS);
  return 1 + Math.floor((thursday.getTime() - Date.UTC(thursday.getUTCFullYear())) / (7 * DAY_MS));
}

function getAddressFamily(address: string): 'ipv4' | 'ipv6' {
  return address.includes(':') ? 'ipv6' : 'ipv4';
}

function createValuePredicate(check: Check): (value: string, fields: Fields) => boolean {
  switch (check.is) {
    case 'present':
      return () => true;
    case 'pattern': {
      const regex = new LinearRegex(parseRegex(check.source, check.flags));
      return (value) => regex.test(value);
    }
    case 'number':
      return (value) =>
        compareNumbers(check.part ? getTimePart(value, check.part) : parseNumber(value), check.comparison, check.bound);
    case 'network': {
      const networks = new BlockList();
      for (const [address = '', prefixLength] of check.ranges.map((range) => range.split('/'))) {
        if (prefixLength === undefined) networks.addAddress(address, getAddressFamily(address));
        else networks.addSubnet(address, Number(prefixLength), getAddressFamily(address));
      }
      return (value) => isIP(value) > 0 && networks.check(value, getAddressFamily(value));
    }
    case 'reference': {
      return (value, fields) => {
        const otherValue = fields.get(check.other);
        if (otherValue === undefined || (check.place === 'whole' && otherValue.length !== value.length)) return false;
        return check.cased
          ? matchesAtPosition(value, otherValue, check.place)
          : matchesAtPosition(value.toLowerCase(), otherValue.toLowerCase(), check.place);
      };
    }
  }
}

/** Compiles lazily, because most checks are never evaluated. */
export function compileCheck(check: Check): (fields: Fields) => boolean {
  let predicate: ReturnType<typeof createValuePredicate> | undefined;
  return (fields) => {
    const value = fields.get(check.field);
    return value !== undefined && (predicate ??= createValuePredicate(check))(value, fields);
  };
}
