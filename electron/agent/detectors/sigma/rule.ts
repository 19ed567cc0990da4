// Parsed Sigma documents. Content packs store them as JSON, so the property names are a stored format.
import type { Severity } from '../../../protocol/events/severity.ts';

export const PRODUCTS = ['windows', 'linux', 'macos'] as const;

/** An event, by Sigma's field names. */
export interface Fields {
  get(name: string): string | undefined;
}

export type MatchPosition = 'whole' | 'start' | 'end' | 'anywhere';
export type Comparison = 'eq' | 'neq' | 'lt' | 'lte' | 'gt' | 'gte';
export type TimePart = 'minute' | 'hour' | 'day' | 'week' | 'month' | 'year';

/** True if the lower-cased field contains any of `values` at the position `place`. */
export interface TextTest {
  is: 'text';
  field: string;
  place: MatchPosition;
  values: string[];
}

/** A field test that literal search cannot evaluate. */
export type Check = { field: string } & (
  | { is: 'pattern'; source: string; flags: string }
  | { is: 'present' }
  | { is: 'number'; comparison: Comparison; bound: number; part?: TimePart }
  | { is: 'network'; ranges: string[] }
  | { is: 'reference'; other: string; place: MatchPosition; cased: boolean }
);

export type Logic<Leaf> = Leaf | { is: 'all' | 'any'; of: Logic<Leaf>[] } | { is: 'not'; of: Logic<Leaf> };
export type Expression = Logic<TextTest | Check>;
/** A field with the `expand` modifier stays unexpanded until the configuration supplies its placeholder values. */
export type Template = Logic<TextTest | Check | { is: 'unexpanded'; key: string; values: string[] }>;

interface Document {
  /** The file and line, for messages. */
  origin: string;
  id: string;
  title: string;
  builtIn?: boolean;
  /** The Sigma status is `deprecated` or `unsupported`. */
  retired?: boolean;
}

export interface RuleMetadata extends Document {
  name?: string;
  author: string;
  severity: Severity;
  hunting: boolean;
  technique?: string;
  why?: string;
  advice?: string;
  falsePositives: string[];
}

export interface LogSource {
  product?: string;
  category?: string;
}

export interface DetectionRule extends RuleMetadata, LogSource {
  kind: 'detection';
  detection: Template;
}

export interface FilterRule extends Document, LogSource {
  kind: 'filter';
  /** Ids or names. None means every rule of the log source. */
  rules: string[];
  /** What a match must also satisfy. */
  detection: Template;
}

export const CORRELATION_TYPES = [
  'event_count',
  'value_count',
  'temporal',
  'temporal_ordered',
  'value_sum',
  'value_avg',
  'value_median',
  'value_percentile',
] as const;

export interface CorrelationRule extends RuleMetadata {
  kind: 'correlation';
  type: (typeof CORRELATION_TYPES)[number];
  rules: string[];
  groupBy: string[];
  /** For each alias, the field that it stands for in each rule. */
  aliases: Record<string, Record<string, string>>;
  timespan: number;
  bounds: [Comparison, number][];
  fields: string[];
  percentile?: number;
  /** Whether its rules also raise alerts of their own. */
  generate: boolean;
}

export type SigmaDocument = DetectionRule | FilterRule | CorrelationRule;

/** An invalid rule. `path` locates the invalid key in the YAML document. */
export class RuleError extends Error {
  constructor(
    message: string,
    readonly path: PropertyKey[] = [],
  ) {
    super(message);
  }
}

/** Calls `parse`, and prepends `key` to the path of any `RuleError` that it throws. */
export function withErrorPath<T>(key: PropertyKey, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (error instanceof RuleError) error.path.unshift(key);
    throw error;
  }
}

export function combineOperands<T>(is: 'all' | 'any', of: T[]): T | { is: 'all' | 'any'; of: T[] } {
  return of.length === 1 ? of[0]! : { is, of };
}
