import * as z from 'zod/mini';
import { tryOrUndefined } from '../../common/errors.ts';
import { parseQuery } from '../../protocol/query.ts';
import { PUBLIC_PACKS } from './public-packs.ts';

/** YAML reads a key with nothing after it as null, which people mean as "not set". */
function makeOptional<T extends z.ZodMiniType>(schema: T): z.ZodMiniOptional<z.ZodMiniNullable<T>> {
  return z.nullish(schema);
}

function createIntegerSchema(min: number): z.ZodMiniNumberFormat {
  const message = `a whole number, ${min} or more, without quotes`;
  return z.int(message).check(z.gte(min, message));
}

function createTextSchema(message: string): z.ZodMiniString {
  return z.string(message).check(z.regex(/^[^\0]+$/, message));
}

const flagSchema = makeOptional(z.boolean('true or false'));
const EXPECTED_MAP = 'a set of keys, each on its own indented line';
const EXPECTED_LIST = 'a list, with "- " before each entry';

const pathSchema = makeOptional(createTextSchema('a path'));

const watchEntrySchema = z.pipe(
  z.transform((entry: unknown) => (typeof entry === 'string' ? { path: entry } : entry)),
  z.strictObject(
    { path: createTextSchema('a path (write the home folder as ~/)'), integrity: flagSchema, optional: flagSchema },
    'a path (write the home folder as ~/)',
  ),
);
export const watchListSchema = z.array(watchEntrySchema, EXPECTED_LIST);

const MAX_PATTERN_LENGTH = 4096;
function createPatternListSchema(message: string): z.ZodMiniArray<z.ZodMiniString> {
  return z.array(
    createTextSchema(message).check(z.maxLength(MAX_PATTERN_LENGTH, `at most ${MAX_PATTERN_LENGTH} characters`)),
    EXPECTED_LIST,
  );
}

const EXPECTED_HASH = 'an MD5, SHA-1 or SHA-256 in hexadecimal';
const allowListSchema = z.strictObject(
  {
    hashes: makeOptional(
      z.array(
        z.string(EXPECTED_HASH).check(z.regex(/^[\da-fA-F]{32}([\da-fA-F]{8}|[\da-fA-F]{32})?$/, EXPECTED_HASH)),
        EXPECTED_LIST,
      ),
    ),
    publishers: makeOptional(z.array(createTextSchema('a name, as picket scan shows it'), EXPECTED_LIST)),
    paths: makeOptional(createPatternListSchema('a path, or a pattern in quotes')),
  },
  EXPECTED_MAP,
);

/** Ordinary users may be able to read the file, so an address holds no password and no query. */
function createUrlSchema(...schemes: string[]): z.ZodMiniString {
  const message = `an address that starts with ${schemes.join(':// or ')}://, with no password, ? or # in it`;
  const pattern = new RegExp(`^(${schemes.join('|')})://[^\\s@?#/]+(/[^\\s?#]*)?$`);
  return z.string(message).check(
    z.regex(pattern, { error: message, abort: true }),
    z.refine((url) => URL.canParse(url), message),
  );
}

const MAX_DESTINATIONS = 8;
const PACK_NAMES = PUBLIC_PACKS.map((pack) => pack.name);
const secondsSchema = createIntegerSchema(1).check(z.lte(86_400, 'at most 86400'));
const httpUrlSchema = createUrlSchema('https', 'http');
const EXPECTED_NAME = 'up to 64 lower-case letters, digits, dots and hyphens';
const nameSchema = makeOptional(z.string(EXPECTED_NAME).check(z.regex(/^[a-z0-9][a-z0-9._-]{0,63}$/, EXPECTED_NAME)));
const EXPECTED_EVENT_FILTER = 'true, false or a query that picket events accepts';
const querySchema = z
  .string()
  .check(z.refine((queryText) => tryOrUndefined(() => parseQuery(queryText)) !== undefined, EXPECTED_EVENT_FILTER));
const commonDestinationFields = {
  name: nameSchema,
  events: makeOptional(z.union([z.boolean(), querySchema], EXPECTED_EVENT_FILTER)),
};
const remoteDestinationFields = {
  ...commonDestinationFields,
  ca_file: pathSchema,
  cert_file: pathSchema,
  key_file: pathSchema,
};

const destinationSchema = z
  .discriminatedUnion(
    'type',
    [
      z
        .strictObject({
          type: z.enum(['opensearch', 'elasticsearch']),
          url: httpUrlSchema,
          index: nameSchema,
          username: makeOptional(createTextSchema('a name')),
          password_file: pathSchema,
          api_key_file: pathSchema,
          ...remoteDestinationFields,
        })
        .check(
          z.refine(
            (destination) => !destination.username === !destination.password_file,
            'given both username and password_file, or neither',
          ),
        ),
      z.strictObject({
        type: z.literal('syslog'),
        url: createUrlSchema('tls', 'tcp'),
        max_bytes: makeOptional(createIntegerSchema(2048)),
        ...remoteDestinationFields,
      }),
      z
        .strictObject({
          type: z.literal('webhook'),
          url: makeOptional(httpUrlSchema),
          url_file: pathSchema,
          token_file: pathSchema,
          ...remoteDestinationFields,
        })
        .check(z.refine((destination) => !destination.url !== !destination.url_file, 'given either url or url_file')),
      z.strictObject({
        type: z.literal('file'),
        path: createTextSchema('a path'),
        megabytes: makeOptional(createIntegerSchema(1)),
        keep: makeOptional(createIntegerSchema(1).check(z.lte(100, 'at most 100'))),
        ...commonDestinationFields,
      }),
    ],
    'a destination whose type is opensearch, elasticsearch, syslog, webhook or file',
  )
  .check(
    z.refine(
      (destination) => destination.type === 'file' || !destination.cert_file === !destination.key_file,
      'given both cert_file and key_file, or neither',
    ),
  );

