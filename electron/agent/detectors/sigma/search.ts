// One named search of a rule's detection: its fields, their modifiers and their values.
import { isIP } from 'node:net';
import {
  combineOperands,
  RuleError,
  withErrorPath,
  type Expression,
  type MatchPosition,
  type Template,
  type TextTest,
} from './rule.ts';
import type { RuleSize } from './rule-size.ts';
import {
  encodeBase64Offsets,
  parseWildcards,
  createPatternTest,
  expandDashVariants,
  createStringTest,
  applyWindash,
  type WildcardToken,
} from './wildcards.ts';

const MAX_VALUE_LENGTH = 8192;
/** A keyword is a value with no field name. It is matched against every field in KEYWORD_FIELDS. */
const KEYWORD_FIELD_NAME = '';
const KEYWORD_FIELDS = [
  'Image', 'CommandLine', 'CurrentDirectory', 'User', 'ParentImage', 'ParentCommandLine', 'OriginalFileName', 'Description',
  'Product', 'Company', 'Hashes', 'TargetFilename', 'SourceIp', 'DestinationIp', 'DestinationHostname',
]; // prettier-ignore
const MATCH_POSITIONS: Record<string, MatchPosition> = { contains: 'anywhere', startswith: 'start', endswith: 'end' };
const COMPARISONS = ['lt', 'lte', 'gt', 'gte'] as const;
const TIME_PARTS = ['minute', 'hour', 'day', 'week', 'month', 'year'] as const;
const REGEX_FLAGS: Record<string, string> = { i: 'i', ignorecase: 'i', m: 'm', multiline: 'm', s: 's', dotall: 's' };
const UTF16_ENCODERS: Record<string, (text: string) => Buffer> = {
  wide: (text) => Buffer.from(text, 'utf16le'),
  utf16le: (text) => Buffer.from(text, 'utf16le'),
  utf16be: (text) => Buffer.from(text, 'utf16le').swap16(),
  utf16: (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
};
const BASE64_ENCODERS: Record<string, (bytes: Buffer) => string[]> = {
  base64: (bytes) => [bytes.toString('base64')],
  base64offset: encodeBase64Offsets,
};

function selectExclusiveModifier<T>(table: Record<string, T>, modifiers: string[]): T | undefined {
  const [name, conflictingName] = modifiers.filter((modifier) => Object.hasOwn(table, modifier));
  if (conflictingName) throw new RuleError(`modifiers "${name}" and "${conflictingName}" cannot be used together`);
  return name === undefined ? undefined : table[name];
}

function isCidrRange(text: string): boolean {
  const [, address = '', prefixLength = '0'] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  return isIP(address) > 0 && Number(prefixLength) <= (isIP(address) === 4 ? 32 : 128);
}

function createStringTests(field: string, modifiers: string[], value: string): Expression {
  const tokens = modifiers.includes('windash') ? applyWindash(parseWildcards(value)) : parseWildcards(value);
  const encodeUtf16 = selectExclusiveModifier(UTF16_ENCODERS, modifiers);
  const encodeBytes =
    selectExclusiveModifier(BASE64_ENCODERS, modifiers) ??
    (encodeUtf16 && ((bytes: Buffer) => [bytes.toString('latin1')]));
  const variants: WildcardToken[][] = encodeBytes
    ? expandDashVariants(tokens).flatMap((text) =>
        encodeBytes(encodeUtf16?.(text) ?? Buffer.from(text)).map((encodedText) => [encodedText]),
      )
    : [tokens];
  const position = selectExclusiveModifier(MATCH_POSITIONS, modifiers) ?? 'whole';
  return mergeAlternatives(
    variants.map((variant) => createStringTest(field, variant, position, modifiers.includes('cased'))),
  );
}

interface ValueType {
  /** Modifiers that select this value type. */
  names: readonly string[];
  /** Other modifiers that this value type accepts. */
  allowedModifiers: string[];
  createTest(field: string, modifiers: string[], value: string): Expression;
}

const STRING_TYPE: ValueType = {
  names: [],
  allowedModifiers: ['cased', 'windash', ...[MATCH_POSITIONS, UTF16_ENCODERS, BASE64_ENCODERS].flatMap(Object.keys)],
  createTest: createStringTests,
};

const VALUE_TYPES: ValueType[] = [
  {
    names: ['re'],
    allowedModifiers: [...Object.keys(REGEX_FLAGS), ...Object.keys(MATCH_POSITIONS)],
    createTest(field, modifiers, value) {
      const position = selectExclusiveModifier(MATCH_POSITIONS, modifiers);
      const source = position === 'start' ? `^(?:${value})` : position === 'end' ? `(?:${value})$` : value;
      return createPatternTest(field, source, modifiers.map((modifier) => REGEX_FLAGS[modifier] ?? '').join(''));
    },
  },
  {
    names: ['exists'],
    allowedModifiers: [],
    createTest(field, _, value) {
      if (!/^(true|false|yes|no)$/i.test(value)) throw new RuleError(`"exists" takes true or false, not "${value}"`);
      return /^(true|yes)$/i.test(value) ? { is: 'present', field } : createAbsenceTest(field);
    },
  },
  {
    names: ['cidr'],
    allowedModifiers: [],
    createTest(field, _, value) {
      if (!isCidrRange(value)) throw new RuleError(`"${value}" is not a network such as 10.0.0.0/8`);
      return { is: 'network', field, ranges: [value] };
    },
  },
  {
    names: ['fieldref'],
    allowedModifiers: ['cased', ...Object.keys(MATCH_POSITIONS)],
    createTest(field, modifiers, otherField) {
      return {
        is: 'reference',
        field,
        other: otherField,
        place: selectExclusiveModifier(MATCH_POSITIONS, modifiers) ?? 'whole',
        cased: modifiers.includes('cased'),
      };
    },
  },
  {
    names: [...COMPARISONS, ...TIME_PARTS],
    allowedModifiers: [],
    createTest(field, modifiers, value) {
      if (value.trim() === '' || !Number.isFinite(Number(value))) throw new RuleError(`"${value}" is not a number`);
      const comparison = COMPARISONS.find((name) => modifiers.includes(name)) ?? 'eq';
      return {
        is: 'number',
        field,
        comparison,
        bound: Number(value),
        part: TIME_PARTS.find((name) => modifiers.includes(name)),
      };
    },
  },
];

function createAbsenceTest(field: string): Expression {
  return { is: 'not', of: { is: 'present', field } };
}

/** Returns the disjunction of `tests`, merging text tests and network tests on the same field. */
function mergeAlternatives(tests: Expression[]): Expression {
  const textTests = new Map<string, TextTest>();
  const otherTests: Expression[] = [];
  for (const test of tests.flatMap((alternative) => (alternative.is === 'any' ? alternative.of : alternative))) {
    const lastTest = otherTests.at(-1);
    if (test.is === 'network' && lastTest?.is === 'network' && lastTest.field === test.field)
      lastTest.ranges.push(...test.ranges);
    else if (test.is !== 'text') otherTests.push(test);
    else if (textTests.has(test.place + test.field))
      textTests.get(test.place + test.field)!.values.push(...test.values);
    else textTests.set(test.place + test.field, test);
  }
  return combineOperands('any', [...textTests.values(), ...otherTests]);
}

function toValueText(value: unknown): string {
  if (typeof value !== 'string' && typeof value !== 'boolean')
    throw new RuleError('a value must be text or a number. Put it in quotes');
  if (String(value).length > MAX_VALUE_LENGTH)
    throw new RuleError(`a value is longer than ${MAX_VALUE_LENGTH} characters`);
  return String(value);
}

/** `key` is a field's name and its modifiers, as in `CommandLine|contains|all`. */
export function createFieldTest(key: string, values: unknown[], size: RuleSize): Expression {
  const [field = '', ...modifiers] = key.split('|');
  const type = VALUE_TYPES.find(({ names }) => modifiers.some((modifier) => names.includes(modifier))) ?? STRING_TYPE;
  const invalidModifier = modifiers.find(
    (modifier) => ![...type.names, ...type.allowedModifiers, 'all', 'neq', 'expand'].includes(modifier),
  );
  if (invalidModifier !== undefined) {
    const isKnownModifier = [STRING_TYPE, ...VALUE_TYPES].some(({ names, allowedModifiers }) =>
      [...names, ...allowedModifiers].includes(invalidModifier),
    );
    throw new RuleError(
      isKnownModifier
        ? `modifier "${invalidModifier}" is incompatible with the other modifiers in "${key}"`
        : `there is no modifier "${invalidModifier}"`,
    );
  }
  if (values.length === 0) throw new RuleError(`"${key}" has no values`);
  const needsImplicitContains =
    field === KEYWORD_FIELD_NAME && type === STRING_TYPE && !selectExclusiveModifier(MATCH_POSITIONS, modifiers);
  const createValueTest = (value: unknown): Expression =>
    mergeAlternatives(
      (field === KEYWORD_FIELD_NAME ? KEYWORD_FIELDS : [field]).map((name) =>
        size.add(
          type.createTest(name, needsImplicitContains ? [...modifiers, 'contains'] : modifiers, toValueText(value)),
        ),
      ),
    );
  const tests = values.map((value, index) =>
    withErrorPath(index, () => (value === null ? createAbsenceTest(field) : createValueTest(value))),
  );
  const test = modifiers.includes('all') ? combineOperands('all', tests) : mergeAlternatives(tests);
  return modifiers.includes('neq') ? { is: 'not', of: test } : test;
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function parseMap(map: Record<string, unknown>, size: RuleSize): Template {
  const tests = Object.entries(map).map(([key, rawValue]) =>
    withErrorPath(key, (): Template => {
      const values: unknown[] = Array.isArray(rawValue) ? rawValue : [rawValue];
      return key.split('|').includes('expand', 1)
        ? { is: 'unexpanded', key, values: values.map(toValueText) }
        : createFieldTest(key, values, size);
    }),
  );
  if (tests.length === 0) throw new RuleError('a search is empty');
  return combineOperands('all', tests);
}

/** A map is a conjunction of its fields. A list is a disjunction of maps or keywords. */
export function parseSearch(search: unknown, size: RuleSize): Template {
  const items: unknown[] = Array.isArray(search) ? search : [search];
  if (items.length === 0 || items.includes(null)) throw new RuleError('a search is empty');
  if (isMap(search)) return parseMap(search, size);
  if (!items.some(isMap)) return createFieldTest(KEYWORD_FIELD_NAME, items, size);
  return combineOperands(
    'any',
    items.map((item, index) =>
      withErrorPath(index, () =>
        isMap(item) ? parseMap(item, size) : createFieldTest(KEYWORD_FIELD_NAME, [item], size),
      ),
    ),
  );
}
