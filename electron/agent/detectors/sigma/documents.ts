// Validates and parses Sigma rule, filter and correlation documents.
import { hash } from 'node:crypto';
import * as z from 'zod/mini';
import type { Severity } from '../../../protocol/events/severity.ts';
import { truncateText } from '../../../common/text.ts';
import { parseDuration } from '../../../common/time.ts';
import { parseConditions } from './condition.ts';
import {
  CORRELATION_TYPES,
  RuleError,
  withErrorPath,
  type Comparison,
  type CorrelationRule,
  type RuleMetadata,
  type LogSource,
  type SigmaDocument,
  type Template,
} from './rule.ts';
import { RuleSize } from './rule-size.ts';
import { parseSearch } from './search.ts';

const LEVELS: Record<string, Severity> = {
  informational: 'info',
  low: 'low',
  medium: 'medium',
  high: 'high',
  critical: 'critical',
};
const COMPARISONS: Comparison[] = ['eq', 'neq', 'lt', 'lte', 'gt', 'gte'];
/** The service with which a rule selects Sysmon events by EventID. */
const SYSMON_SERVICE = 'sysmon';

const textSchema = z.string('text');
const optionalTextSchema = z.nullish(textSchema);
const textListSchema = z.pipe(
  z.transform((value: unknown) => [value ?? []].flat()),
  z.array(textSchema),
);
const numberSchema = z.optional(
  z.pipe(
    z.transform((value: unknown) => (typeof value === 'string' ? Number(value) : value)),
    z.number('a number'),
  ),
);
const MAPPING_DESCRIPTION = 'a set of keys';
const mappingSchema = z.record(z.string(), z.unknown(), MAPPING_DESCRIPTION);
const flagSchema = z.optional(z.boolean('true or false'));

const commonSchema = z.object(
  {
    title: textSchema,
    id: optionalTextSchema,
    name: optionalTextSchema,
    status: optionalTextSchema,
    author: z.optional(textListSchema),
    description: optionalTextSchema,
    advice: optionalTextSchema,
    level: z.nullish(
      z.pipe(
        z.pipe(
          textSchema,
          z.transform((level) => level.toLowerCase()),
        ),
        z.enum(Object.keys(LEVELS), Object.keys(LEVELS).join(', ')),
      ),
    ),
    tags: z.optional(textListSchema),
    falsepositives: z.optional(z.unknown()),
  },
  MAPPING_DESCRIPTION,
);
const logSourceSchema = z.object({
  logsource: z.object(
    { product: optionalTextSchema, category: optionalTextSchema, service: optionalTextSchema },
    MAPPING_DESCRIPTION,
  ),
});
const detectionSchema = z.object({ detection: mappingSchema });
const conditionSchema = z.object({ condition: z.optional(textListSchema) });
const filterSchema = z.object({ filter: z.looseObject({ rules: textListSchema }, MAPPING_DESCRIPTION) });
const correlationSchema = z.object({
  generate: flagSchema,
  correlation: z.strictObject(
    {
      type: z.enum(CORRELATION_TYPES, CORRELATION_TYPES.join(', ')),
      rules: textListSchema.check(z.minLength(1, 'the ids or names of rules')),
      'group-by': z.optional(textListSchema),
      aliases: z.optional(
        z.record(z.string(), z.record(z.string(), textSchema, MAPPING_DESCRIPTION), MAPPING_DESCRIPTION),
      ),
      timespan: textSchema.check(z.regex(/^[1-9]\d{0,6}[smhdw]$/, 'a time such as 90s, 5m, 2h or 1d')),
      condition: z.optional(
        z.strictObject(
          {
            field: z.optional(textListSchema),
            percentile: numberSchema,
            eq: numberSchema,
            neq: numberSchema,
            lt: numberSchema,
            lte: numberSchema,
            gt: numberSchema,
            gte: numberSchema,
          },
          MAPPING_DESCRIPTION,
        ),
      ),
      generate: flagSchema,
    },
    MAPPING_DESCRIPTION,
  ),
});

function parseWithSchema<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value, { reportInput: true });
  if (!error) return data;
  const issue = error.issues[0]!;
  if (issue.code === 'unrecognized_keys')
    throw new RuleError(`there is no key "${issue.keys[0]}"`, [...issue.path, issue.keys[0]!]);
  const key = issue.path.findLast((step) => typeof step === 'string');
  const createConditionError = issue.input === undefined ? 'is missing' : `must be ${issue.message}`;
  throw new RuleError(`${key === undefined ? 'a Sigma rule' : `"${key}"`} ${createConditionError}`, issue.path);
}