const destinationListSchema = z.array(destinationSchema, EXPECTED_LIST).check(
  z.maxLength(MAX_DESTINATIONS, `a list of at most ${MAX_DESTINATIONS}`),
  z.refine(
    (list) => new Set(list.map((destination) => destination.name ?? destination.type)).size === list.length,
    'a list in which destinations of one type each have a name of their own',
  ),
);

const SECTION_SCHEMAS = {
  files: z.strictObject(
    {
      watch: makeOptional(watchListSchema),
      exclude: makeOptional(createPatternListSchema('a pattern in quotes')),
      rescan_seconds: makeOptional(createIntegerSchema(1)),
      baseline_megabytes: makeOptional(createIntegerSchema(1)),
    },
    EXPECTED_MAP,
  ),
  scan: z.strictObject({ allow: makeOptional(allowListSchema) }, EXPECTED_MAP),
  processes: z.strictObject({ enabled: flagSchema, under: makeOptional(createIntegerSchema(1)) }, EXPECTED_MAP),
  persistence: z.strictObject({ enabled: flagSchema }, EXPECTED_MAP),
  network: z.strictObject(
    {
      enabled: flagSchema,
      capture: flagSchema,
      interfaces: makeOptional(z.array(createTextSchema('an interface name'), EXPECTED_LIST)),
    },
    EXPECTED_MAP,
  ),
  logins: z.strictObject({ enabled: flagSchema, file: pathSchema }, EXPECTED_MAP),
  sensors: z.strictObject({ portable: flagSchema }, EXPECTED_MAP),
  learning: z.strictObject(
    {
      enabled: flagSchema,
      days: makeOptional(createIntegerSchema(0)),
      starts: makeOptional(createIntegerSchema(50)),
      alerts_per_day: makeOptional(createIntegerSchema(1)),
    },
    EXPECTED_MAP,
  ),
  rules: z.strictObject(
    {
      placeholders: makeOptional(
        z.record(
          z.string(),
          z.array(createTextSchema('text, in quotes if it is a number'), EXPECTED_LIST),
          EXPECTED_MAP,
        ),
      ),
      disabled: makeOptional(z.array(createTextSchema("a rule's id"), EXPECTED_LIST)),
    },
    EXPECTED_MAP,
  ),
  ransomware: z.strictObject(
    { enabled: flagSchema, decoys: makeOptional(z.array(createTextSchema('a folder'), EXPECTED_LIST)) },
    EXPECTED_MAP,
  ),
  retention: z.strictObject(
    { days: makeOptional(createIntegerSchema(1)), megabytes: makeOptional(createIntegerSchema(16)) },
    EXPECTED_MAP,
  ),
  response: z.strictObject({ quarantine: flagSchema, suspend: flagSchema }, EXPECTED_MAP),
  updates: z.strictObject(
    {
      content: flagSchema,
      releases: flagSchema,
      packs: makeOptional(z.array(z.enum(PACK_NAMES, PACK_NAMES.join(' or ')), EXPECTED_LIST)),
      hours: makeOptional(createIntegerSchema(1)),
      mirror: makeOptional(httpUrlSchema),
      releases_url: makeOptional(httpUrlSchema),
      ca_file: pathSchema,
    },
    EXPECTED_MAP,
  ),
  proxy: z.strictObject(
    {
      url: makeOptional(httpUrlSchema),
      bypass: makeOptional(z.array(createTextSchema('a host or domain'), EXPECTED_LIST)),
      credentials_file: pathSchema,
    },
    EXPECTED_MAP,
  ),
  forward: z.strictObject(
    {
      to: makeOptional(destinationListSchema),
      flush_seconds: makeOptional(secondsSchema),
      heartbeat_seconds: makeOptional(secondsSchema),
    },
    EXPECTED_MAP,
  ),
};

const optionalSections = Object.fromEntries(
  Object.entries(SECTION_SCHEMAS).map(([key, section]) => [key, makeOptional(section)]),
);

export const configSchema = z.strictObject(optionalSections, EXPECTED_MAP);
export const policySchema = z.strictObject(
  {
    ...optionalSections,
    allow: makeOptional(z.strictObject({ pause: flagSchema, exceptions: flagSchema }, EXPECTED_MAP)),
  },
  EXPECTED_MAP,
);

/** The keys that `schema` allows at `pathSchema` in `content`. */
export function listAllowedKeys(schema: z.core.$ZodType, content: unknown, path: PropertyKey[]): string[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const [key, ...remainingPath] = path;
  const fields = content as Record<PropertyKey, unknown>;
  switch (def.type) {
    case 'optional':
    case 'nullable':
      return listAllowedKeys(def.innerType, content, path);
    case 'pipe':
      return listAllowedKeys(def.out, content, path);
    case 'union':
      return listAllowedKeys(
        def.options.find((option) => option._zod.propValues?.type?.has(fields.type as string))!,
        content,
        path,
      );
    case 'array':
      return listAllowedKeys(def.element, fields[key!], remainingPath);
    case 'object':
      return key === undefined
        ? Object.keys(def.shape)
        : listAllowedKeys(def.shape[key as string]!, fields[key], remainingPath);
    default:
      return [];
  }
}