function parseDescription(document: unknown, origin: string): RuleMetadata {
  const {
    title,
    id,
    name,
    status,
    author,
    description,
    advice,
    level,
    tags = [],
    falsepositives,
  } = parseWithSchema(commonSchema, document);
  const normalizeProse = (text: string): string => truncateText(text.replace(/\s+/g, ' ').trim(), 1000);
  return {
    origin,
    id: id ?? name ?? hash('sha256', title).slice(0, 32),
    title: normalizeProse(title),
    retired: status === 'deprecated' || status === 'unsupported' || undefined,
    name: name ?? undefined,
    author: normalizeProse(author?.join(', ') || 'an unnamed author'),
    severity: LEVELS[level ?? 'medium']!,
    hunting: tags.some((tag) => /^detection\.threat[-_]hunting$/.test(tag)) || origin.includes('rules-threat-hunting'),
    technique: tags.map((tag) => /^attack\.(t\d{4}(\.\d{3})?)$/i.exec(tag)?.[1]?.toUpperCase()).find(Boolean),
    why: description ? normalizeProse(description) : undefined,
    advice: advice ? normalizeProse(advice) : undefined,
    falsePositives: [falsepositives]
      .flat()
      .filter((cause) => typeof cause === 'string')
      .map(normalizeProse),
  };
}

/** A service is kept as the category, which no event has, so that its rules are counted as unused. */
function parseLogSource(document: unknown): LogSource {
  const { product, category, service } = parseWithSchema(logSourceSchema, document).logsource;
  return {
    product: product?.toLowerCase(),
    category: (category ?? (service === SYSMON_SERVICE ? undefined : service))?.toLowerCase(),
  };
}

function parseDetection({ condition, timeframe, ...searches }: Record<string, unknown>): Template {
  if (timeframe !== undefined)
    throw new RuleError('Sigma 2 has no "timeframe". Write a correlation rule', ['timeframe']);
  const sourceSize = new RuleSize();
  const searchesByName = new Map(
    Object.entries(searches).map(([name, search]) => [
      name,
      withErrorPath(name, () => parseSearch(search, sourceSize)),
    ]),
  );
  const conditions = parseWithSchema(conditionSchema, { condition }).condition ?? [];
  if (conditions.length === 0) throw new RuleError('"condition" is missing');
  // A condition can name one search many times.
  const detection = new RuleSize().add(withErrorPath('condition', () => parseConditions(conditions, searchesByName)));
  if (JSON.stringify(searches).includes('\ufffd'))
    throw new RuleError('a value is not UTF-8 text, so save the file again with that encoding');
  return detection;
}

function parseCorrelation(document: unknown, description: RuleMetadata): CorrelationRule {
  const { correlation, generate } = parseWithSchema(correlationSchema, document);
  const { type, rules, timespan, aliases = {}, condition = {} } = correlation;
  const bounds = COMPARISONS.flatMap((name): CorrelationRule['bounds'] =>
    condition[name] === undefined ? [] : [[name, condition[name]]],
  );
  const createConditionError = (message: string): RuleError => new RuleError(message, ['correlation', 'condition']);
  if (bounds.length === 0 && !type.startsWith('temporal'))
    throw createConditionError(`${type} needs a condition such as "gte: 10"`);
  if (type.startsWith('value') && !condition.field?.length)
    throw createConditionError(`${type} needs a "field" in its condition`);
  return {
    ...description,
    kind: 'correlation',
    type,
    rules,
    groupBy: correlation['group-by'] ?? [],
    aliases,
    timespan: parseDuration(timespan)!,
    bounds: bounds.length > 0 ? bounds : [['gte', rules.length]],
    fields: condition.field ?? [],
    percentile: type === 'value_median' ? 50 : condition.percentile,
    generate: generate ?? correlation.generate ?? false,
  };
}

/** `document` is YAML's value, with each number left as the text that was written. */
export function parseDocument(document: unknown, origin: string): SigmaDocument {
  const description = parseDescription(document, origin);
  const { correlation, filter } = parseWithSchema(mappingSchema, document);
  if (correlation !== undefined) return parseCorrelation(document, description);
  if (filter === undefined) {
    const { detection } = parseWithSchema(detectionSchema, document);
    return {
      ...description,
      ...parseLogSource(document),
      kind: 'detection',
      detection: withErrorPath('detection', () => parseDetection(detection)),
    };
  }
  const { rules, ...detection } = parseWithSchema(filterSchema, document).filter;
  const template = withErrorPath('filter', () => parseDetection(detection));
  // The specification writes "selection" for what to leave out, and pySigma's users write "not selection".
  const isNegation = (part: Template): boolean => part.is === 'not' || (part.is === 'all' && part.of.every(isNegation));
  const isNegated =
    [detection.condition].flat().some((condition) => /\bnot\b/i.test(String(condition))) && isNegation(template);
  const { id, title, retired } = description;
  return {
    ...parseLogSource(document),
    kind: 'filter',
    origin,
    id,
    title,
    retired,
    rules: rules.filter((name) => name !== 'any'),
    detection: isNegated ? template : { is: 'not', of: template },
  };
}
